// Rotates each block of two rows that francis.cl has left into a triangle, in complex numbers. If
// the matrix was real, an eigenvalue is exactly real, or exactly the conjugate of its neighbour.

#define H(i, j) COLUMN(all, j)[n + (i)]

INLINE Scalar square_root(Scalar z) {
  const Real larger = sqrt((hypot(z.x, z.y) + fabs(z.x)) / 2);
  const Real smaller = larger == 0 ? 0 : z.y / (2 * larger);
  return z.x >= 0 ? (Scalar)(larger, smaller) : (Scalar)(smaller, larger);
}

KERNEL {
  begin_kernel();
  const Matrix all = MATRIX(stack, team_number());
  const Index n = all.columns;
  for (Index k = 0; k + 1 < n; ++k) {
    const Scalar d = H(k + 1, k + 1), half_gap = (H(k, k) - d) / 2;
    const bool is_block = !is_zero(H(k + 1, k));
    const Real unit =
        rough_size(half_gap) + sqrt(rough_size(H(k, k + 1))) * sqrt(rough_size(H(k + 1, k)));
    const Scalar p = unit == 0 ? half_gap : half_gap / unit;
    const Scalar coupling = unit == 0 ? p : times(H(k, k + 1) / unit, H(k + 1, k) / unit);
    Scalar root = square_root(times(p, p) + coupling);
    if (real_dot(p, root) < 0) root = -root;
    const Scalar gap = (p + root) * unit, first = d + gap;
    Scalar second = is_zero(gap) ? d : d - over(coupling, p + root) * unit;
    if (was_real() && !is_real(first)) second = conjugate(first);
    // The first one's eigenvector.
    const Real length = hypot(hypot(gap.x, gap.y), hypot(H(k + 1, k).x, H(k + 1, k).y));
    const Scalar x = gap / length, y = H(k + 1, k) / length;
    sync();

    SHARE(j, k, is_block ? n : 0) {
      const Scalar upper = H(k, j), lower = H(k + 1, j);
      H(k, j) = times(conjugate(x), upper) + times(conjugate(y), lower);
      H(k + 1, j) = times(x, lower) - times(y, upper);
    }
    sync();
    SHARE(i, 0, is_block ? n + k + 2 : 0) {
      const Scalar left = COLUMN(all, k)[i], right = COLUMN(all, k + 1)[i];
      const Scalar turned = times(right, conjugate(x)) - times(left, conjugate(y));
      COLUMN(all, k + 1)[i] = i == n + k + 1 ? second : turned;
      const Scalar on_diagonal = i == n + k ? first : (Scalar)0;
      COLUMN(all, k)[i] = i < n + k ? times(left, x) + times(right, y) : on_diagonal;
    }
    sync();
  }
  end_kernel();
}
