#include "kernels/fused/tracer.h"

#include <map>

#include "ir/math.h"

namespace ocl::kernels::fused {
namespace {

using namespace ir;
using Kind = Source::Kind;

// Complementing a negative number before and after makes the division round down.
Value divide_down(Value index, const Divisor& divisor) {
  const Value sign = index >> (8 * byte_size(index.dtype()) - 1);
  return divmod(index ^ sign, divisor).quotient ^ sign;
}

// Most vectors lie wholly on one side of a mask's edge.
Value load_masked(Access operand, Value mask) {
  const int lanes = mask.lanes();
  if (lanes == 1) return operand.load_or_zero(mask);
  const auto whole = [&] { return Values{splat(operand.load(), lanes)}; };
  const auto partial = [&] { return Values{operand.load_or_zero(mask)}; };
  const auto none = [&] {
    return Values{splat(constant(compute_type(operand.dtype()), 0), lanes)};
  };
  return branch(all_lanes(mask), whole, [&] { return branch(any_lane(mask), partial, none); })[0];
}

// Emits each node when it is first asked for. A copy serves an inner scope.
class Tracer {
 public:
  // Without `formula`, operands are at the current Position.
  explicit Tracer(const Binding::Staged& binding, Values* formula = nullptr)
      : binding_(binding),
        program_(*binding.program),
        formula_(formula),
        values_(program_.size()) {}

  const Source& source(NodeId id) const { return (*binding_.sources)[id]; }

  Value value(NodeId id) {
    if (values_[id].empty()) values_[id] = {emit(id)};
    return values_[id][0];
  }
  Values values(const NodeIds& ids) {
    Values list;
    for (const NodeId id : ids) list.push_back(value(id));
    return list;
  }
  void define(NodeId reduction, const Values& state) { values_[reduction] = state; }
  // Takes over the values that only `earlier` has.
  void adopt(const Tracer& earlier) {
    for (size_t id = 0; id < values_.size(); ++id) {
      if (values_[id].empty()) values_[id] = earlier.values_[id];
    }
  }

  // Emits what the nodes need that is the same all along a row.
  void hoist(const NodeIds& users) {
    std::vector<bool> is_needed(program_.size());
    for (const NodeId id : users) is_needed[id] = true;
    for (NodeId id = program_.size(); id-- > 0;) {
      const Node& node = program_[id];
      if (!is_needed[id] || source(id).kind == Kind::Unused) continue;
      if (!node.is_inner) {
        value(id);
      } else if (source(id).kind == Kind::Same) {
        is_needed[source(id).slot] = true;
      } else {
        for (const NodeId operand : node.operands) is_needed[operand] = true;
      }
    }
  }

  // All loads come first: a store may replace what a later one's value is made from.
  void run(const NodeIds& effects) {
    for (const NodeId id : effects) {
      const NodeIds& operands = program_[id].operands;
      values(source(id).kind == Kind::Operand ? NodeIds{operands[2]} : operands);
    }
    for (const NodeId id : effects) perform(id);
  }

 private:
  Value emit(NodeId id) {
    const Node& node = program_[id];
    const int slot = source(id).slot;
    switch (source(id).kind) {
      case Kind::Same: return value(slot);
      case Kind::Operand:
        if (program_.loads_bits(node)) return bitcast(Access{slot}.load_exact(), node.dtype);
        return is_first_lane_ ? lane(operand(slot), 0) : operand(slot);
      case Kind::Packed: return load_packed(node, operand(slot), source(id).packing);
      case Kind::MaskedOperand: return load_masked(Access{slot}, value(node.operands[2]));
      case Kind::Index: return binding_.indices[slot];
      case Kind::Scalar: return cast(binding_.scalars[slot], node.dtype);
      case Kind::Buffer: return binding_.buffers[slot];
      case Kind::Given: return cast(formula_->back(), node.dtype);
      case Kind::Divisor: {
        const Value dividend = value(node.operands[0]);
        const Divisor& divisor = binding_.divisors[slot];
        const Value quotient = divide_down(dividend, divisor);
        return node.opcode == Opcode::Divide ? quotient : dividend - quotient * divisor.value;
      }
      default: return compute(node);
    }
  }

  Value operand(int slot) const {
    return formula_ != nullptr ? widen((*formula_)[slot]) : Access{slot}.load();
  }

  // The schedule may lay its lanes out in any way, so the kernel checks that they are such a run.
  Value load_packed(const Node& node, Value positions, Packing packing) {
    const int lanes = positions.lanes();
    if (lanes == 1) return compute(node);
    const Value buffer = value(node.operands[0]);
    Tracer first_lane(binding_, formula_);
    first_lane.is_first_lane_ = true;
    const Value first = first_lane.value(node.operands[1]);
    const int count = packing.offset(lanes - 1) + 1;
    Value is_run = all_lanes(eq(positions, ramp(lane(positions, 0) & -lanes, lanes)));
    if (node.mask()) {
      is_run =
          is_run & (first >= 0) & (first + count <= value(program_[node.operands[0]].operands[0]));
    }
    const auto unpack = [&] {
      const Value run = load_run(buffer, first, count);
      Values elements;
      for (int i = 0; i < lanes; ++i) elements.push_back(lane(run, packing.offset(i)));
      const Value loaded = widen(pack(elements));
      return Values{node.mask() ? select(Tracer(*this).value(node.operands[2]), loaded, 0)
                                : loaded};
    };
    return branch(is_run, unpack,
                  [&] { return Values{splat(Tracer(*this).compute(node), lanes)}; })[0];
  }

  Value compute(const Node& node) {
    if (node.opcode == Opcode::Part) return values_[node.operands[0]][node.which()];
    const Values x = values(node.operands);
    switch (node.opcode) {
      case Opcode::Constant:
        return node.is_index ? index_constant(node.number.bits())
                             : constant(node.dtype, node.number);
      case Opcode::Add: return x[0] + x[1];
      case Opcode::Multiply: return x[0] * x[1];
      case Opcode::Divide: return math::floor_divide(x[0], select(eq(x[1], 0), 1, x[1]));
      case Opcode::Modulo: return math::remainder(x[0], select(eq(x[1], 0), 1, x[1]));
      case Opcode::Minimum: return min(x[0], x[1]);
      case Opcode::Maximum: return max(x[0], x[1]);
      case Opcode::AsIndex: return to_index(x[0]);
      case Opcode::Cast: return cast(x[0], node.dtype);
      case Opcode::Bitcast: return bitcast(x[0], node.dtype);
      case Opcode::Call: return node.function->trace(x);
      case Opcode::Load: {
        const Value loaded =
            node.mask()
                ? load_or_zero(x[0], splat(x[1], std::max(x[1].lanes(), x[2].lanes())), x[2])
                : load(x[0], x[1]);
        return program_.loads_bits(node) ? bitcast(loaded, node.dtype) : widen(loaded);
      }
      case Opcode::Check:
        report_if(~x[0], Problem::IndexOutOfRange, x[1], lane(x[2], 0));
        return x[0];
      default: fail("{}: its schedule cannot compute one of its values", program_.name);
    }
  }

  void perform(NodeId id) {
    const Node& node = program_[id];
    if (source(id).kind == Kind::Operand) {
      const int slot = source(id).slot;
      const Value stored = value(node.operands[2]);
      if (formula_ == nullptr) return Access{slot}.store(stored);
      (*formula_)[slot] = stored;
      return;
    }
    const Values x = values(node.operands);
    const Position& at = Position::current();
    const Value may_store = at.may_store.value_or(constant(DType::Bool, true));
    if (node.opcode == Opcode::Assert) return report_if(may_store & ~x[0], Problem::InvalidValue);
    const Value stored = cast_like(x[2], x[0]);
    for (int i = 0; i < at.lanes; ++i) {
      when(node.mask() ? may_store & lane(x[3], i) : may_store, [&] {
        (node.opcode == Opcode::Store ? store : atomic_add)(x[0], lane(x[1], i), lane(stored, i));
      });
    }
  }

  const Binding::Staged& binding_;
  const Program& program_;
  Values* formula_;
  std::vector<Values> values_;
  bool is_first_lane_ = false;
};

// The reductions that can share a pass: they wait for no more than each other, and have one reducer
// that takes each value on its own.
std::vector<NodeIds> passes_of(const Tracer& tracer, const Program& program) {
  std::map<std::pair<int, NodeId>, NodeIds> passes;
  for (const NodeId id : program.find([](const Node& node) { return node.is_reduction(); })) {
    if (tracer.source(id).kind == Kind::Unused) continue;
    const Node& node = program[id];
    const auto shared = std::ranges::find_if(passes, [&](const auto& pass) {
      const Node& other = program[pass.second[0]];
      return other.pass == node.pass && other.reducer == node.reducer && node.operands.size() == 1;
    });
    (shared != passes.end() ? shared->second : passes[{node.pass, id}]).push_back(id);
  }
  std::vector<NodeIds> ordered;
  ordered.reserve(passes.size());
  for (auto& [order, ids] : passes) ordered.push_back(std::move(ids));
  return ordered;
}

// For each unit of a row that is held in registers, what the passes so far have computed.
using HeldValues = std::map<int, Tracer>;

Tracer at_element(const Row& row, Tracer of_row, const HeldValues& held) {
  const std::optional<int> unit = row.held_unit();
  if (unit && held.contains(*unit)) of_row.adopt(held.at(*unit));
  return of_row;
}

void reduce(Row& row, Tracer& tracer, HeldValues& held, const Program& program,
            const NodeIds& pass) {
  const Node& first = program[pass[0]];
  const bool multiplies = first.opcode == Opcode::Product;
  NodeIds elements;
  for (const NodeId id : pass) {
    elements.insert(elements.end(), program[id].operands.begin(), program[id].operands.end());
  }
  tracer.hoist(elements);
  const Values state = row.reduce(multiplies ? kSum : *first.reducer, [&] {
    Tracer element = at_element(row, tracer, held);
    const Values values = element.values(elements);
    if (const std::optional<int> unit = row.held_unit()) {
      held.try_emplace(*unit, element).first->second.adopt(element);
    }
    return multiplies ? Values{values[0] * values[1]} : values;
  });
  for (size_t i = 0; i < pass.size(); ++i) {
    tracer.define(pass[i], pass.size() == 1 ? state : Values{state[i]});
  }
}

}  // namespace

void TraceMap::operator()(const Binding::Staged& binding) const {
  Tracer(binding).run(binding.program->effects());
}

void TraceRow::operator()(Row& row, const Binding::Staged& binding) const {
  const Program& program = *binding.program;
  Tracer tracer(binding);
  HeldValues held;
  for (const NodeIds& pass : passes_of(tracer, program)) reduce(row, tracer, held, program, pass);
  const auto effects = [&](bool are_inner) {
    return program.find([&](const Node& it) { return it.is_effect() && it.is_inner == are_inner; });
  };
  if (const NodeIds inner = effects(true); !inner.empty()) {
    tracer.hoist(inner);
    row.each([&] { at_element(row, tracer, held).run(inner); });
  }
  tracer.run(effects(false));
}

void TraceFinish::operator()(Values& values, const Binding::Staged& binding) const {
  Tracer(binding, &values).run(binding.program->effects());
}

void TraceFactor::operator()(Values& values, const Binding::Staged& binding, NodeId factor) const {
  values.back() = Tracer(binding, &values).value(factor);
}

Value trace_value(const Binding::Staged& binding, NodeId id) { return Tracer(binding).value(id); }

}  // namespace ocl::kernels::fused
