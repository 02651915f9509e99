#include "kernels/attention/schedule.h"

#include <algorithm>
#include <numeric>

#include "kernels/attention/attention.h"
#include "kernels/contraction/tiles.h"
#include "kernels/loops/walk.h"

namespace ocl::kernels {
namespace {

using ir::Target;
using Kind = SweepTile::Kind;

// With no more queries than this to a key head, the time goes to reading keys and values.
constexpr int64_t kMostDecodedQueries = 8;
// The runs of features that a decoding work-item holds for all its queries.
constexpr int kMostDecodedRuns = 16;
// Also keeps a growing sequence on the same kernels for long.
constexpr int64_t kShortestSplit = 512;
constexpr int kWidestOnTensorCores = 128;

int widest(const SweepShape& shape) {
  return static_cast<int>(std::max(shape.qk_width, shape.ov_width));
}

int power_of_two_within(int64_t count, int low, int high) {
  return static_cast<int>(std::clamp<int64_t>(power_of_two_above(count), low, high));
}

int sum_bytes(const SweepShape& shape) { return byte_size(compute_type(shape.dtype)); }

// On a GPU a team of work-items shares the features of a key.
SweepTile decoding_tile(const Target& target, const SweepShape& shape) {
  int run = line_alignment(shape.dtype);
  int team = 1;
  int group_size = 1;
  if (target.is_cpu()) {
    run = static_cast<int>(std::gcd(std::gcd(shape.qk_width, shape.ov_width), 16));
  } else {
    team = power_of_two_within(widest(shape) / run, 4, 32);
    group_size = target.max_group_size >= 128 ? 128 : 64;
  }
  const auto runs = static_cast<int>(ceil_div(widest(shape), int64_t{team} * run));
  int rows = power_of_two_within(shape.own, 1, 4);
  while (rows > 1 && rows * runs > kMostDecodedRuns) rows /= 2;
  const int keys = target.is_cpu() ? 8 : 4;
  return {Kind::Decoding, rows, group_size / team * keys, runs * team * run, group_size, rows,
          keys,           run};
}

// A row of a register block is a cache line of own rows, or with AVX-512 two.
SweepTile cpu_tile(const Target& target, const SweepShape& shape) {
  const bool is_wide = target.vector_lanes >= 16;
  const int width = power_of_two_within(widest(shape), 128, kWidestHead);
  return {Kind::Cpu, 64, 64, width, 1, (is_wide ? 128 : 64) / sum_bytes(shape), is_wide ? 8 : 4, 4};
}

// Both tiles stay within 32 KiB of local memory.
SweepTile gpu_tile(const Target& target, const SweepShape& shape) {
  if (sum_bytes(shape) > 4 || target.max_group_size < 256)
    return {Kind::Gpu, 32, 32, 32, 64, 4, 4, 4};
  const int width = widest(shape) > 64 ? 128 : 64;
  const int sums = shape.pass == Pass::KeyGradient ? 2 * width : width;
  const int item_own = target.many_registers && sums <= 128 ? 8 : 4;
  return {Kind::Gpu, 64, 64, width, 64 / item_own * 16, item_own, 4, 4};
}

// A warp's speed is bound by loads from local memory, so it takes 32 rows if they fit in registers.
SweepTile tensor_core_tile(const SweepShape& shape) {
  constexpr int kWarps = 4;
  const auto width = static_cast<int>(round_up(widest(shape), 16));
  const int other = width > 64 ? 32 : 64;
  const auto registers = [&](int rows, int step) {
    const int for_features =
        shape.pass == Pass::Output ? 3 : (shape.pass == Pass::QueryGradient ? 4 : 6);
    return rows * (for_features * width + (shape.pass == Pass::Output ? 2 : 4) * step) / 64;
  };
  constexpr int kMostRegisters = 192;  // of 255
  const int rows =
      shape.own > int64_t{kWarps} * 16 && registers(32, 32) <= kMostRegisters ? 32 : 16;
  int step = other;
  while (step > 16 && registers(rows, step) > kMostRegisters) step /= 2;
  return {Kind::TensorCores, kWarps * rows, other, width, kWarps * 32, rows, step, 8};
}

// One warpgroup: while it takes a softmax, other groups on its compute unit keep the cores busy.
SweepTile wgmma_tile(const SweepShape& shape) {
  return {Kind::Wgmma, 64, 64, widest(shape) > 64 ? 128 : 64, 128, 16, 64, 8};
}

// wgmma works on whole bands of 64 features, and on 64 rows of each side.
bool suits_wgmma(const Target& target, const SweepShape& shape) {
  return target.wgmma_local_memory_bytes > 0 && widest(shape) > 32 && shape.own > 32;
}

SweepTile choose_tile(const Target& target, const SweepShape& shape) {
  // Decoding sums a logit in another order, so the backward passes' weights would not add up to 1.
  if (shape.pass == Pass::Output && !shape.has_backward && shape.own <= kMostDecodedQueries) {
    const SweepTile tile = decoding_tile(target, shape);
    if (!target.is_cpu() || tile.width <= kMostDecodedRuns * tile.run) return tile;
  }
  if (target.is_cpu()) return cpu_tile(target, shape);
  if (has_tensor_cores(target, {shape.dtype}) && widest(shape) <= kWidestOnTensorCores) {
    return suits_wgmma(target, shape) ? wgmma_tile(shape) : tensor_core_tile(shape);
  }
  return gpu_tile(target, shape);
}

// Assumes that the driver unrolls nothing.
int64_t splits_for_loop_limit(const Target& target, const SweepShape& shape,
                              const SweepTile& tile) {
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

SweepSchedule choose_schedule(const Target& target, const SweepShape& shape) {
  const SweepTile tile = choose_tile(target, shape);
  const int64_t slices = ceil_div(widest(shape), tile.width);
  const int64_t groups = shape.heads * ceil_div(shape.own, tile.own) * slices;
  const int groups_to_fill = target.is_cpu() ? 1 : (tile.kind == Kind::Decoding ? 8 : 2);
  const int64_t to_fill = int64_t{target.compute_units} * groups_to_fill / groups;
  return {tile, slices,
          std::max(std::min(to_fill, shape.other / kShortestSplit),
                   splits_for_loop_limit(target, shape, tile))};
}

}  // namespace ocl::kernels
