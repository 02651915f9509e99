#include "kernels/indexing/indexed.h"

namespace ocl::kernels {

using namespace ir;

Indexed::Indexed(const char* name, const View& tensor, const Indexing& indexing)
    : tensor(tensor), indexing(indexing) {
  require<IndexError>(tensor.count() > 0 || product(indexing.shape) == 0,
                      "{}: index is out of bounds for a dimension of size 0", name);
}

OperandList Indexed::place() const {
  Dims strides;
  for (const int64_t dim : indexing.followed) {
    strides.push_back(dim == Indexing::kNone ? 0 : tensor.strides[dim]);
  }
  OperandList list = {on_device(tensor.device, offsets(indexing.shape, strides))};
  for (const Indexing::Index& index : indexing.indices) list.push_back(read(index.values));
  return list;
}

Indexed::Staged Indexed::stage(launch::Arguments& arguments) const {
  Dims sizes;
  Dims strides;
  for (const Indexing::Index& index : indexing.indices) {
    sizes.push_back(tensor.sizes[index.dim]);
    strides.push_back(tensor.strides[index.dim]);
  }
  return {arguments(tensor.buffer()), arguments(sizes), arguments(strides),
          arguments(indexing.wraps)};
}

Element Indexed::Staged::locate(Accesses place) const {
  Element element = {buffer, place[0], constant(DType::Bool, true)};
  for (int i = 1; i < place.count; ++i) {
    const Value given = cast(place[i], DType::I64);
    const Value size = cast(sizes[i - 1], DType::I64);
    const Value index = wraps ? select(given < 0, given + size, given) : given;
    const Value is_valid = (index >= 0) & (index < size);
    report_if(~is_valid, Problem::IndexOutOfRange, given, size);
    element.exists = element.exists & is_valid;
    element.offset = element.offset + to_index(select(is_valid, index, 0)) * strides[i - 1];
  }
  return element;
}

}  // namespace ocl::kernels
