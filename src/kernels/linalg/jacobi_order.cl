// A team counts the values that come before its own, and moves that and its column there.

KERNEL {
  begin_kernel();
  local Real4 sums[TEAM];
  const Index size = stack_columns();
  const Index batch = team_number() / size;
  const Index j = team_number() % size;
  global const Real* all = VECTOR(values, batch);

  Real earlier = 0;
  SHARE(i, 0, size) earlier += precedes(all[i], i, all[j], j, ascending());
  const Index place = (Index)team_sum(earlier, sums);

  const Matrix from = MATRIX(stack, batch);
  const Matrix to = MATRIX(ordered_stack, batch);
  SHARE(i, 0, to.rows) COLUMN(to, place)[i] = COLUMN(from, j)[i];
  if (MEMBER == 0) VECTOR(ordered_values, batch)[place] = all[j];
  end_kernel();
}
