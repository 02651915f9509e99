#include "ir/number.h"

#include <cmath>
#include <limits>

#include "support/error.h"

namespace ocl::ir {
namespace {

int64_t wrap(int64_t value, DType dtype) {
  const int spare = 64 - 8 * byte_size(dtype);
  const uint64_t shifted = static_cast<uint64_t>(value) << spare;
  return is_signed_integer(dtype) ? static_cast<int64_t>(shifted) >> spare
                                  : static_cast<int64_t>(shifted >> spare);
}

int64_t truncate(double value) {
  constexpr double kLimit = 0x1p63;
  if (std::abs(value) < kLimit) return static_cast<int64_t>(value);
  if (value > 0 && value < 2 * kLimit) return static_cast<int64_t>(static_cast<uint64_t>(value));
  return std::numeric_limits<int64_t>::min();
}

}  // namespace

Number Number::lowest(DType dtype) {
  if (is_inexact(dtype)) return Number(-kInfinity).to(dtype);
  return from_bits(dtype, is_signed_integer(dtype) ? ~highest(dtype).bits() : 0);
}

Number Number::highest(DType dtype) {
  if (is_inexact(dtype)) return Number(kInfinity).to(dtype);
  const int spare = 64 - 8 * byte_size(dtype) + (is_signed_integer(dtype) ? 1 : 0);
  return Number(~uint64_t{0} >> spare).to(dtype);
}

double Number::as_double() const {
  require<Unsupported>(!is_complex(dtype_), "it takes no complex scalar");
  if (is_float(dtype_)) return std::bit_cast<double>(bits_);
  return dtype_ == DType::U64 ? static_cast<double>(static_cast<uint64_t>(bits_))
                              : static_cast<double>(bits_);
}

Number Number::to(DType dtype) const {
  if (is_complex(dtype)) {
    Number number = from_bits(dtype, real().to(part_type(dtype)).bits());
    number.imaginary_ = Number(imaginary_).to(part_type(dtype)).as_double();
    return number;
  }
  if (dtype == DType::Bool) return {as_double() != 0};
  if (is_integer(dtype)) {
    return from_bits(dtype, wrap(is_inexact(dtype_) ? truncate(as_double()) : bits_, dtype));
  }
  const double value = dtype == DType::F64 ? as_double() : static_cast<float>(as_double());
  return from_bits(dtype, std::bit_cast<int64_t>(value));
}

}  // namespace ocl::ir
