#include <bit>

#include "kernels/loops/prefetch_distances.h"
#include "kernels/loops/team.h"
#include "launch/messages.h"
#include "runtime/address.h"
#include "triton/emit/emitter.h"

namespace ocl::mlir::triton {
namespace {

using namespace ir;

constexpr const char* kStrayPointer = "a pointer leads into none of the kernel's tensors";

Values in_words(const Values& loaded, int packed) {
  if (packed == 1) return loaded;
  const Value elements = cast(as_unsigned(loaded[0]), DType::U32);
  const int element_bits = 8 * kWordBytes / packed;
  Values words(elements.lanes() / packed, constant(DType::U32, 0));
  for (int i = 0; i < elements.lanes(); ++i)
    words[i / packed] = words[i / packed] | (lane(elements, i) << (i % packed * element_bits));
  return {pack(words)};
}

}  // namespace

// OpenCL has no addresses, so an absolute one is looked for in each parameter's buffer.
Values Emitter::in_memory(Origin origin, DType dtype, Value index, const Values& otherwise,
                          const Access& access) {
  const int bytes = byte_size(dtype);
  if (!origin.is_absolute) {
    // With a narrow index, the driver narrows the pointer's whole arithmetic, which GPUs do in
    // halves.
    const Value place =
        bindings_.has_short_buffers ? cast(as_signed(index), DType::I32) : as_signed(index);
    return access(bitcast(bindings_.buffers[origin.parameter], dtype), place);
  }
  const auto address_of = [&](size_t i) { return bindings_.inputs[Program::kParameters + i]; };
  const auto through = [&](size_t i) {
    const Value anchor = address_of(i) & -kAnchorBytes;
    return access(bitcast(bindings_.anchors[i], dtype), as_signed(index - anchor) / bytes);
  };
  if (origin.parameter != Origin::kAny) return through(origin.parameter);

  const std::vector<Parameter>& parameters = plan_.program.parameters;
  const Value segment = index >> runtime::kOffsetBits;
  const std::function<Values(size_t)> search = [&](size_t i) {
    if (i == parameters.size()) {
      report_if(constant(DType::Bool, true), Problem::InvalidValue, 0,
                launch::enrol_message(kStrayPointer));
      return otherwise;
    }
    if (!parameters[i].is_pointer) return search(i + 1);
    return branch(
        eq(segment, address_of(i) >> runtime::kOffsetBits) & ne(segment, 0),
        [&] { return through(i); }, [&] { return search(i + 1); });
  };
  return search(0);
}

Value Emitter::holds(const Run& run) {
  Value all = constant(DType::Bool, true);
  for (const Check& check : run.checks) {
    const int last_lane = check.position.lanes() - 1;
    const auto end = [&](int which) {
      const Value value = at(check.node, check.position.lane(which));
      return check.is_signed && value.dtype() != DType::Bool ? as_signed(value) : value;
    };
    const Value first = end(0);
    switch (check.kind) {
      case Check::Kind::NotNegative: all = all & (first >= 0); break;
      case Check::Kind::DoesNotWrap:
        all = all & (first <= constant(first.dtype(), Number::highest(first.dtype())) - last_lane);
        break;
      case Check::Kind::EndsAreEqual: all = all & eq(first, end(last_lane)); break;
      case Check::Kind::EndsAreConsecutive:
        all = all & eq(as_unsigned(end(last_lane)) - as_unsigned(first), last_lane);
    }
  }
  return all;
}

// Right for any addresses and any mask.
Values Emitter::access_lanes(const Statement& it, const Position& position) {
  const Scope scope(*this);
  const DType dtype = it.outputs[0]->dtype;
  const Values x = kernels::stretch(at(it.inputs, position), position.lanes());
  const Value index = x[0];
  const Value mask = x[1];
  if (it.action == Action::Load && position.lanes() > 1 && plan_.target.is_cpu() &&
      !it.origin.is_absolute) {
    const Value buffer = bitcast(bindings_.buffers[it.origin.parameter], dtype);
    return branch(
        any_lane(mask),
        [&] { return Values{select(mask, load(buffer, select(mask, as_signed(index), 0)), x[2])}; },
        [&] { return Values{x[2]}; });
  }
  Values loaded;
  for (int i = 0; i < position.lanes(); ++i) {
    const Value value = lane(x[2], i);
    const Values otherwise = it.action == Action::Load ? Values{value} : Values{};
    const auto move = [&](Value buffer, Value place) {
      if (it.action == Action::Load) return Values{load(buffer, place)};
      store(buffer, place, value);
      return Values{};
    };
    const Values result = branch(
        lane(mask, i), [&] { return in_memory(it.origin, dtype, lane(index, i), otherwise, move); },
        [&] { return otherwise; });
    loaded.append(result.begin(), result.end());
  }
  return loaded.empty() ? loaded : Values{pack(loaded)};
}

// The mask is the same in all lanes.
Values Emitter::access_run(const Statement& it, const Position& position, const Run& run,
                           int packed) {
  const Scope scope(*this);
  const int lanes = position.lanes();
  const bool is_aligned = !plan_.target.is_cpu() && run.zeros >= position.lane_bits;
  const Value index = at(it.inputs[0], position.lane(0));
  const Value value = splat(at(it.inputs[2], position), lanes);
  const Values otherwise = it.action == Action::Load ? in_words({value}, packed) : Values{};
  const auto move = [&](Value buffer, Value first) {
    // A program reads, computes and writes in turn, and so loses a CPU's own prefetcher.
    if (plan_.target.is_cpu()) prefetch(buffer, first, kernels::kPageAhead);
    if (it.action == Action::Store) {
      store_run(buffer, first, value, is_aligned);
      return Values{};
    }
    if (run.pattern == Pattern::Same) return in_words({splat(load(buffer, first), lanes)}, packed);
    if (packed == 1 || !is_aligned)
      return in_words({load_run(buffer, first, lanes, is_aligned)}, packed);
    const Value first_word = first >> std::countr_zero<unsigned>(packed);
    return Values{load_run(bitcast(buffer, DType::U32), first_word, lanes / packed, true)};
  };
  return branch(
      at(it.inputs[1], position.lane(0)),
      [&] { return in_memory(it.origin, value.dtype(), index, otherwise, move); },
      [&] { return otherwise; });
}

Values Emitter::access(const Statement& it, const Position& position, int packed) {
  const auto by_lanes = [&] { return in_words(access_lanes(it, position), packed); };
  if (position.lanes() == 1) return by_lanes();
  const Run run = plan_.runs.of_pointer(it, position);
  if (run.pattern == Pattern::Irregular ||
      (run.pattern == Pattern::Same && it.action == Action::Store)) {
    return by_lanes();
  }
  const Run mask = plan_.runs.of(it.inputs[1], position);
  const Value is_regular =
      holds(run) &
      (mask.pattern == Pattern::Same ? holds(mask) : all_lanes(at(it.inputs[1], position)));
  if (run.checks.empty() && mask.pattern == Pattern::Same && mask.checks.empty()) {
    return access_run(it, position, run, packed);
  }
  return branch(is_regular, [&] { return access_run(it, position, run, packed); }, by_lanes);
}

void Emitter::emit_access(const Statement& it) {
  const Node* output = it.outputs[0];
  if (it.action == Action::Load) {
    return fill(output, states_[output],
                [&](const Position& where) { return access(it, where)[0]; });
  }
  const BlockLoop& block_loop = block_loop_of(output);
  when(is_owner(block_loop.layout),
       [&] { each_position(block_loop, [&](const Position& where) { access(it, where); }); });
}

}  // namespace ocl::mlir::triton
