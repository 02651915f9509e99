// A pass of attention (see flash_pass.h) for each work-group. A work-item has ITEM_OWN own rows, in
// Vectors of 4. It holds their weights for 4 other rows, and their sums for a share of the columns.
// Both kinds of product pass through local memory, DEPTH at a time.
//
// tiled.cpp supplies the sizes, the types and these callbacks, with `qk` and `ov` for PAIR:
//   own_begin(), own_end(), other_begin(), other_end(), first_column(), width_PAIR()
//   load_own_PAIR(row, column), load_other_PAIR(row, column)   a Run as memory has it; zeros past
//   the edge widen_run(run) store_PAIR(row, column, run), store_statistics(row, largest, total)
// and the rest of FlashPass::Staged's functions, on a Vector of own rows from `own` on.

// The error of this grows with the exponent's size, and so only where a weight is negligible.
#if HAS_SLOW_EXP
#define EXP(x) native_exp2((x) * M_LOG2E_F)
#else
#define EXP exp
#endif

#define DEPTH 16
#define VECTORS (ITEM_OWN / 4)
#define ITEMS_OWN (OWN / ITEM_OWN)
#define ITEMS_OTHER (OTHER / 4)
#define GROUP_SIZE (ITEMS_OWN * ITEMS_OTHER)
#define COLUMNS (WIDTH / ITEMS_OTHER)
// Keeps stores along the depth out of each other's memory banks. OWN equals OTHER.
#define PITCH (OWN + 4)

// Written out: Mesa unrolls no loop with a long body, and would keep the weights in memory.
#define FOR_ROW(number, statement) \
  {                                \
    const int j = number;          \
    EACH(v, VECTORS) statement;    \
  }
#define EACH_WEIGHT(statement) \
  FOR_ROW(0, statement) FOR_ROW(1, statement) FOR_ROW(2, statement) FOR_ROW(3, statement)
#define OWN_PLACE(v) (4 * (down + (v) * ITEMS_OWN))
#define OWN_ROW(v) (first_own + OWN_PLACE(v))
#define OTHER_ROW(j) (other + 4 * across + (j))
#define AT(pointer) (*(local Vector*)(pointer))

// sums[column][own] += a[depth][own] * b[depth][column], for a work-item's own rows and columns.
__attribute__((always_inline)) void multiply(Vector (*sums)[VECTORS], int columns, local Element* a,
                                             int a_pitch, local Element* b, int b_pitch) {
  EACH(d, DEPTH) EACH(c, COLUMNS / 4) if (4 * c < columns) {
    const Run factors = AT(b + d * b_pitch + 4 * c * ITEMS_OTHER);
    EACH(v, VECTORS) {
      const Vector own = AT(a + d * a_pitch + 4 * v * ITEMS_OWN);
      sums[4 * c][v] += own * factors.s0;
      sums[4 * c + 1][v] += own * factors.s1;
      sums[4 * c + 2][v] += own * factors.s2;
      sums[4 * c + 3][v] += own * factors.s3;
    }
  }
}

__attribute__((always_inline)) void put_down(local Element* to, Run run) {
  to[0] = run.s0, to[PITCH] = run.s1, to[2 * PITCH] = run.s2, to[3 * PITCH] = run.s3;
}

__attribute__((always_inline)) Element lane(Vector vector, int i) {
  return i < 2 ? (i == 0 ? vector.s0 : vector.s1) : (i == 2 ? vector.s2 : vector.s3);
}

#define ROW_LOADS (OWN * DEPTH / 4 / GROUP_SIZE)
#define LOADED_ROW(n) (item / (DEPTH / 4) + (n) * (GROUP_SIZE / (DEPTH / 4)))
#define LOADED_DEPTH (item % (DEPTH / 4) * 4)
#define FETCH_ROWS(pair, d)                                                       \
  EACH(n, ROW_LOADS) {                                                            \
    own_runs[n] = load_own_##pair(first_own + LOADED_ROW(n), (d) + LOADED_DEPTH); \
    other_runs[n] = load_other_##pair(other + LOADED_ROW(n), (d) + LOADED_DEPTH); \
  }

// products[other][own]: the rows' scalar products.
#define MULTIPLY_ROWS(pair, products)                                                              \
  {                                                                                                \
    Fetched own_runs[ROW_LOADS], other_runs[ROW_LOADS];                                            \
    if (PREFETCHES) FETCH_ROWS(pair, 0)                                                            \
    EACH_WEIGHT(products[j][v] = 0)                                                                \
    for (int d = 0; d < width_##pair(); d += DEPTH) {                                              \
      if (!PREFETCHES) FETCH_ROWS(pair, d)                                                         \
      barrier(CLK_LOCAL_MEM_FENCE);                                                                \
      EACH(n, ROW_LOADS) {                                                                         \
        put_down(blocks + LOADED_DEPTH * PITCH + LOADED_ROW(n), widen_run(own_runs[n]));           \
        put_down(blocks + (DEPTH + LOADED_DEPTH) * PITCH + LOADED_ROW(n),                          \
                 widen_run(other_runs[n]));                                                        \
      }                                                                                            \
      barrier(CLK_LOCAL_MEM_FENCE);                                                                \
      if (PREFETCHES) FETCH_ROWS(pair, d + DEPTH)                                                  \
      multiply(products, 4, blocks + 4 * down, PITCH, blocks + DEPTH * PITCH + 4 * across, PITCH); \
    }                                                                                              \
  }

#define BLOCK_LOADS (WIDTH * DEPTH / 4 / GROUP_SIZE)
#define LOADED_PLACE(n) (4 * (item + (n) * GROUP_SIZE))
#define FETCH_BLOCK(pair, d)                                               \
  EACH(n, BLOCK_LOADS) {                                                   \
    runs[n] = load_other_##pair(other + (d) + LOADED_PLACE(n) / WIDTH,     \
                                first_column() + LOADED_PLACE(n) % WIDTH); \
  }

// sums[column][own] += the other rows, each times its factors[other][own].
#define ADD_ROWS(pair, sums, factors)                                                        \
  {                                                                                          \
    Fetched runs[BLOCK_LOADS];                                                               \
    if (PREFETCHES) FETCH_BLOCK(pair, 0)                                                     \
    barrier(CLK_LOCAL_MEM_FENCE);                                                            \
    EACH_WEIGHT(AT(shared_factors + (4 * across + j) * OWN + OWN_PLACE(v)) = factors[j][v])  \
    for (int d = 0; d < min((Index)OTHER, last_other - other); d += DEPTH) {                 \
      if (!PREFETCHES) FETCH_BLOCK(pair, d)                                                  \
      barrier(CLK_LOCAL_MEM_FENCE);                                                          \
      EACH(n, BLOCK_LOADS) AT(blocks + LOADED_PLACE(n)) = widen_run(runs[n]);                \
      barrier(CLK_LOCAL_MEM_FENCE);                                                          \
      if (PREFETCHES) FETCH_BLOCK(pair, d + DEPTH)                                           \
      multiply(sums, COLUMNS, shared_factors + d * OWN + 4 * down, OWN, blocks + 4 * across, \
               WIDTH);                                                                       \
    }                                                                                        \
  }

// Merges a number for each own row over the work-items that share the row.
#define MERGE(values, merged)                                             \
  EACH(v, VECTORS) AT(shares + across * OWN + OWN_PLACE(v)) = values[v];  \
  barrier(CLK_LOCAL_MEM_FENCE);                                           \
  EACH(v, VECTORS) {                                                      \
    values[v] = AT(shares + OWN_PLACE(v));                                \
    _Pragma("unroll 5") for (int i = 1; i < ITEMS_OTHER; ++i) {           \
      values[v] = merged(values[v], AT(shares + i * OWN + OWN_PLACE(v))); \
    }                                                                     \
  }
#define ADDED(a, b) (a) + (b)

#define STORE(pair, sums)                                                          \
  EACH(c, COLUMNS / 4) EACH(v, VECTORS) EACH(i, 4) {                               \
    store_##pair(OWN_ROW(v) + i, first_column() + 4 * (across + c * ITEMS_OTHER),  \
                 (Run)(lane(sums[4 * c][v], i), lane(sums[4 * c + 1][v], i),       \
                       lane(sums[4 * c + 2][v], i), lane(sums[4 * c + 3][v], i))); \
  }

// Four neighbouring work-items form a square: NVIDIA's GPUs read a Vector once for such a pair.
#define FIND_PLACE(zero)                                                                 \
  const int item = get_local_id(0) + (zero);                                             \
  const int down = item / 2 % ITEMS_OWN, across = item / (2 * ITEMS_OWN) * 2 + item % 2; \
  const Index first_own = own_begin();

// With a zero that seems to change, no address is kept in a register for the whole pass.
#if HAS_FEW_REGISTERS
#define FIND_PLACE_AGAIN FIND_PLACE
#else
#define FIND_PLACE_AGAIN(zero)
#endif

// A query's statistics take fewer registers before the second product, and less time after it.
#define WEIGHS_EARLY (HAS_FEW_REGISTERS || !SUMS_QK)
#define WEIGH() \
  EACH_WEIGHT(weights[j][v] = EXP(log_weight(OWN_ROW(v), OTHER_ROW(j), weights[j][v])))

KERNEL {
  local Element blocks[2 * DEPTH * PITCH] __attribute__((aligned(32)));
  local Element shared_factors[OTHER * OWN] __attribute__((aligned(32)));
#if IS_FORWARD
  local Element shares[ITEMS_OTHER * OWN] __attribute__((aligned(32)));
#endif
  begin_kernel();

  FIND_PLACE(0)
  const Index last_other = other_end();

  Vector sums_qk[COLUMNS][VECTORS], sums_ov[COLUMNS][VECTORS];
  Vector largest[VECTORS], total[VECTORS];
  EACH(v, VECTORS) {
    EACH(c, COLUMNS) sums_qk[c][v] = sums_ov[c][v] = 0;
    largest[v] = -INFINITY, total[v] = 0;
  }

  for (Index other = visible_from(other_begin()); other < last_other;
       other = visible_from(other + OTHER)) {
    FIND_PLACE_AGAIN(other < 0)
    Vector weights[4][VECTORS];
    MULTIPLY_ROWS(qk, weights)
#if HAS_SLOPE
    Vector slopes[4][VECTORS];
    EACH_WEIGHT(slopes[j][v] = slope(OWN_ROW(v), OTHER_ROW(j), weights[j][v]))
#endif
    EACH_WEIGHT(weights[j][v] = logit(OWN_ROW(v), OTHER_ROW(j), weights[j][v]))
#if MASKS
    if (is_masked(other)) {
      EACH_WEIGHT(weights[j][v] = mask_logit(OWN_ROW(v), OTHER_ROW(j), weights[j][v]))
    }
#endif
    if (may_hide(OTHER_ROW(0))) {
      EACH_WEIGHT(weights[j][v] = hide(OWN_ROW(v), OTHER_ROW(j), weights[j][v]))
    }
#if IS_FORWARD
    Vector before[VECTORS];
    EACH(v, VECTORS) before[v] = largest[v];
    EACH_WEIGHT(largest[v] = fmax(largest[v], weights[j][v]))
    MERGE(largest, fmax)
    EACH(v, VECTORS) {
      const Vector kept = EXP(before[v] - shift_for(largest[v]));
      total[v] *= kept;
      EACH(c, COLUMNS) sums_ov[c][v] *= kept;
    }
    EACH_WEIGHT(total[v] += weights[j][v] = EXP(weights[j][v] - shift_for(largest[v])))
#elif WEIGHS_EARLY
    WEIGH()
#endif
#if SUMS_QK
    {
      FIND_PLACE_AGAIN(other < -1)
      Vector gradients[4][VECTORS];
      MULTIPLY_ROWS(ov, gradients)
#if !WEIGHS_EARLY
      WEIGH()
#endif
      EACH_WEIGHT(gradients[j][v] =
                      logit_gradient(OWN_ROW(v), OTHER_ROW(j), weights[j][v], gradients[j][v]))
#if HAS_SLOPE  // a hidden score's may be NaN
      EACH_WEIGHT(gradients[j][v] *= weights[j][v] == 0 ? (Vector)0 : slopes[j][v])
#endif
      ADD_ROWS(qk, sums_qk, gradients)
    }
#endif
#if SUMS_OV
    EACH_WEIGHT(weights[j][v] = drop(OWN_ROW(v), OTHER_ROW(j), weights[j][v]))
    ADD_ROWS(ov, sums_ov, weights)
#endif
  }

#if IS_FORWARD
  MERGE(total, ADDED)
  EACH(v, VECTORS) {
    if (across < 4)
      store_statistics(OWN_ROW(v) + across, lane(largest[v], across), lane(total[v], across));
    EACH(c, COLUMNS) sums_ov[c][v] *= normalizer_for(total[v]);
  }
#elif SUMS_QK
  STORE(qk, sums_qk)
#endif
#if SUMS_OV
  STORE(ov, sums_ov)
#endif
  end_kernel();
}
