#include "kernels/linalg/scaling.h"

#include <cmath>
#include <limits>

#include "ir/math.h"
#include "kernels/loops/map.h"
#include "kernels/loops/rows.h"

namespace ocl::kernels::linalg {
namespace {

using namespace ir;

// What LAPACK's `info` is for a matrix with NaN.
constexpr int kHoldsNan = -4;

// A power of two near `x` that is safe to divide by, or NaN if `x` is not finite.
Value power_of_two_near(Value x) {
  const bool is_double = x.dtype() == DType::F64;
  const double smallest =
      is_double ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
  const Value bits = bitcast(math::clamp(x, like(x, smallest), like(x, 1 / smallest)),
                             unsigned_of_size(byte_size(x.dtype())));
  const int fraction_bits = is_double ? 52 : 23;
  return select(math::is_nan(x) | math::is_inf(x), std::numeric_limits<double>::quiet_NaN(),
                bitcast(bits >> fraction_bits << fraction_bits, x.dtype()));
}

Value larger_part(Value x) {
  const Value real = fabs(real_part(x));
  return is_complex(x.dtype()) ? math::maximum(real, fabs(imaginary_part(x))) : real;
}

Number power_of_two(int exponent, DType dtype) {
  return Number(std::ldexp(1.0, exponent)).to(dtype);
}

}  // namespace

void scale_to(int exponent, const View& out, const View& in, const View& unit,
              const std::optional<View>& info) {
  rows(
      "linalg_scale", DimSet().set(1).set(2),
      [](Row& row, Access out, Access unit, Access info, Access in, Value size) {
        const Value largest = row.reduce(kMax, [&] { return larger_part(in); });
        const Value power = power_of_two_near(largest);
        unit.store(power);
        info.store(to_index(math::is_nan(largest)) * kHoldsNan);
        row.each([&] {
          out.store(math::each_part(in, [&](Value part) { return part / power * size; }));
        });
      },
      write(out), write(unit), write_if(info), read(in), power_of_two(exponent, unit.dtype));
}

void scale_back(int exponent, const View& values, const View& unit) {
  map(
      "linalg_scale_back",
      [](Access value, Value unit, Value size) { value.store(value.load() / size * unit); },
      write(values), read(unit), power_of_two(exponent, unit.dtype));
}

}  // namespace ocl::kernels::linalg
