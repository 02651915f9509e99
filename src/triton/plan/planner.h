#pragma once

#include "triton/plan/plan.h"

// The steps of make_plan, one a file, in their order.
namespace ocl::mlir::triton {

// A materialized value that is read, directly or through formulas.
struct Read {
  static constexpr int kFixed = -1;
  static constexpr int kAnywhere = -2;

  ProgramPoint point;
  BlockLoop* block_loop;  // null for scalar conditions and bounds
  const Node* value;
  std::vector<int> sources;  // for each bit of the value's index, the block loop's bit
  std::optional<size_t> factor = std::nullopt;  // of a dot, if it is one
};

struct Draft {
  std::vector<BlockLoop*> block_loops;  // in the program's order
  std::unordered_map<const Node*, BlockLoop*> makers;
  std::vector<Read> reads;
  // Of arrays.
  std::unordered_map<ProgramPoint, std::set<int>> arrays_read, arrays_written;
};

// The Maps that are worth keeping. The others are computed wherever they are needed.
std::set<const Node*> choose_materialized(const Plan& plan);
Draft find_block_loops(Plan& plan, const std::set<const Node*>& materialized);
void choose_layouts(Plan& plan, const Draft& draft);
void choose_placements(Plan& plan, Draft& draft);
void place_barriers(Plan& plan, Draft& draft);
void choose_prefetches(Plan& plan);

// layouts.cpp
LinearLayout layout_of_outputs(const BlockLoop& block_loop);

// dot_layouts.cpp
void lay_out_dot(Plan& plan, BlockLoop& dot, bool is_chained);
// Where the matrix instruction wants the first factor's elements.
std::vector<int> first_factor_items(const Plan& plan, const BlockLoop& dot);

// accesses.cpp
struct AccessRun {
  int first = 0;
  int lane_bits = 0;
  Run run;
};
// The longest regular run that starts at a bit, or in any dimension.
AccessRun longest_run(const Plan& plan, const Statement& access, int first, int most_bits);
AccessRun longest_run(const Plan& plan, const Statement& access);
int widest_access_bits(const Plan& plan, const Statement& access);

// How many bits of a dimension there are from this one up.
int bits_to_end_of_dim(const Shape& shape, int bit);

}  // namespace ocl::mlir::triton
