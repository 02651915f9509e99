// A sweep of float16 or bfloat16 attention (see sweep.h) for each work-group, on NVIDIA's tensor
// cores. gpu.cl is the portable twin. A warp keeps its ITEM_OWN rows in registers, and takes
// ITEM_OTHER other rows at a time. The weights never leave the registers: the sums of one product
// lie just as the first factor of the next must.
//
// The plugs are those of gpu.cl, on one own row and two columns. Other rows are copied with:
//   memory_PAIR(), locate_PAIR(row, column)    their buffer, and a run's offset or a negative
//   number

#define BLOCKS (ITEM_OWN / 16)
#define PITCH (WIDTH > 64 ? 128 : WIDTH > 32 ? 64 : 32)

#define EACH(i, count) UNROLLED for (int i = 0; i < (count); ++i)
// Of the 4 numbers that a lane has of a 16 x 8 block, e / 2 is the row and e % 2 the column.
#define EACH_ROW EACH(i, BLOCKS) EACH(r, 2)
#define EACH_WEIGHT EACH(i, BLOCKS) EACH(j, ITEM_OTHER / 8) EACH(e, 4)
#define OWN_ROW(i, r) (first_own + 16 * (i) + 8 * (r))
#define WEIGHT_OWN OWN_ROW(i, e / 2)
#define WEIGHT_OTHER (other + step + 8 * j + lane % 4 * 2 + e % 2)
#define AT(plug, weight) plug(WEIGHT_OWN, WEIGHT_OTHER, weight)

#define LOAD_OWN(pair)                                                                  \
  EACH(i, BLOCKS) EACH(d, WIDTH / 16) {                                                 \
    const int column = 16 * d + lane % 4 * 2;                                           \
    own_##pair[i][d] = as_uint4((ushort8)(load_own_##pair(OWN_ROW(i, 0), column),       \
                                          load_own_##pair(OWN_ROW(i, 1), column),       \
                                          load_own_##pair(OWN_ROW(i, 0), column + 8),   \
                                          load_own_##pair(OWN_ROW(i, 1), column + 8))); \
  }

#define COPY_OTHER(pair, first, stage)                                       \
  EACH(n, OTHER* PITCH / RUN / GROUP_SIZE) {                                 \
    const int row = item / (PITCH / RUN) + n * (GROUP_SIZE / (PITCH / RUN)); \
    const int column = item % (PITCH / RUN) * RUN;                           \
    const Index offset = locate_##pair((first) + row, column);               \
    start_copy(other_##pair[stage] + swizzle(row, column, PITCH),            \
               memory_##pair() + max(offset, (Index)0), offset >= 0);        \
  }

#define OTHER_BLOCKS(pair, row, column, transposed) \
  load_blocks(other_##pair[stage] + swizzle(step + (row) + lane % 8, column, PITCH), transposed)

#define MULTIPLY_ROWS(pair, products)                                                             \
  EACH(d, WIDTH / 16) EACH(j, ITEM_OTHER / 16) {                                                  \
    const uint4 b = OTHER_BLOCKS(pair, 16 * j + lane / 16 * 8, 16 * d + lane / 8 % 2 * 8, false); \
    EACH(i, BLOCKS) {                                                                             \
      multiply(products[i][2 * j], own_##pair[i][d], b.lo);                                       \
      multiply(products[i][2 * j + 1], own_##pair[i][d], b.hi);                                   \
    }                                                                                             \
  }

INLINE uint2 pack_block(const float* numbers) {
  return (uint2)(pack_pair(numbers[0], numbers[1]), pack_pair(numbers[2], numbers[3]));
}

#define ADD_ROWS(pair, factors)                                                                    \
  EACH(j, ITEM_OTHER / 16) {                                                                       \
    uint4 a[BLOCKS];                                                                               \
    EACH(i, BLOCKS)                                                                                \
    a[i] = (uint4)(pack_block(factors[i][2 * j]), pack_block(factors[i][2 * j + 1]));              \
    EACH(c, WIDTH / 16) {                                                                          \
      const uint4 b = OTHER_BLOCKS(pair, 16 * j + lane / 8 % 2 * 8, 16 * c + lane / 16 * 8, true); \
      EACH(i, BLOCKS) {                                                                            \
        multiply(sums_##pair[i][2 * c], a[i], b.lo);                                               \
        multiply(sums_##pair[i][2 * c + 1], a[i], b.hi);                                           \
      }                                                                                            \
    }                                                                                              \
  }

#define SCALE_ROW(sums, factor) EACH(c, WIDTH / 8) EACH(e, 2) sums[i][c][2 * r + e] *= factor

#define STORE(pair)                                                                \
  EACH_ROW EACH(c, WIDTH / 8) {                                                    \
    const float* sums = sums_##pair[i][c] + 2 * r;                                 \
    store_##pair(OWN_ROW(i, r), 8 * c + lane % 4 * 2, (float2)(sums[0], sums[1])); \
  }

KERNEL {
  local Bits other_qk[2][OTHER * PITCH] __attribute__((aligned(128)));
  local Bits other_ov[2][OTHER * PITCH] __attribute__((aligned(128)));
  begin_tensor_cores();
  begin_kernel();

  const int item = get_local_id(0) & (GROUP_SIZE - 1), lane = item % 32;
  const Index first_own = own_begin() + item / 32 * ITEM_OWN + lane / 4;
  const Index first_other = other_begin(), last_other = other_end();
  COPY_OTHER(qk, first_other, 0)
  COPY_OTHER(ov, first_other, 0)

  uint4 own_qk[BLOCKS][WIDTH / 16];
  float sums_ov[BLOCKS][WIDTH / 8][4] = {{{0}}};
  LOAD_OWN(qk)
#if IS_FORWARD
  float largest[BLOCKS][2], total[BLOCKS][2];
  EACH_ROW largest[i][r] = -INFINITY, total[i][r] = 0;
#else
  uint4 own_ov[BLOCKS][WIDTH / 16];
  float sums_qk[BLOCKS][WIDTH / 8][4] = {{{0}}};
  LOAD_OWN(ov)
#endif

  int stage = 0;
  for (Index other = first_other; other < last_other; other += OTHER, stage ^= 1) {
    wait_for_all_copies();
    barrier(CLK_LOCAL_MEM_FENCE);
    COPY_OTHER(qk, other + OTHER, stage ^ 1)
    COPY_OTHER(ov, other + OTHER, stage ^ 1)

#pragma nounroll
    for (int step = 0; step < min((Index)OTHER, last_other - other); step += ITEM_OTHER) {
      float weights[BLOCKS][ITEM_OTHER / 8][4] = {{{0}}};
      MULTIPLY_ROWS(qk, weights)
      EACH_WEIGHT weights[i][j][e] = AT(logit, weights[i][j][e]);
      if (may_hide(other + step)) EACH_WEIGHT weights[i][j][e] = AT(hide, weights[i][j][e]);
#if IS_FORWARD
      EACH_ROW {
        float top = largest[i][r];
        EACH(j, ITEM_OTHER / 8) EACH(e, 2) top = fmax(top, weights[i][j][2 * r + e]);
        top = fmax(top, swap_lanes(top, 1));
        top = fmax(top, swap_lanes(top, 2));
        const float shift = shift_for(top), kept = fast_exp(largest[i][r] - shift);
        largest[i][r] = top;
        total[i][r] *= kept;
        SCALE_ROW(sums_ov, kept);
        EACH(j, ITEM_OTHER / 8) EACH(e, 2) {
          float* weight = &weights[i][j][2 * r + e];
          total[i][r] += * weight = fast_exp(*weight - shift);
        }
      }
#else
      float gradients[BLOCKS][ITEM_OTHER / 8][4] = {{{0}}};
      MULTIPLY_ROWS(ov, gradients)
      EACH_WEIGHT {
        weights[i][j][e] = fast_exp(AT(log_weight, weights[i][j][e]));
        gradients[i][j][e] =
            logit_gradient(WEIGHT_OWN, WEIGHT_OTHER, weights[i][j][e], gradients[i][j][e]);
      }
      ADD_ROWS(qk, gradients)
#endif
#if SUMS_OV
      EACH_WEIGHT weights[i][j][e] = AT(drop, weights[i][j][e]);
      ADD_ROWS(ov, weights)
#endif
    }
  }
  wait_for_all_copies();

#if IS_FORWARD
  EACH_ROW {
    total[i][r] += swap_lanes(total[i][r], 1);
    total[i][r] += swap_lanes(total[i][r], 2);
    if (lane % 4 == 0) store_statistics(OWN_ROW(i, r), largest[i][r], total[i][r]);
    SCALE_ROW(sums_ov, normalizer_for(total[i][r]));
  }
#else
  STORE(qk)
#endif
#if SUMS_OV
  STORE(ov)
#endif
  end_kernel();
}
