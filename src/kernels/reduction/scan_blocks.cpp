#include "kernels/reduction/scan_blocks.h"

#include "kernels/loops/subgroup_width.h"
#include "kernels/loops/walk.h"
#include "kernels/reduction/group_scan.h"
#include "kernels/schedule_log.h"

namespace ocl::kernels::scan_blocks {
namespace {

using namespace ir;

// Odd, so that neighbouring work-items start in different memory banks.
constexpr int kPerItem = 11;
constexpr int64_t kEmptiestBlock = 4;
constexpr int64_t kWidestStride = 4;

// Positions in a launch's operands.
constexpr size_t kOut = 0;
constexpr size_t kIn = 1;
constexpr size_t kTotalsOperand = 2;

class Block {
 public:
  Block(int group_size, int subgroup_width, const Reducer& reducer, DType dtype)
      : group_size_(group_size),
        scan_(group_size, subgroup_width, reducer, dtype),
        elements_(allocate_local(dtype, int64_t{group_size} * kPerItem)) {}

  Value identity() const { return scan_.identity(); }
  Value combine(Value a, Value b) const { return scan_.combine(a, b); }
  Value total_before(Value own) const { return scan_.total_before(own); }
  Value spread(int i) const { return local_id() + i * group_size_; }

  // From a work-item's elements at spread(i), the block's running results at the same places.
  Values scan(Values values, Value before) const {
    for (int i = 0; i < kPerItem; ++i) store(elements_, spread(i), values[i]);
    barrier();
    for (int i = 0; i < kPerItem; ++i) {
      const Value element = load(elements_, local_id() * kPerItem + i);
      values[i] = i == 0 ? element : combine(values[i - 1], element);
    }
    before = combine(before, total_before(values.back()));
    for (int i = 0; i < kPerItem; ++i) {
      store(elements_, local_id() * kPerItem + i, combine(before, values[i]));
    }
    barrier();
    for (int i = 0; i < kPerItem; ++i) values[i] = load(elements_, spread(i));
    return values;
  }

 private:
  int group_size_;
  GroupScan scan_;
  Value elements_;
};

constexpr auto kDefinition = [](Kernel& kernel, const StagedOperands& operands,
                                const StagedAxis& lines, const Values& strides, Value length,
                                const Divisor& blocks, const Reducer* reducer, DType as,
                                bool only_totals, int subgroup_width) {
  const Block block(kernel.group_size, subgroup_width, *reducer, compute_type(as));
  const QuotientRemainder place = divmod(group_id(), blocks);
  const Values starts = lines.advance(origin(operands), place.quotient);
  const auto offset = [&](size_t which, Value i) { return starts[which] + i * strides[which]; };
  const Value first = place.remainder * (kernel.group_size * kPerItem);
  Values values;
  for (int i = 0; i < kPerItem; ++i) {
    const Value at = first + block.spread(i);
    const Value element = load(operands[kIn].value, offset(kIn, min(at, length - 1)));
    values.push_back(select(at < length, widen(cast(element, as)), block.identity()));
  }

  if (only_totals) {
    Value own = values[0];
    for (int i = 1; i < kPerItem; ++i) own = block.combine(own, values[i]);
    const Value total = block.combine(block.total_before(own), own);
    return when(eq(local_id(), kernel.group_size - 1), [&] {
      store(operands[kTotalsOperand].value, offset(kTotalsOperand, place.remainder), total);
    });
  }
  const Value before = branch(
      place.remainder > 0,
      [&] {
        return Values{
            load(operands[kTotalsOperand].value, offset(kTotalsOperand, place.remainder - 1))};
      },
      [&] { return Values{block.identity()}; })[0];
  values = block.scan(values, before);
  for (int i = 0; i < kPerItem; ++i) {
    const Value at = first + block.spread(i);
    when(at < length, [&] { store(operands[kOut].value, offset(kOut, at), cast(values[i], as)); });
  }
};

void run(const char* name, const Reducer& reducer, const View& out, const View& in,
         const View& totals, size_t dim, DType as, bool only_totals) {
  log_schedule(only_totals ? "gpu scan in several blocks" : "gpu scan in blocks");
  const Operand list[] = {write(out), read(in), write(totals)};
  Operands operands;
  for (const Operand& operand : list) operands.add(operand);
  const Axis lines(operands, in.sizes,
                   memory_order(operands, in.sizes, ~DimSet().set(dim), Operand::Kind::Read));
  const int64_t blocks = totals.sizes[dim];
  launch::launcher(operands.device())
      .run(name,
           {lines.count() * blocks, group_size_for(in.target()),
            in.count() * launch::kWorkPerElement},
           launch::with(kDefinition, operands, lines,
                        Dims{out.strides[dim], in.strides[dim], totals.strides[dim]}, in.sizes[dim],
                        launch::Divisor{blocks}, launch::Constant{&reducer}, as, only_totals,
                        launch::Constant{tested_subgroup_width(in.device)}));
}

}  // namespace

int64_t length_for(const View& out, const View& in, size_t dim) {
  const Target& target = out.target();
  const int64_t length = int64_t{group_size_for(target)} * kPerItem;
  const int64_t bytes =
      (length + int64_t{2} * group_size_for(target)) * byte_size(compute_type(out.dtype));
  const bool fits =
      group_size_for(target) >= GroupScan::kSmallestGroup && bytes <= target.local_memory_bytes;
  const bool is_close = std::min(out.strides[dim], in.strides[dim]) <= kWidestStride;
  return fits && is_close && kEmptiestBlock * in.sizes[dim] >= length ? length : 0;
}

void take_totals(const char* name, const Reducer& reducer, const View& totals, const View& in,
                 size_t dim, DType as) {
  run(name, reducer, totals, in, totals, dim, as, true);
}

void scan(const char* name, const Reducer& reducer, const View& out, const View& in,
          const View& totals, size_t dim) {
  run(name, reducer, out, in, totals, dim, out.dtype, false);
}

}  // namespace ocl::kernels::scan_blocks
