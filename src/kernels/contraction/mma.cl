// A tile of a float16, bfloat16 or TF32 matrix product for each work-group, on NVIDIA's tensor
// cores. Each warp keeps WARP_ROWS x WARP_COLUMNS float32 sums. gpu.cl is the portable twin.
//
// The plugs are those of gpu.cl, but load_a and load_b give the bits of one element. A factor
// with runs of 16 bytes also has these, for copies that bypass the registers:
//   memory_a(), memory_b()                   its buffer
//   locate_a(row, k), locate_b(column, k)    a run's offset, or a negative number for padding

#define WARP_ROWS (ITEM_ROWS * 8)
#define WARP_COLUMNS (ITEM_COLUMNS * 4)
#define WARPS_ACROSS (TILE_COLUMNS / WARP_COLUMNS)

// A slab keeps its factor's layout: lines along the depth, or across it.
#define LINE(F, width) (F##_ALONG_DEPTH ? TILE_DEPTH : (width))
#define SLAB(width) ((width) * TILE_DEPTH)

// ldmatrix cannot transpose TF32, so lines across the depth are read word by word, four at a time.
INLINE int slot(bool along_depth, int line, int i, int length) {
  return IS_TF32 && !along_depth ? line * length + (i ^ (line % 4 * 8)) : swizzle(line, i, length);
}

// How the group shares the loading of a slab: ALONG work-items side by side in a line.
#define ALONG(F, width) (LINE(F, width) / F##_LANES < 32 ? LINE(F, width) / F##_LANES : 32)
#define LOADS(F, width) (SLAB(width) / F##_LANES / GROUP_SIZE)
#define LOADS_A_LINE(F, width) (LINE(F, width) / F##_LANES / ALONG(F, width))
#define OWN_LINE(F, width, n) \
  (item / ALONG(F, width) + (n) / LOADS_A_LINE(F, width) * (GROUP_SIZE / ALONG(F, width)))
#define OWN_ELEMENT(F, width, n) \
  ((item % ALONG(F, width) + (n) % LOADS_A_LINE(F, width) * ALONG(F, width)) * F##_LANES)
#define OWN_SLOT(F, width, n) \
  slot(F##_ALONG_DEPTH, OWN_LINE(F, width, n), OWN_ELEMENT(F, width, n), LINE(F, width))
#define OWN_DEPTH(F, width, n) (F##_ALONG_DEPTH ? OWN_ELEMENT(F, width, n) : OWN_LINE(F, width, n))
// Past the matrix's edge this is the last run again, for sums that are never stored.
#define OWN_PLACE(F, width, n, begin, end)                       \
  (F##_ALONG_DEPTH ? min(begin + OWN_LINE(F, width, n), end - 1) \
                   : min(begin + OWN_ELEMENT(F, width, n), end - F##_LANES))

#define COPY_RUNS(F, f, width, begin, end, k, slab)                                         \
  UNROLLED for (int n = 0; n < LOADS(F, width); ++n) {                                      \
    const Index depth = (k) + OWN_DEPTH(F, width, n);                                       \
    const Index offset = locate_##f(OWN_PLACE(F, width, n, begin, end), depth);             \
    const bool exists = depth < last_k && offset >= 0;                                      \
    start_copy(slab + OWN_SLOT(F, width, n), memory_##f() + (exists ? offset : 0), exists); \
  }

#define FETCH_ELEMENTS(F, f, width, begin, end, k)                                          \
  UNROLLED for (int n = 0; n < LOADS(F, width); ++n) {                                      \
    const Index depth = (k) + OWN_DEPTH(F, width, n);                                       \
    next_##f[n] = depth < last_k ? load_##f(OWN_PLACE(F, width, n, begin, end), depth) : 0; \
  }

#define PUBLISH_ELEMENTS(F, f, width, slab) \
  UNROLLED for (int n = 0; n < LOADS(F, width); ++n) slab[OWN_SLOT(F, width, n)] = next_##f[n];

// A step's loads start before the multiplications of an earlier step, and finish after them.
#if A_LANES == RUN
#define START_A(k, stage) COPY_RUNS(A, a, TILE_ROWS, first_row, last_row, k, slab_a[stage])
#define FINISH_A(stage)
#else
#define START_A(k, stage) FETCH_ELEMENTS(A, a, TILE_ROWS, first_row, last_row, k)
#define FINISH_A(stage) PUBLISH_ELEMENTS(A, a, TILE_ROWS, slab_a[stage])
#endif

#if B_LANES == RUN
#define START_B(k, stage) COPY_RUNS(B, b, TILE_COLUMNS, first_column, last_column, k, slab_b[stage])
#define FINISH_B(stage)
#else
#define START_B(k, stage) FETCH_ELEMENTS(B, b, TILE_COLUMNS, first_column, last_column, k)
#define FINISH_B(stage) PUBLISH_ELEMENTS(B, b, TILE_COLUMNS, slab_b[stage])
#endif

// Four blocks, each 8 wide and a run deep. In a block's number, the bit `wide` moves it 8 places on
// and the bit `deep` a run.
#define PLACE(block, place, wide) ((place) + (block) / (wide) % 2 * 8)
#define DEPTH(block, depth, deep) ((depth) + (block) / (deep) % 2 * RUN)
#define BLOCKS(F, width, slab, place, depth)                                                 \
  load_blocks(slab + (F##_ALONG_DEPTH ? swizzle((place) + lane % 8, depth, LINE(F, width))   \
                                      : swizzle((depth) + lane % 8, place, LINE(F, width))), \
              !F##_ALONG_DEPTH)
#define ALL_BLOCKS(F, width, slab, place, depth, wide, deep) \
  BLOCKS(F, width, slab, PLACE(lane / 8, place, wide), DEPTH(lane / 8, depth, deep))

#if IS_TF32
INLINE uint4 gather(local Bits* slab, int length, int place, int depth, int wide, int deep) {
  uint words[4];
  UNROLLED for (int i = 0; i < 4; ++i) {
    words[i] = slab[slot(false, DEPTH(i, depth, deep), PLACE(i, place, wide), length)];
  }
  return (uint4)(words[0], words[1], words[2], words[3]);
}

INLINE uint4 rounded(uint4 x) {
  return (uint4)(round_to_tf32(x.s0), round_to_tf32(x.s1), round_to_tf32(x.s2),
                 round_to_tf32(x.s3));
}

#define FRAGMENTS(F, width, slab, place, depth, wide, deep)          \
  rounded(F##_ALONG_DEPTH                                            \
              ? ALL_BLOCKS(F, width, slab, place, depth, wide, deep) \
              : gather(slab, width, (place) + lane / 4, (depth) + lane % 4, wide, deep))
#else
#define FRAGMENTS ALL_BLOCKS
#endif

KERNEL {
  local Bits slab_a[STAGES][SLAB(TILE_ROWS)] __attribute__((aligned(128)));
  local Bits slab_b[STAGES][SLAB(TILE_COLUMNS)] __attribute__((aligned(128)));
  begin_tensor_cores();
  begin_kernel();

  const int item = get_local_id(0) & (GROUP_SIZE - 1), lane = item % 32;
  const int warp_row = item / 32 / WARPS_ACROSS * WARP_ROWS;
  const int warp_column = item / 32 % WARPS_ACROSS * WARP_COLUMNS;
  const Index first_row = row_begin(), last_row = row_end();
  const Index first_column = column_begin(), last_column = column_end();
  const Index first_k = depth_begin(), last_k = depth_end();

  float sums[WARP_ROWS / 16][WARP_COLUMNS / 8][4] = {{{0}}};
  Bits next_a[LOADS(A, TILE_ROWS)], next_b[LOADS(B, TILE_COLUMNS)];

  UNROLLED for (int stage = 0; stage < STAGES - 1; ++stage) {
    START_A(first_k + stage * TILE_DEPTH, stage)
    START_B(first_k + stage * TILE_DEPTH, stage)
    commit_copies();
    FINISH_A(stage)
    FINISH_B(stage)
  }

  int current = 0, spare = STAGES - 1;
  for (Index k = first_k; k < last_k; k += TILE_DEPTH) {
    wait_for_copies(STAGES - 2);
    barrier(CLK_LOCAL_MEM_FENCE);
    START_A(k + (STAGES - 1) * TILE_DEPTH, spare)
    START_B(k + (STAGES - 1) * TILE_DEPTH, spare)
    commit_copies();

    UNROLLED for (int d = 0; d < TILE_DEPTH; d += 2 * RUN) {
      uint4 b[WARP_COLUMNS / 16];
      UNROLLED for (int j = 0; j < WARP_COLUMNS / 16; ++j) {
        b[j] = FRAGMENTS(B, TILE_COLUMNS, slab_b[current], warp_column + 16 * j, d, 2, 1);
      }
      UNROLLED for (int i = 0; i < WARP_ROWS / 16; ++i) {
        const uint4 a = FRAGMENTS(A, TILE_ROWS, slab_a[current], warp_row + 16 * i, d, 1, 2);
        UNROLLED for (int j = 0; j < WARP_COLUMNS / 16; ++j) {
          multiply(sums[i][2 * j], a, b[j].lo);
          multiply(sums[i][2 * j + 1], a, b[j].hi);
        }
      }
    }

    FINISH_A(spare)
    FINISH_B(spare)
    spare = current;
    current = current == STAGES - 1 ? 0 : current + 1;
  }
  wait_for_all_copies();

  UNROLLED for (int i = 0; i < WARP_ROWS / 8; ++i) {
    const Index row = first_row + warp_row + 8 * i + lane / 4;
    UNROLLED for (int j = 0; j < WARP_COLUMNS / 8; ++j) {
      const Index column = first_column + warp_column + 8 * j + lane % 4 * 2;
      const float2 pair = (float2)(sums[i / 2][j][i % 2 * 2], sums[i / 2][j][i % 2 * 2 + 1]);
      if (row < last_row && column < last_column) {
#if RESULT_LANES == 2
        store_result(row, column, pair);
#else
        store_result(row, column, pair.s0);
        if (column + 1 < last_column) store_result(row, column + 1, pair.s1);
#endif
      }
    }
  }
  end_kernel();
}
