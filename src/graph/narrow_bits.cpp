#include "graph/narrow_bits.h"

#include <algorithm>
#include <map>

#include "support/float_format.h"

namespace ocl::graph {
namespace {

class MovedBits {
 public:
  explicit MovedBits(DType stored) : stored_(stored) {}

  Expr of(Expr x) {
    if (!found_.contains(x)) found_.emplace(x, work_out(*x));
    return found_[x];
  }

 private:
  Expr work_out(const Expression& it) {
    const Exprs& x = it.operands;
    if (it.op == Op::Constant) {
      const FloatFormat format =
          std::ranges::find(kFloatFormats, name_of(stored_), &NamedFloatFormat::name)->format;
      return literal(DType::U16, format.encode(it.value().as_double()));
    }
    if (it.op == Op::Load && it.node->dtype == stored_) {
      return ExpressionPool::keep(
          {.op = Op::Load, .dtype = DType::U16, .operands = x, .node = it.node});
    }
    if (it.op == Op::Cast && x[0]->op == Op::Bitcast && x[0]->dtype == stored_) {
      return bitcast(x[0], DType::U16);
    }
    // Below a conversion, the numbers are not of the stored type.
    if (it.op != Op::Call) return nullptr;
    if (it.name == "select") {
      return of(x[1]) != nullptr && of(x[2]) != nullptr ? select(x[0], of(x[1]), of(x[2]))
                                                        : nullptr;
    }
    if ((it.name != "negate" && it.name != "abs" && it.name != "copysign") ||
        std::ranges::any_of(x, [&](Expr operand) { return of(operand) == nullptr; })) {
      return nullptr;
    }
    const Expr sign = literal(DType::U16, 0x8000);
    if (it.name == "negate") return call("xor", {of(x[0]), sign});
    const Expr size = both(of(x[0]), literal(DType::U16, 0x7fff));
    return it.name == "abs" ? size : call("or", {size, both(of(x[1]), sign)});
  }

  DType stored_;
  std::map<Expr, Expr> found_;
};

}  // namespace

Expr moved_bits(Expr x, DType stored) {
  return is_narrow_float(stored) ? MovedBits(stored).of(x) : nullptr;
}

Expr with_exact_bitcasts(Expr body) {
  return rewrite(body, [](Expr it) -> Expr {
    if (it->op != Op::Bitcast || it->operands[0]->op != Op::Cast) return nullptr;
    const Expr bits = moved_bits(it->operands[0]->operands[0], it->operands[0]->dtype);
    return bits != nullptr ? bitcast(bits, it->dtype) : nullptr;
  });
}

}  // namespace ocl::graph
