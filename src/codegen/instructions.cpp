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
    return R"(typedef _Float16 Pair __attribute__((ext_vector_type(2)));
  return __builtin_amdgcn_fdot2(__builtin_astype(a, Pair), __builtin_astype(b, Pair), sum, false);)";
  }
  return R"(const float2 x = vload_half2(0, (const private half*)&a);
  const float2 y = vload_half2(0, (const private half*)&b);
  return x.s1 * y.s1 + (x.s0 * y.s0 + sum);)";
}

}  // namespace

std::string shuffle_function(const ir::Target& target) {
  return inline_function("uint shuffle_xor(uint x, int mask)", shuffle_body(target.dialect));
}

std::string dot_function(const ir::Target& target, ir::DType factors) {
  if (factors == ir::DType::I8) {
    return inline_function("int dot_i8(uint a, uint b, int sum)", dot_of_bytes(target.dialect));
  }
  return inline_function("float dot_f16(uint a, uint b, float sum)", dot_of_halves(target));
}

}  // namespace ocl::codegen
