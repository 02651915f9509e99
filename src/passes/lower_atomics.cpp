#include "passes/lower_atomics.h"

#include "ir/statements.h"
#include "passes/rewriter.h"
#include "support/error.h"

namespace ocl::passes {
namespace {

using namespace ir;

// Replaces an element's bits with update(bits), and returns the bits that it replaced.
Value atomic_update(Value words, Value index, const std::function<Value(Value)>& update) {
  return do_while({load(words, index)}, [&](const Values& state) {
    const Value found = atomic_swap_if(words, index, state[0], update(state[0]));
    return Values{ne(found, state[0]), found};
  })[0];
}

void add_float(Value buffer, Value index, Value value) {
  const DType word = unsigned_of_size(byte_size(value.dtype()));
  atomic_update(bitcast(buffer, word), index,
                [&](Value bits) { return bitcast(bitcast(bits, value.dtype()) + value, word); });
}

// Sums commute, so the halves need not change together: each addition passes on its own carry.
void add_in_halves(Value buffer, Value index, Value value) {
  const Value words = bitcast(buffer, DType::U32);
  const Value low_index = cast(index, DType::I64) * 2;
  const Value low = cast(value, DType::U32);
  const Value before = atomic_update(words, low_index, [&](Value bits) { return bits + low; });
  const Value carry = cast(before + low < before, DType::U32);
  atomic_add(words, low_index + 1, cast(value >> 32, DType::U32) + carry);
}

class AtomicLowering final : public Rewriter {
 public:
  explicit AtomicLowering(const Target& target) : target_(target) {}

 private:
  Values rewrite(const Instruction& old, const Values& operands) override {
    if (old.op != Op::AtomicAdd) return copy(old, operands);
    const DType dtype = operands[2].dtype();
    require<Unsupported>(byte_size(dtype) >= 4, "there is no atomic addition of {}",
                         name_of(dtype));
    if (is_native(operands[0].type())) return copy(old, operands);
    (is_float(dtype) ? add_float : add_in_halves)(operands[0], operands[1], operands[2]);
    return {};
  }

  bool is_native(Type buffer) const {
    if (is_integer(buffer.dtype)) return byte_size(buffer.dtype) == 4 || target_.int64_atomics;
    return target_.float_atomics && buffer.dtype == DType::F32 && buffer.space == Space::Global;
  }

  const Target& target_;
};

}  // namespace

Function lower_atomics(const Function& function, const Target& target) {
  return AtomicLowering(target).run(function);
}

}  // namespace ocl::passes
