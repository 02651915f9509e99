#include <bit>

#include "triton/plan/planner.h"

namespace ocl::mlir::triton {
namespace {

// In all of a kernel's block loops. A product of 128 by 128 in 8 warps has fewer.
constexpr int64_t kMostUnrolledElements = 400;

int64_t unrolled_elements(const Plan& plan) {
  int64_t total = 0;
  for (const auto& [output, block_loop] : plan.block_loops)
    total += block_loop.is_rolled ? 0 : int64_t{1} << block_loop.layout.own_bits();
  return total;
}

std::unique_ptr<Plan> plan_for(const Program& program, const ir::Target& target, int item_bits,
                               const std::vector<int>& parameter_zeros) {
  auto plan =
      std::make_unique<Plan>(Plan{program, target, item_bits, Runs(program, parameter_zeros)});
  Draft draft = find_block_loops(*plan, choose_materialized(*plan));
  choose_layouts(*plan, draft);
  choose_placements(*plan, draft);
  place_barriers(*plan, draft);
  choose_prefetches(*plan);
  return plan;
}

}  // namespace

DType Plan::sum_type(const Statement& dot) { return compute_type(dot.outputs[0]->dtype); }

int Plan::shuffle_bits() const {
  int width = target.subgroup_width;
  if (matrix_instruction != nullptr) width = std::min(width, matrix_instruction->subgroup_width);
  return width == 0 ? 0 : std::countr_zero<unsigned>(width);
}

std::pair<const Node*, Position> Plan::source_of(const Node* factor, Position position) const {
  while (!block_loops.contains(factor) &&
         (factor->kind == Node::Kind::View || factor->algebra == Algebra::Copy)) {
    position = position.in_operand(*factor);
    factor = factor->operands[0];
  }
  return {factor, std::move(position)};
}

int bits_to_end_of_dim(const Shape& shape, int bit) {
  int end = 0;
  for (size_t dim = shape.size(); dim-- > 0 && end <= bit;) end += shape[dim];
  return end - bit;
}

std::unique_ptr<Plan> make_plan(const Program& program, const ir::Target& target, int warps,
                                const std::vector<int>& parameter_zeros) {
  const int64_t items =
      target.is_cpu() ? 1 : std::min<int64_t>(int64_t{warps} << kWarpBits, target.max_group_size);
  auto plan = plan_for(program, target, static_cast<int>(std::bit_width<uint64_t>(items)) - 1,
                       parameter_zeros);
  // Mesa's time to build grows much faster than the code. More work-items each take fewer elements.
  const bool may_grow = !target.is_cpu() && target.dialect == ir::Dialect::Standard &&
                        plan->matrix_instruction == nullptr;
  while (may_grow && unrolled_elements(*plan) > kMostUnrolledElements &&
         2 * plan->group_size() <= target.max_group_size) {
    plan = plan_for(program, target, plan->item_bits + 1, parameter_zeros);
  }
  return plan;
}

}  // namespace ocl::mlir::triton
