// The products of online_softmax.cl, by subgroups. They keep their own rows in registers if
// HOLDS_OWN, and otherwise load them again for each step.

#define OWN_BLOCKS 0
#define declare_blocks(name, count) local Bits name[count] __attribute__((aligned(128)))

#if HAS_LDMATRIX
#define PITCH (DEPTH > 64 ? 128 : DEPTH > 32 ? 64 : 32)
#define slot(row, column, rows) swizzle(row, column, PITCH)
#define ROWS_FRAGMENT(pair, row, column) \
  load_b_fragment(OTHER_BLOCK(pair, stage), true, step + (row), column, OTHER, PITCH)
#define COLUMNS_FRAGMENT(pair, row, column) \
  load_b_fragment(OTHER_BLOCK(pair, stage), false, column, step + (row), PITCH, OTHER)
#else
#define ROWS_FRAGMENT(pair, row, column) \
  load_b_fragment(OTHER_BLOCK(pair, stage), true, step + (row), column, OTHER, DEPTH)
#define COLUMNS_FRAGMENT(pair, row, column) \
  load_b_fragment(TRANSPOSED_BLOCK(pair, stage), false, column, step + (row), WIDTH, OTHER)
#endif

typedef union {
  FragmentA whole;
  OwnRun runs[A_ELEMENTS / OWN_RUN];
  uint words[A_ELEMENTS / 2];
} Parts;

#define FETCH_OWN(pair, i, d, to)                                                            \
  EACH(n, A_ELEMENTS / OWN_RUN) {                                                            \
    to.runs[n] = load_own_##pair(first_own + FRAGMENT_ROWS * (i) + A_ROW(lane, n * OWN_RUN), \
                                 16 * (d) + A_DEPTH(lane, n * OWN_RUN));                     \
  }

#if HOLDS_OWN
#define LOAD_OWN(pair)                     \
  Parts own_##pair[FRAGMENTS][DEPTH / 16]; \
  EACH(i, FRAGMENTS) EACH(d, DEPTH / 16) FETCH_OWN(pair, i, d, own_##pair[i][d])
#define GET_OWN(pair, i, d, to) to = own_##pair[i][d];
#define FOR_EACH_DEPTH EACH(d, DEPTH / 16)
#else
#define LOAD_OWN(pair)
#define GET_OWN FETCH_OWN
// Unrolled, this would start all its loads at once, and so need their registers after all.
#define FOR_EACH_DEPTH _Pragma("unroll 2") for (int d = 0; d < DEPTH / 16; ++d)
#endif

#define MULTIPLY_ROWS(pair, products)                                       \
  EACH_WEIGHT products[i][j][e] = 0;                                        \
  FOR_EACH_DEPTH {                                                          \
    Parts a[FRAGMENTS];                                                     \
    EACH(i, FRAGMENTS) GET_OWN(pair, i, d, a[i]) EACH(j, ITEM_OTHER / 16) { \
      const FragmentB b = ROWS_FRAGMENT(pair, 16 * j, 16 * d);              \
      EACH(i, FRAGMENTS) multiply(products[i][j], a[i].whole, b);           \
    }                                                                       \
  }

#if A_ELEMENTS == SUMS
#define AS_FACTOR(sums, to) EACH(w, SUMS / 2) to.words[w] = PACKED(sums, w);
#else
// A lane needs the whole row, and the other half of the subgroup has the other half of it.
#define AS_FACTOR(sums, to)                                                     \
  EACH(w, SUMS / 2) {                                                           \
    const uint own = PACKED(sums, w),                                           \
               theirs = as_uint(swap_lanes(as_float(own), SUBGROUP_WIDTH / 2)); \
    to.words[w] = SUM_COLUMN(lane, 0) == 0 ? own : theirs;                      \
    to.words[w + SUMS / 2] = SUM_COLUMN(lane, 0) == 0 ? theirs : own;           \
  }
#endif

#define ADD_ROWS(pair, factors)                                             \
  EACH(j, ITEM_OTHER / 16) {                                                \
    Parts a[FRAGMENTS];                                                     \
    EACH(i, FRAGMENTS) AS_FACTOR(factors[i][j], a[i]) EACH(c, WIDTH / 16) { \
      const FragmentB b = COLUMNS_FRAGMENT(pair, 16 * j, 16 * c);           \
      EACH(i, FRAGMENTS) multiply(sums_##pair[i][c], a[i].whole, b);        \
    }                                                                       \
  }

// These products end where they start.
#define show_blocks_to_products()
#define FINISH_PRODUCTS(products, pending)
#define FINISH_SUMS(pair)
