// Householder's QR of a panel. A squad reflects each of the columns that are left.

// x -= tau * v * (v^H x), where v[j] stands for 1.
INLINE void reflect(global Scalar* restrict x, global const Scalar* restrict v, Scalar tau, Index j,
                    Index end, Squad squad, local Real4* sums) {
  SUMS_IN_ANY_ORDER
  const bool has_top = squad.lane == 0 && j < end;
  const Index first = j + 1 + squad.lane;
  Scalar along = has_top ? x[j] : 0;
  LONG_LOOP for (Index i = first; i < end; i += squad.lanes) along += times(conjugate(v[i]), x[i]);
  along = times(tau, squad_scalar_sum(squad, along, sums));
  if (has_top) x[j] -= along;
  LONG_LOOP for (Index i = first; i < end; i += squad.lanes) x[i] -= times(along, v[i]);
}

KERNEL {
  begin_kernel();
  local Peaks peaks;
  local Real4 sums[TEAM];
  const Matrix a = MATRIX(panel, team_number());
  for (Index j = 0; j < a.columns; ++j) {
    const Scalar tau = make_reflector(COLUMN(a, j), j, a.rows, &peaks, sums);
    if (MEMBER == 0) SCALARS(coefficients, team_number())[j] = tau;
    sync();
    const Squad squad = squad_for(a.columns - j - 1);
    for (Index first = j + 1; first < a.columns; first += squad.count) {
      const Index k = first + squad.number;
      const Index end = k < a.columns && !is_zero(tau) ? a.rows : 0;
      reflect(COLUMN(a, min(k, a.columns - 1)), COLUMN(a, j), conjugate(tau), j, end, squad, sums);
    }
    sync();
  }
  end_kernel();
}
