// A GEMM in plain OpenCL C: a tile of the product for each work-group. Blocks of both factors pass
// through local memory, and each work-item keeps ITEM_ROWS x ITEM_COLUMNS sums in registers, with 4
// or 8 columns. A Word of a block is an element, or PACK neighbours along the depth.
//
// tiled.cpp supplies the sizes, the types and these callbacks:
//   row_begin(), row_end(), column_begin(), column_end(), depth_begin(), depth_end()
//   origin_a(row), origin_b(column)     what its loads share at all depths
//   load_a(origin, k), load_b(origin, k)   a run as memory has it, so that nothing waits for it
//   unpack_a(origin, k, run), unpack_b  its LANES words, along the depth if ALONG_DEPTH
//   add_dot(sum, word, word)            if PACK is above 1, and the sums are not HALF_SUMS
//   store_result(row, column, sums)     RESULT_LANES elements along the columns

#define ITEMS_DOWN (TILE_ROWS / ITEM_ROWS)
#define ITEMS_ACROSS (TILE_COLUMNS / ITEM_COLUMNS)
#define GROUP_SIZE (ITEMS_DOWN * ITEMS_ACROSS)
#define VECTORS (ITEM_COLUMNS / 4)
#define WORDS_DEEP (TILE_DEPTH / PACK)

#if HALF_SUMS
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
// A sum has a part for the even depths and one for the odd.
typedef uint4 Sums;
#define ADD_PRODUCT(sum, a, b) sum = as_uint(as_half2(a) * as_half2(b) + as_half2(sum))
#define FINISHED(sums) (convert_float4(as_half8(sums).even) + convert_float4(as_half8(sums).odd))
#else
typedef Vector Sums;
#define FINISHED(sums) (sums)
#if PACK > 1
#define ADD_PRODUCT(sum, a, b) sum = add_dot(sum, a, b)
#else
#define ADD_PRODUCT(sum, a, b) sum += a * b
#endif
#endif

// Keeps stores along the depth out of each other's memory banks, and rows aligned for Words.
#define PITCH(width) ((width) + 4)
#define STAGE(width) (WORDS_DEEP * PITCH(width))

// How the group shares the loading of factor F, whose block is `width` wide. A work-item stays at
// one depth, so that a convolution works out one filter tap for all its loads.
#define ITEMS_DEEP(F) (F##_ALONG_DEPTH ? WORDS_DEEP / F##_LANES : WORDS_DEEP)
#define ITEMS_WIDE(F) (GROUP_SIZE / ITEMS_DEEP(F))
#define RUN_WIDTH(F) (F##_ALONG_DEPTH ? 1 : F##_LANES)
#define LOADS(F, width) ((width) / (ITEMS_WIDE(F) * RUN_WIDTH(F)))
#define OWN_DEPTH(F) (F##_ALONG_DEPTH ? item % ITEMS_DEEP(F) * F##_LANES : item / ITEMS_WIDE(F))
#define OWN_PLACE(F, i)                                                                      \
  (((F##_ALONG_DEPTH ? item / ITEMS_DEEP(F) : item % ITEMS_WIDE(F)) + (i) * ITEMS_WIDE(F)) * \
   RUN_WIDTH(F))

#define FETCH(F, f, width, k)                                                                   \
  EACH(i, LOADS(F, width)) next_##f[i] = 0;                                                     \
  if ((k) + PACK * OWN_DEPTH(F) < last_k) {                                                     \
    EACH(i, LOADS(F, width)) next_##f[i] = load_##f(origins_##f[i], (k) + PACK * OWN_DEPTH(F)); \
  }

#define PUBLISH(F, f, width, k)                                                              \
  EACH(i, LOADS(F, width)) {                                                                 \
    const RunOf##F run = unpack_##f(origins_##f[i], (k) + PACK * OWN_DEPTH(F), next_##f[i]); \
    PUT_##F(TO(F, f, i), PITCH(width), run);                                                 \
  }

#define PUT_ELEMENT(to, pitch, run) *(to) = run
#define PUT_ACROSS(to, pitch, run) *(local Words*)(to) = run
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

#define FETCH_BOTH(k)       \
  FETCH(A, a, TILE_ROWS, k) \
  FETCH(B, b, TILE_COLUMNS, k)

// Pointers that move keep Mesa from computing each address before the loop, into a register of its
// own. But they hide the alignment, without which NVIDIA's compilers read word by word.
#if HAS_FEW_REGISTERS
#define TO(F, f, i) (to_##f + (i) * ITEMS_WIDE(F) * RUN_WIDTH(F))
#define FROM(f, width, d, own, ahead) (from_##f + (d) * PITCH(width) + (ahead))
#define MOVE(f, width) \
  to_##f += (2 * turn - 1) * STAGE(width), from_##f += (2 * turn - 1) * STAGE(width);
#else
#define TO(F, f, i) &block_##f[turn][OWN_DEPTH(F)][OWN_PLACE(F, i)]
#define FROM(f, width, d, own, ahead) &block_##f[turn][d][own + (ahead)]
#define MOVE(f, width)
#endif

// With two stages in turn, one barrier a step is enough.
#define PUBLISH_BOTH(k) \
  turn ^= 1;            \
  MOVE(a, TILE_ROWS)    \
  MOVE(b, TILE_COLUMNS) \
  PUBLISH(A, a, TILE_ROWS, k) PUBLISH(B, b, TILE_COLUMNS, k) barrier(CLK_LOCAL_MEM_FENCE)

#define READ_FACTORS(d)                                                                        \
  EACH(i, ITEM_ROWS / 4) {                                                                     \
    a[(d) % 2][i] = *(local Words*)FROM(a, TILE_ROWS, d, own_row, i * 4 * ITEMS_DOWN);         \
  }                                                                                            \
  EACH(j, VECTORS) {                                                                           \
    b[(d) % 2][j] = *(local Words*)FROM(b, TILE_COLUMNS, d, own_column, j * 4 * ITEMS_ACROSS); \
  }

// The second row runs backwards, so that each product shares a register with the one before.
#define ADD_TWO_ROWS(i, first, second, factors)            \
  EACH(j, VECTORS) {                                       \
    ADD_PRODUCT(sums[i][j].s0, first, factors[j].s0);      \
    ADD_PRODUCT(sums[i][j].s1, first, factors[j].s1);      \
    ADD_PRODUCT(sums[i][j].s2, first, factors[j].s2);      \
    ADD_PRODUCT(sums[i][j].s3, first, factors[j].s3);      \
  }                                                        \
  EACH(n, VECTORS) {                                       \
    const int j = VECTORS - 1 - n;                         \
    ADD_PRODUCT(sums[i + 1][j].s3, second, factors[j].s3); \
    ADD_PRODUCT(sums[i + 1][j].s2, second, factors[j].s2); \
    ADD_PRODUCT(sums[i + 1][j].s1, second, factors[j].s1); \
    ADD_PRODUCT(sums[i + 1][j].s0, second, factors[j].s0); \
  }

#define MULTIPLY(d)                                       \
  EACH(i, ITEM_ROWS / 4) {                                \
    const Words four = a[(d) % 2][i];                     \
    ADD_TWO_ROWS(4 * i, four.s0, four.s1, b[(d) % 2])     \
    ADD_TWO_ROWS(4 * i + 2, four.s2, four.s3, b[(d) % 2]) \
  }

// Written out, because Mesa drops the pragma, and unrolls no loop with a long body.
#define STEP(d)                         \
  if ((d) + READS_AHEAD < WORDS_DEEP) { \
    READ_FACTORS((d) + READS_AHEAD)     \
    MULTIPLY(d)                         \
  }
#define FOUR_STEPS(d) STEP(d) STEP(d + 1) STEP(d + 2) STEP(d + 3)
#define EIGHT_STEPS(d) FOUR_STEPS(d) FOUR_STEPS(d + 4)

#if RESULT_LANES == 4
#define STORE_VECTOR(row, column, four) store_result(row, column, four)
#else
#define STORE_VECTOR(row, column, four)                                 \
  store_result(row, column, four.s0);                                   \
  if (column + 1 < last_column) store_result(row, column + 1, four.s1); \
  if (column + 2 < last_column) store_result(row, column + 2, four.s2); \
  if (column + 3 < last_column) store_result(row, column + 3, four.s3)
#endif

// If a loop that stays one indexed the sums, they would live in memory all along. So this one
// stores the first, and moves the others up.
#define STORE_COLUMNS(j)                                                    \
  EACH(i, ITEM_ROWS) {                                                      \
    const Index column = first_column + own_column + j * 4 * ITEMS_ACROSS;  \
    const Index row = first_row + own_row + i / 4 * 4 * ITEMS_DOWN + i % 4; \
    if (row < last_row && column < last_column) {                           \
      const Vector four = FINISHED(sums[0][j]);                             \
      STORE_VECTOR(row, column, four);                                      \
    }                                                                       \
    EACH(n, ITEM_ROWS - 1) sums[n][j] = sums[n + 1][j];                     \
  }

KERNEL {
  local Word block_a[2][WORDS_DEEP][PITCH(TILE_ROWS)] __attribute__((aligned(32)));
  local Word block_b[2][WORDS_DEEP][PITCH(TILE_COLUMNS)] __attribute__((aligned(32)));
  begin_kernel();

  const int item = get_local_id(0);
  const Index first_row = row_begin(), last_row = row_end();
  const Index first_column = column_begin(), last_column = column_end();
  const Index first_k = depth_begin(), last_k = depth_end();

  // 32 neighbouring work-items form a patch 8 wide and 4 high, which reads the fewest block
  // entries. Four form a square: NVIDIA's GPUs read Words once for such a pair. Each owns blocks of
  // 4 x 4 sums that lie a whole group apart.
  const int own_column = 4 * (item / 32 % (ITEMS_ACROSS / 8) * 8 + item % 16 / 2);
  const int own_row = 4 * (item / 32 / (ITEMS_ACROSS / 8) * 4 + item % 32 / 16 * 2 + item % 2);

  Sums sums[ITEM_ROWS][VECTORS];
  EACH(i, ITEM_ROWS) EACH(j, VECTORS) sums[i][j] = 0;

  // Past the matrix's edge these are of the last run, for sums that are never stored.
  OriginOfA origins_a[LOADS(A, TILE_ROWS)];
  OriginOfB origins_b[LOADS(B, TILE_COLUMNS)];
  EACH(i, LOADS(A, TILE_ROWS))
  origins_a[i] = origin_a(min(first_row + OWN_PLACE(A, i), last_row - RUN_WIDTH(A)));
  EACH(i, LOADS(B, TILE_COLUMNS))
  origins_b[i] = origin_b(min(first_column + OWN_PLACE(B, i), last_column - RUN_WIDTH(B)));

  // Runs are fetched a step early, and if READS_AHEAD is 1, factors are read a depth early.
  FetchedA next_a[LOADS(A, TILE_ROWS)];
  FetchedB next_b[LOADS(B, TILE_COLUMNS)];
  Words a[2][ITEM_ROWS / 4], b[2][VECTORS];
#if HAS_FEW_REGISTERS
  local Word *to_a = &block_a[1][OWN_DEPTH(A)][OWN_PLACE(A, 0)], *from_a = &block_a[1][0][own_row];
  local Word *to_b = &block_b[1][OWN_DEPTH(B)][OWN_PLACE(B, 0)],
             *from_b = &block_b[1][0][own_column];
#endif
  int turn = 1;
  FETCH_BOTH(first_k);
  PUBLISH_BOTH(first_k);
#if READS_AHEAD
  READ_FACTORS(0);
#endif

  for (Index k = first_k; k < last_k; k += TILE_DEPTH) {
    FETCH_BOTH(k + TILE_DEPTH);
    EIGHT_STEPS(0)
#if WORDS_DEEP > 8
    EIGHT_STEPS(8)
#endif
    PUBLISH_BOTH(k + TILE_DEPTH);
#if READS_AHEAD
    READ_FACTORS(0);
    MULTIPLY(WORDS_DEEP - 1);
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
