#include "codegen/workarounds.h"

#include "support/text.h"

namespace ocl::codegen {
namespace {

// libclc 22's software fma calls this, and leaves it undefined. Mesa takes the kernel's own.
constexpr const char* kDenormalFlush =
    R"(__attribute__((overloadable)) float __clc_flush_denormal_if_not_supported(float x) {
  return as_float(as_uint(x) & ((as_uint(x) & 0x7f800000) == 0 ? 0x80000000 : 0xffffffff));
}
)";

// Mesa rebuilds structured control flow from jumps (nir_lower_goto_ifs.c). Inside a branch, it puts
// all that follows a further branch under a flag, which is always true:
//
//   before:  if (a) { if (b) B; if (c) C; D; }
//   after:   if (a) { if (b) B; if (f) { if (c) C; if (g) D; } }
//
// Mesa 22 removes such a flag only after a branch that it can remove too. So each branch is put
// into one of those, whose condition Clang does not know and Mesa does.
constexpr const char* kSeparateBranches = R"(bool is_never(void) { return false; }
#define if(condition) if (is_never()) {} else if (condition)
)";

// So few cannot come near the limit, and separating them would only slow the build.
constexpr int kFewBranches = 24;

bool has_many_branches(const ir::Kernel& kernel) {
  int branches = 0;
  walk(kernel.main.body, [&](const ir::Instruction& it) { branches += it.blocks.empty() ? 0 : 1; });
  return !kernel.handwritten_source.empty() || branches > kFewBranches;
}

// Every launch has one row of groups, which the compiler does not know.
constexpr const char* kOpaqueZero =
    "#define opaque_zero() ((uint)get_group_id(1) & (uint)get_group_id(2))\n";

constexpr const char* kOpaqueHalves =
    "#define vstore_half_rte(x, at, to) (vstore_half_rte(x, at, to), ((ushort*)(to))[at] |= "
    "opaque_zero())\n";

bool widens_after_rounding(const ir::Kernel& kernel) {
  bool found = false;
  kernel.for_each_function([&](const ir::Function& function) {
    bool has_rounded = false;
    walk(function.body, [&](const ir::Instruction& it) {
      has_rounded |= it.op == ir::Op::FloatToHalf;
      found |= has_rounded && it.op == ir::Op::HalfToFloat;
    });
  });
  return found;
}

// Where a loop's state is doubled, a tile has no register to spare for the opaque zero.
bool hides_halves(const ir::Kernel& kernel, const DriverFaults& faults) {
  const bool is_tight = faults.duplicates_loop_state && !kernel.handwritten_source.empty();
  return faults.drops_half_rounding && (!is_tight || widens_after_rounding(kernel));
}

// zink gives each value the type of the operation that made it, and hands it to an unsigned atomic
// as it is. The result of `|` counts as unsigned.
std::string unsigned_atomics(const std::string& source) {
  std::string out;
  for (const char* prefix : {"atomic", "atom"}) {
    for (const char* operation : {"add", "sub", "xchg", "min", "max", "and", "or", "xor"}) {
      const std::string name = text("{}_{}", prefix, operation);
      if (source.find(name + "(") == std::string::npos) continue;
      out += text("#define {0}(p, x) {0}(p, unsigned_bits(x))\n", name);
    }
    const std::string name = text("{}_cmpxchg", prefix);
    if (source.find(name + "(") == std::string::npos) continue;
    out += text("#define {0}(p, x, y) {0}(p, unsigned_bits(x), unsigned_bits(y))\n", name);
  }
  if (out.empty()) return out;
  return out + "#define unsigned_bits(x) ((__typeof__(x))((x) | opaque_zero()))\n";
}

}  // namespace

std::string workarounds(const ir::Kernel& kernel, const std::string& source,
                        const DriverFaults& faults) {
  std::string out;
  if (faults.lacks_denormal_flush) out += kDenormalFlush;
  if (faults.nests_branches && has_many_branches(kernel)) out += kSeparateBranches;
  if (faults.splits_multiply_add && !kernel.handwritten_source.empty()) {
    out += "#pragma clang fp contract(fast)\n";
  }
  if (faults.mistypes_atomics) out += unsigned_atomics(source);
  if (hides_halves(kernel, faults)) out += kOpaqueHalves;
  if (out.find("opaque_zero") != std::string::npos) out += kOpaqueZero;
  return out;
}

}  // namespace ocl::codegen
