// Householder's QR of a panel. A squad reflects each of the columns that are left.

// x -= tau * v * dot(v, x), where v[j] stands for 1.
INLINE void reflect(global Real* restrict x, global const Real* restrict v, Real tau, Index j,
                    Index end, Squad squad, local Real4* sums) {
  const bool has_top = squad.lane == 0 && j < end;
  const Index first = j + 1 + squad.lane;
  Real along = has_top ? x[j] : 0;
  LONG_LOOP for (Index i = first; i < end; i += squad.lanes) along += v[i] * x[i];
  along = tau * squad_sum(squad, (Real4)(along), sums).x;
  if (has_top) x[j] -= along;
  LONG_LOOP for (Index i = first; i < end; i += squad.lanes) x[i] -= along * v[i];
}

KERNEL {
  begin_kernel();
  local Peaks peaks;
  local Real4 sums[TEAM];
  const Matrix a = MATRIX(panel, team_number());
  for (Index j = 0; j < a.columns; ++j) {
    const Real tau = make_reflector(COLUMN(a, j), j, a.rows, &peaks, sums);
    if (MEMBER == 0) VECTOR(coefficients, team_number())[j] = tau;
    sync();
    const Squad squad = squad_for(a.columns - j - 1);
    for (Index first = j + 1; first < a.columns; first += squad.count) {
      const Index k = first + squad.number;
      const Index end = k < a.columns && tau != 0 ? a.rows : 0;
      reflect(COLUMN(a, min(k, a.columns - 1)), COLUMN(a, j), tau, j, end, squad, sums);
    }
    sync();
  }
  end_kernel();
}
