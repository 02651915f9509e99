// The eigenvectors of an upper triangle by back substitution, a team for each.

// A vector is scaled down before an element would pass this.
#define LARGEST_ELEMENT (1 / EPSILON)

KERNEL {
  begin_kernel();
  const Index n = triangle_rows(), batch = team_number() / n, j = team_number() % n;
  const Matrix t = MATRIX(triangle, batch);
  global Scalar* x = SCALARS(vectors, batch) + j * vectors_across();
  const Scalar value = AT(t, j, j);
  // Where an eigenvalue repeats, its twin is taken to lie a rounding error away.
  const Real least_gap = fmax(EPSILON * rough_size(value), SMALLEST / EPSILON);
  SHARE(i, 0, n) x[i] = i < j ? -AT(t, i, j) : from_real((Real)(i == j));
  sync();
  for (Index k = j - 1; k >= 0; --k) {
    Scalar gap = AT(t, k, k) - value;
    if (rough_size(gap) < least_gap) gap = from_real(least_gap);
    const Real size = rough_size(x[k]);
    const Real factor = size > LARGEST_ELEMENT * rough_size(gap) ? rough_size(gap) / size : 1;
    const Scalar solved = over(x[k] * factor, gap);
    sync();
    SHARE(i, 0, k) x[i] = x[i] * factor - times(solved, AT(t, i, k));
    SHARE(i, k, factor == 1 ? k + 1 : j + 1) x[i] = i == k ? solved : x[i] * factor;
    sync();
  }
  end_kernel();
}
