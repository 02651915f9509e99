#include "passes/round_quotients.h"

#include <cmath>
#include <set>

#include "ir/expressions.h"
#include "passes/rewriter.h"

namespace ocl::passes {
namespace {

using namespace ir;

constexpr int kFractionBits = 23;
constexpr uint32_t kLeadingOne = 1U << kFractionBits;
constexpr int kExponentBias = 127;

// digits * 2^(exponent - 150). All integers here are unsigned, so that they wrap.
struct Unpacked {
  explicit Unpacked(Value x)
      : bits(bitcast(x, DType::U32)),
        exponent((bits >> kFractionBits) & 0xff),
        digits((bits & (kLeadingOne - 1)) | kLeadingOne) {}

  Value bits;
  Value exponent;
  Value digits;
};

Value is_normal_exponent(Value exponent) { return exponent - 1 < 254; }
Value with_sign(Value bits) { return bitcast(bits, DType::I32); }
Value to_real(Value bits) { return cast(with_sign(bits), DType::F32); }
Value to_whole(Value real) { return bitcast(cast(rint(real), DType::I32), DType::U32); }
Value one_if(Value holds) { return cast(holds, DType::U32); }

// The leading one of the digits adds 1 to the exponent.
Value pack_float(Value exponent, Value digits) {
  return ((exponent - 1) << kFractionBits) + digits;
}

// A remainder is small, so the low 32 bits of the products give it exactly. A quotient is never a
// tie.
Value rounded_quotient(Value x, Value y) {
  const Unpacked a(x);
  const Unpacked b(y);
  const Value shift = one_if(a.digits < b.digits);
  const Value dividend = a.digits << shift;
  const Value inverse = 1 / to_real(b.digits);
  const auto remainder = [&](Value q) { return (dividend << kFractionBits) - q * b.digits; };
  const Value guess = to_whole(to_real(dividend) * inverse * kLeadingOne);
  const Value near = guess + to_whole(to_real(remainder(guess)) * inverse);
  const Value twice = with_sign(remainder(near) << 1);
  const Value digits =
      near + one_if(twice > with_sign(b.digits)) - one_if(twice < -with_sign(b.digits));

  const Value exponent = a.exponent - b.exponent - shift + kExponentBias;
  const Value sign = (a.bits ^ b.bits) & (1U << 31);
  const Value is_ordinary = is_normal_exponent(a.exponent) & is_normal_exponent(b.exponent) &
                            is_normal_exponent(exponent);
  return select(is_ordinary, bitcast(pack_float(exponent, digits) | sign, DType::F32), x / y);
}

// The true root lies beyond s + 1/2 if the remainder is more than s.
Value rounded_root(Value x) {
  const Unpacked a(x);
  const Value radicand = a.digits << (~a.exponent & 1);
  const auto remainder = [&](Value s) { return (radicand << kFractionBits) - s * s; };
  const Value root = sqrt(to_real(radicand) * kLeadingOne);
  const Value guess = to_whole(root);
  const Value near = guess + to_whole(to_real(remainder(guess)) * (0.5 / root));
  const Value rest = with_sign(remainder(near));
  const Value digits = near + one_if(rest > with_sign(near)) - one_if(rest <= -with_sign(near));
  const Value bits = pack_float((a.exponent + kExponentBias) >> 1, digits);
  return select(is_normal_exponent(a.bits >> kFractionBits), bitcast(bits, DType::F32), sqrt(x));
}

class QuotientRounding final : public Rewriter {
  Values rewrite(const Instruction& old, const Values& operands) override {
    if (old.results.size() != 1 || old_type(old.results[0]).dtype != DType::F32) {
      return copy(old, operands);
    }
    const auto is_power = [&](Value it) { return powers_of_two_.contains(it.id); };
    const bool has_power = std::ranges::any_of(old.operands, is_power);
    if (old.op == Op::Div && !has_power) return {rounded_quotient(operands[0], operands[1])};
    if (old.op == Op::Sqrt) return {rounded_root(operands[0])};
    if (old.op == Op::Splat ? has_power : old.op == Op::Constant && is_power_of_two(old)) {
      powers_of_two_.insert(old.results[0].id);
    }
    return copy(old, operands);
  }

  static bool is_power_of_two(const Instruction& constant) {
    int exponent = 0;
    return std::abs(std::frexp(Number::from_bits(DType::F32, constant.attribute).as_double(),
                               &exponent)) == 0.5;
  }

  std::set<int> powers_of_two_;  // of the old function
};

}  // namespace

Function round_quotients(const Function& function, const Target& target) {
  return target.exact_divide_sqrt ? function : QuotientRounding().run(function);
}

}  // namespace ocl::passes
