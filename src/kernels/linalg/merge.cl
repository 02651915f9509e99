// Joins two solved halves of a tridiagonal matrix. In the basis of their eigenvectors the whole is
// diag(pole) + rho * weight * weight^T. This finds the eigenvalues and eigenvectors of that, in
// four launches: a team deflates each problem, and then three times a team takes each of its slots.

#define NEGLIGIBLE (2 * EPSILON)

typedef struct {
  Index size;
  Real rho;
  // By slot. The first `*kept` slots have rising poles; the poles of the rest are eigenvalues.
  global Real *pole, *weight;
  global Real *origin, *offset;  // an eigenvalue, as the nearest pole and the way from there
  global Real* exact_weight;
  global int* row;
  // By rotation.
  global Real *cosine, *sine;
  global int *dropped_row, *other_row;
  global int *kept, *rotations;
} Problem;

INLINE void set_slot(Problem p, Index slot, Real pole, Real weight, int row) {
  p.pole[slot] = pole;
  p.weight[slot] = weight;
  p.row[slot] = row;
}

// Goes through the poles in order. One without weight is an eigenvalue already, and of two that are
// close a rotation takes the weight from one.
INLINE void deflate(Problem p, global const Real* poles, Matrix top, Matrix bottom, Real sign) {
  const Index split = top.rows;
  Index of_top = 0, kept = 0, rotations = 0, free = p.size;
  for (Index taken = 0; taken < p.size; ++taken) {
    const Index next = split + taken - of_top;
    const bool is_top = of_top < split && (next == p.size || poles[of_top] <= poles[next]);
    const Index row = is_top ? of_top++ : next;
    Real pole = poles[row];
    Real weight = is_top ? AT(top, split - 1, row) : sign * AT(bottom, 0, row - split);
    if (p.rho * fabs(weight) <= NEGLIGIBLE) {
      set_slot(p, --free, pole, 0, row);
      continue;
    }
    if (kept > 0) {
      const Real before = p.pole[kept - 1], gap = pole - before;
      const Real both = hypot(p.weight[kept - 1], weight);
      const Real cosine = weight / both, sine = p.weight[kept - 1] / both;
      if (fabs(gap * cosine * sine) <= NEGLIGIBLE) {
        p.cosine[rotations] = cosine;
        p.sine[rotations] = sine;
        p.dropped_row[rotations] = p.row[--kept];
        p.other_row[rotations++] = row;
        set_slot(p, --free, before + sine * sine * gap, 0, p.row[kept]);
        pole = fmax(pole - sine * sine * gap, before);
        weight = both;
      }
    }
    set_slot(p, kept++, pole, weight, row);
  }
  *p.kept = kept;
  *p.rotations = rotations;
}

// Rises from minus infinity to infinity between two poles, and is zero at an eigenvalue.
INLINE Real secular(Problem p, Real origin, Real offset, local Real4* sums) {
  const Index kept = *p.kept;
  Real sum = 0;
  LONG_LOOP SHARE(i, 0, kept) sum += p.weight[i] * p.weight[i] / (p.pole[i] - origin - offset);
  return 1 + p.rho * team_sum(sum, sums);
}

// Bisects the offset's bits, which gives all of its digits however small it is.
INLINE void find_root(Problem p, Index j, local Real4* sums) {
  Real origin = p.pole[j], offset = 0;
  if (j < *p.kept) {
    const bool is_last = j + 1 == *p.kept;
    // The squares of the weights add up to 2.
    const Real reach = is_last ? 4 * p.rho : (p.pole[j + 1] - origin) / 2;
    const Real side = secular(p, origin, reach, sums) < 0 && !is_last ? -1 : 1;
    if (side < 0) origin = p.pole[j + 1];
    Bits near = bits_of(SMALLEST / EPSILON), far = bits_of(fabs(reach));
    while (far - near > 1) {
      const Bits middle = near + (far - near) / 2;
      if (side * secular(p, origin, side * real_of(middle), sums) < 0) {
        near = middle;
      } else {
        far = middle;
      }
    }
    offset = side * real_of(far);
  }
  if (MEMBER == 0) {
    p.origin[j] = origin;
    p.offset[j] = offset;
  }
}

INLINE Real root_minus_pole(Problem p, Index j, Index i) {
  return p.origin[j] - p.pole[i] + p.offset[j];
}

// Gu and Eisenstat's weight, but for a common factor: with it the roots that were found are exact,
// and so the eigenvectors are orthogonal.
INLINE void find_exact_weight(Problem p, Index i, local Real4* shared) {
  const Index kept = i < *p.kept ? *p.kept : 0;
  Real product = 1;
  LONG_LOOP SHARE(j, 0, kept) {
    product *= root_minus_pole(p, j, i) / (j == i ? 1 : p.pole[j] - p.pole[i]);
  }
  shared[MEMBER].x = product;
  sync();
  if (MEMBER == 0) {
    for (int other = 1; other < TEAM; ++other) product *= shared[other].x;
    p.exact_weight[i] = copysign(sqrt(product), p.weight[i]);
  }
}

// Writes eigenvalue j and its vector at their place in ascending order.
INLINE void write_pair(Problem p, Index j, global Real* values, Matrix vectors, local Real4* sums) {
  const Real value = p.origin[j] + p.offset[j];
  const Index kept = j < *p.kept ? *p.kept : 0;
  Real earlier = 0, squares = 0;
  SHARE(i, 0, p.size) earlier += precedes(p.origin[i] + p.offset[i], i, value, j, true);
  LONG_LOOP SHARE(i, 0, kept) {
    const Real element = p.exact_weight[i] / root_minus_pole(p, j, i);
    squares += element * element;
  }
  const Index place = (Index)team_sum(earlier, sums);
  const Real length = sqrt(team_sum(squares, sums));
  global Real* x = COLUMN(vectors, place);
  SHARE(i, 0, p.size) {
    x[p.row[i]] = i < kept ? p.exact_weight[i] / root_minus_pole(p, j, i) / length : i == j;
  }
  sync();
  if (MEMBER == 0) {
    values[place] = value;
    for (Index i = *p.rotations - 1; i >= 0; --i) {
      const Real dropped = x[p.dropped_row[i]], other = x[p.other_row[i]];
      x[p.dropped_row[i]] = p.cosine[i] * dropped + p.sine[i] * other;
      x[p.other_row[i]] = p.cosine[i] * other - p.sine[i] * dropped;
    }
  }
}

KERNEL {
  begin_kernel();
  local Real4 sums[TEAM];
  const Index size = reals_rows();
  const Index number = phase() == 0 ? team_number() : team_number() / size;
  const Index slot = team_number() % size;
  const Index per_matrix = bands_rows() / size;
  const Matrix t = MATRIX(bands, number / per_matrix);
  const Real coupling = AT(t, number % per_matrix * size + size / 2 - 1, 1);
  const Matrix r = MATRIX(reals, number);
  global int* n = VECTOR(integers, number);
  const Problem p = {.size = size,
                     .rho = fabs(coupling),
                     .pole = COLUMN(r, 0),
                     .weight = COLUMN(r, 1),
                     .origin = COLUMN(r, 2),
                     .offset = COLUMN(r, 3),
                     .exact_weight = COLUMN(r, 4),
                     .cosine = COLUMN(r, 5),
                     .sine = COLUMN(r, 6),
                     .row = n,
                     .dropped_row = n + size,
                     .other_row = n + 2 * size,
                     .kept = n + 3 * size,
                     .rotations = n + 3 * size + 1};
  if (phase() == 0) {
    const Matrix top = MATRIX(halves, 2 * number), bottom = MATRIX(halves, 2 * number + 1);
    if (MEMBER == 0) deflate(p, VECTOR(poles, 2 * number), top, bottom, coupling < 0 ? -1 : 1);
  } else if (phase() == 1) {
    find_root(p, slot, sums);
  } else if (phase() == 2) {
    find_exact_weight(p, slot, sums);
  } else {
    write_pair(p, slot, VECTOR(values, number), (Matrix)MATRIX(vectors, number), sums);
  }
  end_kernel();
}
