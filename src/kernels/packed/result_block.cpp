#include "kernels/packed/result_block.h"

#include "ir/statements.h"

namespace ocl::kernels {

using namespace ir;

Value load_activations(Value memory, Value first) {
  const int lanes = kActivationLoadBytes / byte_size(memory.dtype());
  Values all;
  for (int i = 0; i < kLongestPackedRun; i += lanes) {
    const Value part = widen(load_run(memory, first + i, lanes, true));
    for (int j = 0; j < lanes; ++j) all.push_back(lane(part, j));
  }
  return pack(all);
}

Value add_products(Value a, Value b, Value sum) {
  if (sum.lanes() > 1) return mul_add(a, b, sum);
  for (int i = 0; i < a.lanes(); ++i) sum = mul_add(lane(a, i), lane(b, i), sum);
  return sum;
}

Values ResultBlock::activations(Value k, PackedRun::Known known) const {
  Values x;
  for (const Value start : x_.starts) {
    const Value first = start + k + known.bits;
    const Value run = weights_.takes_words ? load_activations(x_.memory, first)
                                           : load_run(x_.memory, first, kLongestPackedRun);
    x.push_back(x_.gains ? run * load_activations(*x_.gains, k + known.bits) : run);
  }
  return x;
}

Values ResultBlock::add_run(Values sums, const Values& x, Value k, PackedRun::Known known,
                            std::optional<Value> scalings) const {
  for (size_t c = 0; c < weight_starts_.size(); ++c) {
    const PackedRun run(weights_, weight_starts_[c], k, kLongestPackedRun, known);
    const Scaling scaling = scalings ? stored_scaling(*scalings, c, k, known) : run.scaling();
    // A scale is applied once to a run's sum. A minimum cannot be: an infinity would cancel.
    const bool scales_late = !scaling.minimum && sums[0].lanes() == 1;
    const Value factors = scales_late ? run.levels() : run.weights(scaling);
    for (size_t r = 0; r < x.size(); ++r) {
      Value& sum = sums[r * weight_starts_.size() + c];
      sum = scales_late ? mul_add(add_products(x[r], factors, like(sum, 0)), scaling.scale, sum)
                        : add_products(x[r], factors, sum);
    }
  }
  return sums;
}

Scaling ResultBlock::stored_scaling(Value scalings, size_t column, Value k,
                                    PackedRun::Known known) const {
  const WeightFormat& format = *weights_.format;
  const int own = (known.bits & -format.group_weights) / kLongestPackedRun;
  const Value at = ((k & (format.block_weights - 1)) >> 4) + (column * kScalingsPerColumn + own);
  const bool has_minimum = PackedRun(weights_, weight_starts_[column], k, kLongestPackedRun)
                               .scaling()
                               .minimum.has_value();
  return {load(scalings, at),
          has_minimum ? std::optional(load(scalings, at + kScalingsPerColumn / 2)) : std::nullopt};
}

Values ResultBlock::add_block(const Values& sums, Value k, Value scalings) const {
  const auto add_runs = [&](Values so_far, Value first, int length, std::optional<Value> stored) {
    for (int run = 0; run < length; run += kLongestPackedRun) {
      const PackedRun::Known known = {length - 1, run};
      so_far = add_run(so_far, activations(first, known), first, known, stored);
    }
    return so_far;
  };
  for (const Value start : weight_starts_) {
    PackedRun(weights_, start, k, kLongestPackedRun).prefetch_ahead();
  }
  const int length = weights_.format->block_weights;
  if (length < kLongestPackedRun * kScalingsPerColumn / 2) return add_runs(sums, k, length, {});
  for (size_t c = 0; c < weight_starts_.size(); ++c) {
    const auto [scales, minimums] =
        PackedRun(weights_, weight_starts_[c], k, kLongestPackedRun).scalings_of_block();
    const Value at = index_constant(static_cast<int64_t>(c) * kScalingsPerColumn);
    store_run(scalings, at, scales);
    if (minimums) store_run(scalings, at + kScalingsPerColumn / 2, *minimums);
  }
  // A load spreads a scale over a vector for free. This loop keeps the compiler from forwarding the
  // stores, after which it would compute each scale on its own.
  return loop({k, k + length, length / 2, 1}, sums, [&](Value half, const Values& so_far) {
    return add_runs(so_far, half, length / 2, scalings);
  });
}

}  // namespace ocl::kernels
