#include <bit>

#include "triton/plan/planner.h"

namespace ocl::mlir::triton {
namespace {

using ir::FragmentLayout;
using ir::MatrixInstruction;

// Of a fragment's depth, and of its columns.
constexpr int kFragmentBits = 4;
constexpr int kMostSumBits = 7;

// Null if the dot does not suit one. A kernel has room for one instruction's definitions.
const MatrixInstruction* instruction_for(const Plan& plan, const BlockLoop& dot) {
  const Node& a = *dot.statement->inputs[0];
  const Node& b = *dot.statement->inputs[1];
  const MatrixInstruction* it = plan.target.matrix_instruction(a.dtype);
  const bool suits = it != nullptr && plan.group_size() >= it->subgroup_width &&
                     dot.shape.size() == 2 && is_narrow_float(a.dtype) && a.dtype == b.dtype &&
                     Plan::sum_type(*dot.statement) == DType::F32 &&
                     (plan.matrix_instruction == nullptr || plan.matrix_instruction == it) &&
                     std::min({dot.shape[0], dot.shape[1], a.shape[1]}) >= kFragmentBits &&
                     bits_of(dot.shape) - plan.item_bits <= kMostSumBits;
  return suits ? it : nullptr;
}

void place_fragment(std::vector<int>& items, const FragmentLayout& layout, int inner_bits) {
  for (int i = 0; i < kFragmentBits; ++i) {
    constexpr auto kLane = ir::FragmentBit::Source::Lane;
    if (layout.inner[i].source == kLane) items[i] = layout.inner[i].which;
    if (layout.outer[i].source == kLane) items[inner_bits + i] = layout.outer[i].which;
  }
}

// If subgroups have whole rows, one product's sums are the next one's factor without moving.
void lay_out_fragments(const Plan& plan, BlockLoop& dot, bool wants_whole_rows) {
  const MatrixInstruction& instruction = *plan.matrix_instruction;
  const int row_bits = FragmentLayout::count(instruction.sums.outer);
  int rows = dot.shape[0];
  int columns = dot.shape[1];
  place_fragment(dot.layout.items, instruction.sums, columns);
  for (int item = std::countr_zero<unsigned>(instruction.subgroup_width); item < plan.item_bits;
       ++item) {
    if (rows > row_bits && (wants_whole_rows || rows >= columns || columns == kFragmentBits)) {
      dot.layout.items[dot.shape[1] + --rows] = item;
    } else if (columns > kFragmentBits) {
      dot.layout.items[--columns] = item;
    }
  }
}

// Each work-item sums a tile that is nearly square, of runs of up to four columns.
void lay_out_tiles(const Plan& plan, BlockLoop& dot) {
  const int bits = bits_of(dot.shape);
  const int columns = dot.shape.back();
  const int rows = dot.shape[dot.shape.size() - 2];
  const int own = std::max(bits - plan.item_bits, 0);
  const int own_rows = std::min(rows, own - std::min(columns, (own + 1) / 2));
  const int own_columns = std::min(columns, own - own_rows);
  int item = 0;
  const auto spread = [&](int first, int count) {
    for (int i = 0; i < count && item < plan.item_bits; ++i) dot.layout.items[first + i] = item++;
  };
  spread(std::min(own_columns, 2), columns - own_columns);
  spread(columns, rows - own_rows);
  spread(columns + rows, bits - columns - rows);
}

}  // namespace

void lay_out_dot(Plan& plan, BlockLoop& dot, bool is_chained) {
  dot.layout.items.assign(bits_of(dot.shape), LinearLayout::kOwn);
  const MatrixInstruction* instruction = instruction_for(plan, dot);
  if (instruction == nullptr) return lay_out_tiles(plan, dot);
  dot.uses_matrix_unit = true;
  plan.matrix_instruction = instruction;
  lay_out_fragments(plan, dot, is_chained);
}

std::vector<int> first_factor_items(const Plan& plan, const BlockLoop& dot) {
  const int depth = dot.statement->inputs[0]->shape[1];
  std::vector<int> items(depth, LinearLayout::kOwn);
  items.insert(items.end(), dot.layout.items.begin() + dot.shape[1], dot.layout.items.end());
  place_fragment(items, plan.matrix_instruction->a, depth);
  return items;
}

}  // namespace ocl::mlir::triton
