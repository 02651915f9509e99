// A tile of a float16 or bfloat16 matrix product for each work-group, on NVIDIA's tensor cores.
// Each warp keeps WARP_ROWS x WARP_COLUMNS float32 sums. gpu.cl is the portable twin.
//
// The plugs are those of gpu.cl, but load_a and load_b give the 16 bits of one element. A factor
// with runs of 8 elements also has these, for copies that bypass the registers:
//   memory_a(), memory_b()                   its buffer
//   locate_a(row, k), locate_b(column, k)    a run's offset, or a negative number for padding

#define WARP_ROWS (ITEM_ROWS * 8)
#define WARP_COLUMNS (ITEM_COLUMNS * 4)
#define WARPS_ACROSS (TILE_COLUMNS / WARP_COLUMNS)
#define GROUP_SIZE (TILE_ROWS / ITEM_ROWS * (TILE_COLUMNS / ITEM_COLUMNS))

// A slab keeps its factor's layout: lines along the depth, or across it.
#define LINE(F, width) (F##_ALONG_DEPTH ? TILE_DEPTH : (width))
#define SLAB(width) ((width) * TILE_DEPTH)

// Where element i of a line is stored. Pieces of 8 change places, so that the same piece of 8
// neighbouring lines, which is what ldmatrix reads, lies in all the memory banks.
__attribute__((always_inline)) int swizzle(int line, int i, int length) {
  const int turn = length >= 64 ? line % 8 : line / (64 / length) % (length / 8);
  return line * length + (i ^ (turn * 8));
}

__attribute__((always_inline)) uint address_of(local ushort* element) {
  return (uint)(size_t)element;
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
  swizzle(OWN_LINE(F, width, n), OWN_ELEMENT(F, width, n), LINE(F, width))
#define OWN_DEPTH(F, width, n) (F##_ALONG_DEPTH ? OWN_ELEMENT(F, width, n) : OWN_LINE(F, width, n))
// Past the matrix's edge this is the last run again, for sums that are never stored.
#define OWN_PLACE(F, width, n, begin, end)                       \
  (F##_ALONG_DEPTH ? min(begin + OWN_LINE(F, width, n), end - 1) \
                   : min(begin + OWN_ELEMENT(F, width, n), end - F##_LANES))

#define COPY_RUNS(F, f, width, begin, end, k, slab)                              \
  _Pragma("unroll") for (int n = 0; n < LOADS(F, width); ++n) {                  \
    const Index depth = (k) + OWN_DEPTH(F, width, n);                            \
    const Index offset = locate_##f(OWN_PLACE(F, width, n, begin, end), depth);  \
    const bool exists = depth < last_k && offset >= 0;                           \
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(          \
                     address_of(slab + OWN_SLOT(F, width, n))),                  \
                 "l"(memory_##f() + (exists ? offset : 0)), "r"(exists ? 16 : 0) \
                 : "memory");                                                    \
  }

#define FETCH_ELEMENTS(F, f, width, begin, end, k)                                          \
  _Pragma("unroll") for (int n = 0; n < LOADS(F, width); ++n) {                             \
    const Index depth = (k) + OWN_DEPTH(F, width, n);                                       \
    next_##f[n] = depth < last_k ? load_##f(OWN_PLACE(F, width, n, begin, end), depth) : 0; \
  }

#define PUBLISH_ELEMENTS(F, f, width, slab)                                                 \
  _Pragma("unroll") for (int n = 0; n < LOADS(F, width); ++n) slab[OWN_SLOT(F, width, n)] = \
      next_##f[n];

// A step's loads start before the multiplications of an earlier step, and finish after them.
#if A_LANES == 8
#define START_A(k, stage) COPY_RUNS(A, a, TILE_ROWS, first_row, last_row, k, slab_a[stage])
#define FINISH_A(stage)
#else
#define START_A(k, stage) FETCH_ELEMENTS(A, a, TILE_ROWS, first_row, last_row, k)
#define FINISH_A(stage) PUBLISH_ELEMENTS(A, a, TILE_ROWS, slab_a[stage])
#endif

#if B_LANES == 8
#define START_B(k, stage) COPY_RUNS(B, b, TILE_COLUMNS, first_column, last_column, k, slab_b[stage])
#define FINISH_B(stage)
#else
#define START_B(k, stage) FETCH_ELEMENTS(B, b, TILE_COLUMNS, first_column, last_column, k)
#define FINISH_B(stage) PUBLISH_ELEMENTS(B, b, TILE_COLUMNS, slab_b[stage])
#endif

// Four blocks of 8 x 8. Each work-item names one line of a block, as (place, depth).
__attribute__((always_inline)) uint4 load_blocks(local ushort* slab, bool along_depth, int length,
                                                 int place, int depth, int line) {
  uint a, b, c, d;
  if (along_depth) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                 : "r"(address_of(slab + swizzle(place + line, depth, length))));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                 : "r"(address_of(slab + swizzle(depth + line, place, length))));
  }
  return (uint4)(a, b, c, d);
}

#if IS_BFLOAT16
#define MMA "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"
#else
#define MMA "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
#endif

// sums += a (16 x 16) times b (16 x 8), over a warp.
__attribute__((always_inline)) void multiply(float* sums, uint4 a, uint2 b) {
  asm(MMA " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.s0), "r"(a.s1), "r"(a.s2), "r"(a.s3), "r"(b.s0), "r"(b.s1));
}

KERNEL {
  local ushort slab_a[STAGES][SLAB(TILE_ROWS)] __attribute__((aligned(128)));
  local ushort slab_b[STAGES][SLAB(TILE_COLUMNS)] __attribute__((aligned(128)));
  begin_kernel();

  const int item = get_local_id(0) & (GROUP_SIZE - 1), lane = item % 32;
  const int warp_row = item / 32 / WARPS_ACROSS * WARP_ROWS;
  const int warp_column = item / 32 % WARPS_ACROSS * WARP_COLUMNS;
  const Index first_row = row_begin(), last_row = row_end();
  const Index first_column = column_begin(), last_column = column_end();
  const Index first_k = depth_begin(), last_k = depth_end();

  float sums[WARP_ROWS / 16][WARP_COLUMNS / 8][4] = {{{0}}};
  ushort next_a[LOADS(A, TILE_ROWS)], next_b[LOADS(B, TILE_COLUMNS)];

#pragma unroll
  for (int stage = 0; stage < STAGES - 1; ++stage) {
    START_A(first_k + stage * TILE_DEPTH, stage)
    START_B(first_k + stage * TILE_DEPTH, stage)
    asm volatile("cp.async.commit_group;");
    FINISH_A(stage)
    FINISH_B(stage)
  }

  int current = 0, spare = STAGES - 1;
  for (Index k = first_k; k < last_k; k += TILE_DEPTH) {
    asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
    barrier(CLK_LOCAL_MEM_FENCE);
    START_A(k + (STAGES - 1) * TILE_DEPTH, spare)
    START_B(k + (STAGES - 1) * TILE_DEPTH, spare)
    asm volatile("cp.async.commit_group;");

#pragma unroll
    for (int d = 0; d < TILE_DEPTH; d += 16) {
      uint4 b[WARP_COLUMNS / 16];
#pragma unroll
      for (int j = 0; j < WARP_COLUMNS / 16; ++j) {
        b[j] = load_blocks(slab_b[current], B_ALONG_DEPTH, LINE(B, TILE_COLUMNS),
                           warp_column + 16 * j + lane / 16 * 8, d + lane / 8 % 2 * 8, lane % 8);
      }
#pragma unroll
      for (int i = 0; i < WARP_ROWS / 16; ++i) {
        const uint4 a =
            load_blocks(slab_a[current], A_ALONG_DEPTH, LINE(A, TILE_ROWS),
                        warp_row + 16 * i + lane / 8 % 2 * 8, d + lane / 16 * 8, lane % 8);
#pragma unroll
        for (int j = 0; j < WARP_COLUMNS / 16; ++j) {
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
  asm volatile("cp.async.wait_all;" ::: "memory");

#pragma unroll
  for (int i = 0; i < WARP_ROWS / 8; ++i) {
    const Index row = first_row + warp_row + 8 * i + lane / 4;
#pragma unroll
    for (int j = 0; j < WARP_COLUMNS / 8; ++j) {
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
