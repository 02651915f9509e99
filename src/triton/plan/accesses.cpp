#include <bit>

#include "triton/plan/planner.h"

namespace ocl::mlir::triton {
namespace {

constexpr int kGpuAccessBytes = 16;
constexpr int kCpuMostLanes = 16;  // OpenCL C has no wider vector
constexpr int kGpuMostLanes = 8;

std::string describe(const Plan& plan, const BlockLoop& block_loop) {
  const Statement& access = *block_loop.statement;
  if (bits_of(block_loop.shape) == 0) return "one element";
  const int first = block_loop.layout.first;
  const Position position =
      run_position(bits_of(block_loop.shape), first, std::max(block_loop.lane_bits, 1));
  const Run run = plan.runs.of_pointer(access, position);
  if (run.pattern == Pattern::Irregular)
    return text("element by element, because {}", run.obstacle);
  if (run.pattern == Pattern::Same &&
      (access.action == Action::Store || block_loop.lane_bits == 0)) {
    return "element by element, because neighbouring elements have one address";
  }
  if (block_loop.lane_bits == 0)
    return "structured, neighbouring work-items take neighbouring elements";
  std::string line =
      text("structured, {} {} elements",
           run.pattern == Pattern::Same ? "one load for" : "vectors of", position.lanes());
  if (run.pattern == Pattern::Consecutive && run.zeros >= block_loop.lane_bits) line += ", aligned";
  const Run mask = plan.runs.of(access.inputs[1], position);
  if (!run.checks.empty()) line += "; the kernel checks that a vector's indices do not wrap around";
  if (mask.pattern != Pattern::Same || !mask.checks.empty()) {
    line += "; a vector that the mask cuts goes element by element";
  }
  return line;
}

}  // namespace

int widest_access_bits(const Plan& plan, const Statement& access) {
  if (access.action == Action::Atomic) return 0;
  const int bytes = byte_size(access.outputs[0]->dtype);
  // A CPU's vector_lanes counts words, and narrower elements fill the same register.
  const int lanes = plan.target.is_cpu()
                        ? std::min(plan.target.vector_lanes * std::max(4 / bytes, 1), kCpuMostLanes)
                        : std::min(kGpuAccessBytes / bytes, kGpuMostLanes);
  return std::countr_zero<unsigned>(lanes);
}

AccessRun longest_run(const Plan& plan, const Statement& access, int first, int most_bits) {
  const Shape& shape = access.outputs[0]->shape;
  for (int bits = std::min(most_bits, bits_of(shape) - first); bits > 0; --bits) {
    Run run = plan.runs.of_pointer(access, run_position(bits_of(shape), first, bits));
    if (run.pattern == Pattern::Consecutive ||
        (run.pattern == Pattern::Same && access.action == Action::Load)) {
      return {first, bits, std::move(run)};
    }
  }
  return {};
}

AccessRun longest_run(const Plan& plan, const Statement& access) {
  const Shape& shape = access.outputs[0]->shape;
  for (size_t dim = shape.size(); dim-- > 0;) {
    const int most_bits = std::min(shape[dim], std::max(widest_access_bits(plan, access), 1));
    AccessRun found = longest_run(plan, access, lowest_bit(shape, dim), most_bits);
    if (found.run.pattern == Pattern::Consecutive) return found;
  }
  return {};
}

std::vector<std::string> describe_accesses(const Plan& plan, const Module& module) {
  std::vector<std::string> lines;
  walk(plan.program.body, [&](const Statement& it) {
    if (!it.is_access()) return;
    const char* verb = it.action == Action::Load    ? "load"
                       : it.action == Action::Store ? "store"
                                                    : "atomic";
    lines.push_back(text("{} at {}: {}", verb, module.origin(*it.operation),
                         it.action == Action::Atomic
                             ? "element by element, as all atomics"
                             : describe(plan, plan.block_loops.at(it.outputs[0]))));
  });
  return lines;
}

}  // namespace ocl::mlir::triton
