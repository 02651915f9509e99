#include "kernels/pointwise/spaced.h"

#include <cmath>

#include "ir/math.h"
#include "kernels/loops/map.h"

namespace ocl::kernels {
namespace {

using namespace ir;

// A number as a multiple of a quantum, and what is left. Sums of such multiples are exact, so an
// exponent keeps more digits than its type has.
struct Split {
  struct Staged {
    Value coarse;
    Value fine;
  };

  double value;
  double quantum;
  DType dtype;

  Staged stage(launch::Arguments& arguments) const {
    const double fine = std::isfinite(value) ? std::remainder(value, quantum) : 0;
    return {arguments(Number(value - fine).to(dtype)), arguments(Number(fine).to(dtype))};
  }
};

// A driver's power of whole numbers may fall just short of one, and would be cut to the one below.
Value exact_if_whole(Value power, Value base, Value exponent) {
  const Value is_whole = eq(rint(base), base) & eq(rint(exponent), exponent) & (exponent >= 0) &
                         (exponent < 64) & (fabs(power) < 0x1p63);
  const auto whole = [&](Value x) { return cast(select(is_whole, x, 0), DType::I64); };
  return select(is_whole, cast_like(math::power(whole(base), whole(exponent)), power), power);
}

enum class Scale : uint8_t { Linear, Logarithmic };

}  // namespace

void spaced(const View& out, double first, double last, std::optional<double> base) {
  require<Unsupported>(out.dtype != DType::Bool, "there is no range of bools");
  const int64_t count = out.count();
  if (count == 1) last = first;
  const double step = count > 1 ? (last - first) / static_cast<double>(count - 1) : 0;
  // Integers are truncated, which would show the least error of float32.
  const DType dtype = is_float(out.dtype) ? compute_type(out.dtype) : DType::F64;
  const int digits = dtype == DType::F64 ? 51 : 22;
  const double quantum =
      std::ldexp(1, std::ilogb(std::max({std::abs(first), std::abs(last), 1e-30})) - digits);
  map(
      "linspace",
      [](Access out, Value i, Value count, const Split::Staged& first, const Split::Staged& last,
         const Split::Staged& step, Value base, Scale scale) {
        // Counting from the nearer end makes both ends exact.
        const Value is_early = i < count / 2;
        const Value steps = cast_like(select(is_early, i, i - (count - 1)), base);
        const Value coarse =
            mul_add(steps, step.coarse, select(is_early, first.coarse, last.coarse));
        const Value fine = mul_add(steps, step.fine, select(is_early, first.fine, last.fine));
        if (scale == Scale::Linear) return out.store(coarse + fine);
        const Value sum = coarse + fine;
        const Value lost = fine - (sum - coarse);
        const Value power =
            pow(base, sum) * select((base > 0) & (fabs(lost) > 0), pow(base, lost), 1);
        out.store(is_float(out.dtype()) ? power : exact_if_whole(power, base, sum));
      },
      write(out), offsets(out.sizes, contiguous_strides(out.sizes)), count,
      Split{first, quantum, dtype}, Split{last, quantum, dtype}, Split{step, quantum, dtype},
      Number(base.value_or(0)).to(dtype), base ? Scale::Logarithmic : Scale::Linear);
}

}  // namespace ocl::kernels
