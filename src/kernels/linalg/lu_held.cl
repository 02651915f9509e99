// lu.cl for a panel that fits a GPU team's registers: HELD rows for each member. A row moves up by
// one after each column, so that no index into it depends on the column. Rows stay with their
// members until the end, and only their places are exchanged.

#define OWN_ROW(r) (MEMBER + (r) * TEAM)
#define LOAD_ROW(r)   \
  EACH(k, HELD_WIDTH) \
  x[r][k] = AT(a, min((Index)OWN_ROW(r), a.rows - 1), min((Index)k, a.columns - 1))

KERNEL {
  begin_kernel();
  local Peaks peaks;
  local Scalar top[HELD_WIDTH];
  const Matrix a = MATRIX(panel, team_number());
  Scalar x[HELD][HELD_WIDTH];
  Index places[HELD];
  EACH(r, HELD) {
    places[r] = OWN_ROW(r);
    LOAD_ROW(r);
  }

  int first_zero = 0;
  for (Index j = 0; j < a.columns; ++j) {
    Peak peak = {0, j};
    EACH(r, HELD) {
      const bool is_candidate = is_pivoting() && places[r] >= j && places[r] < a.rows;
      if (is_candidate) peak = higher_peak(peak, (Peak){magnitude_of(x[r][0]), places[r]});
    }
    const Index chosen = team_peak(peak, &peaks).place;
    EACH(r, HELD) {
      if (places[r] == chosen) EACH(k, HELD_WIDTH) top[k] = x[r][k];
      places[r] = places[r] == chosen ? j : (places[r] == j ? chosen : places[r]);
    }
    sync();

    const Scalar pivot = top[0];
    if (is_zero(pivot) && first_zero == 0) first_zero = offset() + j + 1;
    if (MEMBER == 0) VECTOR(pivots, team_number())[j] = offset() + chosen + 1;
    EACH(r, HELD) {
      const bool is_below = places[r] > j;
      const Scalar own = is_below && !is_zero(pivot) ? over(x[r][0], pivot) : x[r][0];
      if (OWN_ROW(r) < a.rows) AT(a, OWN_ROW(r), j) = own;
      EACH(k, HELD_WIDTH - 1)
      x[r][k] = is_below ? x[r][k + 1] - times(own, top[k + 1]) : x[r][k + 1];
    }
  }

  EACH(r, HELD) {
    if (places[r] != OWN_ROW(r)) LOAD_ROW(r);
  }
  sync();
  EACH(r, HELD) {
    if (places[r] != OWN_ROW(r))
      EACH(k, HELD_WIDTH) if (k < a.columns) AT(a, places[r], k) = x[r][k];
  }
  global int* code = VECTOR(info, team_number());
  if (MEMBER == 0 && (offset() == 0 || *code == 0)) *code = first_zero;
  end_kernel();
}
