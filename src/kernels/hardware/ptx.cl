// NVIDIA's tensor cores. emulated.cl spells out what each instruction does.

#define begin_matrix_kernel()

INLINE uint address_of(local Bits* element) { return (uint)(size_t)element; }

// Only whole runs may bypass the first cache.
#define COPY(cache, bytes)                                            \
  asm volatile("cp.async." cache ".shared.global [%0], [%1], " #bytes \
               ", %2;" ::"r"(address_of(to)),                         \
               "l"(from), "r"(exists ? bytes : 0)                     \
               : "memory")

INLINE void start_copy(local Bits* to, const global void* from, int count, bool exists) {
  if (count == RUN) COPY("cg", 16);
  if (count == RUN / 2) COPY("ca", 8);
  if (count == RUN / 4) COPY("ca", 4);
}

#define commit_copies() asm volatile("cp.async.commit_group;")
#define wait_for_copies(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")
#define wait_for_all_copies() asm volatile("cp.async.wait_all;" ::: "memory")
#define subgroup_barrier() asm volatile("bar.warp.sync 0xffffffff;" ::: "memory")

INLINE uint4 load_matrices(local Bits* line, bool transposed) {
  uint a, b, c, d;
  if (transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                 : "r"(address_of(line)));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                 : "r"(address_of(line)));
  }
  return (uint4)(a, b, c, d);
}

#if IS_TF32
#define MMA "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
#elif IS_BFLOAT16
#define MMA "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"
#define PACK "cvt.rn.bf16x2.f32"
#else
#define MMA "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
#define PACK "cvt.rn.f16x2.f32"
#endif

INLINE void multiply_8_columns(float* sums, uint4 a, uint2 b) {
  asm(MMA " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.s0), "r"(a.s1), "r"(a.s2), "r"(a.s3), "r"(b.s0), "r"(b.s1));
}

INLINE void multiply(float* sums, FragmentA a, FragmentB b) {
  multiply_8_columns(sums, a, b.lo);
  multiply_8_columns(sums + 4, a, b.hi);
}

// The compiler would spend an instruction on each constant.
INLINE uint mask_and_set(uint word, uint mask, uint bits) {
  uint result;
  asm("lop3.b32 %0, %1, %2, %3, 0xea;" : "=r"(result) : "r"(word), "r"(mask), "r"(bits));
  return result;
}

INLINE float fast_exp2(float x) {
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
  return power;
}

#if IS_TF32
INLINE uint round_to_tf32(uint bits) {
  uint rounded;
#if IS_HOPPER  // where the other rounding takes two instructions
  asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(as_float(bits)));
#else
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(as_float(bits)));
#endif
  return rounded;
}
#else
INLINE uint pack_pair(float low, float high) {
  uint pair;
  asm(PACK " %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}
#endif
