#include "passes/lower_storage_types.h"

#include <bit>
#include <cmath>
#include <map>

#include "ir/statements.h"
#include "passes/rewriter.h"

namespace ocl::passes {
namespace {

using namespace ir;

Value convert_half(Op op, Value value, DType result) {
  return Builder::active().emit(op, {value}, value.type().with(result));
}

Value decode(Value bits, DType dtype) {
  if (dtype == DType::F16) return convert_half(Op::HalfToFloat, bits, DType::F32);
  if (dtype == DType::BF16) return bitcast(cast(bits, DType::U32) << 16, DType::F32);
  return bits;
}

// Both round to nearest, ties to even.
Value encode(Value value, DType dtype) {
  if (dtype == DType::F16) return convert_half(Op::FloatToHalf, value, DType::U16);
  if (dtype != DType::BF16) return value;
  constexpr int kQuietNan = 0x7fc0;
  const Value bits = bitcast(value, DType::U32);
  const Value rounded = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
  return cast(select(ne(value, value), kQuietNan, rounded), DType::U16);
}

// The float16 bits of a number that needs no rounding, unless it is subnormal there.
std::optional<uint32_t> exact_half(float number) {
  constexpr uint32_t kInfinity = 0x7f800000;
  constexpr uint32_t kSmallest = 0x38800000;
  constexpr uint32_t kLargest = 0x477fe000;
  constexpr int kDroppedBits = 13;
  const uint32_t sign = std::signbit(number) ? 0x8000 : 0;
  const auto bits = std::bit_cast<uint32_t>(std::abs(number));
  if (bits == 0 || bits == kInfinity) return sign | (bits == 0 ? 0 : 0x7c00);
  if (bits < kSmallest || bits > kLargest || bits % (1 << kDroppedBits) != 0) return std::nullopt;
  return sign | (((bits - kSmallest) >> kDroppedBits) + 0x400);
}

class StorageLowering final : public Rewriter {
  Type convert(Type type) const override {
    if (is_narrow_float(type.dtype)) return type.with(DType::U16);
    return type.is_buffer() && type.dtype == DType::Bool ? type.with(DType::U8) : type;
  }

  Values rewrite(const Instruction& old, const Values& operands) override {
    if (const std::optional<uint32_t> bits = as_half_constant(old)) {
      return {splat(constant(DType::U16, *bits), old_type(old.results[0]).lanes)};
    }
    if (old.op == Op::Bitcast) {
      return {bitcast(operands[0], convert(old_type(old.results[0])).dtype)};
    }
    if (old.op == Op::Load && old_type(old.results[0]).dtype == DType::Bool) {
      const int lanes = old_type(old.results[0]).lanes;
      return {ne(load_run(operands[0], operands[1], lanes, old.attribute == kAligned), 0)};
    }
    if (old.op == Op::Store && operands[2].dtype() == DType::Bool) {
      return copy(old, {operands[0], operands[1], cast(operands[2], DType::U8)});
    }
    const bool computes = is_arithmetic(old.op) || is_comparison(old.op) || old.op == Op::Cast ||
                          old.op == Op::Constant;
    return computes ? Values{in_float32(old, operands)} : copy(old, operands);
  }

  // Some drivers would convert it in software, each time round a loop.
  std::optional<uint32_t> as_half_constant(const Instruction& old) {
    if (old.op != Op::Constant && old.op != Op::Splat && old.op != Op::Cast) return std::nullopt;
    const DType dtype = old_type(old.results[0]).dtype;
    const bool is_known = old.op == Op::Constant || constants_.contains(old.operands[0].id);
    if (!is_known || (dtype != DType::F32 && dtype != DType::F16)) return std::nullopt;
    const float number =
        old.op == Op::Constant
            ? static_cast<float>(Number::from_bits(DType::F32, old.attribute).as_double())
            : constants_.at(old.operands[0].id);
    if (dtype == DType::F16) return exact_half(number);
    constants_[old.results[0].id] = number;
    return std::nullopt;
  }

  Value in_float32(const Instruction& old, Values operands) const {
    for (size_t i = 0; i < operands.size(); ++i) {
      operands[i] = decode(operands[i], old_type(old.operands[i]).dtype);
    }
    const Type result = old_type(old.results[0]);
    const Type wide = result.with(compute_type(result.dtype));
    const bool is_no_op = old.op == Op::Cast && operands[0].type() == wide;
    return encode(
        is_no_op ? operands[0] : Builder::active().emit(old.op, operands, wide, old.attribute),
        result.dtype);
  }

  std::map<int, float> constants_;  // the old function's, of float32
};

}  // namespace

Function lower_storage_types(const Function& function) { return StorageLowering().run(function); }

}  // namespace ocl::passes
