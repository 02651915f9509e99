#include "passes/check_capabilities.h"

#include "support/error.h"

namespace ocl::passes {

using namespace ir;

void check_capabilities(const Kernel& kernel, const Target& target) {
  int64_t local_bytes = 0;
  kernel.for_each_function([&](const Function& function) {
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
