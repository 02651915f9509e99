#include "passes/expand_exponentials.h"

#include <numbers>
#include <span>

#include "ir/special/series.h"
#include "passes/rewriter.h"

namespace ocl::passes {
namespace {

using namespace ir;

// Minimax fits, lowest power first. Each adds less than 5e-9 to its function's relative error.
// clang-format off
// (exp(r) - 1 - r) / r^2, for |r| up to ln(2) / 2.
constexpr double kExp[] = {0.499999934, 0.166665204, 0.04166839, 0.00836873972, 0.0013814574};
// (tanh(x) - x) / x^3, in x^2, for x up to 0.625.
constexpr double kSmallTanh[] = {-0.333332819, 0.13331442, -0.0537396957, 0.0206390205,
                                 -0.00570490885};
// erf(x) / x - 1, in x^2, for x up to 1.
constexpr double kSmallErf[] = {0.128379166, -0.376126258, 0.112835851, -0.026853811,
                                0.00518832563, -0.000801017351, 7.85378812e-05};
// log(erfc(x)), in x - 1, for x from 1 to 4.
constexpr double kLogErfc[] = {-1.84960551, -2.63896748, -0.843107716, -0.041559959,
                               0.0100377427, -0.00200153473, 0.000283650179, -2.0447155e-05};
// clang-format on

Value polynomial(Value x, std::span<const double> coefficients) {
  return math::power_series(x, static_cast<int>(coefficients.size()),
                            [&](int k) { return coefficients[k]; });
}

// Unlike min and max, these pass NaN on.
Value at_most(Value x, double limit) { return select(x > limit, limit, x); }
Value at_least(Value x, double limit) { return select(x < limit, limit, x); }

// For x from -176 to 89. It is 2^n exp(r), with the power of two in two factors, so that results
// overflow and become subnormal as they should.
Value bounded_exp(Value x) {
  constexpr double kShortLn2 = 0.693359375;  // its products with n are exact
  // Adding this rounds to a whole number, and leaves n and both exponents' biases in the low bits.
  constexpr double kShift = 0x1.8p23 + 2 * 127;
  const Value shifted = mul_add(x, std::numbers::log2e, kShift);
  const Value n = shifted - kShift;
  const Value r = mul_add(n, kShortLn2 - std::numbers::ln2, mul_add(n, -kShortLn2, x));
  const Value near_one = mul_add(square(r), polynomial(r, kExp), r) + 1;
  const Value exponents = bitcast(shifted, DType::U32);
  const Value first = exponents >> 1;
  return near_one * bitcast(first << 23, DType::F32) *
         bitcast((exponents - first) << 23, DType::F32);
}

// At -176 both factors are zero, so masked scores pass through no subnormal number, which is slow.
Value expanded_exp(Value x) { return bounded_exp(at_most(at_least(x, -176), 89)); }

using Exp = Value (*)(Value);

Value expanded_tanh(Value x, Exp exp_of) {
  const Value size = at_most(fabs(x), 10);
  const Value small = mul_add(size, square(size) * polynomial(square(size), kSmallTanh), size);
  const Value large = 1 - 2 / (exp_of(size + size) + 1);
  return copysign(select(size < 0.625, small, large), x);
}

Value expanded_erf(Value x, Exp exp_of) {
  const Value size = at_most(fabs(x), 4);
  const Value small = mul_add(size, polynomial(square(size), kSmallErf), size);
  const Value large = 1 - exp_of(polynomial(size - 1.0, kLogErfc));
  return copysign(select(size < 1, small, large), x);
}

class ExponentialRewriter final : public Rewriter {
 public:
  explicit ExponentialRewriter(bool keeps_exp) : keeps_exp_(keeps_exp) {}

 private:
  Values rewrite(const Instruction& old, const Values& operands) override {
    if (operands.size() != 1 || operands[0].dtype() != DType::F32) return copy(old, operands);
    const Exp exp_of = keeps_exp_ ? +[](Value x) { return exp(x); } : bounded_exp;
    switch (old.op) {
      case Op::Exp: return keeps_exp_ ? copy(old, operands) : Values{expanded_exp(operands[0])};
      case Op::Tanh: return {expanded_tanh(operands[0], exp_of)};
      case Op::Erf: return {expanded_erf(operands[0], exp_of)};
      default: return copy(old, operands);
    }
  }

  bool keeps_exp_;
};

}  // namespace

Function expand_exponentials(const Function& function, const Target& target) {
  if (!target.is_cpu() && !target.faults.has_slow_exp) return function;
  return ExponentialRewriter(!target.is_cpu()).run(function);
}

}  // namespace ocl::passes
