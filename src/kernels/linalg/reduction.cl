// Step j of Householder's reduction of a symmetric matrix, in two launches. A reflector v takes
// v w^T + w v^T from the matrix. That is put off until the next reflector is known, so that one
// pass over the matrix both applies the one and multiplies by the other.

// So that an element and its mirror image are rounded alike.
#pragma OPENCL FP_CONTRACT OFF

typedef struct {
  global Real* v;
  global Real* w;
  global Real* next_v;
  global Real* product;  // of the matrix with the newest reflector
} Vectors;

// One team completes w, brings column j up to date, and makes its reflector.
INLINE Real start_step(global Real* x, Index j, Index size, Vectors it, Real tau,
                       local Peaks* peaks, local Real4* sums) {
  Real along = 0;
  LONG_LOOP SHARE(i, j, size) along += it.product[i] * it.v[i];
  along = team_sum(along, sums) * tau / 2;
  SHARE(i, j, size) it.w[i] = tau * (it.product[i] - along * it.v[i]);
  sync();
  SHARE(i, j, size) x[i] -= it.v[i] * it.w[j] + it.w[i] * it.v[j];
  sync();
  const Real next_tau = make_reflector(x, min(j + 1, size - 1), size, peaks, sums);
  sync();
  SHARE(i, j + 1, size) it.next_v[i] = i == j + 1 ? 1 : x[i];
  return next_tau;
}

// Then a team takes each later column k.
INLINE void finish_column(global Real* restrict x, Index k, Index j, Index size, Vectors it,
                          local Real4* sums) {
  const Real own_v = it.v[k], own_w = it.w[k];
  Real sum = 0;
  LONG_LOOP SHARE(i, j + 1, size) {
    x[i] -= it.v[i] * own_w + it.w[i] * own_v;
    sum += x[i] * it.next_v[i];
  }
  sum = team_sum(sum, sums);
  if (MEMBER == 0) it.product[k] = sum;
}

KERNEL {
  begin_kernel();
  local Peaks peaks;
  local Real4 sums[TEAM];
  const Index j = step_number();
  const Index teams = is_start() ? 1 : matrix_rows() - j - 1;
  const Index batch = team_number() / teams;
  const Matrix a = MATRIX(matrix, batch);
  const Matrix kept = MATRIX(vectors, batch);
  const Vectors it = {COLUMN(kept, j % 2), COLUMN(kept, 2), COLUMN(kept, 1 - j % 2),
                      COLUMN(kept, 3)};
  if (is_start()) {
    global Real* taus = VECTOR(coefficients, batch);
    const Real tau = start_step(COLUMN(a, j), j, a.rows, it, j > 0 ? taus[j - 1] : 0, &peaks, sums);
    const Matrix t = MATRIX(bands, batch);
    if (MEMBER == 0) {
      taus[j] = tau;
      AT(t, j, 0) = AT(a, j, j);
      AT(t, j, 1) = j + 1 < a.rows ? AT(a, j + 1, j) : 0;
    }
  } else {
    const Index k = j + 1 + team_number() % teams;
    finish_column(COLUMN(a, k), k, j, a.rows, it, sums);
  }
  end_kernel();
}
