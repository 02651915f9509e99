// Factors BLOCK columns on a GPU, from the diagonal down. Each member keeps a row in registers, and
// moves it up by one after each column, so that no index into it depends on the column. Every team
// factors the diagonal block for itself, beside its own rows below. Others still read that block,
// so its factor goes to `diagonal`.

KERNEL {
  begin_kernel();
  local Scalar columns[2][2 * BLOCK];
  const Index batch = team_number() / teams_each(), part = team_number() % teams_each();
  const Matrix a = MATRIX(panel, batch), factor = MATRIX(diagonal, batch);
  const bool is_in_block = MEMBER < BLOCK;
  const Index row = MEMBER + (is_in_block ? 0 : part * (TEAM - BLOCK));
  Scalar x[BLOCK];
  EACH(k, BLOCK) x[k] = AT(a, min(row, a.rows - 1), k);

  int failed_at = 0;
  for (int j = 0; j < BLOCK; ++j) {
    local Scalar* column = columns[j % 2];
    if (MEMBER < 2 * BLOCK) column[MEMBER] = x[0];
    sync();
    const Real square = real_part(column[j]);
    if (failed_at == 0 && !(square > 0)) failed_at = offset() + j + 1;
    const Real root = failed_at == 0 ? sqrt(square) : 1;
    const Real inverse = 1 / root;
    const Scalar own = row == j && failed_at == 0 ? from_real(root) : x[0] * inverse;
    if (is_in_block && part == 0) AT(factor, row, j) = own;
    if (!is_in_block && row < a.rows) AT(a, row, j) = own;
    const Scalar weight = failed_at == 0 ? own * inverse : from_real((Real)0);
    EACH(k, BLOCK - 1) x[k] = x[k + 1] - times(weight, conjugate(column[j + 1 + k]));
  }
  global int* code = VECTOR(info, batch);
  if (MEMBER == 0 && part == 0 && (offset() == 0 || *code == 0)) *code = failed_at;
  end_kernel();
}
