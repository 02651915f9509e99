#include "kernels/sorting/sort.h"

#include "ir/float_bits.h"
#include "kernels/loops/subgroup_width.h"
#include "kernels/schedule_log.h"
#include "kernels/sorting/runs.h"

namespace ocl::kernels {
namespace {

using namespace ir;
using namespace sorting;

// A block that is emptier than this is slower than the work-items' own runs.
constexpr int64_t kEmptiestBlock = 4;

Value sign_of(Value bits, DType dtype) {
  return like(bits, uint64_t{1} << (8 * byte_size(dtype) - 1));
}

Value key_of(Value bits, DType dtype) {
  const Value sign = sign_of(bits, dtype);
  if (!is_float(dtype)) return is_signed_integer(dtype) ? bits ^ sign : bits;
  const Value magnitude = bits & (sign - 1);
  const Value key = select(bits > sign, ~bits, bits | sign);  // both zeros get one key
  return select(magnitude > infinity_bits(dtype), Number::highest(bits.dtype()), key);
}

// Reading from the input again would scatter over memory, so only zeros and NaNs do that.
Value bits_of(Value key, DType dtype, const std::function<Value()>& read_input) {
  const Value sign = sign_of(key, dtype);
  if (!is_float(dtype)) return is_signed_integer(dtype) ? key ^ sign : key;
  return branch(
      eq(key, sign) | eq(key, Number::highest(key.dtype())), [&] { return Values{read_input()}; },
      [&] { return Values{select(key > sign, key ^ sign, ~key)}; })[0];
}

// The keys start in `spare`. Returns which of the two has the result.
const Pairs& sort_keys(Runs runs, const Pairs& first, const Pairs& spare, int key_bytes) {
  const View& keys = spare.keys.view();
  if (by_digits::suits(runs, keys.target(), key_bytes)) {
    log_schedule("gpu radix sort");
    return by_digits::sort(runs, spare, first, key_bytes);
  }
  const int64_t block = by_groups::block_length(keys.target(), keys.dtype);
  const bool fills_blocks = block > 0 && kEmptiestBlock * runs.length >= block;
  runs.width = by_subgroups::run_width(runs, keys.target());
  if (runs.width > 0 && tested_subgroup_width(runs.device) > 0) {
    log_schedule("subgroup sort");
    by_subgroups::sort_runs(runs, first, keys);
    return first;
  }
  runs.width = by_heaps::run_width(runs, keys.target());
  if (runs.width > 0) {
    log_schedule("cpu sort by heaps");
    by_heaps::sort_runs(runs, first, keys);
  } else {
    log_schedule(fills_blocks ? "gpu sort by groups" : "sort by items");
    runs.width = fills_blocks ? block : by_items::kFirstWidth;
    (fills_blocks ? by_groups::sort_runs : by_items::sort_runs)(runs, first, keys);
  }

  const Pairs* from = &first;
  const Pairs* to = &spare;
  for (; runs.width < runs.length; runs.width *= 2) {
    const bool by_blocks = fills_blocks && kEmptiestBlock * runs.merged_kept() >= block;
    log_schedule(by_blocks ? "gpu merge by groups" : "merge by items");
    (by_blocks ? by_groups::merge_runs : by_items::merge_runs)(runs, *to, *from);
    std::swap(from, to);
  }
  return *from;
}

}  // namespace

void sort(const View& values, const View& indices, const View& in, size_t dim, SortOrder order) {
  if (values.count() == 0) return;
  const size_t last = in.rank() - 1;
  const View source = in.transposed(dim, last).bits();
  const int64_t length = source.sizes[last];
  const int64_t wanted = values.sizes[dim];
  require<Unsupported>(length < int64_t{1} << 29, "cannot sort {} elements in one line", length);

  const DType key_type = byte_size(in.dtype) == 8 ? DType::U64 : DType::U32;
  const Number flipped = Number(order == SortOrder::Descending ? -1 : 0).to(key_type);
  const Pairs first(source, key_type);
  const Pairs spare(source, key_type);
  map(
      "sort_keys",
      [](Access key, Value bits, DType dtype, Value flipped) {
        key.store(cast_like(key_of(bits, dtype), flipped) ^ flipped);
      },
      write(spare.keys.view()), read(source), in.dtype, flipped);
  const Pairs& sorted = sort_keys({in.device, source.count() / length, length, wanted}, first,
                                  spare, byte_size(in.dtype));

  map<Lanes::Scalar>(
      "sort_results",
      [](Access value, Access index, Value key, Value position, Value line, Value input,
         Value stride, DType dtype, Value flipped) {
        index.store(position);
        value.store(bits_of(cast_like(key ^ flipped, input), dtype,
                            [&] { return load(input, line + to_index(position) * stride); }));
      },
      write(values.transposed(dim, last).bits()), write(indices.transposed(dim, last)),
      read(sorted.keys.view().slice(last, 0, wanted)),
      read(sorted.positions.view().slice(last, 0, wanted)), line_starts(source, last),
      source.buffer(), source.strides[last], in.dtype, flipped);
}

}  // namespace ocl::kernels
