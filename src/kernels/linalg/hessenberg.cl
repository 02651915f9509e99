// Clears some columns of a matrix below their subdiagonal, by Householder's similarities. The
// transformation so far lies above the matrix, and so is multiplied from the right with it.

KERNEL {
  begin_kernel();
  local Peaks peaks;
  local Real4 sums[TEAM];
  const Matrix all = MATRIX(stack, team_number());
  const Index n = all.columns;
  for (Index j = first_column(); j < end_column(); ++j) {
    global Scalar* v = COLUMN(all, j) + n;  // v[j + 1] stands for 1
    const Scalar tau = make_reflector(v, j + 1, n, &peaks, sums);
    sync();
    SHARE(k, j + 1, is_zero(tau) ? 0 : n) {
      global Scalar* x = COLUMN(all, k) + n;
      Scalar along = x[j + 1];
      LONG_LOOP for (Index i = j + 2; i < n; ++i) along += times(conjugate(v[i]), x[i]);
      along = times(conjugate(tau), along);
      x[j + 1] -= along;
      LONG_LOOP for (Index i = j + 2; i < n; ++i) x[i] -= times(along, v[i]);
    }
    sync();
    SHARE(i, 0, is_zero(tau) ? 0 : 2 * n) {
      Scalar along = COLUMN(all, j + 1)[i];
      for (Index k = j + 2; k < n; ++k) along += times(COLUMN(all, k)[i], v[k]);
      along = times(along, tau);
      COLUMN(all, j + 1)[i] -= along;
      for (Index k = j + 2; k < n; ++k) COLUMN(all, k)[i] -= times(along, conjugate(v[k]));
    }
    sync();
    SHARE(i, j + 2, n) v[i] = 0;
  }
  end_kernel();
}
