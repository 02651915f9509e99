#include "ir/expressions.h"

#include <algorithm>

#include "support/error.h"

namespace ocl::ir {
namespace {

Value emit(Op op, const Values& operands, Type result, int64_t attribute = 0) {
  return Builder::active().emit(op, operands, result, attribute);
}

Type common_type(std::initializer_list<Term> terms) {
  std::optional<Type> common;
  for (const Term& term : terms) {
    if (!term.is_value()) continue;
    const Type type = term.value.type();
    if (!common || type.lanes > common->lanes) common = type;
  }
  if (!common) fail("an IR expression needs at least one Value");
  return *common;
}

Value materialize(const Term& term, Type type) {
  if (term.is_value()) return splat(term.value, type.lanes);
  require<Unsupported>(is_inexact(type.dtype) || !is_inexact(term.number.dtype()),
                       "this function is not defined for {}", name_of(type.dtype));
  return splat(constant(type.dtype, term.number), type.lanes);
}

Value arithmetic_or_logic(Op arithmetic, Op logic, Term a, Term b) {
  return apply(common_type({a, b}).dtype == DType::Bool ? logic : arithmetic, {a, b});
}

}  // namespace

Value constant(DType dtype, Number number) {
  if (is_complex(dtype)) {
    const Value real = constant(part_type(dtype), number.real());
    return make_complex(real, number.imaginary());
  }
  return emit(Op::Constant, {}, {dtype}, number.to(dtype).bits());
}

Value index_constant(int64_t number) { return constant(Builder::active().index_type(), number); }

Value like(Value model, Term term) { return materialize(term, model.type()); }

Value apply(Op op, std::initializer_list<Term> terms) {
  const Type type = common_type(terms);
  Values operands;
  for (const Term& term : terms) operands.push_back(materialize(term, type));
  if (!is_comparison(op)) return emit(op, operands, type);
  if (type.dtype == DType::Bool) {
    for (Value& operand : operands) operand = cast(operand, DType::I32);
  }
  return emit(op, operands, type.with(DType::Bool));
}

Value operator+(Term a, Term b) { return arithmetic_or_logic(Op::Add, Op::Or, a, b); }
Value operator*(Term a, Term b) { return arithmetic_or_logic(Op::Mul, Op::And, a, b); }
Value min(Term a, Term b) { return arithmetic_or_logic(Op::Min, Op::And, a, b); }
Value max(Term a, Term b) { return arithmetic_or_logic(Op::Max, Op::Or, a, b); }

Value mul_add(Term a, Term b, Term c) {
  return is_inexact(common_type({a, b, c}).dtype) ? apply(Op::MulAdd, {a, b, c}) : a * b + c;
}

Value make_complex(Term real, Term imaginary) {
  const Type part = common_type({real, imaginary});
  return emit(Op::Complex, {materialize(real, part), materialize(imaginary, part)},
              part.with(complex_type(part.dtype)));
}

Value real_part(Value z) {
  return is_complex(z.dtype()) ? emit(Op::RealPart, {z}, z.type().with(part_type(z.dtype()))) : z;
}

Value imaginary_part(Value z) {
  if (!is_complex(z.dtype())) return like(z, 0);
  return emit(Op::ImaginaryPart, {z}, z.type().with(part_type(z.dtype())));
}

Value conjugate(Value z) {
  if (!is_complex(z.dtype())) return z;
  const Value real = real_part(z);
  return make_complex(real, -imaginary_part(z));
}

Value select(Value condition, Term if_true, Term if_false) {
  Type type = common_type({if_true, if_false});
  type.lanes = std::max(type.lanes, condition.lanes());
  return emit(
      Op::Select,
      {splat(condition, type.lanes), materialize(if_true, type), materialize(if_false, type)},
      type);
}

Value cast(Value value, DType dtype) {
  const DType from = value.dtype();
  if (from == dtype) return value;
  if (dtype == DType::Bool) return ne(value, 0);
  if (is_complex(dtype)) {
    const Value real = cast(real_part(value), part_type(dtype));
    return make_complex(real, is_complex(from) ? cast_like(imaginary_part(value), real) : Term(0));
  }
  if (is_complex(from)) return cast(real_part(value), dtype);
  // Out of range, a float is undefined as an integer; through a wider one it wraps, as in PyTorch.
  if (is_float(from) && is_integer(dtype) && byte_size(dtype) < 8 && dtype != DType::I32) {
    value = cast(value, dtype == DType::U32 ? DType::I64 : DType::I32);
  }
  return emit(Op::Cast, {value}, value.type().with(dtype));
}

Value bitcast(Value value, DType dtype) {
  return value.dtype() == dtype ? value : emit(Op::Bitcast, {value}, value.type().with(dtype));
}

Value as_signed(Value x) {
  if (x.dtype() == DType::Bool) return -cast(x, DType::I8);
  return bitcast(x, signed_of_size(byte_size(x.dtype())));
}

Value as_unsigned(Value x) {
  if (x.dtype() == DType::Bool) return cast(x, DType::U8);
  return bitcast(x, unsigned_of_size(byte_size(x.dtype())));
}

Value splat(Value value, int lanes) {
  return value.lanes() == lanes ? value : emit(Op::Splat, {value}, {value.dtype(), lanes});
}

Value ramp(Value first, int lanes) {
  return lanes == 1 ? first : emit(Op::Ramp, {first}, {first.dtype(), lanes});
}

Value pack(const Values& lanes) {
  if (lanes.size() == 1) return lanes[0];
  return emit(Op::Pack, lanes, {lanes[0].dtype(), static_cast<int>(lanes.size())});
}

Value permute(Value table, Value which) { return emit(Op::Permute, {table, which}, table.type()); }

Value lane(Value value, int which) {
  return value.lanes() == 1 ? value : emit(Op::Lane, {value}, {value.dtype()}, which);
}

Value any_lane(Value mask) {
  Value any = lane(mask, 0);
  for (int i = 1; i < mask.lanes(); ++i) any = any | lane(mask, i);
  return any;
}

QuotientRemainder divmod(Value index, const Divisor& divisor) {
  Value quotient;
  if (index.dtype() == DType::I64) {
    quotient = index / divisor.value;
  } else {
    // Granlund and Montgomery's method; the sum cannot overflow, as the index is below 2^31.
    const Value bits = bitcast(index, DType::U32);
    quotient = bitcast((mul_high(bits, divisor.magic) + bits) >> divisor.shift, DType::I32);
  }
  return {quotient, index - quotient * divisor.value};
}

}  // namespace ocl::ir
