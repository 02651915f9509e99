// A GEMM on any row of ir/matrix_instruction.h: a tile of the product for each work-group, with
// float32 sums. block_loader.cl comes first; gpu.cl is the portable twin.

#define SUBGROUPS_ACROSS (TILE_COLUMNS / ITEM_COLUMNS)
#define SLOT(along_depth, place, depth, places) \
  slot_of(along_depth, place, depth, places, TILE_DEPTH)

KERNEL {
  local Bits blocks[ALL_BLOCKS] __attribute__((aligned(128)));
  begin_matrix_kernel();
  begin_kernel();
  BEGIN_TILE(STAGES - 1)
  const int own_row = subgroup / SUBGROUPS_ACROSS * ITEM_ROWS;
  const int own_column = subgroup % SUBGROUPS_ACROSS * ITEM_COLUMNS;

  int current = 0, spare = STAGES - 1;
  for (Index k = first_k; k < last_k; k += TILE_DEPTH) {
    wait_for_copies(STAGES - 2);
    barrier(CLK_LOCAL_MEM_FENCE);
    START_LOADS(k + (STAGES - 1) * TILE_DEPTH, spare)

    UNROLLED for (int d = 0; d < TILE_DEPTH; d += FRAGMENT_DEPTH) {
      FragmentB b[ITEM_COLUMNS / 16];
      EACH(j, ITEM_COLUMNS / 16) {
        b[j] = load_b_fragment(BLOCK_B(current), B_ALONG_DEPTH, own_column + 16 * j, d,
                               TILE_COLUMNS, TILE_DEPTH);
      }
      EACH(i, ITEM_ROWS / FRAGMENT_ROWS) {
        const FragmentA a = load_a_fragment(BLOCK_A(current), A_ALONG_DEPTH,
                                            own_row + FRAGMENT_ROWS * i, d, TILE_ROWS, TILE_DEPTH);
        EACH(j, ITEM_COLUMNS / 16) multiply(sums[i][j], a, b[j]);
      }
    }

    FINISH_LOADS(k + (STAGES - 1) * TILE_DEPTH, spare)
    spare = current;
    current = current == STAGES - 1 ? 0 : current + 1;
  }

  STORE_SUMS(own_row, own_column)
  end_kernel();
}
