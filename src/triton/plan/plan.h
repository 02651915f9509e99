#pragma once

#include <optional>
#include <unordered_map>

#include "ir/target.h"
#include "triton/plan/runs.h"

// How a program runs on a target. A program is a work-group, which on a CPU is one work-item.
namespace ocl::mlir::triton {

// Triton counts a program's work-items in warps of 32, whatever the device's subgroups are.
constexpr int kWarpBits = 5;

// Which work-item handles which elements of a block. As in Triton's own linear layouts, the map
// works on the bits of an index.
struct LinearLayout {
  static constexpr int kOwn = -1;

  // For each bit of the index, the bit of the work-item's number that it equals. A work-item
  // handles both values of a kOwn bit. If a bit of its number is not named, another does the same
  // work.
  std::vector<int> items;
  int first = 0;  // the bit at which vectors start

  int own_bits() const { return static_cast<int>(std::ranges::count(items, kOwn)); }
};

// A loop over a block's elements: a statement's, or the one that assigns to a variable.
struct BlockLoop {
  const Statement* statement;
  Shape shape;
  Nodes outputs;
  LinearLayout layout;
  int lane_bits = 0;
  // By a loop, not unrolled. Then it reads and writes no block in registers.
  bool is_rolled = false;
  bool uses_matrix_unit = false;
  std::vector<int> exchanges;  // a reduction's arrays, one for each output
};

// Where a value is kept: in the registers of the work-items that have it, or else in an array.
struct Placement {
  LinearLayout layout;
  DType dtype;
  std::optional<int> array;
  std::vector<int64_t> weights;  // in the array, of each bit of the index
  int64_t size = 0;              // a loop's variable alternates between two places of this size
};

struct Array {
  DType dtype;
  int64_t count;
  std::optional<int64_t> scratch_offset;  // in bytes; an array without it is in local memory
};

enum class Barrier : uint8_t { None, Local, Global };

// When a statement reads its inputs, or a body its yields.
using ProgramPoint = const void*;

constexpr int kWordBytes = 4;

// A load on its way to local memory, which starts an iteration early and waits in registers.
struct Prefetch {
  const Statement* load;
  // What its inputs need of the loop: scalar Maps in order, and places among the variables.
  Nodes scalars = {};
  std::vector<size_t> variables = {};
};

struct Plan {
  const Program& program;
  ir::Target target;
  int item_bits;
  Runs runs;
  // By their first output.
  std::unordered_map<const Node*, BlockLoop> block_loops;
  std::unordered_map<const Node*, Placement> placements;
  std::set<const Node*> used;
  std::vector<Array> arrays;
  int64_t scratch_bytes = 0;  // of global memory for each program
  int64_t local_bytes = 0;
  int64_t registers = 0;  // the most words that the values in a work-item's registers take at once
  std::unordered_map<ProgramPoint, Barrier> barriers;
  std::unordered_map<const Statement*, std::vector<Prefetch>> prefetches;  // by their loop
  const ir::MatrixInstruction* matrix_instruction = nullptr;               // if a dot uses one

  // Of the low bits of a work-item's number, those across which it can shuffle.
  int shuffle_bits() const;
  int group_size() const { return 1 << item_bits; }
  // What dot products of these factors are summed in.
  static DType sum_type(const Statement& dot);
  // What a dot reads for a factor, past views and copies that are not materialized.
  std::pair<const Node*, Position> source_of(const Node* factor, Position position) const;
};

std::unique_ptr<Plan> make_plan(const Program& program, const ir::Target& target, int warps,
                                const std::vector<int>& parameter_zeros);

// A line for each load and store: which way it goes, and why.
std::vector<std::string> describe_accesses(const Plan& plan, const Module& module);

}  // namespace ocl::mlir::triton
