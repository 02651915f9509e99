#include "ir/subgroups.h"

#include "ir/statements.h"

namespace ocl::ir {

Value shuffle_xor(Value value, Term mask) {
  const DType dtype = value.dtype();
  const auto shuffled = [&](Value part) { return shuffle_xor(part, mask); };
  if (value.lanes() > 1) {
    Values lanes;
    for (int i = 0; i < value.lanes(); ++i) lanes.push_back(shuffled(lane(value, i)));
    return pack(lanes);
  }
  if (is_complex(dtype)) {
    const Value real = shuffled(real_part(value));
    return make_complex(real, shuffled(imaginary_part(value)));
  }
  if (dtype == DType::Bool) return ne(shuffled(cast(value, DType::U32)), 0);
  if (dtype == DType::U32) {
    const Value bits = mask.is_value() ? mask.value : constant(DType::I32, mask.number);
    return Builder::active().emit(Op::ShuffleXor, {value, bits}, value.type());
  }
  const Value bits = bitcast(value, unsigned_of_size(byte_size(dtype)));
  Value moved = cast_like(shuffled(cast(bits, DType::U32)), bits);
  if (byte_size(dtype) == 8) {
    moved = moved | (cast_like(shuffled(cast(bits >> 32, DType::U32)), bits) << 32);
  }
  return bitcast(moved, dtype);
}

Values shuffle_xor(Values values, int mask) {
  for (Value& value : values) value = shuffle_xor(value, mask);
  return values;
}

Values combine_with_partner(const Values& own, int mask, const Combine& combine) {
  const Values theirs = shuffle_xor(own, mask);
  const Value is_upper = ne(local_id() & mask, 0);
  Values lower;
  Values upper;
  for (size_t i = 0; i < own.size(); ++i) {
    lower.push_back(select(is_upper, theirs[i], own[i]));
    upper.push_back(select(is_upper, own[i], theirs[i]));
  }
  return combine(lower, upper);
}

Value multiply_fragments(Value sums, Value a, Value b) {
  return Builder::active().emit(Op::MatrixMultiply, {sums, a, b}, sums.type());
}

Value load_matrices(Value buffer, Value line, bool is_transposed) {
  return Builder::active().emit(Op::LoadMatrices, {buffer, line}, {DType::U32, 4},
                                is_transposed ? 1 : 0);
}

}  // namespace ocl::ir
