// Some sweeps of Francis's QR iteration with two shifts, which keeps a real matrix real. It ends
// with blocks of one or two rows on the diagonal. The stack is that of hessenberg.cl. `progress`
// has how many rows are settled, and the sweeps since that changed.

#define H(i, j) COLUMN(all, j)[n + (i)]
#define ZERO from_real((Real)0)

INLINE bool is_negligible(Matrix all, Index k) {
  const Index n = all.columns;
  Real beside = rough_size(H(k, k)) + rough_size(H(k - 1, k - 1));
  if (beside == 0 && k > 1) beside += rough_size(H(k - 1, k - 2));
  if (beside == 0 && k + 1 < n) beside += rough_size(H(k + 1, k));
  return !(rough_size(H(k, k - 1)) > fmax(EPSILON * beside, SMALLEST / EPSILON));
}

typedef struct {
  Scalar x, y, z;
} Triple;

// The direction of the first column of (H - one shift) (H - the other), for the rows from `top`.
INLINE Triple first_bulge(Matrix all, Index top, Index last, int sweeps) {
  const Index n = all.columns;
  // The shifts are the eigenvalues of this block.
  Scalar a = H(last - 1, last - 1), b = H(last - 1, last), c = H(last, last - 1), d = H(last, last);
  if (sweeps % 10 == 9) {  // they may go round in a circle
    const Index k = sweeps % 20 == 9 ? last - 2 : top;
    const Real size = rough_size(H(k + 1, k)) + rough_size(H(k + 2, k + 1));
    a = d = (k == top ? H(top, top) : d) + from_real((Real)0.75f * size);
    b = from_real((Real)-0.4375f * size), c = from_real(size);
  }
  a -= H(top, top), d -= H(top, top);
  const Scalar below = H(top + 1, top);
  const Real unit =
      rough_size(a) + rough_size(d) + sqrt(rough_size(b)) * sqrt(rough_size(c)) + rough_size(below);
  const Scalar share = below / unit;
  return (Triple){times(a / unit, d) - times(b, c / unit) + times(share, H(top, top + 1)),
                  times(share, H(top + 1, top + 1) - H(top, top) - a - d),
                  times(share, H(top + 2, top + 1))};
}

// Pushes the bulge from row k to the next.
INLINE void chase(Matrix all, Index k, Index top, Index last, Triple v) {
  const Index n = all.columns;
  const bool has_third = k + 2 <= last;
  const Real unit = fmax(rough_size(v.x) + rough_size(v.y) + rough_size(v.z), SMALLEST);
  const Scalar x = v.x / unit, y = v.y / unit, z = v.z / unit;
  const Real image =
      -copysign(sqrt(real_dot(x, x) + real_dot(y, y) + real_dot(z, z)), real_part(x));
  const bool is_needed = image != 0;
  const Scalar tau = is_needed ? (from_real(image) - x) / image : ZERO;
  const Scalar second = is_needed ? over(y, x - from_real(image)) : ZERO;
  const Scalar third = is_needed ? over(z, x - from_real(image)) : ZERO;

  SHARE(j, k, n) {
    Scalar along = H(k, j) + times(conjugate(second), H(k + 1, j));
    if (has_third) along += times(conjugate(third), H(k + 2, j));
    along = times(conjugate(tau), along);
    H(k, j) -= along;
    H(k + 1, j) -= times(along, second);
    if (has_third) H(k + 2, j) -= times(along, third);
  }
  sync();
  if (MEMBER == 0 && k > top) {
    H(k, k - 1) = from_real(image * unit);
    H(k + 1, k - 1) = 0;
    if (has_third) H(k + 2, k - 1) = 0;
  }
  global Scalar* restrict one = COLUMN(all, k);
  global Scalar* restrict two = COLUMN(all, k + 1);
  global Scalar* restrict three = COLUMN(all, k + 2);
  SHARE(i, 0, n + min(k + 3, last) + 1) {
    Scalar along = one[i] + times(two[i], second);
    if (has_third) along += times(three[i], third);
    along = times(along, tau);
    one[i] -= along;
    two[i] -= times(along, conjugate(second));
    if (has_third) three[i] -= times(along, conjugate(third));
  }
  sync();
}

KERNEL {
  begin_kernel();
  const Matrix all = MATRIX(stack, team_number());
  const Index n = all.columns;
  global int* state = VECTOR(progress, team_number());
  Index last = n - 1 - state[0];
  int sweeps = state[1];
  sync();
  for (Index turn = 0; turn < turns() && last > 0; ++turn) {
    Index top = last;
    while (top > 0 && !is_negligible(all, top)) --top;
    const bool is_settled = last - top < 2;
    Triple bulge = {ZERO, ZERO, ZERO};
    if (!is_settled) bulge = first_bulge(all, top, last, sweeps);
    sync();
    if (MEMBER == 0 && top > 0) H(top, top - 1) = 0;
    sync();
    for (Index k = top; k < (is_settled ? top : last); ++k) {
      if (k > top)
        bulge = (Triple){H(k, k - 1), H(k + 1, k - 1), k + 2 <= last ? H(k + 2, k - 1) : ZERO};
      chase(all, k, top, last, bulge);
    }
    if (is_settled) last = top - 1;
    sweeps = is_settled ? 0 : sweeps + 1;
  }
  if (MEMBER == 0 && last > 0) {
    state[0] = n - 1 - last, state[1] = sweeps;
    *is_unfinished() = 1;
  } else if (MEMBER == 0) {
    state[0] = n - 1;
  }
  end_kernel();
}
