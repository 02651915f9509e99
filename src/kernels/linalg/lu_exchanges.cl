// Does a panel's exchanges of rows in the columns beside it. They move at most 2 * BLOCK rows. In a
// larger team, a member follows one of those to its last place, so no load waits for a store.

#define COLUMNS (TEAM == 1 ? BLOCK : TEAM / (2 * BLOCK))

KERNEL {
  begin_kernel();
  const Index batch = team_number() / teams_each();
  const Matrix a = MATRIX(matrix, batch);
  global const int* chosen = VECTOR(pivots, batch);
  const Index width = pivots_rows(), first = team_number() % teams_each() * COLUMNS;
#if TEAM == 1
  for (Index beside = first; beside < min(first + COLUMNS, a.columns - width); ++beside) {
    global Scalar* x = COLUMN(a, beside < offset() ? beside : beside + width);
    for (Index j = 0; j < width; ++j) {
      const Index upper = offset() + j, lower = chosen[j] - 1;
      const Scalar kept = x[upper];
      x[upper] = x[lower];
      x[lower] = kept;
    }
  }
#else
  const Index slot = MEMBER % BLOCK, beside = first + MEMBER / (2 * BLOCK);
  const Index column = beside < offset() ? beside : beside + width;
  const bool exists = slot < width && column < a.columns;

  const Index row = MEMBER / BLOCK % 2 ? chosen[min(slot, width - 1)] - 1 : offset() + slot;
  const Scalar element = exists ? AT(a, row, column) : from_real((Real)0);
  Index place = row;
  for (Index j = 0; j < width; ++j) {
    const Index upper = offset() + j, lower = chosen[j] - 1;
    place = place == upper ? lower : (place == lower ? upper : place);
  }
  sync();
  if (exists) AT(a, place, column) = element;  // two members may have the same row
#endif
  end_kernel();
}
