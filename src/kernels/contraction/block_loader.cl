// What the GEMMs with matrix instructions share: how blocks of the factors get into local memory,
// and how a subgroup's sums get out. A subgroup has ITEM_ROWS x ITEM_COLUMNS of the tile. The
// kernel defines SLOT(along_depth, place, depth, places).
//
// The callbacks are those of gpu.cl, but a row or column is its own origin, and runs are
// bits. A factor that IS_COPIED bypasses the registers, with these:
//   memory_a(), memory_b()                   its buffer
//   locate_a(row, k), locate_b(column, k)    a run's offset, or a negative number for padding

#define SUBGROUPS (GROUP_SIZE / SUBGROUP_WIDTH)
#define BLOCK(width) ((width) * TILE_DEPTH)
#define BLOCK_A(stage) (blocks + (stage) * BLOCK(TILE_ROWS))
#define BLOCK_B(stage) (blocks + STAGES * BLOCK(TILE_ROWS) + (stage) * BLOCK(TILE_COLUMNS))

// How the group shares the loading of a block: ALONG work-items side by side in a line. Runs that
// must be scattered would meet in one memory bank, so there as few as cover the depth.
#define IS_SCATTERED(F) (!HAS_LDMATRIX && !F##_ALONG_DEPTH && F##_LANES > 1)
#define MOST_ALONG(F) (IS_SCATTERED(F) ? GROUP_SIZE / TILE_DEPTH : 32)
#define RUNS_A_LINE(F, width) ((F##_ALONG_DEPTH ? TILE_DEPTH : (width)) / F##_LANES)
#define LOWEST_BIT(x) ((x) & -(x))
#define ALONG(F, width) LOWEST_BIT(RUNS_A_LINE(F, width) | MOST_ALONG(F))
#define LOADS(F, width) (BLOCK(width) / F##_LANES / GROUP_SIZE)
#define LOADS_A_LINE(F, width) (RUNS_A_LINE(F, width) / ALONG(F, width))
#define OWN_LINE(F, width, n) \
  (item / ALONG(F, width) + (n) / LOADS_A_LINE(F, width) * (GROUP_SIZE / ALONG(F, width)))
#define OWN_ELEMENT(F, width, n) \
  ((item % ALONG(F, width) + (n) % LOADS_A_LINE(F, width) * ALONG(F, width)) * F##_LANES)
#define OWN_DEPTH(F, width, n) (F##_ALONG_DEPTH ? OWN_ELEMENT(F, width, n) : OWN_LINE(F, width, n))
#define OWN_PLACE(F, width, n) (F##_ALONG_DEPTH ? OWN_LINE(F, width, n) : OWN_ELEMENT(F, width, n))
#define OWN_SLOT(F, width, n) \
  SLOT(F##_ALONG_DEPTH, OWN_PLACE(F, width, n), OWN_DEPTH(F, width, n), width)
// Past the matrix's edge this is the last run again, for sums that are never stored.
#define LOADED_PLACE(F, width, n, begin, end) \
  min(begin + OWN_PLACE(F, width, n), end - (F##_ALONG_DEPTH ? 1 : F##_LANES))

#define COPY_RUNS(F, f, width, begin, end, k, block)                                           \
  EACH(n, LOADS(F, width)) {                                                                   \
    const Index depth = (k) + OWN_DEPTH(F, width, n);                                          \
    const Index offset = locate_##f(LOADED_PLACE(F, width, n, begin, end), depth);             \
    const bool exists = depth < last_k && (!F##_IS_PADDED || offset >= 0);                     \
    start_copy(block + OWN_SLOT(F, width, n), memory_##f() + (exists ? offset : 0), F##_LANES, \
               exists);                                                                        \
  }

// Decoding may wait for its loads. In branches of their own, the runs would wait one after another.
#define FETCH_RUNS(F, f, width, begin, end, k)                                  \
  EACH(n, LOADS(F, width)) {                                                    \
    const Index depth = (k) + OWN_DEPTH(F, width, n);                           \
    const Index place = LOADED_PLACE(F, width, n, begin, end);                  \
    next_##f[n] = 0;                                                            \
    if (F##_IS_DECODED || depth < last_k) next_##f[n] = load_##f(place, depth); \
  }

typedef RunOfA __attribute__((may_alias)) StoredRunOfA;
typedef RunOfB __attribute__((may_alias)) StoredRunOfB;

#define PUBLISH_RUNS(F, f, width, begin, end, k, block, PUT_RUN)                \
  EACH(n, LOADS(F, width)) {                                                    \
    const RunOf##F run = unpack_##f(LOADED_PLACE(F, width, n, begin, end),      \
                                    (k) + OWN_DEPTH(F, width, n), next_##f[n]); \
    PUT_RUN(F, width, block)                                                    \
  }
#define PUT_WHOLE(F, width, block) *(local StoredRunOf##F*)(block + OWN_SLOT(F, width, n)) = run;
#define PUT_SCATTERED(F, width, block) \
  scatter_run(block, OWN_PLACE(F, width, n), OWN_DEPTH(F, width, n), width, run, F##_LANES)

#if IS_SCATTERED(A)
#define PUT_A PUT_SCATTERED
#else
#define PUT_A PUT_WHOLE
#endif
#if IS_SCATTERED(B)
#define PUT_B PUT_SCATTERED
#else
#define PUT_B PUT_WHOLE
#endif

#if A_IS_COPIED
#define START_A(k, stage) COPY_RUNS(A, a, TILE_ROWS, first_row, last_row, k, BLOCK_A(stage))
#define FINISH_A(k, stage)
#else
#define START_A(k, stage) FETCH_RUNS(A, a, TILE_ROWS, first_row, last_row, k)
#define FINISH_A(k, stage) \
  PUBLISH_RUNS(A, a, TILE_ROWS, first_row, last_row, k, BLOCK_A(stage), PUT_A)
#endif

#if B_IS_COPIED
#define START_B(k, stage) \
  COPY_RUNS(B, b, TILE_COLUMNS, first_column, last_column, k, BLOCK_B(stage))
#define FINISH_B(k, stage)
#else
#define START_B(k, stage) FETCH_RUNS(B, b, TILE_COLUMNS, first_column, last_column, k)
#define FINISH_B(k, stage) \
  PUBLISH_RUNS(B, b, TILE_COLUMNS, first_column, last_column, k, BLOCK_B(stage), PUT_B)
#endif

// A step's loads start during the multiplications of an earlier step, and finish after them.
#define START_LOADS(k, stage) START_A(k, stage) START_B(k, stage) commit_copies();
#define FINISH_LOADS(k, stage) FINISH_A(k, stage) FINISH_B(k, stage)

#define BEGIN_TILE(steps_ahead)                                             \
  const int item = get_local_id(0) & (GROUP_SIZE - 1);                      \
  const int lane = item % SUBGROUP_WIDTH, subgroup = item / SUBGROUP_WIDTH; \
  const Index first_row = row_begin(), last_row = row_end();                \
  const Index first_column = column_begin(), last_column = column_end();    \
  const Index first_k = depth_begin(), last_k = depth_end();                \
  float sums[ITEM_ROWS / FRAGMENT_ROWS][ITEM_COLUMNS / 16][SUMS] = {{{0}}}; \
  FetchedA next_a[LOADS(A, TILE_ROWS)];                                     \
  FetchedB next_b[LOADS(B, TILE_COLUMNS)];                                  \
  EACH(stage, steps_ahead) {                                                \
    START_LOADS(first_k + stage * TILE_DEPTH, stage)                        \
    FINISH_LOADS(first_k + stage * TILE_DEPTH, stage)                       \
  }

// A lane has few neighbouring sums. So a subgroup passes patches of one fragment's rows through its
// share of the blocks, and stores whole lines. The padding keeps rows out of each other's banks.
#define WIDEST_PATCH (SUBGROUP_WIDTH < 32 ? 32 : 64)
#define PATCH (ITEM_COLUMNS < WIDEST_PATCH ? ITEM_COLUMNS : WIDEST_PATCH)
#define PATCH_PITCH (PATCH + 8)
#define RUNS_A_ROW (PATCH / RESULT_LANES)

#define ALL_PATCHES (SUBGROUPS * FRAGMENT_ROWS * PATCH_PITCH * RUN / 4)
#define ALL_STAGES (STAGES * BLOCK(TILE_ROWS + TILE_COLUMNS))
#define ALL_BLOCKS (ALL_STAGES > ALL_PATCHES ? ALL_STAGES : ALL_PATCHES)

#define STORE_SUMS(own_row, own_column)                                                      \
  wait_for_all_copies();                                                                     \
  barrier(CLK_LOCAL_MEM_FENCE);                                                              \
  local float* const patch = (local float*)blocks + subgroup * FRAGMENT_ROWS * PATCH_PITCH;  \
  EACH(i, ITEM_ROWS / FRAGMENT_ROWS) EACH(p, ITEM_COLUMNS / PATCH) {                         \
    EACH(j, PATCH / 16) EACH(n, SUMS / 2) {                                                  \
      const float* pair = sums[i][p * PATCH / 16 + j] + 2 * n;                               \
      *(local float2*)(patch + SUM_ROW(lane, 2 * n) * PATCH_PITCH + 16 * j +                 \
                       SUM_COLUMN(lane, 2 * n)) = (float2)(pair[0], pair[1]);                \
    }                                                                                        \
    subgroup_barrier();                                                                      \
    _Pragma("unroll 2") for (int run = lane; run < FRAGMENT_ROWS * RUNS_A_ROW;               \
                             run += SUBGROUP_WIDTH) {                                        \
      const int down = run / RUNS_A_ROW, across = run % RUNS_A_ROW * RESULT_LANES;           \
      const Index row = first_row + (own_row) + FRAGMENT_ROWS * i + down;                    \
      const Index column = first_column + (own_column) + p * PATCH + across;                 \
      if (row < last_row && column < last_column) {                                          \
        store_result(row, column, *(local RunOfSums*)(patch + down * PATCH_PITCH + across)); \
      }                                                                                      \
    }                                                                                        \
    subgroup_barrier();                                                                      \
  }
