// A tile of a matrix product for each work-group. Slabs of both factors pass through local memory,
// and each work-item keeps ITEM_ROWS x ITEM_COLUMNS sums in registers, with 4 or 8 columns.
//
// tiled.cpp supplies the sizes, the types and these plugs:
//   row_begin(), row_end(), column_begin(), column_end(), depth_begin(), depth_end()
//   load_a(row, k), load_b(column, k)   LANES elements, along the depth if ALONG_DEPTH
//   store_result(row, column, sums)     RESULT_LANES elements along the columns

#define ITEMS_DOWN (TILE_ROWS / ITEM_ROWS)
#define ITEMS_ACROSS (TILE_COLUMNS / ITEM_COLUMNS)
#define GROUP_SIZE (ITEMS_DOWN * ITEMS_ACROSS)
#define VECTORS (ITEM_COLUMNS / 4)

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

// Keeps stores along the depth out of each other's memory banks, and rows aligned for a Vector.
#define PADDING 4

// How the group shares the loading of factor F, whose slab is `width` wide. A work-item stays at
// one depth, so that a convolution works out one filter tap for all its loads.
#define ITEMS_DEEP(F) (F##_ALONG_DEPTH ? TILE_DEPTH / F##_LANES : TILE_DEPTH)
#define ITEMS_WIDE(F) (GROUP_SIZE / ITEMS_DEEP(F))
#define RUN_WIDTH(F) (F##_ALONG_DEPTH ? 1 : F##_LANES)
#define LOADS(F, width) ((width) / (ITEMS_WIDE(F) * RUN_WIDTH(F)))
#define OWN_DEPTH(F) (F##_ALONG_DEPTH ? item % ITEMS_DEEP(F) * F##_LANES : item / ITEMS_WIDE(F))
#define OWN_PLACE(F, i)                                                                      \
  (((F##_ALONG_DEPTH ? item / ITEMS_DEEP(F) : item % ITEMS_WIDE(F)) + (i) * ITEMS_WIDE(F)) * \
   RUN_WIDTH(F))

// Past the matrix's edge this reloads the last run, for sums that are never stored.
#define FETCH(F, runs, width, load, begin, end, k)                                          \
  EACH(i, LOADS(F, width)) runs[i] = 0;                                                     \
  if ((k) + OWN_DEPTH(F) < last_k) {                                                        \
    EACH(i, LOADS(F, width)) {                                                              \
      runs[i] = load(min(begin + OWN_PLACE(F, i), end - RUN_WIDTH(F)), (k) + OWN_DEPTH(F)); \
    }                                                                                       \
  }

#define PUBLISH(F, runs, width, slab)                                          \
  EACH(i, LOADS(F, width)) {                                                   \
    PUT_##F(&slab[OWN_DEPTH(F)][OWN_PLACE(F, i)], (width) + PADDING, runs[i]); \
  }

#define PUT_ELEMENT(to, pitch, run) *(to) = run
#define PUT_ACROSS(to, pitch, run) *(local Vector*)(to) = run
#define PUT_DOWN(to, pitch, run) \
  (to)[0] = run.s0, (to)[pitch] = run.s1, (to)[2 * (pitch)] = run.s2, (to)[3 * (pitch)] = run.s3

#if A_LANES == 1
#define PUT_A PUT_ELEMENT
#elif A_ALONG_DEPTH
#define PUT_A PUT_DOWN
#else
#define PUT_A PUT_ACROSS
#endif

#if B_LANES == 1
#define PUT_B PUT_ELEMENT
#elif B_ALONG_DEPTH
#define PUT_B PUT_DOWN
#else
#define PUT_B PUT_ACROSS
#endif

#define FETCH_BOTH(k)                                         \
  FETCH(A, next_a, TILE_ROWS, load_a, first_row, last_row, k) \
  FETCH(B, next_b, TILE_COLUMNS, load_b, first_column, last_column, k)

// With two slabs in turn, one barrier a step is enough.
#define PUBLISH_BOTH()                           \
  turn ^= 1;                                     \
  PUBLISH(A, next_a, TILE_ROWS, slab_a[turn])    \
  PUBLISH(B, next_b, TILE_COLUMNS, slab_b[turn]) \
  barrier(CLK_LOCAL_MEM_FENCE)

#define READ_FACTORS(d)                                                                  \
  EACH(i, ITEM_ROWS / 4) {                                                               \
    a[(d) % 2][i] = *(local Vector*)&slab_a[turn][d][own_row + i * 4 * ITEMS_DOWN];      \
  }                                                                                      \
  EACH(j, VECTORS) {                                                                     \
    b[(d) % 2][j] = *(local Vector*)&slab_b[turn][d][own_column + j * 4 * ITEMS_ACROSS]; \
  }

// The second row runs backwards, so that each product shares a register with the one before.
#define ADD_TWO_ROWS(i, first, second, factors)      \
  EACH(j, VECTORS) sums[i][j] += first * factors[j]; \
  EACH(n, VECTORS) {                                 \
    const int j = VECTORS - 1 - n;                   \
    sums[i + 1][j].s3 += second * factors[j].s3;     \
    sums[i + 1][j].s2 += second * factors[j].s2;     \
    sums[i + 1][j].s1 += second * factors[j].s1;     \
    sums[i + 1][j].s0 += second * factors[j].s0;     \
  }

#define MULTIPLY(d)                                       \
  EACH(i, ITEM_ROWS / 4) {                                \
    const Vector four = a[(d) % 2][i];                    \
    ADD_TWO_ROWS(4 * i, four.s0, four.s1, b[(d) % 2])     \
    ADD_TWO_ROWS(4 * i + 2, four.s2, four.s3, b[(d) % 2]) \
  }

#if RESULT_LANES == 4
#define STORE_VECTOR(row, column, four) store_result(row, column, four)
#else
#define STORE_VECTOR(row, column, four)                                 \
  store_result(row, column, four.s0);                                   \
  if (column + 1 < last_column) store_result(row, column + 1, four.s1); \
  if (column + 2 < last_column) store_result(row, column + 2, four.s2); \
  if (column + 3 < last_column) store_result(row, column + 3, four.s3)
#endif

// Mesa drops the pragma, and unrolls no loop with a long body. If such a loop indexed the sums,
// they would live in memory all along. So this one stores the first, and moves the others up.
#define STORE_COLUMNS(j)                                                    \
  EACH(i, ITEM_ROWS) {                                                      \
    const Index column = first_column + own_column + j * 4 * ITEMS_ACROSS;  \
    const Index row = first_row + own_row + i / 4 * 4 * ITEMS_DOWN + i % 4; \
    if (row < last_row && column < last_column) {                           \
      STORE_VECTOR(row, column, sums[0][j]);                                \
    }                                                                       \
    EACH(n, ITEM_ROWS - 1) sums[n][j] = sums[n + 1][j];                     \
  }

KERNEL {
  local Element slab_a[2][TILE_DEPTH][TILE_ROWS + PADDING] __attribute__((aligned(32)));
  local Element slab_b[2][TILE_DEPTH][TILE_COLUMNS + PADDING] __attribute__((aligned(32)));
  begin_kernel();

  const int item = get_local_id(0);
  const Index first_row = row_begin(), last_row = row_end();
  const Index first_column = column_begin(), last_column = column_end();
  const Index first_k = depth_begin(), last_k = depth_end();

  // 32 neighbouring work-items form a patch 8 wide and 4 high, which reads the fewest slab entries.
  // Four form a square: NVIDIA's GPUs read a Vector once for such a pair. Each owns blocks of 4 x 4
  // sums that lie a whole group apart.
  const int own_column = 4 * (item / 32 % (ITEMS_ACROSS / 8) * 8 + item % 16 / 2);
  const int own_row = 4 * (item / 32 / (ITEMS_ACROSS / 8) * 4 + item % 32 / 16 * 2 + item % 2);

  Vector sums[ITEM_ROWS][VECTORS];
  EACH(i, ITEM_ROWS) EACH(j, VECTORS) sums[i][j] = 0;

  // Runs are fetched a step early, and if READS_AHEAD is 1, factors are read a depth early.
  RunOfA next_a[LOADS(A, TILE_ROWS)];
  RunOfB next_b[LOADS(B, TILE_COLUMNS)];
  Vector a[2][ITEM_ROWS / 4], b[2][VECTORS];
  int turn = 1;
  FETCH_BOTH(first_k);
  PUBLISH_BOTH();
#if READS_AHEAD
  READ_FACTORS(0);
#endif

  for (Index k = first_k; k < last_k; k += TILE_DEPTH) {
    FETCH_BOTH(k + TILE_DEPTH);
    EACH(d, TILE_DEPTH - READS_AHEAD) {
      READ_FACTORS(d + READS_AHEAD);
      MULTIPLY(d);
    }
    PUBLISH_BOTH();
#if READS_AHEAD
    READ_FACTORS(0);
    MULTIPLY(TILE_DEPTH - 1);
#endif
  }

  STORE_COLUMNS(0);
#if VECTORS > 1
  STORE_COLUMNS(1);
#endif
  // PoCL 3.1 can take a branch that ends a kernel for uniform.
  barrier(CLK_LOCAL_MEM_FENCE);
  end_kernel();
}
