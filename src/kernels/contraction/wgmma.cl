// A tile of a float16 or bfloat16 matrix product for each work-group, on Hopper's tensor cores.
// Each warpgroup keeps 64 whole rows of the tile. block_loader.cl comes first; mma.cl is its twin.

#define SLOT(along_depth, place, depth, places) \
  (along_depth ? banded(place, depth, TILE_DEPTH) : banded(depth, place, TILE_DEPTH))

// With enough blocks, one step's products go on while the group starts the next. Otherwise another
// group on the compute unit has to fill the gap.
#define STEPS_RUNNING (STAGES > 3)
#define STEPS_AHEAD (STAGES - 1 - STEPS_RUNNING)

#define DEEPER(F, factor, d) further(factor, (d) * (F##_ALONG_DEPTH ? 1 : BAND))

KERNEL {
  declare_blocks(blocks, ALL_BLOCKS);
  begin_matrix_kernel();
  begin_kernel();
  BEGIN_TILE(STEPS_AHEAD)
  const Factor first_a = factor_at(BLOCK_A(0) + item / 128 * BLOCK(64), BLOCK(BAND));
  const Factor first_b = factor_at(BLOCK_B(0), BLOCK(BAND));

  int current = 0, spare = STEPS_AHEAD;
  pin(sums, TILE_COLUMNS / 2);
  for (Index k = first_k; k < last_k; k += TILE_DEPTH) {
    wait_for_copies(STEPS_AHEAD - 1);
    show_blocks_to_products();
    barrier(CLK_LOCAL_MEM_FENCE);

    const Factor a = further(first_a, current * BLOCK(TILE_ROWS));
    const Factor b = further(first_b, current * BLOCK(TILE_COLUMNS));
    begin_products();
    UNROLLED for (int d = 0; d < TILE_DEPTH; d += 16) {
      multiply_blocks(TILE_COLUMNS, sums, 1, DEEPER(A, a, d), !A_ALONG_DEPTH, DEEPER(B, b, d),
                      !B_ALONG_DEPTH);
    }
    commit_products();

    START_LOADS(k + STEPS_AHEAD * TILE_DEPTH, spare)
    FINISH_LOADS(k + STEPS_AHEAD * TILE_DEPTH, spare)
    wait_for_products(STEPS_RUNNING);
    current = current == STAGES - 1 ? 0 : current + 1;
    spare = spare == STAGES - 1 ? 0 : spare + 1;
  }
  wait_for_products(0);
  pin(sums, TILE_COLUMNS / 2);

  STORE_SUMS(subgroup * ITEM_ROWS, 0)
  end_kernel();
}
