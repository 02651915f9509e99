#include "codegen/prelude.h"

#include <set>

#include "codegen/instructions.h"
#include "ir/barriers.h"
#include "support/text.h"

namespace ocl::codegen {
namespace {

using namespace ir;

// vload_half and vstore_half are core OpenCL C: they need no fp16 extension.
constexpr const char* kHalfToFloat = R"(float{0} half_to_float{0}(ushort{0} bits) {{
  return vload_half{0}(0, (const private half*)&bits);
}}
)";

constexpr const char* kFloatToHalf = R"(ushort{0} float{0}_to_half(float{0} value) {{
  ushort{0} bits;
  vstore_half{0}_rte(value, 0, (private half*)&bits);
  return bits;
}}
)";

// PoCL's `shuffle` goes through memory, and Clang's masks the indices before an instruction that
// ignores those bits.
constexpr const char* kPermute = R"(#ifdef __AVX512F__
#define permute(table, which) __builtin_ia32_permvarsf512(table, as_int16(which))
#else
#define permute __builtin_shufflevector
#endif
)";

// PoCL's `prefetch` does nothing, and drivers that go through SPIR-V lack the builtin.
constexpr const char* kPrefetch = R"(#if defined(__x86_64__) || defined(__aarch64__)
#define prefetch_past(place, bytes) __builtin_prefetch((const char*)((size_t)(place) + bytes))
#else
#define prefetch_past(place, bytes)
#endif
)";

constexpr const char* kReport =
    R"(void report(global int* status, int problem, int reporter, long value, long bound) {
  if (atomic_cmpxchg(status, 0, problem) == 0) {
    status[1] = reporter;
    ((global long*)status)[1] = value;
    ((global long*)status)[2] = bound;
  }
}
)";

// lower_atomics leaves a float addition only where the target takes inline PTX.
constexpr const char* kAtomicAddFloat =
    R"(void atomic_add_float(global float* address, float value) {
  asm volatile("red.global.add.f32 [%0], %1;" ::"l"(address), "f"(value) : "memory");
}
)";

// OpenCL C 1.2 cannot name a fence's scope, but the compilers underneath can. In SPIR-V, 1 is the
// scope Device, and 0x208 is AcquireRelease of CrossWorkgroupMemory.
constexpr const char* kDeviceFence = R"(#if defined(__AMDGCN__)
#define device_fence() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent")
#elif defined(__SPIR__) || defined(__SPIRV__)
__attribute__((overloadable)) void __spirv_MemoryBarrier(int scope, int semantics);
#define device_fence() __spirv_MemoryBarrier(1, 0x208)
#else
#define device_fence() mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif
)";

std::string extension(const char* name) {
  return text("#pragma OPENCL EXTENSION {} : enable\n", name);
}

std::string helper_for(const Function& function, const Instruction& instruction,
                       const Target& target) {
  if (instruction.operands.empty()) return "";
  const Type first = function.type_of(instruction.operands[0]);
  const std::string lanes = first.lanes == 1 ? "" : std::to_string(first.lanes);
  switch (instruction.op) {
    case Op::HalfToFloat: return text(fmt::runtime(kHalfToFloat), lanes);
    case Op::FloatToHalf: return text(fmt::runtime(kFloatToHalf), lanes);
    case Op::Report: return kReport;
    case Op::Permute: return kPermute;
    case Op::Prefetch: return kPrefetch;
    case Op::ShuffleXor: return shuffle_function(target);
    case Op::Dot:
      return dot_function(target, is_float(function.type_of(instruction.results[0]).dtype)
                                      ? DType::F16
                                      : DType::I8);
    case Op::AtomicAdd:
    case Op::AtomicSwapIf:
      if (is_float(first.dtype)) return kAtomicAddFloat;
      return byte_size(first.dtype) == 8 ? extension("cl_khr_int64_base_atomics") : "";
    default: return "";
  }
}

}  // namespace

std::string prelude(const Kernel& kernel, const Target& target) {
  std::set<std::string> parts;  // in this order the pragmas come before the functions
  kernel.for_each_function([&](const Function& function) {
    if (has_barrier(function.body, BarrierKind::DeviceFence)) parts.insert(kDeviceFence);
    walk(function.body, [&](const Instruction& instruction) {
      parts.insert(helper_for(function, instruction, target));
      for (const Value result : instruction.results) {
        if (function.type_of(result).dtype == DType::F64) parts.insert(extension("cl_khr_fp64"));
      }
    });
  });
  std::string out;
  for (const std::string& part : parts) out += part;
  return out;
}

}  // namespace ocl::codegen
