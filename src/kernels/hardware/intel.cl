// Intel's dpas and block reads. emulated.cl spells out what they do. The hardware keeps a column of
// sums in a lane where we keep a row, so the factors change places.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define begin_matrix_kernel()
#define subgroup_barrier() barrier(CLK_LOCAL_MEM_FENCE)

#if IS_BFLOAT16
#define PRODUCT intel_sub_group_bf16_bf16_matrix_mad_k16
#else
#define PRODUCT intel_sub_group_f16_f16_matrix_mad_k16
#endif

#if SUBGROUP_WIDTH == 8
#define as_lines as_int8
INLINE FragmentB read_block(local Bits* first) {
  const local uint* words = (const local uint*)first;
  return (uint16)(intel_sub_group_block_read8(words), intel_sub_group_block_read8(words + 64));
}
#else
#define as_lines as_short8
INLINE FragmentB read_block(local Bits* first) {
  return (uint8)(as_uint4(intel_sub_group_block_read_us8(first)),
                 as_uint4(intel_sub_group_block_read_us8(first + 128)));
}
#endif

// Read as single numbers, sums would be scattered over the registers and copied for each product.
typedef float8 __attribute__((aligned(4), may_alias)) EightSums;

INLINE void multiply(float* sums, FragmentA a, FragmentB b) {
  EightSums* halves = (EightSums*)sums;
  halves[0] = PRODUCT(as_lines(b.lo), as_int8(a), halves[0]);
  halves[1] = PRODUCT(as_lines(b.hi), as_int8(a), halves[1]);
}

INLINE float fast_exp2(float x) { return native_exp2(x); }

INLINE uint pack_pair(float low, float high) {
#if IS_BFLOAT16
  return as_uint(intel_convert_bfloat162_as_ushort2((float2)(low, high)));
#else
  return as_uint(convert_half2((float2)(low, high)));
#endif
}
