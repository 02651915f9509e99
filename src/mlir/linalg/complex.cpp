#include "mlir/linalg/elements.h"

// A complex<f32> is held as the 64 bits of its two parts, so whatever only moves elements needs to
// know nothing of it. Taking apart what was just put together leaves nothing in the kernel.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;

struct Parts {
  Expr real;
  Expr imaginary;
};

Expr half_width() { return literal(DType::U64, 32); }
Expr over(Expr a, Expr b) { return call("divide", {a, b}); }
Expr negated(Expr x) { return call("negate", {x}); }
Expr modulus(const Parts& z) { return call("hypot", {z.real, z.imaginary}); }
Expr angle(const Parts& z) { return call("atan2", {z.imaginary, z.real}); }

// Smith's method, which divides by the larger part and so does not overflow early.
Parts complex_quotient(const Parts& a, const Parts& b) {
  const Expr swaps = call("lt", {call("abs", {b.real}), call("abs", {b.imaginary})});
  const Expr large = select(swaps, b.imaginary, b.real);
  const Expr small = select(swaps, b.real, b.imaginary);
  const Expr first = select(swaps, a.imaginary, a.real);
  const Expr second = select(swaps, a.real, a.imaginary);
  const Expr ratio = over(small, large);
  const Expr scale = add(large, multiply(small, ratio));
  const Expr imaginary = over(subtract(second, multiply(first, ratio)), scale);
  return {over(add(first, multiply(second, ratio)), scale),
          select(swaps, negated(imaginary), imaginary)};
}

std::optional<Parts> complex_result(std::string_view name, const Parts& a, const Parts& b) {
  if (name == "conj") return Parts{a.real, negated(a.imaginary)};
  if (name == "neg") return Parts{negated(a.real), negated(a.imaginary)};
  if (name == "add") return Parts{add(a.real, b.real), add(a.imaginary, b.imaginary)};
  if (name == "sub") return Parts{subtract(a.real, b.real), subtract(a.imaginary, b.imaginary)};
  if (name == "div") return complex_quotient(a, b);
  if (name == "log") return Parts{call("log", {modulus(a)}), angle(a)};
  if (name == "mul") {
    return Parts{subtract(multiply(a.real, b.real), multiply(a.imaginary, b.imaginary)),
                 add(multiply(a.real, b.imaginary), multiply(a.imaginary, b.real))};
  }
  if (name != "exp") return std::nullopt;
  const Expr size = call("exp", {a.real});
  const Expr is_real = call("eq", {a.imaginary, literal(DType::F32, 0)});
  return Parts{multiply(size, call("cos", {a.imaginary})),
               select(is_real, a.imaginary, multiply(size, call("sin", {a.imaginary})))};
}

}  // namespace

Expr complex_number(Expr real, Expr imaginary) {
  const auto widened = [](Expr part) { return cast(bitcast(part, DType::U32), DType::U64); };
  return bitcast(
      call("or", {widened(real), call("shift_left", {widened(imaginary), half_width()})}),
      DType::I64);
}

Expr complex_part(Expr held, bool is_imaginary) {
  Expr bits = bitcast(held, DType::U64);
  const auto is_widened = [](Expr it) {
    return it->op == Op::Cast && it->operands[0]->dtype == DType::U32;
  };
  if (bits->is_call("or") && is_widened(bits->operands[0]) &&
      bits->operands[1]->is_call("shift_left")) {
    const Exprs& high = bits->operands[1]->operands;
    if (high[1] == half_width() && is_widened(high[0])) {
      return bitcast((is_imaginary ? high[0] : bits->operands[0])->operands[0], DType::F32);
    }
  }
  if (is_imaginary) bits = call("shift_right", {bits, half_width()});
  return bitcast(cast(bits, DType::U32), DType::F32);
}

Expr complex_operation(std::string_view name, const Exprs& x) {
  if (name == "create") return complex_number(x.at(0), x.at(1));
  const auto parts = [](Expr it) { return Parts{complex_part(it, false), complex_part(it, true)}; };
  const Parts a = parts(x.at(0));
  const Parts b = parts(x.back());
  if (name == "re" || name == "im") return name == "re" ? a.real : a.imaginary;
  if (name == "abs" || name == "angle") return name == "abs" ? modulus(a) : angle(a);
  if (name == "eq" || name == "neq") {
    const Expr is_equal =
        both(call("eq", {a.real, b.real}), call("eq", {a.imaginary, b.imaginary}));
    return call("eq", {is_equal, truth(name == "eq")});
  }
  const std::optional<Parts> result = complex_result(name, a, b);
  return result ? complex_number(result->real, result->imaginary) : nullptr;
}

}  // namespace ocl::mlir::linalg
