#include "ir/barriers.h"
#include "launch/messages.h"
#include "triton/emit/emitter.h"

namespace ocl::mlir::triton {

using namespace ir;

Emitter::Emitter(const Plan& plan, Bindings bindings)
    : plan_(plan), bindings_(std::move(bindings)), item_(cast(local_id(), DType::I32)) {
  for (const Array& array : plan.arrays) {
    if (!array.scratch_offset) {
      arrays_.push_back({allocate_local(array.dtype, array.count)});
      continue;
    }
    const int bytes = byte_size(array.dtype);
    arrays_.push_back({bitcast(bindings_.scratch, array.dtype),
                       cast(group_id(), DType::I64) * (plan.scratch_bytes / bytes) +
                           *array.scratch_offset / bytes});
  }
}

void Emitter::emit(const Body& body) {
  for (const Statement& statement : body.statements) emit(statement);
}

void Emitter::emit(const Statement& it) {
  const Scope scope(*this);
  wait(&it);
  switch (it.action) {
    case Action::Compute: {
      const Node* map = it.outputs[0];
      if (map->bits() > 0 && !plan_.block_loops.contains(map)) return;
      return fill(map, states_[map], [&](const Position& where) { return compute(*map, where); });
    }
    case Action::Load:
    case Action::Store: return emit_access(it);
    case Action::Atomic: return emit_atomic(it);
    case Action::Apply: return emit_apply(it);
    case Action::Reduce: return emit_reduce(it);
    case Action::Scan: return emit_scan(it);
    case Action::Dot: return emit_dot(it);
    case Action::Assert: return emit_assert(it);
    case Action::Print: return emit_print(it);
    case Action::Fence: return plan_.item_bits > 0 ? global_barrier() : void();
    default: return emit_control(it);
  }
}

void Emitter::wait(ProgramPoint point) {
  const auto found = plan_.barriers.find(point);
  if (found != plan_.barriers.end()) found->second == Barrier::Local ? barrier() : global_barrier();
}

void Emitter::wait_for_arrays() { plan_.scratch_bytes == 0 ? barrier() : global_barrier(); }

Values Emitter::call(const Body& function, const Values& arguments) {
  const Values vectors = with_equal_lanes(arguments);
  const int lanes = vectors[0].lanes();
  const auto run = [&](const Values& values) {
    const Scope scope(*this);
    for (size_t i = 0; i < values.size(); ++i) states_[function.arguments[i]] = {values[i]};
    emit(function);
    Values results = at(function.yields, {});
    for (Value& result : results) result = splat(result, values[0].lanes());
    return results;
  };
  const auto computes = [](const Statement& it) { return it.action == Action::Compute; };
  if (lanes == 1 || std::ranges::all_of(function.statements, computes)) return run(vectors);
  std::vector<Values> by_result(function.yields.size());
  for (int i = 0; i < lanes; ++i) {
    Values scalars;
    for (const Value vector : vectors) scalars.push_back(lane(vector, i));
    const Values results = run(scalars);
    for (size_t r = 0; r < results.size(); ++r) by_result[r].push_back(results[r]);
  }
  Values packed;
  for (const Values& result : by_result) packed.push_back(pack(result));
  return packed;
}

// The variables' next states, one after another, from the last of `values`. In a loop, a variable
// in an array is written to its other place, since its old elements may still be wanted.
Values Emitter::assigned(const Statement& control, const Nodes& values, bool alternates) {
  const Scope scope(*this);
  Values all;
  for (size_t i = 0; i < control.outputs.size(); ++i) {
    const Node* variable = control.outputs[i];
    const Node* value = values[values.size() - control.outputs.size() + i];
    const auto placement = plan_.placements.find(variable);
    Values state;
    if (placement != plan_.placements.end() && placement->second.array && control.is_loop()) {
      state = {alternates ? placement->second.size - states_[variable][0]
                          : constant(DType::I32, 0)};
    }
    fill(variable, state, [&](const Position& where) { return at(value, where); });
    state_sizes_[variable] = state.size();
    all.append(state.begin(), state.end());
  }
  return all;
}

void Emitter::bind_variables(const Statement& control, const Values& state) {
  const Value* next = state.begin();
  for (const Node* variable : control.outputs) {
    states_[variable] = Values(next, next + state_sizes_[variable]);
    next += state_sizes_[variable];
  }
}

Values Emitter::run_body(const Statement& control, const Body& body) {
  const Scope scope(*this);
  emit(body);
  wait(&body);
  Values state = assigned(control, body.yields, true);
  if (control.action == Action::While) state.insert(0, at(body.yields[0], {}));
  return state;
}

void Emitter::emit_control(const Statement& it) {
  if (it.action == Action::If) {
    return bind_variables(it, branch(
                                  at(it.inputs[0], {}), [&] { return run_body(it, it.bodies[0]); },
                                  [&] { return run_body(it, it.bodies[1]); }));
  }
  const auto iterate = [&](const Values& state) {
    bind_variables(it, state);
    return run_body(it, it.bodies[0]);
  };
  const Values initial = assigned(it, it.inputs, false);
  if (it.action == Action::While) return bind_variables(it, do_while(initial, iterate));
  const auto bound = [&](size_t i) {
    const Value value = at(it.inputs[i], {});
    return it.is_unsigned ? value : as_signed(value);
  };
  if (plan_.prefetches.contains(&it))
    return emit_prefetching_loop(it, bound(0), bound(1), bound(2), initial);
  bind_variables(
      it, loop({bound(0), bound(1), bound(2)}, initial, [&](Value index, const Values& state) {
        states_[it.bodies[0].arguments[0]] = {as_unsigned(index)};
        return iterate(state);
      }));
}

void Emitter::emit_apply(const Statement& it) {
  each_position(block_loop_of(it.outputs[0]), [&](const Position& where) {
    const Values results = call(it.bodies[0], at(it.inputs, where));
    for (size_t i = 0; i < results.size(); ++i) write(it.outputs[i], where, results[i]);
  });
}

void Emitter::emit_assert(const Statement& it) {
  const BlockLoop& block_loop = block_loop_of(it.outputs[0]);
  const Value all_hold =
      repeat(start_of(block_loop), step_bits(block_loop), block_loop.is_rolled, 0,
             {constant(DType::Bool, true)}, [&](const Position& where, const Values& so_far) {
               return Values{so_far[0] & all_lanes(at(it.inputs[0], where))};
             })[0];
  report_if(~all_hold, Problem::InvalidValue, 0,
            launch::enrol_message(plan_.program.messages[it.which].text));
}

}  // namespace ocl::mlir::triton
