// A pass of float16 or bfloat16 attention (see flash_pass.h) for each work-group, on any row of
// ir/matrix_instruction.h. gpu.cl is the portable twin. A subgroup has ITEM_OWN own rows, and takes
// ITEM_OTHER other rows at a time. Rows have DEPTH features, of which it sums WIDTH. The weights
// never leave the registers: the sums of one product lie as the first factor of the next must.
// mma.cl or wgmma.cl comes first, and has the products.
//
// The callbacks are those of gpu.cl, on one own row, with loads of OWN_RUN and stores of SUM_RUN
// columns; those of block_loader.cl; and:
//   weigh(logit, statistics)                    the weight's logarithm to the base 2
//   pull(weight, weight_gradient, statistics)   the logit's gradient
//   dropout_factor(own, other, words)

#define FRAGMENTS (ITEM_OWN / FRAGMENT_ROWS)

// A lane has sums of LANE_ROWS rows of a fragment; its element e is of the row with this number.
#define ROW_STEP (FRAGMENT_ROWS / LANE_ROWS)
#define ROW_OF(e) (SUM_ROW(0, e) / ROW_STEP)
#define EACH_ROW EACH(i, FRAGMENTS) EACH(r, LANE_ROWS)
#define EACH_OF_ROW(j, columns) EACH(j, (columns) / 16) EACH(e, SUMS) if (ROW_OF(e) == r)
#define EACH_WEIGHT EACH(i, FRAGMENTS) EACH(j, ITEM_OTHER / 16) EACH(e, SUMS)
// The masks that lead to the other lanes with a part of the same rows.
#define EACH_PARTNER(mask) \
  UNROLLED for (int mask = 1; mask < SUBGROUP_WIDTH; mask *= 2) if (SUM_COLUMN(mask, 0) != 0)
#define OWN_ROW(i, r) (first_own + FRAGMENT_ROWS * (i) + ROW_STEP * (r) + SUM_ROW(lane, 0))
#define WEIGHT_OWN OWN_ROW(i, ROW_OF(e))
#define WEIGHT_IN_BLOCK (step + 16 * j + SUM_COLUMN(lane, e))
#define NEXT_OTHER visible_from(other + OTHER)
#define WEIGHT_OTHER (other + WEIGHT_IN_BLOCK)
#define AT(callback, weight) callback(WEIGHT_OWN, WEIGHT_OTHER, weight)
#define PACKED(sums, word) pack_pair((sums)[2 * (word)], (sums)[2 * (word) + 1])

#define SCALE_ROW(sums, factor) EACH_OF_ROW(c, WIDTH) sums[i][c][e] *= factor

#if SUM_RUN == 2
#define RUN_AT(s) (float2)((s)[0], (s)[1])
#else
#define RUN_AT(s) (float4)((s)[0], (s)[1], (s)[2], (s)[3])
#endif

#define STORE(pair)                                                            \
  EACH_ROW EACH_OF_ROW(c, WIDTH) if (e % SUM_RUN == 0) {                       \
    store_##pair(OWN_ROW(i, r), first_column() + 16 * c + SUM_COLUMN(lane, e), \
                 RUN_AT(sums_##pair[i][c] + e));                               \
  }

// Weights are taken relative to a logit that may lag this many powers of two behind the largest,
// so that the sums seldom need scaling. float16 has no room for that beside a dropout's factor.
#define MOST_LAG (DROPS && !IS_BFLOAT16 ? 0 : 8)

typedef float4 __attribute__((may_alias)) Statistics;
typedef uint2 __attribute__((may_alias)) Words;

KERNEL {
  declare_blocks(blocks, ALL_BLOCKS);
  begin_matrix_kernel();
  begin_kernel();

  const int item = get_local_id(0) & (GROUP_SIZE - 1), lane = item % SUBGROUP_WIDTH;
  const Index first_own = own_begin() + item / SUBGROUP_WIDTH * ITEM_OWN;
  const Index first_other = visible_from(other_begin()), last_other = other_end();
  COPY_OTHER(first_other, 0)

  float sums_ov[FRAGMENTS][WIDTH / 16][SUMS] = {{{0}}};
  float weights[FRAGMENTS][ITEM_OTHER / 16][SUMS];
  LOAD_OWN(qk)
#if IS_FORWARD
  float largest[FRAGMENTS][LANE_ROWS], total[FRAGMENTS][LANE_ROWS];
  EACH_ROW largest[i][r] = -INFINITY, total[i][r] = 0;
#else
  float sums_qk[FRAGMENTS][WIDTH / 16][SUMS] = {{{0}}};
  float gradients[FRAGMENTS][ITEM_OTHER / 16][SUMS];
  LOAD_OWN(ov)
  FETCH_OF_OWN(statistics, Statistics)
#endif
#if DROPS
  FETCH_OF_OWN(words, Words)
#endif
  // A positive scale keeps the products in order, and then costs nothing if it is applied last.
  const float late_scale = SCALES_LATE ? logit(0, 0, 1) : 1, to_base_2 = late_scale * M_LOG2E_F;

  int stage = 0;
  for (Index other = first_other; other < last_other; other = NEXT_OTHER, stage ^= 1) {
    wait_for_all_copies();
    show_blocks_to_products();
    barrier(CLK_LOCAL_MEM_FENCE);
    // A copy through registers goes where no weights are in them.
    if (!HAS_LDMATRIX && NEXT_OTHER < last_other) {
      COPY_OTHER(NEXT_OTHER, stage ^ 1)
    }

#pragma nounroll
    for (int step = 0; step < OTHER; step += ITEM_OTHER) {
      if (step > 0 && other + step >= last_other) break;
      MULTIPLY_ROWS(qk, weights)
#if !IS_FORWARD
      MULTIPLY_ROWS(ov, gradients)
#endif
      if (HAS_LDMATRIX && step == 0 && NEXT_OTHER < last_other) {
        COPY_OTHER(NEXT_OTHER, stage ^ 1)
      }
      FINISH_PRODUCTS(weights, !IS_FORWARD)
#if HAS_SLOPE
      float slopes[FRAGMENTS][ITEM_OTHER / 16][SUMS];
      EACH_WEIGHT slopes[i][j][e] = AT(slope, weights[i][j][e]);
#endif
      if (!SCALES_LATE) EACH_WEIGHT weights[i][j][e] = AT(logit, weights[i][j][e]);
#if MASKS
      if (is_masked(other)) EACH_WEIGHT weights[i][j][e] = AT(mask_logit, weights[i][j][e]);
#endif
      if (may_hide(other + step)) EACH_WEIGHT weights[i][j][e] = AT(hide, weights[i][j][e]);
#if IS_FORWARD
      EACH_ROW {
        float top = largest[i][r];
        EACH_OF_ROW(j, ITEM_OTHER) top = fmax(top, weights[i][j][e]);
        EACH_PARTNER(mask) top = fmax(top, swap_lanes(top, mask));
        if ((top - largest[i][r]) * to_base_2 > MOST_LAG) {
          const float kept = fast_exp2((largest[i][r] - top) * to_base_2);
          largest[i][r] = top;
          total[i][r] *= kept;
          SCALE_ROW(sums_ov, kept);
        }
        const float shift = shift_for(largest[i][r]);
        EACH_OF_ROW(j, ITEM_OTHER) {
          float* weight = &weights[i][j][e];
          *weight = fast_exp2((*weight - shift) * to_base_2);
          total[i][r] += *weight;
        }
      }
      EACH_WEIGHT weights[i][j][e] *= DROPOUT_FACTOR;
#else
      EACH_WEIGHT {
        weights[i][j][e] = fast_exp2(weigh(weights[i][j][e], OF_QUERY(statistics, Statistics)));
      }
      FINISH_PRODUCTS(gradients, 0)
      EACH_WEIGHT {
        const Statistics statistics = OF_QUERY(statistics, Statistics);
        const float weight = weights[i][j][e], factor = DROPOUT_FACTOR;
        gradients[i][j][e] = pull(weight, gradients[i][j][e] * factor, statistics);
#if HAS_SLOPE  // a hidden score's may be NaN
        gradients[i][j][e] *= weight == 0 ? 0 : slopes[i][j][e];
#endif
        weights[i][j][e] = weight * factor;
      }
      ADD_ROWS(qk, gradients)
#endif
#if SUMS_OV
      ADD_ROWS(ov, weights)
      FINISH_SUMS(ov)
#endif
#if !IS_FORWARD
      FINISH_SUMS(qk)
#endif
    }
  }
  wait_for_all_copies();

#if IS_FORWARD
  EACH_ROW {
    EACH_PARTNER(mask) total[i][r] += swap_lanes(total[i][r], mask);
    if (SUM_COLUMN(lane, 0) == 0)
      store_statistics(OWN_ROW(i, r), largest[i][r] * late_scale, total[i][r]);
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
