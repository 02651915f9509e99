#include "kernels/loops/row_tracer.h"

#include <bit>

#include "kernels/loops/team.h"

namespace ocl::kernels {
namespace {

using namespace ir;

// Keeps several of a GPU work-item's loads in flight.
constexpr int kGpuUnroll = 4;

Types with_lanes(Types types, int lanes) {
  for (Type& type : types) type.lanes = lanes;
  return types;
}

class RowTracer final : public Row {
 public:
  RowTracer(const StagedOperands& operands, const RowPlan::Staged& plan, const Team& team,
            Value row, Value split)
      : plan_(plan),
        team_(team),
        split_(split),
        is_real_(row < plan.rows.units),
        // Spare work-items stand in the last row, so that they reach every barrier.
        row_(min(row, plan.rows.units - 1)),
        position_(plan.rows.start({&operands, origin(operands)}, row_)) {
    allow_row_stores();
  }

  NextPhase trace(const std::function<void(Row&)>& program) {
    position_.visit([&] { program(*this); });
    return next_;
  }

  Values reduce(const Reducer& reducer, const std::function<Values()>& element) override {
    Types types;
    Builder::active().block({}, [&](const Values&) {
      types = with_lanes(types_of(element()), position_.lanes);
      return Values{};
    });
    Values state = reducer.empty_state(types);
    if (!plan_.is_split) {
      state = team_.merge(reducer, accumulate(reducer, types, element));
    } else if (reductions_ < plan_.phase) {
      state = team_.merge(reducer, merge_partials(reducer, types));
    } else if (reductions_ == plan_.phase) {
      store_partials(team_.merge(reducer, accumulate(reducer, types, element)));
      next_ = NextPhase::RowsOnly;
    }
    record_visit();
    ++reductions_;
    for (const Type type : types) state_values_ += is_complex(type.dtype) ? 2 : 1;
    require(state_values_ <= plan_.state_values, "a row program reduces too many values");
    allow_row_stores();
    return state;
  }

  void each(const std::function<void()>& element) override {
    record_visit();
    if (!has_turn()) return;
    loop(own_units(), [&](Value unit) { plan_.elements.for_each(unguarded(), unit, element); });
  }

 private:
  bool has_turn() const { return !plan_.is_split || reductions_ == plan_.phase; }
  Value leads() const { return is_real_ & eq(team_.member, 0); }

  // An element belongs to one work-item, which may store to it.
  Position unguarded() const {
    Position position = position_;
    position.may_store.reset();
    return position;
  }

  void record_visit() {
    if (plan_.is_split && reductions_ == plan_.phase + 1) next_ = NextPhase::VisitsElements;
  }

  void allow_row_stores() {
    position_.may_store = has_turn() ? leads() & eq(split_, 0) : constant(DType::Bool, false);
  }

  Range own_units() const {
    const Value first = split_ * plan_.units_per_split;
    const Value end = min(first + plan_.units_per_split, plan_.elements.units);
    return {first + team_.member, select(is_real_, end, 0), team_.size,
            team_.group_size > 1 && !plan_.elements.shape.has_tail ? kGpuUnroll : 0};
  }

  Values accumulate(const Reducer& reducer, const Types& types,
                    const std::function<Values()>& element) const {
    const Walk::Shape& shape = plan_.elements.shape;
    const bool is_one_step = !shape.is_run && !shape.has_tail;
    const Step step = [&](const Values& state) {
      const Values values = stretch(element(), state[0].lanes());
      return is_one_step ? values : reducer.combine(state, values);
    };
    const Step to_scalar = [&](const Values& state) {
      return shape.lanes > 1 ? merge_lanes(reducer, state) : state;
    };
    // Each unit starts afresh, so that rounding errors grow in two short chains, not one long one.
    const Values fresh = reducer.empty_state(with_lanes(types, shape.lanes * position_.lanes));
    return loop(own_units(), reducer.empty_state(types), [&](Value unit, const Values& total) {
      return reducer.combine(total, plan_.elements.fold(unguarded(), unit, fresh, step, to_scalar));
    });
  }

  // The buffer and index of one value of this row's state, as `split` left it.
  std::pair<Value, Value> partial(size_t value, DType dtype, Value split) const {
    const Value slots = plan_.partials_per_value * (state_values_ + static_cast<int>(value));
    return {bitcast(plan_.partials, dtype),
            slots * (8 / byte_size(dtype)) + (row_ * plan_.splits + split) * position_.lanes};
  }

  // A slot has room for only one part of a complex number.
  void store_partials(const Values& whole) const {
    Values state;
    for (const Value value : whole) {
      state.push_back(real_part(value));
      if (is_complex(value.dtype())) state.push_back(imaginary_part(value));
    }
    when(leads(), [&] {
      for (size_t i = 0; i < state.size(); ++i) {
        const auto [buffer, index] = partial(i, state[i].dtype(), split_);
        store_run(buffer, index, state[i]);
      }
    });
  }

  Values merge_partials(const Reducer& reducer, const Types& types) const {
    return loop({team_.member, plan_.splits, team_.size}, reducer.empty_state(types),
                [&](Value split, const Values& total) {
                  Values state;
                  size_t slot = 0;
                  for (const Type type : types) {
                    const auto next = [&] {
                      const auto [buffer, index] = partial(slot++, part_type(type.dtype), split);
                      return load_run(buffer, index, position_.lanes);
                    };
                    const Value real = next();
                    state.push_back(is_complex(type.dtype) ? make_complex(real, next()) : real);
                  }
                  return reducer.combine(total, state);
                });
  }

  const RowPlan::Staged& plan_;
  Team team_;
  Value split_;
  Value is_real_;
  Value row_;
  Position position_;
  int reductions_ = 0;
  int state_values_ = 0;
  NextPhase next_ = NextPhase::None;
};

}  // namespace

RowPlan::Staged RowPlan::stage(launch::Arguments& arguments) const {
  arguments.record_magnitude(partials.extent * 8);  // bools index it by the byte
  arguments.record_magnitude(rows.units() * launched_splits);
  return {arguments(rows),
          arguments(elements),
          arguments(across),
          arguments(launch::Constant{state_values}),
          arguments(splits > 1),
          arguments(launch::Constant{phase}),
          arguments(launch::Constant{subgroup_width}),
          arguments(int64_t{std::countr_zero<uint64_t>(members)}),
          arguments(rows_per_group),
          arguments(splits),
          arguments(ceil_div(elements.units(), splits)),
          arguments(launch::Divisor{launched_splits}),
          arguments(partials),
          arguments(partials_per_value())};
}

void TraceRows::operator()(Kernel& kernel, const StagedOperands& operands,
                           const RowPlan::Staged& plan,
                           const std::function<void(Row&)>& program) const {
  const Value zero = index_constant(0);
  const Value one = index_constant(1);
  const QuotientRemainder group = plan.is_split ? divmod(group_id(), plan.launched_splits)
                                                : QuotientRemainder{group_id(), zero};
  const Value first_row = group.quotient * plan.rows_per_group;
  const auto trace = [&](const Team& team, Value row) {
    kernel.trace_result =
        static_cast<int>(RowTracer(operands, plan, team, row, group.remainder).trace(program));
  };

  if (kernel.group_size == 1) {
    loop({first_row, min(first_row + plan.rows_per_group, plan.rows.units)},
         [&](Value row) { trace({1, one, zero, one}, row); });
    return;
  }
  const Value members = one << plan.member_bits;
  if (plan.across) {
    const Value row_bits = std::countr_zero<unsigned>(kernel.group_size) - plan.member_bits;
    trace({kernel.group_size, members, local_id() >> row_bits, plan.rows_per_group,
           plan.subgroup_width},
          first_row + (local_id() & (plan.rows_per_group - 1)));
  } else {
    trace({kernel.group_size, members, local_id() & (members - 1), one, plan.subgroup_width},
          first_row + (local_id() >> plan.member_bits));
  }
}

}  // namespace ocl::kernels
