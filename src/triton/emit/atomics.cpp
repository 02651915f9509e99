#include "ir/barriers.h"
#include "triton/emit/emitter.h"

namespace ocl::mlir::triton {
namespace {

using namespace ir;

// Returns the element that it replaced. A work-item that is done keeps its state, for the reason
// given at ir::iterate.
Value update_atomically(Value buffer, Value index, const std::function<Value(Value)>& update) {
  const DType dtype = buffer.dtype();
  const Value words = bitcast(buffer, unsigned_of_size(byte_size(dtype)));
  const Values last =
      do_while({load(words, index), constant(DType::Bool, false)}, [&](const Values& state) {
        const Value expected = state[0];
        const Value found =
            atomic_swap_if(words, index, expected, as_unsigned(update(bitcast(expected, dtype))));
        const Value is_done = state[1] | eq(found, expected);
        return Values{~is_done, select(is_done, expected, found), is_done};
      });
  return bitcast(last[0], dtype);
}

}  // namespace

void Emitter::emit_atomic(const Statement& it) {
  const Node* output = it.outputs[0];
  const BlockLoop& block_loop = block_loop_of(output);
  const bool is_used = plan_.used.contains(output);
  // What any of the program's work-items wrote is released, and none of them reads ahead.
  if (it.is_ordered) {
    device_fence(plan_.target);
    if (plan_.item_bits > 0) global_barrier();
  }
  const Value is_own = is_owner(block_loop.layout);
  each_position(block_loop, [&](const Position& where) {
    const Values x = at(it.inputs, where);
    const Values zero = {constant(output->dtype, 0)};
    const auto perform = [&](Value buffer, Value index) {
      if (it.only_adds && !is_used) {
        atomic_add(buffer, index, x[2]);
        return zero;
      }
      return Values{update_atomically(buffer, index, [&](Value old) {
        Values operands(x.begin() + 1, x.end());
        operands[0] = old;
        return it.update(operands);
      })};
    };
    const Value old = branch(
        x[1] & is_own, [&] { return in_memory(it.origin, output->dtype, x[0], zero, perform); },
        [&] { return zero; })[0];
    if (!is_used) return;
    if (!plan_.placements.at(output).array) return write(output, where, old);
    when(is_own, [&] { write(output, where, old); });
  });
  if (it.is_ordered) {
    if (plan_.item_bits > 0) global_barrier();
    device_fence(plan_.target);
  }
}

void Emitter::emit_print(const Statement& it) {
  const BlockLoop& block_loop = block_loop_of(it.outputs[0]);
  const Value records = bitcast(bindings_.prints, DType::U64);
  when(is_owner(block_loop.layout), [&] {
    each_position(block_loop, [&](const Position& where) {
      const Values words = {constant(DType::U64, it.which), bindings_.program_number,
                            index_of(where), as_unsigned(at(it.inputs[0], where))};
      const Value number =
          update_atomically(bitcast(records, DType::U32), index_constant(0),
                            [](Value count) { return min(count, kMostPrintedElements) + 1; });
      when(number < kMostPrintedElements, [&] {
        for (int i = 0; i < kWordsInRecord; ++i) {
          store(records, (number + 1) * kWordsInRecord + i, cast(words[i], DType::U64));
        }
      });
    });
  });
}

}  // namespace ocl::mlir::triton
