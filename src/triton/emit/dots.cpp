#include "triton/emit/emitter.h"

namespace ocl::mlir::triton {
namespace {

using namespace ir;

// A block loop that loops keeps the sums of this many rows in registers.
constexpr size_t kTileRowBits = 2;
// A GPU reads the first factor in vectors along the depth.
constexpr int kGpuDepthBits = 2;

Value as_sum(Value x, DType sums) { return cast(is_integer(x.dtype()) ? as_signed(x) : x, sums); }

}  // namespace

Position factor_position(const Statement& dot, size_t which, const Position& sum,
                         const std::vector<Bit>& depth) {
  const Shape& shape = dot.outputs[0]->shape;
  const int columns = shape.back();
  Position position = sum;
  const auto replaced = position.bits.begin() + (which == 0 ? 0 : columns);
  const int count = which == 0 ? columns : shape[shape.size() - 2];
  position.bits.insert(position.bits.erase(replaced, replaced + count), depth.begin(), depth.end());
  return position;
}

Value Emitter::factor_at(const Statement& dot, size_t which, const Position& position) {
  const Node* factor = dot.inputs[which];
  // A materialized copy may be of the sums' type already.
  const bool is_materialized = plan_.block_loops.contains(factor);
  return as_sum(is_materialized ? read(factor, position) : at(factor, position),
                Plan::sum_type(dot));
}

Values Emitter::add_products(const Statement& dot, const Positions& tile, const Values& initial) {
  const int depth_bits = dot.inputs[0]->shape.back();
  const int inner_bits = plan_.target.is_cpu() ? 0 : std::min(depth_bits, kGpuDepthBits);
  const Value rounds = constant(DType::I32, 1 << (depth_bits - inner_bits));
  return loop({0, rounds}, initial, [&](Value round, Values sums) {
    const Scope scope(*this);
    Position depth = run_position(depth_bits, 0, inner_bits);
    for (int bit = inner_bits; bit < depth_bits; ++bit)
      depth.bits[bit] = {round.id, bit - inner_bits};
    std::map<std::pair<size_t, Position>, Value> factors;
    const auto factor = [&](size_t which, const Position& position) {
      const auto [found, is_new] = factors.try_emplace({which, position});
      if (is_new) found->second = factor_at(dot, which, position);
      return found->second;
    };
    for (int k = 0; k < depth.lanes(); ++k) {
      for (size_t i = 0; i < tile.size(); ++i) {
        Position row = factor_position(dot, 0, tile[i], depth.bits);
        row.lane_bits = inner_bits;
        const Value a = lane(factor(0, row), k);
        sums[i] =
            mul_add(a, factor(1, factor_position(dot, 1, tile[i], depth.lane(k).bits)), sums[i]);
      }
    }
    return sums;
  });
}

void Emitter::emit_dot(const Statement& dot) {
  const Node* output = dot.outputs[0];
  const BlockLoop& block_loop = block_loop_of(output);
  if (block_loop.uses_matrix_unit) return emit_matrix_dot(dot);
  std::vector<int> outer = step_bits(block_loop);
  std::vector<int> held;
  for (const int bit : outer) {
    if (!block_loop.is_rolled || (bit >= block_loop.shape.back() && held.size() < kTileRowBits))
      held.push_back(bit);
  }
  std::erase_if(outer, [&](int bit) { return std::ranges::count(held, bit) > 0; });
  in_batches(start_of(block_loop), outer, true, [&](const Positions& corners) {
    const Positions tile = unrolled(corners[0], held);
    Values sums;
    for (const Position& where : tile) {
      sums.push_back(splat(cast(at(dot.inputs[2], where), Plan::sum_type(dot)), where.lanes()));
    }
    sums = add_products(dot, tile, sums);
    for (size_t i = 0; i < tile.size(); ++i) write(output, tile[i], sums[i]);
  });
}

}  // namespace ocl::mlir::triton
