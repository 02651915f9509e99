#include "kernels/loops/team.h"
#include "triton/emit/emitter.h"

namespace ocl::mlir::triton {
namespace {

using namespace ir;
using Kind = Node::Kind;

constexpr int kGpuVectorBytes = 16;

size_t register_of(const LinearLayout& layout, const Position& element) {
  size_t number = 0;
  for (size_t bit = layout.items.size(); bit-- > 0;) {
    if (layout.items[bit] != LinearLayout::kOwn) continue;
    require(element.bits[bit].source == Bit::kFixed, "a register was asked for at run time");
    number = 2 * number + element.bits[bit].which;
  }
  return number;
}

}  // namespace

bool is_run(const Placement& placement, const Position& position) {
  int found = 0;
  for (size_t i = 0; i < position.bits.size(); ++i) {
    const Bit bit = position.bits[i];
    if (bit.source >= 0 && Value{bit.source}.lanes() > 1) return false;
    if (bit.source != Bit::kLane) continue;
    if (placement.weights[i] != int64_t{1} << bit.which) return false;
    ++found;
  }
  return found == position.lane_bits;
}

Value weighted(const Position& position, const std::vector<int64_t>& weights) {
  const std::vector<Bit>& bits = position.bits;
  Value sum = constant(DType::I32, 0);
  std::vector<int64_t> fixed(position.has_lanes() ? position.lanes() : 1);
  for (size_t i = 0, count = 1; i < bits.size(); i += count) {
    const auto [source, which] = bits[i];
    count = 1;
    if (source < 0) {
      for (size_t lane = 0; lane < fixed.size(); ++lane) {
        fixed[lane] +=
            weights[i] * (source == Bit::kFixed ? which : static_cast<int>(lane >> which & 1));
      }
      continue;
    }
    while (i + count < bits.size() && weights[i + count] == weights[i] << count &&
           bits[i + count] == Bit{source, which + static_cast<int>(count)}) {
      ++count;
    }
    const Value shifted = which == 0 ? Value{source} : Value{source} >> which;
    sum = sum + (shifted & ((1 << count) - 1)) * weights[i];
  }
  Values offsets;
  for (const int64_t offset : fixed) offsets.push_back(constant(DType::I32, offset));
  return sum + pack(offsets);
}

Value index_of(const Position& position) {
  std::vector<int64_t> weights(position.bits.size());
  for (size_t bit = 0; bit < weights.size(); ++bit) weights[bit] = int64_t{1} << bit;
  return weighted(position, weights);
}

Value Emitter::at(const Node* node, const Position& position) {
  const bool is_materialized = node->kind == Kind::Stored || plan_.block_loops.contains(node);
  if (node->bits() == 0 && (is_materialized || node->kind == Kind::Map)) {
    return cast(read(node, {}), node->dtype);
  }
  std::pair key(node, position);
  if (!position.has_lanes()) key.second.lane_bits = 0;
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  const Value value =
      is_materialized ? cast(read(node, position), node->dtype) : compute(*node, position);
  return known_[std::move(key)] = value;
}

Values Emitter::at(const Nodes& nodes, const Position& position) {
  Values values;
  for (const Node* node : nodes) values.push_back(at(node, position));
  return values;
}

Value Emitter::compute(const Node& node, const Position& position) {
  switch (node.kind) {
    case Kind::Constant: return constant(node.dtype, node.number);
    case Kind::Input: return cast(bindings_.inputs[node.which], node.dtype);
    case Kind::Index: return bitcast(index_of(position), DType::U32);
    case Kind::View: return at(node.operands[0], position.in_operand(node));
    case Kind::Gather: return gathered(node, position);
    default: break;
  }
  Values operands;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    operands.push_back(at(node.operands[i], position.in_operand(node, i)));
  }
  return node.function(with_equal_lanes(operands));
}

// Only the low bits of an index are used, so a wrong one cannot leave the block.
Value Emitter::gathered(const Node& node, const Position& position) {
  const Value index = cast(at(node.operands[1], position), DType::I32);
  Position source = position;
  const auto axis = source.bits.begin() + lowest_bit(node.shape, node.which);
  auto place = source.bits.erase(axis, axis + node.shape[node.which]);
  for (int bit = node.operands[0]->shape[node.which]; bit-- > 0;) {
    place = source.bits.insert(place, {index.id, bit});
  }
  return at(node.operands[0], source);
}

Value Emitter::in_storage(int array, Value index) const {
  const std::optional<Value> offset = arrays_[array].offset;
  return offset ? *offset + cast_like(index, *offset) : index;
}

Value Emitter::index_in_array(const Placement& placement, const Position& position,
                              const Values& state) const {
  const Value index = weighted(position, placement.weights);
  return in_storage(placement.array.value_or(0), state.empty() ? index : index + state[0]);
}

// A GPU's rows are padded, so longer runs may start anywhere.
bool Emitter::is_aligned(const Placement& placement, int lanes) const {
  return plan_.target.is_cpu() || lanes * byte_size(placement.dtype) <= kGpuVectorBytes;
}

Value Emitter::read(const Node* node, const Position& position) {
  const Values& state = states_[node];
  const auto found = plan_.placements.find(node);
  if (found == plan_.placements.end()) return state[0];
  const Placement& placement = found->second;
  if (placement.array) {
    const Value buffer = arrays_[*placement.array].buffer;
    if (!is_run(placement, position))
      return load(buffer, index_in_array(placement, position, state));
    return load_run(buffer, index_in_array(placement, position.lane(0), state), position.lanes(),
                    is_aligned(placement, position.lanes()));
  }
  Values lanes;
  for (int i = 0; i < (position.has_lanes() ? position.lanes() : 1); ++i) {
    lanes.push_back(state[register_of(placement.layout, position.lane(i))]);
  }
  return pack(lanes);
}

void Emitter::write(const Node* node, const Position& position, Value value, Values& state) {
  const auto found = plan_.placements.find(node);
  if (found == plan_.placements.end()) {
    state = {value};
    return;
  }
  const Placement& placement = found->second;
  value = splat(cast(value, placement.dtype), position.lanes());
  if (placement.array) {
    const Value buffer = arrays_[*placement.array].buffer;
    if (!is_run(placement, position))
      return store(buffer, index_in_array(placement, position, state), value);
    return store_run(buffer, index_in_array(placement, position.lane(0), state), value,
                     is_aligned(placement, position.lanes()));
  }
  state.resize(size_t{1} << placement.layout.own_bits());
  for (int i = 0; i < position.lanes(); ++i) {
    state[register_of(placement.layout, position.lane(i))] = lane(value, i);
  }
}

Values with_equal_lanes(const Values& values) {
  int lanes = 1;
  for (const Value value : values) lanes = std::max(lanes, value.lanes());
  return kernels::stretch(values, lanes);
}

}  // namespace ocl::mlir::triton
