// Gives each eigenvector a length of 1 and a largest element that is real, a team for each.

KERNEL {
  begin_kernel();
  local Peaks peaks;
  local Real4 sums[TEAM];
  const Index n = input_rows(), batch = team_number() / n, j = team_number() % n;
  const Matrix in = MATRIX(input, batch), out = MATRIX(vectors, batch);
  const Real imaginary = SCALARS(values, batch)[j * values_down()].y;
  const bool mirrors = was_real() && imaginary < 0 && j > 0;
  const bool is_real_vector = was_real() && imaginary == 0;
  global const Scalar* x = COLUMN(in, j - mirrors);

  const Peak peak = find_peak(x, 0, n, &peaks);
  const Scalar pivot = x[peak.place];
  Real squares = 0;
  SHARE(i, 0, n) squares += real_dot(x[i] / peak.magnitude, x[i] / peak.magnitude);
  const Real length = sqrt(team_sum(squares, sums));
  const Scalar turn = conjugate(pivot / hypot(pivot.x, pivot.y)) / length;
  SHARE(i, 0, n) {
    const Scalar element = times(x[i] / peak.magnitude, turn);
    AT(out, i, j) =
        is_real_vector || i == peak.place ? from_real(element.x) : conjugate_if(mirrors, element);
  }
  end_kernel();
}
