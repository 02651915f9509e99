// A tile of a matrix product for each work-item. A block of the first factor is packed to stay in
// the second-level cache, and a panel of the second, ITEM_VECTORS wide, to stay in the first.
// ITEM_ROWS rows of its sums stay in registers. While one panel is multiplied, the next is fetched.
//
// The callbacks are those of gpu.cl, but with load_a(row, k) and load_b(column, k). Each moves a
// whole Vector, and past the matrix's edge repeats its last element. With B_IS_PREFETCHED, there is
// also prefetch_b(column, k).

#define LANES ITEM_COLUMNS
#define WIDTH (ITEM_VECTORS * LANES)
#define PANELS (TILE_COLUMNS / WIDTH)
#define PREFETCH_EVERY 16  // steps of depth; all at once, the requests would wait for each other
#define UNROLLED_STEPS 4
#define EACH_HELD                                       \
  _Pragma("unroll") for (int j = 0; j < ITEM_ROWS; ++j) \
      _Pragma("unroll") for (int v = 0; v < ITEM_VECTORS; ++v)

// One run more than the depth keeps a block's rows out of each other's cache sets.
typedef union {
  Vector runs[TILE_DEPTH / LANES + 1];
  Element elements[TILE_DEPTH + LANES];
} Line;

// Each round moves one bit of an element's lane into its row.
__attribute__((always_inline)) void transpose(Vector* square) {
#pragma unroll
  for (int bit = 1; bit < LANES; bit *= 2) {
    Vector dealt[LANES];
#pragma unroll
    for (int j = 0; j < LANES / 2; ++j) {
      dealt[j] = (Vector)(square[2 * j].even, square[2 * j + 1].even);
      dealt[j + LANES / 2] = (Vector)(square[2 * j].odd, square[2 * j + 1].odd);
    }
#pragma unroll
    for (int j = 0; j < LANES; ++j) square[j] = dealt[j];
  }
}

KERNEL {
  begin_kernel();
  const Index first_row = row_begin(), first_column = column_begin();
  const Index first_k = depth_begin(), last_k = depth_end();
  const int rows = row_end() - first_row, columns = column_end() - first_column;
  const Index last_column = first_column + columns - 1;
  const int padded_rows = (rows + ITEM_ROWS - 1) / ITEM_ROWS * ITEM_ROWS;
  const int panels = (columns + WIDTH - 1) / WIDTH;

  Line block[TILE_ROWS];
  Vector panel[ITEM_VECTORS][TILE_DEPTH];
  Vector sums[PANELS * ITEM_VECTORS][TILE_ROWS];
  for (int v = 0; v < panels * ITEM_VECTORS; ++v) {
    for (int i = 0; i < padded_rows; ++i) sums[v][i] = 0;
  }
  // Left as they are, the spare rows could hold denormals, which are slow.
  for (int i = rows; i < padded_rows; ++i) {
    for (int d = 0; d < TILE_DEPTH / LANES; ++d) block[i].runs[d] = 0;
  }

  for (Index k = first_k; k < last_k; k += TILE_DEPTH) {
    const int depth = min((Index)TILE_DEPTH, last_k - k);
    // Zeros fill up the last steps. Around a loop for the remainder, the sums would be spilled.
    const int padded_depth = (depth + UNROLLED_STEPS - 1) / UNROLLED_STEPS * UNROLLED_STEPS;

    // A run's own index is the outer loop, so that a convolution works it out once for many loads.
    for (int i = 0; i < rows; i += LANES) {
      const int count = min(LANES, rows - i);
#if A_ALONG_DEPTH
      for (int d = 0; d < depth; d += LANES) {
        for (int j = 0; j < count; ++j) {
          block[i + j].runs[d / LANES] = load_a(first_row + i + j, k + d);
        }
      }
#else
      for (int d = 0; d < depth; ++d) panel[0][d] = load_a(first_row + i, k + d);
      for (int d = 0; d < depth; d += LANES) {
        transpose(panel[0] + d);
        for (int j = 0; j < count; ++j) block[i + j].runs[d / LANES] = panel[0][d + j];
      }
#endif
    }
    for (int d = depth; d < padded_depth; ++d) {
      for (int i = 0; i < rows; ++i) block[i].elements[d] = 0;
    }

    for (int p = 0; p < panels; ++p) {
#pragma nounroll
      for (int v = 0; v < ITEM_VECTORS; ++v) {
        // A spare Vector repeats the one before it.
        const int its = min(p * ITEM_VECTORS + v, (columns - 1) / LANES);
        const Index column = first_column + its * LANES;
        Vector* runs = panel[v];
#if B_ALONG_DEPTH
        for (int d = 0; d < depth; d += LANES) {
#if B_IS_PREFETCHED  // any other load is too much code to repeat
#pragma unroll
#endif
          for (int j = 0; j < LANES; ++j) runs[d + j] = load_b(min(column + j, last_column), k + d);
          transpose(runs + d);
        }
#else
        for (int d = 0; d < depth; ++d) runs[d] = load_b(column, k + d);
#endif
        for (int d = depth; d < padded_depth; ++d) runs[d] = 0;
      }

#if B_IS_PREFETCHED
      const Index next_column = first_column + (p + 1 < panels ? (p + 1) * WIDTH : 0);
      const Index next_k = p + 1 < panels ? k : k + depth;
      const int next_runs = ITEM_VECTORS * min((Index)TILE_DEPTH, last_k - next_k);
      const int turns = padded_rows / ITEM_ROWS * ((depth + PREFETCH_EVERY - 1) / PREFETCH_EVERY);
      const int runs_per_turn = (next_runs + turns - 1) / turns;
      uint run = 0;
#endif

      for (int i = 0; i < padded_rows; i += ITEM_ROWS) {
        Vector held[ITEM_ROWS][ITEM_VECTORS];
        EACH_HELD held[j][v] = 0;
        for (int from = 0; from < depth; from += PREFETCH_EVERY) {
#if B_IS_PREFETCHED
#pragma nounroll
          for (const uint end = min(run + runs_per_turn, (uint)next_runs); run < end; ++run) {
            const int across = B_ALONG_DEPTH ? run % WIDTH : run % ITEM_VECTORS * LANES;
            const int along = B_ALONG_DEPTH ? run / WIDTH * LANES : run / ITEM_VECTORS;
            const Index its_column = min(next_column + across, last_column);
            prefetch_b(its_column, next_k + along);
          }
#endif
#pragma nounroll
          for (int d = from; d < min(from + PREFETCH_EVERY, depth); d += UNROLLED_STEPS) {
#pragma unroll
            for (int step = 0; step < UNROLLED_STEPS; ++step) {
              EACH_HELD held[j][v] += (block[i + j].elements + d)[step] * (panel[v] + d)[step];
            }
          }
        }
        EACH_HELD sums[p * ITEM_VECTORS + v][i + j] += held[j][v];
      }
    }
  }

  for (int i = 0; i < rows; ++i) {
    for (int v = 0; v * LANES < columns; ++v)
      store_result(first_row + i, first_column + v * LANES, sums[v][i]);
  }
  end_kernel();
}
