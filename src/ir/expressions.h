#pragma once

#include <type_traits>

#include "ir/builder.h"

// Arithmetic on Values. Operands must agree in element type; a scalar stretches to a vector's lanes
// and a C++ number takes the type of the Value beside it, so one definition serves every type and
// width, and never brings in a double by accident.
namespace ocl::ir {

struct Term {
  // NOLINTBEGIN(google-explicit-constructor): lets `x + 1` and `1 + x` share one operator
  Term(Value value) : value(value) {}
  Term(Number number) : number(number) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Term(T number) : number(number) {}
  // NOLINTEND(google-explicit-constructor)

  bool is_value() const { return value.id >= 0; }

  Value value;
  Number number;
};

Value constant(DType dtype, Number number);
Value index_constant(int64_t number);
// `term` with the type and lanes of `model`.
Value like(Value model, Term term);

Value apply(Op op, std::initializer_list<Term> terms);

// On bool, + is `or` and * is `and`.
Value operator+(Term a, Term b);
Value operator*(Term a, Term b);
inline Value operator-(Term a, Term b) { return apply(Op::Sub, {a, b}); }
inline Value operator/(Term a, Term b) { return apply(Op::Div, {a, b}); }
inline Value operator%(Term a, Term b) { return apply(Op::Rem, {a, b}); }
inline Value operator&(Term a, Term b) { return apply(Op::And, {a, b}); }
inline Value operator|(Term a, Term b) { return apply(Op::Or, {a, b}); }
inline Value operator^(Term a, Term b) { return apply(Op::Xor, {a, b}); }
inline Value operator<<(Term a, Term b) { return apply(Op::Shl, {a, b}); }
inline Value operator>>(Term a, Term b) { return apply(Op::Shr, {a, b}); }
inline Value operator-(Value a) { return apply(Op::Neg, {a}); }
inline Value operator~(Value a) { return apply(Op::Not, {a}); }

// Named, because C++20 reserves the meaning of == and != for types that return bool.
inline Value eq(Term a, Term b) { return apply(Op::Eq, {a, b}); }
inline Value ne(Term a, Term b) { return apply(Op::Ne, {a, b}); }
inline Value operator<(Term a, Term b) { return apply(Op::Lt, {a, b}); }
inline Value operator<=(Term a, Term b) { return apply(Op::Le, {a, b}); }
inline Value operator>(Term a, Term b) { return apply(Op::Lt, {b, a}); }
inline Value operator>=(Term a, Term b) { return apply(Op::Le, {b, a}); }

inline Value square(Value x) { return x * x; }
Value min(Term a, Term b);
Value max(Term a, Term b);
// a * b + c, fused if the device finds that faster.
Value mul_add(Term a, Term b, Term c);
// `sum` plus the products of the numbers in two uint32 words: four int8 for an int32 sum, two
// float16 for a float32 one.
inline Value add_dot(Value sum, Value a, Value b) {
  return Builder::active().emit(Op::Dot, {a, b, sum}, sum.type());
}
inline Value mul_high(Term a, Term b) { return apply(Op::MulHigh, {a, b}); }

#define OCL_IR_DEFINE(op, name) \
  inline Value name(Value x) { return apply(Op::op, {x}); }
OCL_IR_UNARY_FUNCTIONS(OCL_IR_DEFINE)
#undef OCL_IR_DEFINE
#define OCL_IR_DEFINE(op, name) \
  inline Value name(Value a, Value b) { return apply(Op::op, {a, b}); }
OCL_IR_BINARY_FUNCTIONS(OCL_IR_DEFINE)
#undef OCL_IR_DEFINE

// Of two floats of one type.
Value make_complex(Term real, Term imaginary);
// These take real numbers too.
Value real_part(Value z);
Value imaginary_part(Value z);
Value conjugate(Value z);

Value select(Value condition, Term if_true, Term if_false);

// A complex number becomes a real one by losing its imaginary part.
Value cast(Value value, DType dtype);
inline Value cast_like(Value value, Value model) { return cast(value, model.dtype()); }
inline Value widen(Value value) { return cast(value, compute_type(value.dtype())); }
inline Value to_index(Value value) { return cast(value, Builder::active().index_type()); }
// The same bits as another type. On a buffer, the same memory with another element type.
Value bitcast(Value value, DType dtype);
// The same bits. As a signed number, true is -1.
Value as_signed(Value x);
Value as_unsigned(Value x);

Value splat(Value value, int lanes);
// first, first + 1, ...
Value ramp(Value first, int lanes);
Value pack(const Values& lanes);
// A scalar is the same in every lane.
Value lane(Value value, int which);
// Lane i is the one of 16 float32 that the low bits of lane i of `which` name. Only on a CPU.
Value permute(Value table, Value which);
Value any_lane(Value mask);
inline Value all_lanes(Value mask) { return ~any_lane(~mask); }

// A positive divisor known only at launch, with the constants that turn division into a multiply.
struct Divisor {
  Value value;
  Value magic;
  Value shift;
};

struct QuotientRemainder {
  Value quotient;
  Value remainder;
};

// For an index that is not negative.
QuotientRemainder divmod(Value index, const Divisor& divisor);

}  // namespace ocl::ir
