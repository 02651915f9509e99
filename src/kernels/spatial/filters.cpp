#include "kernels/spatial/filters.h"

#include <numbers>

#include "ir/math.h"
#include "kernels/spatial/cubic.h"

namespace ocl::kernels {
namespace {

using namespace ir;
using Staged = LineFilter::Staged;

double radius_of(Filter filter) {
  switch (filter) {
    case Filter::Linear:
    case Filter::SmoothLinear: return 1;
    case Filter::Cubic:
    case Filter::SmoothCubic: return 2;
    case Filter::SmoothLanczos: return 3;
    default: return 0.5;
  }
}

Value smooth_weight(Filter filter, Value distance) {
  if (filter == Filter::SmoothLinear) return max(1 - distance, 0);
  if (filter == Filter::SmoothCubic) {
    const Cubic cubic = {-0.5};
    return select(distance < 1, cubic.near(distance), select(distance < 2, cubic.far(distance), 0));
  }
  const Value angle = std::numbers::pi * distance;
  const Value windowed = 3 * sin(angle) * sin(angle / 3) / square(angle);
  return select(distance < 1e-10, 1, select(distance < 3, windowed, 0));
}

Value clamp_index(Value index, Value size) { return min(max(index, 0), size - 1); }

}  // namespace

Staged LineFilter::stage(launch::Arguments& arguments) const {
  const bool from_corner = filter == Filter::Nearest || (aligns_corners && !is_smooth(filter));
  const double stretch = is_smooth(filter) ? std::max(scale.as_double(), 1.0) : 1;
  const double rounding_error = static_cast<double>(in_size + 16) * 0x1p-20;
  return {arguments(filter),
          arguments(in_size),
          arguments(out_size),
          arguments(padding),
          arguments(scale),
          arguments(Number(from_corner ? 0 : 0.5).to(scale.dtype())),
          arguments(Number(radius_of(filter) * stretch + rounding_error).to(scale.dtype()))};
}

Value Staged::position(Value output) const { return scale * (cast_like(output, scale) + shift); }

Value Staged::source(Value output) const {
  if (filter == Filter::Replicate) return clamp_index(output - padding, in_size);
  if (filter != Filter::Reflect) return min(to_index(position(output)), in_size - 1);
  return in_size - 1 - math::abs(in_size - 1 - math::abs(output - padding));
}

Value Staged::apply(Value output, const std::function<Value(Value)>& element) const {
  if (picks_one(filter)) return element(source(output));
  if (is_smooth(filter)) return apply_smooth(output, element);
  Value at = mul_add(scale, cast_like(output, scale) + shift, -shift);
  if (filter == Filter::Linear) at = max(at, 0);
  const Value below = min(to_index(floor(at)), in_size - 1);
  const Value t = min(max(at - cast_like(below, at), 0), 1);
  if (filter == Filter::Linear) {
    return (1 - t) * element(below) + t * element(min(below + 1, in_size - 1));
  }
  const Values weights = Cubic().weights(t);
  Value sum = weights[0] * element(clamp_index(below - 1, in_size));
  for (int k = 1; k < 4; ++k)
    sum = sum + weights[k] * element(clamp_index(below + (k - 1), in_size));
  return sum;
}

Value Staged::apply_smooth(Value output, const std::function<Value(Value)>& element) const {
  const Value center = position(output);
  const Value stretch = max(scale, 1);
  const Value support = radius_of(filter) * stretch;
  const Range window = {max(to_index(center - support + 0.5), 0),
                        min(to_index(center + support + 0.5), in_size)};
  const Value zero = like(scale, 0);
  const Values sums = loop(window, {zero, zero}, [&](Value i, const Values& so_far) {
    const Value weight =
        smooth_weight(filter, fabs((cast_like(i, scale) - center + 0.5) / stretch));
    return Values{so_far[0] + weight * element(i), so_far[1] + weight};
  });
  return select(eq(sums[1], 0), sums[0], sums[0] / sums[1]);
}

// Outputs that may take from `input`. For padding, exactly those that do.
SmallVector<Range, 3> Staged::candidates(Value input) const {
  const Value is_first = eq(input, 0);
  const Value is_last = eq(input, in_size - 1);
  const auto inside = [&](Value begin, Value end) {
    return Range{max(begin, 0), min(end, out_size), 1, /*unroll=*/1};
  };
  if (filter == Filter::Reflect) {
    const auto one = [&](Value at, Value is_left_out) {
      return inside(padding + at, padding + at + to_index(~is_left_out));
    };
    return {inside(padding + input, padding + input + 1), one(-input, is_first),
            one(2 * (in_size - 1) - input, is_last)};
  }
  Value begin = padding + input;
  Value end = begin + 1;
  if (filter != Filter::Replicate) {
    const bool has_fixed_taps = filter == Filter::Linear || filter == Filter::Cubic;
    const Value center = cast_like(input, scale) + (has_fixed_taps ? shift : like(shift, 0.5));
    const auto output_at = [&](Value at) {  // a scale of 0 makes it infinite
      return min(max(at / scale - shift, -1), cast_like(out_size, scale));
    };
    begin = to_index(ceil(output_at(center - reach)));
    end = to_index(floor(output_at(center + reach))) + 1;
  }
  return {inside(select(is_first, 0, begin), select(is_last, out_size, end))};
}

Value Staged::apply_transposed(Value input, Value zero,
                               const std::function<Value(Value)>& element) const {
  Values sum = {zero};
  for (const Range& range : candidates(input)) {
    sum = loop(range, sum, [&](Value output, const Values& so_far) {
      if (filter <= Filter::Replicate) return Values{so_far[0] + element(output)};
      const Value weight = apply(output, [&](Value i) { return cast_like(eq(i, input), zero); });
      return Values{so_far[0] + select(eq(weight, 0), 0, weight * element(output))};
    });
  }
  return sum[0];
}

}  // namespace ocl::kernels
