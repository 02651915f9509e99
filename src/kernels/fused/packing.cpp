#include "kernels/fused/packing.h"

#include <array>
#include <numeric>
#include <ranges>

namespace ocl::kernels::fused {
namespace {

constexpr int kLaneBits = 4;
constexpr int kLanes = 1 << kLaneBits;
// Far below the indices whose products could overflow.
constexpr int64_t kLargestIndex = int64_t{1} << 48;

// An index in any aligned run: the first lane's is a multiple of `alignment`.
struct Run {
  int64_t alignment = 0;
  std::array<int64_t, kLanes> offsets = {};
};

Run linear_run(const Linear& index, size_t dim) {
  Run run = {index.first};
  for (size_t d = 0; d < index.strides.size(); ++d) {
    run.alignment = std::gcd(run.alignment, index.strides[d] * (d == dim ? kLanes : 1));
  }
  for (int i = 0; i < kLanes; ++i) run.offsets[i] = index.strides[dim] * i;
  return run;
}

std::optional<Run> divided(Run run, int64_t divisor, bool for_remainder) {
  const auto [lowest, highest] = std::ranges::minmax(run.offsets);
  if (divisor <= 0 || lowest < 0) return std::nullopt;
  const int64_t common = std::gcd(run.alignment, divisor);
  if (common != divisor && highest >= common) return std::nullopt;
  run.alignment = for_remainder ? common : 1;
  for (int64_t& offset : run.offsets) offset = for_remainder ? offset % divisor : offset / divisor;
  return run;
}

std::optional<Run> run_of(const Program& program, const LoopNest& nest, NodeId id, size_t dim) {
  const Node& node = program[id];
  if (nest.magnitude(id) > kLargestIndex) return std::nullopt;
  if (const std::optional<Linear>& index = nest.linear(id)) return linear_run(*index, dim);
  if (node.opcode < Opcode::Add || node.opcode > Opcode::Modulo) return std::nullopt;

  const auto is_uniform = [&](NodeId it) {
    const std::optional<Linear>& index = nest.linear(it);
    return index && index->is_uniform();
  };
  NodeId first = node.operands[0];
  NodeId second = node.operands[1];
  if (node.opcode == Opcode::Multiply && is_uniform(first)) std::swap(first, second);
  std::optional<Run> run = run_of(program, nest, first, dim);
  if (!run) return std::nullopt;
  if (node.opcode == Opcode::Add) {
    const std::optional<Run> other = run_of(program, nest, second, dim);
    if (!other) return std::nullopt;
    run->alignment = std::gcd(run->alignment, other->alignment);
    for (int i = 0; i < kLanes; ++i) run->offsets[i] += other->offsets[i];
    return run;
  }
  if (!is_uniform(second)) return std::nullopt;
  const int64_t number = nest.uniform(second);
  if (node.opcode != Opcode::Multiply) return divided(*run, number, node.opcode == Opcode::Modulo);
  run->alignment = std::gcd(run->alignment, kLanes) * std::abs(number);
  for (int64_t& offset : run->offsets) offset *= number;
  return run;
}

}  // namespace

std::optional<Packing> find_packing(const Program& program, const LoopNest& nest, NodeId index,
                                    size_t dim) {
  const std::optional<Run> run = run_of(program, nest, index, dim);
  if (!run) return std::nullopt;
  for (int shift = 0; shift < kLaneBits; ++shift) {
    for (int bits = 0; shift + bits <= kLaneBits; ++bits) {
      const Packing packing = {shift, (1 << bits) - 1};
      const auto fits = [&](int lane) { return run->offsets[lane] == packing.offset(lane); };
      if (std::ranges::all_of(std::views::iota(0, kLanes), fits)) return packing;
    }
  }
  return std::nullopt;
}

}  // namespace ocl::kernels::fused
