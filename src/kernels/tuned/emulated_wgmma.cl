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

// The 16 steps of one row or column. The swizzle acts on addresses, wherever the factor starts.
INLINE float16 line_of(local Bits* slabs, Factor factor, bool across, int place) {
  const int start = across ? place / BAND * factor.band_pitch + place % BAND : place * BAND;
  const int16 depth = (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  const int16 plain = factor.first + start + depth * (across ? BAND : 1);
  const int16 at = plain ^ (plain / BAND % 8 * RUN);
  const ushort16 bits =
      (ushort16)(slabs[at.s0], slabs[at.s1], slabs[at.s2], slabs[at.s3], slabs[at.s4], slabs[at.s5],
                 slabs[at.s6], slabs[at.s7], slabs[at.s8], slabs[at.s9], slabs[at.sa], slabs[at.sb],
                 slabs[at.sc], slabs[at.sd], slabs[at.se], slabs[at.sf]);
  return IS_BFLOAT16 ? as_float16(convert_uint16(bits) << 16) : vload_half16(0, (const half*)&bits);
}

// sums (64 x columns) = a times b, added to what they were if `adds`. A lane has the sums that
// `multiply` would give it of each block of 8 columns: two neighbours, in two rows that are 8
// apart.
#define multiply_slabs(columns, sums, adds, a, a_across, b, b_across) \
  emulate_multiply_slabs(first_slab, columns, (float(*)[4])(sums), adds, a, a_across, b, b_across)
INLINE void emulate_multiply_slabs(local Bits* slabs, int columns, float (*sums)[4], bool adds,
                                   Factor a, bool a_across, Factor b, bool b_across) {
  const int row = get_local_id(0) / 32 % 4 * 16 + LANE / 4, first_column = LANE % 4 * 2;
  const float16 upper = line_of(slabs, a, a_across, row);
  const float16 lower = line_of(slabs, a, a_across, row + 8);
  for (int block = 0; block < columns / 8; ++block) {
    for (int i = 0; i < 2; ++i) {
      const float16 column = line_of(slabs, b, b_across, block * 8 + first_column + i);
      sums[block][i] = sum_of(upper * column) + (adds ? sums[block][i] : 0);
      sums[block][i + 2] = sum_of(lower * column) + (adds ? sums[block][i + 2] : 0);
    }
  }
}
