#include "mlir/triton/emit/emitter.h"

namespace ocl::mlir::triton {

using namespace ir;

Positions Emitter::positions_of(const Statement& load) const {
  const Sweep& sweep = sweep_of(load.outputs[0]);
  return unrolled(start_of(sweep), step_bits(sweep));
}

// A driver gives each narrow element a register of its own, and waits for the load to do so.
int Emitter::elements_a_word(const Statement& load, const Position& position) const {
  const Node* block = load.outputs[0];
  const int size = byte_size(block->dtype);
  const Home& home = plan_.homes.at(block);
  const bool fills_words = size < kWordBytes && size * position.lanes() >= kWordBytes &&
                           block->dtype != DType::Bool && is_run(home, position) &&
                           is_aligned(home, position.lanes());
  return fills_words ? kWordBytes / size : 1;
}

void Emitter::compute_scalars(const Prefetch& prefetch) {
  for (const Node* scalar : prefetch.scalars) {
    const Scope scope(*this);
    fill(scalar, states_[scalar], [&](const Position& where) { return compute(*scalar, where); });
  }
}

void Emitter::advance_variables(const Statement& loop, const Prefetch& prefetch) {
  compute_scalars(prefetch);
  const Scope scope(*this);
  Values next;
  for (const size_t i : prefetch.variables) next.push_back(at(loop.bodies[0].yields[i], {}));
  for (size_t i = 0; i < next.size(); ++i) write(loop.outputs[prefetch.variables[i]], {}, next[i]);
}

// For the iteration at `index`, which is the first or else the next.
void Emitter::fetch(const Statement& loop, const Prefetch& prefetch, Value index, Value exists,
                    bool is_first) {
  const Statement& load = *prefetch.load;
  Nodes changed = prefetch.scalars;
  changed.push_back(loop.bodies[0].arguments[0]);
  for (const size_t i : prefetch.variables) changed.push_back(loop.outputs[i]);
  std::vector<Values> present;
  for (const Node* node : changed) present.push_back(states_[node]);

  Values runs;
  const auto load_runs = [&] {
    if (!is_first) advance_variables(loop, prefetch);
    states_[loop.bodies[0].arguments[0]] = {as_unsigned(index)};
    compute_scalars(prefetch);
    const Scope scope(*this);
    for (const Position& where : positions_of(load))
      runs.push_back(access(load, where, elements_a_word(load, where))[0]);
    return runs;
  };
  const auto zeros = [&] {
    Values all;
    for (const Value run : runs) all.push_back(splat(constant(run.dtype(), 0), run.lanes()));
    return all;
  };
  fetched_[&load] = branch(exists, load_runs, zeros);
  for (size_t i = 0; i < changed.size(); ++i) states_[changed[i]] = present[i];
}

void Emitter::hand_over_fetched(const Statement& load) {
  const Node* block = load.outputs[0];
  const Home& home = plan_.homes.at(block);
  const Positions positions = positions_of(load);
  for (size_t i = 0; i < positions.size(); ++i) {
    const Value run = fetched_.at(&load)[i];
    const int packed = elements_a_word(load, positions[i]);
    if (packed == 1) {
      write(block, positions[i], run);
      continue;
    }
    store_run(bitcast(arrays_[home.array.value_or(0)].buffer, DType::U32),
              index_in_array(home, positions[i].lane(0), {}) / packed, run, true);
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
  for (const Prefetch& prefetch : prefetches) fetch(it, prefetch, begin, begin < end, true);

  state = loop({begin, end, step}, with_fetched(state), [&](Value index, const Values& now) {
    states_[it.bodies[0].arguments[0]] = {as_unsigned(index)};
    bind_variables(it, now);
    const Value* next = now.begin() + variables;
    for (const Prefetch& prefetch : prefetches) {
      for (Value& run : fetched_.at(prefetch.load)) run = *next++;
    }
    const Value has_next = as_unsigned(step) < as_unsigned(end) - as_unsigned(index);
    const Value next_index = as_unsigned(index) + as_unsigned(step);
    for (const Statement& statement : it.bodies[0].statements) {
      const auto prefetch = std::ranges::find(prefetches, &statement, &Prefetch::load);
      if (prefetch == prefetches.end()) {
        emit(statement);
        continue;
      }
      wait(&statement);
      hand_over_fetched(statement);
      fetch(it, *prefetch, next_index, has_next, false);
    }
    wait(&it.bodies[0]);
    return with_fetched(assigned(it, it.bodies[0].yields, true));
  });
  bind_variables(it, state);
}

}  // namespace ocl::mlir::triton
