#include "triton/emit/emitter.h"

namespace ocl::mlir::triton {

using namespace ir;

const BlockLoop& Emitter::block_loop_of(const Node* output) const {
  // Within a function on single elements, each work-item is on its own.
  static const BlockLoop single = {};
  const auto found = plan_.block_loops.find(output);
  return found == plan_.block_loops.end() ? single : found->second;
}

Position Emitter::start_of(const BlockLoop& block_loop) const {
  Position start = {{}, block_loop.lane_bits};
  for (const int item : block_loop.layout.items) {
    start.bits.push_back(item == LinearLayout::kOwn ? Bit{} : Bit{item_.id, item});
  }
  for (int i = 0; i < block_loop.lane_bits; ++i)
    start.bits[block_loop.layout.first + i] = {Bit::kLane, i};
  return start;
}

std::vector<int> Emitter::step_bits(const BlockLoop& block_loop) {
  const int count = bits_of(block_loop.shape);
  std::vector<int> bits;
  for (int i = block_loop.lane_bits; i < count; ++i) {
    const int bit = (block_loop.layout.first + i) % count;
    if (block_loop.layout.items[bit] == LinearLayout::kOwn) bits.push_back(bit);
  }
  return bits;
}

Positions Emitter::unrolled(const Position& start, const std::vector<int>& bits) {
  Positions positions(size_t{1} << bits.size(), start);
  for (size_t number = 0; number < positions.size(); ++number) {
    for (size_t i = 0; i < bits.size(); ++i) {
      positions[number].bits[bits[i]] = {Bit::kFixed, static_cast<int>(number >> i & 1)};
    }
  }
  return positions;
}

Position Emitter::numbered(Position start, const std::vector<int>& bits, Value number) {
  for (size_t i = 0; i < bits.size(); ++i) start.bits[bits[i]] = {number.id, static_cast<int>(i)};
  return start;
}

Values Emitter::repeat(const Position& start, const std::vector<int>& bits, bool is_rolled,
                       int begin, const Values& state, const Step& step, int unroll) {
  if (is_rolled && !bits.empty()) {
    const Value end = constant(DType::I32, 1 << bits.size());
    return loop({begin, end, 1, unroll}, state, [&](Value number, const Values& so_far) {
      const Scope scope(*this);
      return step(numbered(start, bits, number), so_far);
    });
  }
  const Positions positions = unrolled(start, bits);
  Values result = state;
  for (size_t i = begin; i < positions.size(); ++i) result = step(positions[i], result);
  return result;
}

void Emitter::in_batches(const Position& start, const std::vector<int>& bits, bool is_rolled,
                         const std::function<void(const Positions&)>& visit, int unroll) {
  if (!is_rolled) return visit(unrolled(start, bits));
  repeat(
      start, bits, true, 0, {},
      [&](const Position& position, const Values& none) {
        visit({position});
        return none;
      },
      unroll);
}

// All of a batch is computed before any of it is written, so its loads are in flight together.
void Emitter::fill(const Node* node, Values& state,
                   const std::function<Value(const Position&)>& element) {
  const BlockLoop& block_loop = block_loop_of(node);
  // A CPU's loop keeps more loads in flight if neighbouring rounds share their addresses' work.
  const bool loads =
      block_loop.statement != nullptr && block_loop.statement->action == Action::Load;
  const int unroll = loads && plan_.target.is_cpu() ? 4 : 0;
  in_batches(
      start_of(block_loop), step_bits(block_loop), block_loop.is_rolled,
      [&](const Positions& batch) {
        Values values;
        for (const Position& position : batch) values.push_back(element(position));
        for (size_t i = 0; i < batch.size(); ++i) write(node, batch[i], values[i], state);
      },
      unroll);
}

void Emitter::each_position(const BlockLoop& block_loop,
                            const std::function<void(const Position&)>& visit) {
  in_batches(start_of(block_loop), step_bits(block_loop), block_loop.is_rolled,
             [&](const Positions& batch) { std::ranges::for_each(batch, visit); });
}

Value Emitter::is_owner(const LinearLayout& layout) const {
  int spare = plan_.group_size() - 1;
  for (const int item : layout.items) {
    if (item != LinearLayout::kOwn) spare &= ~(1 << item);
  }
  return spare == 0 ? constant(DType::Bool, true) : eq(item_ & spare, 0);
}

}  // namespace ocl::mlir::triton
