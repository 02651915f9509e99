#include "passes/check_capabilities.h"

#include "support/error.h"

namespace ocl::passes {

using namespace ir;

namespace {

// A handwritten kernel's own branches, and those of the driver's math library, take levels too.
constexpr int kReservedLevels = 16;

int nesting_depth(const Block& block) {
  int deepest = 0;
  for (const Instruction& instruction : block.instructions) {
    for (const Block& inner : instruction.blocks) {
      deepest = std::max(deepest, 1 + nesting_depth(inner));
    }
  }
  return deepest;
}

void check_nesting(const Function& function, int limit) {
  if (limit == 0) return;
  const int depth = nesting_depth(function.body);
  require<Unsupported>(depth <= limit - kReservedLevels,
                       "the kernel nests branches and loops {} deep and the driver allows {}",
                       depth, limit - kReservedLevels);
}

}  // namespace

void check_capabilities(const Kernel& kernel, const Target& target) {
  int64_t local_bytes = 0;
  kernel.for_each_function([&](const Function& function) {
    check_nesting(function, target.faults.nesting_limit);
    walk(function.body, [&](const Instruction& instruction) {
      for (const Values* values : {&instruction.operands, &instruction.results}) {
        for (const Value value : *values) {
          require<Unsupported>(target.fp64 || function.type_of(value).dtype != DType::F64,
                               "the device has no float64");
        }
      }
      if (instruction.results.empty()) return;
      const int bytes = byte_size(function.type_of(instruction.results[0]).dtype);
      if (instruction.op == Op::Allocate) local_bytes += bytes * instruction.attribute;
      require<Unsupported>(instruction.op != Op::AtomicSwapIf || bytes == 4 || target.int64_atomics,
                           "the device has no 64-bit atomics");
    });
  });
  require<Unsupported>(local_bytes <= target.local_memory_bytes,
                       "the kernel needs {} bytes of local memory and the device has {}",
                       local_bytes, target.local_memory_bytes);
}

}  // namespace ocl::passes
