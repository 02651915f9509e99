#include "triton/emit/emitter.h"

namespace ocl::mlir::triton {

using namespace ir;

Positions Emitter::positions_of(const Statement& load) const {
  const BlockLoop& block_loop = block_loop_of(load.outputs[0]);
  return unrolled(start_of(block_loop), step_bits(block_loop));
}

// A driver gives each narrow element a register of its own, and waits for the load to do so.
int Emitter::elements_a_word(const Statement& load, const Position& position) const {
  const Node* block = load.outputs[0];
  const int size = byte_size(block->dtype);
  const Placement& placement = plan_.placements.at(block);
  const bool fills_words = size < kWordBytes && size * position.lanes() >= kWordBytes &&
                           block->dtype != DType::Bool && is_run(placement, position) &&
                           is_aligned(placement, position.lanes());
  return fills_words ? kWordBytes / size : 1;
}

void Emitter::compute_scalars(const Prefetch& prefetch) {
  for (const Node* scalar : prefetch.scalars) {
    const Scope scope(*this);
    fill(scalar, states_[scalar], [&](const Position& where) { return compute(*scalar, where); });
  }
}

void Emitter::advance_variables(const Statement& loop, const Prefetch& prefetch, Value has_next) {
  compute_scalars(prefetch);
  const Scope scope(*this);
  Values next;
  for (const size_t i : prefetch.variables)
    next.push_back(select(has_next, at(loop.bodies[0].yields[i], {}), at(loop.outputs[i], {})));
  for (size_t i = 0; i < next.size(); ++i) write(loop.outputs[prefetch.variables[i]], {}, next[i]);
}

// The runs of the iteration at `index`. `advance` first moves the variables there.
Values Emitter::fetch(const Statement& loop, const Prefetch& prefetch, Value index,
                      const std::function<void()>& advance) {
  const Statement& load = *prefetch.load;
  Nodes changed = prefetch.scalars;
  changed.push_back(loop.bodies[0].arguments[0]);
  for (const size_t i : prefetch.variables) changed.push_back(loop.outputs[i]);
  std::vector<Values> present;
  for (const Node* node : changed) present.push_back(states_[node]);

  advance();
  states_[loop.bodies[0].arguments[0]] = {as_unsigned(index)};
  compute_scalars(prefetch);
  Values runs;
  {
    const Scope scope(*this);
    for (const Position& where : positions_of(load))
      runs.push_back(access(load, where, elements_a_word(load, where))[0]);
  }
  for (size_t i = 0; i < changed.size(); ++i) states_[changed[i]] = present[i];
  return runs;
}

void Emitter::fetch_first(const Statement& loop, const Prefetch& prefetch, Value begin, Value end) {
  Values runs;
  const auto zeros = [&] {
    Values all;
    for (const Value run : runs) all.push_back(splat(constant(run.dtype(), 0), run.lanes()));
    return all;
  };
  fetched_[prefetch.load] =
      branch(begin < end, [&] { return runs = fetch(loop, prefetch, begin, [] {}); }, zeros);
}

void Emitter::hand_over_fetched(const Statement& load) {
  const Node* block = load.outputs[0];
  const Placement& placement = plan_.placements.at(block);
  const Positions positions = positions_of(load);
  for (size_t i = 0; i < positions.size(); ++i) {
    const Value run = fetched_.at(&load)[i];
    const int packed = elements_a_word(load, positions[i]);
    if (packed == 1) {
      write(block, positions[i], run);
      continue;
    }
    store_run(bitcast(arrays_[placement.array.value_or(0)].buffer, DType::U32),
              index_in_array(placement, positions[i].lane(0), {}) / packed, run, true);
  }
}

// The fetched runs follow the variables in the loop's state.
void Emitter::emit_prefetching_loop(const Statement& it, Value begin, Value end, Value step,
                                    Values state) {
  const std::vector<Prefetch>& prefetches = plan_.prefetches.at(&it);
  const auto with_fetched = [&](Values values) {
    for (const Prefetch& prefetch : prefetches) {
      const Values& runs = fetched_.at(prefetch.load);
      values.append(runs.begin(), runs.end());
    }
    return values;
  };
  const size_t variables = state.size();
  bind_variables(it, state);
  for (const Prefetch& prefetch : prefetches) fetch_first(it, prefetch, begin, end);

  state = loop({begin, end, step}, with_fetched(state), [&](Value index, const Values& now) {
    states_[it.bodies[0].arguments[0]] = {as_unsigned(index)};
    bind_variables(it, now);
    const Value* next = now.begin() + variables;
    for (const Prefetch& prefetch : prefetches) {
      for (Value& run : fetched_.at(prefetch.load)) run = *next++;
    }
    const Value has_next = as_unsigned(step) < as_unsigned(end) - as_unsigned(index);
    // The last iteration fetches its own runs again. A branch would keep the driver from
    // scheduling the addresses among the other work.
    const Value next_index = as_unsigned(index) + select(has_next, as_unsigned(step), 0);
    for (const Statement& statement : it.bodies[0].statements) {
      const auto prefetch = std::ranges::find(prefetches, &statement, &Prefetch::load);
      if (prefetch == prefetches.end()) {
        emit(statement);
        continue;
      }
      wait(&statement);
      hand_over_fetched(statement);
      fetched_[&statement] =
          fetch(it, *prefetch, next_index, [&] { advance_variables(it, *prefetch, has_next); });
    }
    wait(&it.bodies[0]);
    return with_fetched(assigned(it, it.bodies[0].yields, true));
  });
  bind_variables(it, state);
}

}  // namespace ocl::mlir::triton
