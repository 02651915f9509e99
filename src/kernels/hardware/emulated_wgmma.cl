// The instructions of wgmma.cl that matrix products use, in portable OpenCL C, for tests. Here a
// product ends at once.

#define declare_blocks(name, count)                              \
  local Bits name##_memory[count] __attribute__((aligned(128))); \
  local Bits* const name = name##_memory;                        \
  local Bits* const first_block = name

// 16 steps of depth, in a block that `banded` laid out. Its lines run along the depth, or across
// it.
typedef struct {
  int first;
  int band_pitch;
} Factor;

#define factor_at(first, band_pitch) ((Factor){(int)((first) - first_block), band_pitch})
#define further(factor, elements) ((Factor){(factor).first + (elements), (factor).band_pitch})

#define show_blocks_to_products()
#define begin_products()
#define commit_products()
#define wait_for_products(pending)
#define pin(sums, count)

// The 16 steps of one row or column. The swizzle acts on addresses, wherever the factor starts.
INLINE float16 line_of(local Bits* blocks, Factor factor, bool across, int place) {
  const int start = across ? place / BAND * factor.band_pitch + place % BAND : place * BAND;
  const int16 depth = (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  const int16 plain = factor.first + start + depth * (across ? BAND : 1);
  const int16 at = plain ^ (plain / BAND % 8 * RUN);
  const ushort16 bits = (ushort16)(blocks[at.s0], blocks[at.s1], blocks[at.s2], blocks[at.s3],
                                   blocks[at.s4], blocks[at.s5], blocks[at.s6], blocks[at.s7],
                                   blocks[at.s8], blocks[at.s9], blocks[at.sa], blocks[at.sb],
                                   blocks[at.sc], blocks[at.sd], blocks[at.se], blocks[at.sf]);
  return IS_BFLOAT16 ? as_float16(convert_uint16(bits) << 16) : vload_half16(0, (const half*)&bits);
}

// sums (64 x columns) = a times b, added to what they were if `adds`. A lane has the sums that
// `multiply` would give it of each 8 columns: two neighbours, in two rows that are 8
// apart.
#define multiply_blocks(columns, sums, adds, a, a_across, b, b_across) \
  emulate_multiply_blocks(first_block, columns, (float(*)[4])(sums), adds, a, a_across, b, b_across)
INLINE void emulate_multiply_blocks(local Bits* blocks, int columns, float (*sums)[4], bool adds,
                                    Factor a, bool a_across, Factor b, bool b_across) {
  const int row = get_local_id(0) / 32 % 4 * 16 + LANE / 4, first_column = LANE % 4 * 2;
  const float16 upper = line_of(blocks, a, a_across, row);
  const float16 lower = line_of(blocks, a, a_across, row + 8);
  for (int part = 0; part < columns / 8; ++part) {
    for (int i = 0; i < 2; ++i) {
      const float16 column = line_of(blocks, b, b_across, part * 8 + first_column + i);
      sums[part][i] = sum_of(upper * column) + (adds ? sums[part][i] : 0);
      sums[part][i + 2] = sum_of(lower * column) + (adds ? sums[part][i + 2] : 0);
    }
  }
}
