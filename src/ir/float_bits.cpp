#include "ir/float_bits.h"

#include <bit>

#include "support/error.h"

namespace ocl::ir {

uint64_t infinity_bits(DType dtype) {
  switch (dtype) {
    case DType::F16: return 0x7c00;
    case DType::BF16: return 0x7f80;
    case DType::F32: return 0x7f800000;
    case DType::F64: return 0x7ff0000000000000;
    default: fail<Unsupported>("{} is not a type of floats", name_of(dtype));
  }
}

Value next_bits_after(Value a, Value b, DType dtype) {
  const uint64_t sign = uint64_t{1} << (8 * byte_size(dtype) - 1);
  const uint64_t infinity = infinity_bits(dtype);
  const Value a_size = a & (sign - 1);
  const Value b_size = b & (sign - 1);
  const Value shrinks = (a_size > b_size) | ne((a ^ b) & sign, 0);
  const Value moved = select(eq(a_size, 0), (b & sign) | 1, select(shrinks, a - 1, a + 1));
  const Value stays = eq(a, b) | eq(a_size | b_size, 0) | (b_size > infinity);
  return select(a_size > infinity, a, select(stays, b, moved));
}

SplitBits split_bits(Value bits, DType dtype) {
  const uint64_t sign = uint64_t{1} << (8 * byte_size(dtype) - 1);
  const uint64_t infinity = infinity_bits(dtype);
  const int digits = std::countr_zero(infinity);
  const uint64_t half = (infinity >> (digits + 1)) - 1;  // the exponent field of 0.5
  Value size = bits & (sign - 1);
  const Value stays = eq(size, 0) | (size >= infinity);
  Value power = cast(size >> digits, DType::I32);
  // Shifts a subnormal number until its leading 1 is the exponent's lowest bit.
  power = max(power, 1) - half;
  for (int shift = static_cast<int>(std::bit_floor<unsigned>(digits)); shift > 0; shift /= 2) {
    const Value fits = size < (uint64_t{2} << (digits - shift));
    size = select(fits, size << shift, size);
    power = select(fits, power - shift, power);
  }
  const Value fraction = size & ((uint64_t{1} << digits) - 1);
  return {select(stays, bits, (bits & sign) | fraction | (half << digits)),
          select(stays, 0, power)};
}

}  // namespace ocl::ir
