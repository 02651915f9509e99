#include "kernels/indexing/indexing.h"

#include "kernels/indexing/indexed.h"
#include "kernels/loops/map.h"

namespace ocl::kernels {

using namespace ir;

Indexing Indexing::along(size_t dim, const Dims& shape, const View& index) {
  Indexing indexing = {shape, {}, {{dim, index}}};
  for (size_t d = 0; d < shape.size(); ++d) {
    indexing.followed.push_back(d == dim ? kNone : static_cast<int64_t>(d));
  }
  return indexing;
}

void gather(const char* name, const View& out, const View& tensor, const Indexing& indexing) {
  const Indexed indexed(name, tensor.bits(), indexing);
  map(
      name,
      [](Access out, Accesses place, const Indexed::Staged& tensor) {
        const Element from = tensor.locate(place);
        out.store(load(from.buffer, from.offset));
      },
      write(out.bits()), indexed.place(), indexed);
}

void masked_scatter(const View& tensor, const View& mask, const View& running_count,
                    const View& source) {
  map<Lanes::Scalar>(
      "masked_scatter",
      [](Access to, Value is_set, Value count, Value source, Value stride, Value length) {
        const Value i = to_index(count) - 1;
        report_if(is_set & (i >= length), Problem::IndexOutOfRange, i, length);
        when(is_set & (i < length), [&] { to.store(load(source, i * stride)); });
      },
      write(tensor.bits()), read(mask), read(running_count), source.bits().buffer(),
      source.strides[0], source.sizes[0]);
}

void report_unless(const char* name, const View& is_allowed) {
  map(
      name, [](Value is_allowed) { report_if(~is_allowed, Problem::InvalidValue); },
      read(is_allowed));
}

}  // namespace ocl::kernels
