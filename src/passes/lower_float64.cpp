#include "passes/lower_float64.h"

#include "ir/soft_float64.h"
#include "passes/rewriter.h"
#include "support/error.h"

namespace ocl::passes {
namespace {

using namespace ir;

// Each is hundreds of instructions, and drivers take minutes over a kernel with many more.
constexpr int kMostRoundings = 64;

int roundings_in(Op op) {
  if (op == Op::MulAdd || op == Op::Rsqrt) return 2;
  return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Div || op == Op::Sqrt ? 1 : 0;
}

Value compare(Op op, Value a, Value b) {
  const Value is_unordered = soft::is_nan(a) | soft::is_nan(b);
  const Value holds = apply(op, {soft::rank(a), soft::rank(b)});
  return op == Op::Ne ? holds | is_unordered : holds & ~is_unordered;
}

Value compute_in_software(Op op, const Values& x) {
  switch (op) {
    case Op::Neg: return soft::negate(x[0]);
    case Op::Fabs: return soft::absolute(x[0]);
    case Op::Copysign: return soft::with_sign_of(x[0], x[1]);
    case Op::Add: return soft::add(x[0], x[1]);
    case Op::Sub: return soft::add(x[0], soft::negate(x[1]));
    case Op::Mul: return soft::multiply(x[0], x[1]);
    case Op::Div: return soft::divide(x[0], x[1]);
    case Op::MulAdd: return soft::add(soft::multiply(x[0], x[1]), x[2]);
    case Op::Sqrt: return soft::square_root(x[0]);
    case Op::Rsqrt: return soft::divide(like(x[0], Number(1.0).bits()), soft::square_root(x[0]));
    case Op::Min: return select(compare(Op::Lt, x[1], x[0]) | soft::is_nan(x[0]), x[1], x[0]);
    case Op::Max: return select(compare(Op::Lt, x[0], x[1]) | soft::is_nan(x[0]), x[1], x[0]);
    default:
      fail<Unsupported>("the device has no float64, and its {} is not done in software",
                        info(op).name);
  }
}

class Float64Lowering final : public Rewriter {
  Type convert(Type type) const override {
    return type.dtype == DType::F64 ? type.with(DType::U64) : type;
  }

  Values rewrite(const Instruction& old, const Values& operands) override {
    if (!is_lanewise(old.op)) return copy(old, operands);
    const DType from = old_type(old.operands[0]).dtype;
    const Type to = old_type(old.results[0]);
    if (from != DType::F64 && to.dtype != DType::F64) return copy(old, operands);
    roundings_ += roundings_in(old.op) * to.lanes;
    require<Unsupported>(roundings_ <= kMostRoundings,
                         "the device has no float64, and this is too much to do in software");
    if (is_arithmetic(old.op)) return {compute_in_software(old.op, operands)};
    if (is_comparison(old.op)) return {compare(old.op, operands[0], operands[1])};
    if (old.op == Op::Bitcast) return {bitcast(operands[0], convert(to).dtype)};
    if (old.op != Op::Cast) return copy(old, operands);
    return {from == DType::F64 ? soft::convert_to(operands[0], to.dtype)
                               : soft::convert_from(operands[0])};
  }

  int roundings_ = 0;
};

}  // namespace

// A handwritten kernel's own arithmetic is out of reach, so check_capabilities refuses it.
void lower_float64(Kernel& kernel, const Target& target) {
  const bool has_float64 =
      std::ranges::find(kernel.main.types, DType::F64, &Type::dtype) != kernel.main.types.end();
  if (target.fp64 || !has_float64 || !kernel.handwritten_source.empty()) return;
  kernel.main = Float64Lowering().run(kernel.main);
}

}  // namespace ocl::passes
