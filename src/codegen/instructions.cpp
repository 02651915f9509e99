#include "codegen/instructions.h"

#include "support/text.h"

namespace ocl::codegen {
namespace {

using ir::Dialect;

std::string inline_function(const char* signature, const char* body) {
  return text("__attribute__((always_inline)) {} {{\n  {}\n}}\n", signature, body);
}

const char* shuffle_body(Dialect dialect) {
  switch (dialect) {
    case Dialect::Ptx:
      return R"(uint y;
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 0x1f, 0xffffffff;" : "=r"(y) : "r"(x), "r"(mask));
  return y;)";
    // A swizzle's pattern is a literal: bits to keep, to set and to flip, five of each.
    case Dialect::Amdgcn:
      return R"(if (mask == 1) return __builtin_amdgcn_ds_swizzle(x, 0x041f);
  if (mask == 2) return __builtin_amdgcn_ds_swizzle(x, 0x081f);
  if (mask == 4) return __builtin_amdgcn_ds_swizzle(x, 0x101f);
  if (mask == 8) return __builtin_amdgcn_ds_swizzle(x, 0x201f);
  if (mask == 16) return __builtin_amdgcn_ds_swizzle(x, 0x401f);
  return __builtin_amdgcn_ds_bpermute((get_local_id(0) ^ mask) << 2, x);)";
    case Dialect::Intel: return "return intel_sub_group_shuffle_xor(x, mask);";
    case Dialect::Standard: break;
  }
  return "return sub_group_shuffle_xor(x, mask);";
}

const char* dot_of_bytes(Dialect dialect) {
  if (dialect == Dialect::Ptx) {
    return R"(asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;)";
  }
  if (dialect == Dialect::Amdgcn) {
    return R"(
#if defined(__GFX11__) || defined(__GFX12__)
  return __builtin_amdgcn_sudot4(true, a, true, b, sum, false);
#else
  return __builtin_amdgcn_sdot4(a, b, sum, false);
#endif)";
  }
  return R"(
#ifdef __opencl_c_integer_dot_product_input_4x8bit_packed
  return dot_4x8packed_ss_int(a, b) + sum;
#else
  const int4 products = convert_int4(as_char4(a)) * convert_int4(as_char4(b));
  return products.x + products.y + products.z + products.w + sum;
#endif)";
}

const char* dot_of_halves(const ir::Target& target) {
  if (target.dot2_fp16) {
    return "return __builtin_amdgcn_fdot2(as_half2(a), as_half2(b), sum, false);";
  }
  // Mesa keeps a word in memory if it is read as two halves.
  return R"(const ushort a0 = a, a1 = a >> 16, b0 = b, b1 = b >> 16;
  sum += vload_half(0, (const private half*)&a0) * vload_half(0, (const private half*)&b0);
  return vload_half(0, (const private half*)&a1) * vload_half(0, (const private half*)&b1) + sum;)";
}

}  // namespace

std::string shuffle_function(const ir::Target& target) {
  return inline_function("uint shuffle_xor(uint x, int mask)", shuffle_body(target.dialect));
}

std::string dot_function(const ir::Target& target, ir::DType factors) {
  if (factors == ir::DType::I8) {
    return inline_function("int dot_i8(uint a, uint b, int sum)", dot_of_bytes(target.dialect));
  }
  return (target.dot2_fp16 ? "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" : "") +
         inline_function("float dot_f16(uint a, uint b, float sum)", dot_of_halves(target));
}

}  // namespace ocl::codegen
