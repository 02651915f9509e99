// int4 weights times a few rows of float16 or bfloat16, on NVIDIA's tensor cores; few_rows_gpu.cpp
// is the portable twin. A work-group computes 16 * BLOCKS columns, and its warps share the depth.
//
// The weights are the first factor. In a step, each lane of a quad reads WORDS words of a column,
// all under one scale. One bit operation makes two levels into numbers that are too large by BIAS.
// A product with ones gives the activations' sum, with which that and the zero point are applied.
//
//   steps(), memory_weights(), memory_scales()                  both hold words
//   locate_weights(column, step, lane), locate_scales(column, step)   columns may be past the end
//   load_activations(row, step, lane, word)                     the 8 that go with that word
//   widen_pair(bits), store_result(row, column, sum)

#define WARPS (GROUP_SIZE / 32)
#define COLUMNS (16 * BLOCKS)
#define ROWS (8 * ROW_BLOCKS)

// Pairs of the power of two whose last bit counts 1, and of 1.
#define POWERS (IS_BFLOAT16 ? 0x43004300u : 0x64006400u)
#define ONES (IS_BFLOAT16 ? 0x3f803f80u : 0x3c003c00u)
#define BIAS ((IS_BFLOAT16 ? 128 : 1024) + 8)

// Fields `field` and `field + 4` of a word hold weights `field ^ 1` and 4 more.
#define LEVELS(word, field) mask_and_set((word) >> 4 * (field), 0x000f000fu, POWERS)
INLINE uint2 activations_for(uint low, uint high) {
  const ushort2 a = as_ushort2(low), b = as_ushort2(high);
  return (uint2)(as_uint((ushort2)(a.s1, b.s1)), as_uint((ushort2)(a.s0, b.s0)));
}

typedef uint __attribute__((may_alias)) Word;
typedef RunOfWeights __attribute__((may_alias)) Run;

// Each lane keeps AHEAD steps on their way to a ring of its own in local memory. Into registers,
// the compiler would put the loads off until just before their use.
#define OWN_ENTRY(slot, c) (((slot) * 2 * BLOCKS + (c)) * GROUP_SIZE + item)
#define OWN_WEIGHTS(slot, c) (memory + OWN_ENTRY(slot, c) * WORDS)
#define OWN_SCALES(slot, c) (memory + AHEAD * 2 * BLOCKS * GROUP_SIZE * WORDS + OWN_ENTRY(slot, c))
#define RING_WORDS (AHEAD * 2 * BLOCKS * GROUP_SIZE * (WORDS + 1))
// Afterwards the same memory takes each warp's share of the sums.
#define SHARE(of, row, column) memory[((of) * ROWS + (row)) * (COLUMNS + 4) + (column)]
#define SHARE_WORDS (WARPS * ROWS * (COLUMNS + 4))

// Steps past the end get zeros.
#define FETCH_WEIGHTS(slot, step)                                                                  \
  EACH(c, 2 * BLOCKS) {                                                                            \
    const Index column = first_column + 8 * c + lane / 4, real = min(step, steps() - 1);           \
    start_copy((local Bits*)OWN_WEIGHTS(slot, c),                                                  \
               memory_weights() + locate_weights(column, real, lane % 4), 2 * WORDS,               \
               real == step);                                                                      \
    start_copy((local Bits*)OWN_SCALES(slot, c), memory_scales() + locate_scales(column, real), 2, \
               real == step);                                                                      \
  }                                                                                                \
  commit_copies();

#define FETCH_ACTIVATIONS(step)                                                            \
  EACH(r, ROW_BLOCKS) EACH(w, WORDS) {                                                     \
    x[r][w] = 0;                                                                           \
    if ((step) < steps()) x[r][w] = load_activations(8 * r + lane / 4, step, lane % 4, w); \
  }

KERNEL {
  local Word memory[RING_WORDS > SHARE_WORDS ? RING_WORDS : SHARE_WORDS]
      __attribute__((aligned(16)));
  begin_matrix_kernel();
  begin_kernel();

  const int item = get_local_id(0) & (GROUP_SIZE - 1), lane = item % 32, warp = item / 32;
  const Index first_column = (Index)get_group_id(0) * COLUMNS;
  EACH(slot, AHEAD){FETCH_WEIGHTS(slot, (Index)(slot * WARPS + warp))} uint4 x[ROW_BLOCKS][WORDS];
  FETCH_ACTIVATIONS(warp)

  float sums[BLOCKS][ROW_BLOCKS][4] = {{{0}}};
  int slot = 0;
  for (Index first = 0; first < steps(); first += WARPS, slot = slot == AHEAD - 1 ? 0 : slot + 1) {
    uint2 b[ROW_BLOCKS][WORDS][2];
    EACH(r, ROW_BLOCKS) EACH(w, WORDS) {
      b[r][w][0] = activations_for(x[r][w].s0, x[r][w].s2);
      b[r][w][1] = activations_for(x[r][w].s1, x[r][w].s3);
    }
    FETCH_ACTIVATIONS(first + WARPS + warp)
    wait_for_copies(AHEAD - 1);
    Run weights[2 * BLOCKS];
    EACH(c, 2 * BLOCKS) weights[c] = *(local Run*)OWN_WEIGHTS(slot, c);

    float products[BLOCKS][ROW_BLOCKS][4] = {{{0}}}, totals[ROW_BLOCKS][4] = {{0}};
    EACH(w, WORDS) EACH(h, 2) {
      EACH(r, ROW_BLOCKS) multiply_8_columns(totals[r], (uint4)ONES, b[r][w][h]);
      EACH(i, BLOCKS) {
        const uint near = ((Word*)&weights[2 * i])[w], far = ((Word*)&weights[2 * i + 1])[w];
        const uint4 a = (uint4)(LEVELS(near, 2 * h), LEVELS(far, 2 * h), LEVELS(near, 2 * h + 1),
                                LEVELS(far, 2 * h + 1));
        EACH(r, ROW_BLOCKS) multiply_8_columns(products[i][r], a, b[r][w][h]);
      }
    }
    EACH(i, BLOCKS) EACH(r, ROW_BLOCKS) EACH(e, 4) {
      const float2 pair = widen_pair(*OWN_SCALES(slot, 2 * i + e / 2));
      sums[i][r][e] += pair.s0 * (products[i][r][e] - BIAS * totals[r][e % 2]);
      sums[i][r][e] += pair.s1 * totals[r][e % 2];
    }
    if (first + AHEAD * WARPS < steps()) {
      FETCH_WEIGHTS(slot, first + AHEAD * WARPS + warp)
    } else {
      commit_copies();
    }
  }

  wait_for_all_copies();
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH(i, BLOCKS) EACH(r, ROW_BLOCKS) EACH(e, 4) {
    SHARE(warp, 8 * r + lane % 4 * 2 + e % 2, 16 * i + e / 2 * 8 + lane / 4) =
        as_uint(sums[i][r][e]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = item; i < ROWS * COLUMNS; i += GROUP_SIZE) {
    float sum = 0;
    EACH(of, WARPS) sum += as_float(SHARE(of, i / COLUMNS, i % COLUMNS));
    store_result(i / COLUMNS, first_column + i % COLUMNS, sum);
  }
  end_kernel();
}
