// A tile of a matrix product for each work-item. A block of the first factor is packed to stay in
// the second-level cache, and a panel of the second, one Vector wide, to stay in the first.
// ITEM_ROWS Vectors of sums stay in registers.
//
// The plugs are those of gpu.cl. Each moves a whole Vector, and past the matrix's edge repeats its
// last element.

#define LANES ITEM_COLUMNS
#define PANELS (TILE_COLUMNS / LANES)

typedef union {
  Vector vector;
  Element lanes[LANES];
} Run;

// One Run more than the depth keeps a block's rows out of each other's cache sets.
typedef union {
  Run runs[TILE_DEPTH / LANES + 1];
  Element elements[TILE_DEPTH + LANES];
} Line;

KERNEL {
  begin_kernel();
  const Index first_row = row_begin(), first_column = column_begin();
  const Index first_k = depth_begin(), last_k = depth_end();
  const int rows = row_end() - first_row, columns = column_end() - first_column;
  const int padded_rows = (rows + ITEM_ROWS - 1) / ITEM_ROWS * ITEM_ROWS;
  const int panels = (columns + LANES - 1) / LANES;

  Line block[TILE_ROWS];
  Run panel[TILE_DEPTH];
  Vector sums[PANELS][TILE_ROWS];
  for (int p = 0; p < panels; ++p) {
    for (int i = 0; i < padded_rows; ++i) sums[p][i] = 0;
  }
  // Left as they are, the spare rows could hold denormals, which are slow.
  for (int i = rows; i < padded_rows; ++i) {
    for (int d = 0; d < TILE_DEPTH / LANES; ++d) block[i].runs[d].vector = 0;
  }

  for (Index k = first_k; k < last_k; k += TILE_DEPTH) {
    const int depth = min((Index)TILE_DEPTH, last_k - k);

    // A run's own index is the outer loop, so that a convolution works it out once for many loads.
    for (int i = 0; i < rows; i += LANES) {
      const int count = min(LANES, rows - i);
#if A_ALONG_DEPTH
      for (int d = 0; d < depth; d += LANES) {
        for (int j = 0; j < count; ++j) {
          block[i + j].runs[d / LANES].vector = load_a(first_row + i + j, k + d);
        }
      }
#else
      for (int d = 0; d < depth; ++d) panel[d].vector = load_a(first_row + i, k + d);
      for (int j = 0; j < count; ++j) {
        for (int d = 0; d < depth; ++d) block[i + j].elements[d] = panel[d].lanes[j];
      }
#endif
    }

    for (int p = 0; p < panels; ++p) {
      const Index column = first_column + p * LANES;
#if B_ALONG_DEPTH
      for (int d = 0; d < depth; d += LANES) {
        Run square[LANES];
        for (int j = 0; j < LANES; ++j) {
          square[j].vector = load_b(min(column + j, first_column + columns - 1), k + d);
        }
        for (int i = 0; i < LANES; ++i) {
#pragma unroll
          for (int j = 0; j < LANES; ++j) panel[d + i].lanes[j] = square[j].lanes[i];
        }
      }
#else
      for (int d = 0; d < depth; ++d) panel[d].vector = load_b(column, k + d);
#endif

      for (int i = 0; i < padded_rows; i += ITEM_ROWS) {
        Vector held[ITEM_ROWS];
#pragma unroll
        for (int j = 0; j < ITEM_ROWS; ++j) held[j] = 0;
#pragma unroll 4
        for (int d = 0; d < depth; ++d) {
#pragma unroll
          for (int j = 0; j < ITEM_ROWS; ++j) held[j] += block[i + j].elements[d] * panel[d].vector;
        }
#pragma unroll
        for (int j = 0; j < ITEM_ROWS; ++j) sums[p][i + j] += held[j];
      }
    }
  }

  for (int p = 0; p < panels; ++p) {
    for (int i = 0; i < rows; ++i)
      store_result(first_row + i, first_column + p * LANES, sums[p][i]);
  }
  end_kernel();
}
