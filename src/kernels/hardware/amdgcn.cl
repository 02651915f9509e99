// AMD's WMMA and MFMA, as Clang's built-ins. emulated.cl spells out what they do. The hardware
// keeps a column of sums in a lane where we keep a row, so the factors change places.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define begin_matrix_kernel()
#define subgroup_barrier() barrier(CLK_LOCAL_MEM_FENCE)

#if IS_BFLOAT16
typedef short Factors __attribute__((ext_vector_type(A_ELEMENTS)));
#else
typedef half Factors __attribute__((ext_vector_type(A_ELEMENTS)));
#endif
typedef float Sums __attribute__((ext_vector_type(SUMS)));

#if MATRIX_WMMA_RDNA3 && IS_BFLOAT16
#define PRODUCT __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32
#elif MATRIX_WMMA_RDNA3
#define PRODUCT __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#elif MATRIX_WMMA_RDNA4 && IS_BFLOAT16
#define PRODUCT __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12
#elif MATRIX_WMMA_RDNA4
#define PRODUCT __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
#elif IS_BFLOAT16
#define PRODUCT(a, b, sums) __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a, b, sums, 0, 0, 0)
#else
#define PRODUCT(a, b, sums) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, sums, 0, 0, 0)
#endif

INLINE void multiply(float* sums, FragmentA a, FragmentB b) {
  Sums all;
  UNROLLED for (int e = 0; e < SUMS; ++e) all[e] = sums[e];
  all = PRODUCT(__builtin_astype(b, Factors), __builtin_astype(a, Factors), all);
  UNROLLED for (int e = 0; e < SUMS; ++e) sums[e] = all[e];
}

INLINE float fast_exp2(float x) { return native_exp2(x); }

#if IS_BFLOAT16
INLINE uint pack_pair(float low, float high) {
  const float2 pair = (float2)(low, high);
  const uint2 bits = as_uint2(pair);
  const uint2 rounded = select(bits + 0x7fff + (bits >> 16 & 1), (uint2)-1, isnan(pair));
  return rounded.s0 >> 16 | rounded.s1 & 0xffff0000;
}
#else
INLINE uint pack_pair(float low, float high) { return as_uint((half2)((half)low, (half)high)); }
#endif
