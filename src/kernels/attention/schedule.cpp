#include "kernels/attention/schedule.h"

#include <algorithm>
#include <numeric>

#include "kernels/attention/attention.h"
#include "kernels/loops/walk.h"
#include "kernels/tuning/gemm_tiles.h"

namespace ocl::kernels {
namespace {

using ir::Target;
using Kind = AttentionTile::Kind;

// With no more queries than this to a key head, the time goes to reading keys and values.
constexpr int64_t kMostDecodedQueries = 8;
// The runs of features that a decoding work-item holds for all its queries.
constexpr int kMostDecodedRuns = 16;
// Also keeps a growing sequence on the same kernels for long.
constexpr int64_t kShortestSplit = 512;
constexpr int kWidestWithLdmatrix = 128;
constexpr int kWidestOnMatrixUnits = 192;
constexpr int kMatrixRegisters = 255;

int widest(const AttentionShape& shape) {
  return static_cast<int>(std::max(shape.qk_width, shape.ov_width));
}

int power_of_two_within(int64_t count, int low, int high) {
  return static_cast<int>(std::clamp<int64_t>(power_of_two_above(count), low, high));
}

int sum_bytes(const AttentionShape& shape) { return byte_size(compute_type(shape.dtype)); }

// On a GPU a team of work-items shares the features of a key.
AttentionTile decoding_tile(const Target& target, const AttentionShape& shape) {
  int run = line_alignment(shape.dtype);
  int team = 1;
  int group_size = 1;
  if (target.is_cpu()) {
    run = static_cast<int>(std::gcd(std::gcd(shape.qk_width, shape.ov_width), 16));
  } else {
    team = power_of_two_within(widest(shape) / run, 4, 32);
    // With so few heads, a larger group shortens the walk through the keys at no cost.
    const int wanted = shape.heads <= target.compute_units ? 256 : 128;
    group_size =
        std::clamp(static_cast<int>(std::bit_floor<unsigned>(target.max_group_size)), 64, wanted);
  }
  const auto runs = static_cast<int>(ceil_div(widest(shape), int64_t{team} * run));
  int rows = power_of_two_within(shape.own, 1, 4);
  while (rows > 1 && rows * runs > kMostDecodedRuns) rows /= 2;
  const int keys = target.is_cpu() ? 8 : 4;
  return {Kind::Decoding, rows, group_size / team * keys, runs * team * run, group_size, rows,
          keys,           run};
}

// A row of a register block is a cache line of own rows, or with AVX-512 two.
AttentionTile cpu_tile(const Target& target, const AttentionShape& shape) {
  const bool is_wide = target.vector_lanes >= 16;
  const int width = power_of_two_within(widest(shape), 128, kWidestHead);
  return {Kind::Cpu, 64, 64, width, 1, (is_wide ? 128 : 64) / sum_bytes(shape), is_wide ? 8 : 4, 4};
}

// Both tiles stay within 32 KiB of local memory.
AttentionTile gpu_tile(const Target& target, const AttentionShape& shape, int registers) {
  if (sum_bytes(shape) > 4 || target.max_group_size < 256)
    return {Kind::Gpu, 32, 32, 32, 64, 4, 4, 4};
  const int pairs = shape.pass == Pass::KeyGradient ? 2 : 1;
  // A work-item of 4 rows has a quarter of each summed pair's width, and half its registers for it.
  const int copies = target.faults.duplicates_loop_state ? 2 : 1;
  const int width = widest(shape) > 64 && copies * pairs * 128 / 4 <= registers / 2 ? 128 : 64;
  const int item_own = registers > ir::kUsualRegisters && pairs * width <= 128 ? 8 : 4;
  return {Kind::Gpu, 64, 64, width, 64 / item_own * 16, item_own, 4, 4};
}

// Of a lane's fragments; addresses and copies take more.
int fragment_registers(const AttentionTile& tile, const ir::MatrixInstruction& instruction,
                       Pass pass) {
  const int summed = pass == Pass::KeyGradient ? 2 : 1;
  const int multiplied = pass == Pass::Output ? 1 : 2;
  const int sums = tile.item_own * (summed * tile.width + multiplied * tile.item_other) /
                   instruction.subgroup_width;
  const int own_fragments = tile.item_own / instruction.rows() * tile.depth / instruction.depth();
  return sums + tile.holds_own * multiplied * own_fragments * instruction.words(instruction.a);
}

// See block_loader.cl.
int64_t transposing_block_bytes(const AttentionTile& tile, Pass pass) {
  const int features = (pass == Pass::Output ? 1 : 2) * tile.depth +
                       (pass == Pass::KeyGradient ? 2 : 1) * tile.width;
  return int64_t{4} * tile.other * features;
}

// A subgroup's speed is bound by loads from local memory, so it takes two fragments of rows if they
// fit in registers. If not even one does, it loads its own rows at each step, and then slices the
// head, for which the logits are computed again.
AttentionTile matrix_tile(const ir::MatrixInstruction& instruction, const AttentionShape& shape,
                          int registers) {
  constexpr int kBesideFragments = 63;
  constexpr int kBesideCopies = 48;  // where they pass through registers
  constexpr int64_t kMostBlockBytes = 32 << 10;
  const bool has_ldmatrix = instruction.loads == ir::FragmentLoads::Ldmatrix;
  const int budget = registers - kBesideFragments -
                     (has_ldmatrix ? 0 : kBesideCopies + instruction.words(instruction.b));
  const int subgroups = std::max(128 / instruction.subgroup_width, 4);
  const auto depth = static_cast<int>(round_up(widest(shape), 16));
  AttentionTile tile = {Kind::Matrix,
                        0,
                        depth > 64 ? 32 : 64,
                        depth,
                        subgroups * instruction.subgroup_width,
                        2 * instruction.rows(),
                        32,
                        8,
                        depth};
  const auto spills = [&] { return fragment_registers(tile, instruction, shape.pass) > budget; };
  if (shape.own <= int64_t{subgroups} * instruction.rows() || spills()) tile.item_own /= 2;
  tile.own = subgroups * tile.item_own;
  tile.item_other = tile.other;
  while (tile.item_other > 16 && spills()) tile.item_other /= 2;
  if (has_ldmatrix) return tile;

  if (spills()) tile.holds_own = 0;
  for (int slices = 2; tile.width > 16 && spills(); ++slices) {
    tile.width = static_cast<int>(round_up(ceil_div(depth, slices), 16));
  }
  while (tile.other > 16 && transposing_block_bytes(tile, shape.pass) > kMostBlockBytes) {
    tile.other /= 2;
  }
  tile.item_other = std::min(tile.item_other, tile.other);
  return tile;
}

// One warpgroup: while it takes a softmax, other groups on its compute unit keep the cores busy.
AttentionTile wgmma_tile(const AttentionShape& shape) {
  const int width = widest(shape) > 64 ? 128 : 64;
  return {Kind::Wgmma, 64, 64, width, 128, 16, 64, 8, width};
}

// wgmma works on whole bands of 64 features, and on 64 rows of each side.
bool suits_wgmma(const Target& target, const AttentionShape& shape) {
  return target.wgmma_local_memory_bytes > 0 && widest(shape) > 32 && shape.own > 32;
}

AttentionTile choose_tile(const Target& target, const AttentionShape& shape, int registers) {
  // Decoding sums a logit in another order, so the backward passes' weights would not add up to 1.
  if (shape.pass == Pass::Output && !shape.has_backward && shape.own <= kMostDecodedQueries) {
    const AttentionTile tile = decoding_tile(target, shape);
    if (!target.is_cpu() || tile.width <= kMostDecodedRuns * tile.run) return tile;
  }
  if (target.is_cpu()) return cpu_tile(target, shape);
  if (const ir::MatrixInstruction* instruction = matrix_instruction_for(target, {shape.dtype})) {
    const bool has_ldmatrix = instruction->loads == ir::FragmentLoads::Ldmatrix;
    if (widest(shape) <= (has_ldmatrix ? kWidestWithLdmatrix : kWidestOnMatrixUnits)) {
      if (suits_wgmma(target, shape)) return wgmma_tile(shape);
      return matrix_tile(*instruction, shape, registers > 0 ? registers : kMatrixRegisters);
    }
  }
  return gpu_tile(target, shape, registers > 0 ? registers : target.registers);
}

// Assumes that the driver unrolls nothing.
int64_t splits_for_loop_limit(const Target& target, const AttentionShape& shape,
                              const AttentionTile& tile) {
  if (target.faults.loop_limit == 0) return 1;
  const int64_t iterations_per_step =
      tile.kind == Kind::Decoding
          ? 4
          : 12 * (shape.qk_width + shape.ov_width + 2 * int64_t{tile.width});
  return ceil_div(
      shape.other,
      std::max<int64_t>(target.faults.loop_limit / iterations_per_step, 1) * tile.other);
}

}  // namespace

AttentionSchedule choose_schedule(const Target& target, const AttentionShape& shape,
                                  int registers) {
  const AttentionTile tile = choose_tile(target, shape, registers);
  const int64_t slices = ceil_div(widest(shape), tile.width);
  const int64_t groups = shape.heads * ceil_div(shape.own, tile.own) * slices;
  const int groups_to_fill = target.is_cpu() ? 1 : (tile.kind == Kind::Decoding ? 8 : 2);
  const int64_t to_fill = int64_t{target.compute_units} * groups_to_fill / groups;
  return {tile, slices,
          std::max(std::min(to_fill, shape.other / kShortestSplit),
                   splits_for_loop_limit(target, shape, tile))};
}

}  // namespace ocl::kernels
