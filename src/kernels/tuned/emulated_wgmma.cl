// The instructions of wgmma.cl that matrix products use, in portable OpenCL C, for tests. Here a
// product ends at once.

#define declare_slabs(name, count)                               \
  local Bits name##_memory[count] __attribute__((aligned(128))); \
  local Bits* const name = name##_memory;                        \
  local Bits* const first_slab = name

// 16 steps of depth, in a slab that `banded` laid out. Its lines run along the depth, or across it.
typedef struct {
  int first;
  int band_pitch;
} Factor;

#define factor_at(first, band_pitch) ((Factor){(int)((first) - first_slab), band_pitch})
#define further(factor, elements) ((Factor){(factor).first + (elements), (factor).band_pitch})

#define show_slabs_to_products()
#define begin_products()
#define commit_products()
#define wait_for_products(pending)
#define pin(sums, count)

INLINE float number_in(Bits bits) {
  return IS_BFLOAT16 ? as_float((uint)bits << 16) : vload_half(0, (const half*)&bits);
}

// The swizzle acts on addresses, wherever the factor starts.
INLINE float element_of(local Bits* slabs, Factor factor, bool across, int place, int depth) {
  const int at =
      factor.first + (across ? place / BAND * factor.band_pitch + depth * BAND + place % BAND
                             : place * BAND + depth);
  return number_in(slabs[at ^ (at / BAND % 8 * RUN)]);
}

// A lane has the sums that `multiply` would give it of each block of 8 columns.
#define SUM_ROW(i) (LANE / 4 + (i) / 2 % 2 * 8)
#define SUM_COLUMN(i) ((i) / 4 * 8 + LANE % 4 * 2 + (i) % 2)

// sums (64 x columns) = a times b, added to what they were if `adds`.
#define multiply_slabs(columns, sums, adds, a, a_across, b, b_across) \
  emulate_multiply_slabs(first_slab, columns, (float(*)[4])(sums), adds, a, a_across, b, b_across)
INLINE void emulate_multiply_slabs(local Bits* slabs, int columns, float (*sums)[4], bool adds,
                                   Factor a, bool a_across, Factor b, bool b_across) {
  for (int i = 0; i < columns / 2; ++i) {
    const int row = get_local_id(0) / 32 % 4 * 16 + SUM_ROW(i);
    if (!adds) sums[i / 4][i % 4] = 0;
    for (int k = 0; k < 16; ++k) {
      sums[i / 4][i % 4] +=
          element_of(slabs, a, a_across, row, k) * element_of(slabs, b, b_across, SUM_COLUMN(i), k);
    }
  }
}
