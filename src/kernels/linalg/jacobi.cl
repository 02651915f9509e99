// One round of a Jacobi sweep. A team takes two blocks of columns, and a squad rotates each pair.
//
// The stack is a square W above the product V of the rotations so far, so that W = A @ V. For
// singular values, a rotation makes two columns of W orthogonal, and V is left out. For a
// symmetric A, it clears an element of V^H @ W.

// A team of one finds several pairs' angles side by side, as each is a long chain of divisions.
#define AT_ONCE (TEAM == 1 ? 8 : 1)

// Whom `seat` meets in a round of a tournament in which an even number of players all meet once.
INLINE int2 match(int seat, int round, int players) {
  const int circle = players - 1;
  return (int2)((round + seat) % circle, seat == 0 ? circle : (round + circle - seat) % circle);
}

// The pair's 2 x 2 problem: its diagonal, its other element, and the squares of W's two columns.
// Of a complex element that is the real part, and `other` gets all of it.
INLINE Real4 measure(global const Scalar* p, global const Scalar* q, Index size, bool is_symmetric,
                     Squad squad, Scalar* other) {
  SUMS_IN_ANY_ORDER
  Real pp = 0, qq = 0, squares = 0;
  Scalar pq = 0;
  if (is_symmetric) {
    LONG_LOOP for (Index i = squad.lane; i < size; i += squad.lanes) {
      pp += real_dot(p[size + i], p[i]);
      qq += real_dot(q[size + i], q[i]);
      pq += times(conjugate(p[size + i]), q[i]) + times(q[size + i], conjugate(p[i]));
      squares += real_dot(p[i], p[i]) + real_dot(q[i], q[i]);
    }
    pq /= 2;
  } else {
    LONG_LOOP for (Index i = squad.lane; i < size; i += squad.lanes) {
      pp += real_dot(p[i], p[i]);
      qq += real_dot(q[i], q[i]);
      pq += times(conjugate(p[i]), q[i]);
    }
  }
  *other = pq;
  return (Real4)(pp, qq, real_part(pq), squares);
}

// Splits a complex other element into its size, which takes its place in the pair, and its phase.
INLINE Scalar take_phase(Real4* pair, Scalar own_share, Squad squad, local Real4* sums) {
#if IS_COMPLEX
  const Scalar other = squad_scalar_sum(squad, own_share, sums);
  pair->z = hypot(other.x, other.y);
  return other / pair->z;
#else
  return 1;
#endif
}

// The most that is lost if the pair is left alone.
INLINE Real at_stake(Real4 pair, bool is_symmetric) {
  return is_symmetric ? fabs(pair.z) : sqrt(fmin(pair.x, pair.y));
}

// The other element in units of its own rounding error; 0 if the squares have lost their digits.
INLINE Real significance(Real4 pair, bool is_symmetric) {
  if ((is_symmetric ? pair.w : fmin(pair.x, pair.y)) < SMALLEST / EPSILON) return 0;
  return fabs(pair.z) / (is_symmetric ? sqrt(pair.w) : sqrt(pair.x) * sqrt(pair.y)) / EPSILON;
}

// The sine of the angle that solves the pair's problem, and the tangent of half of it.
INLINE void find_angle(Real4 pair, Real* sine, Real* half_tangent) {
  const Real gap = (pair.y - pair.x) / 2;
  // A CPU's `hypot` is slow.
  const Real unit = max(fabs(gap), fabs(pair.z));
  const Real along = gap / unit, across = pair.z / unit;
  const Real tangent = across / (along + copysign(sqrt(along * along + across * across), gap));
  const Real secant = sqrt(1 + tangent * tangent);
  *sine = tangent / secant;
  *half_tangent = tangent / (1 + secant);
}

// Adds corrections, because a cosine that rounds to 1 would stretch the columns a little each time.
INLINE void rotate_pair(global Scalar* restrict p, global Scalar* restrict q, Index rows, Real sine,
                        Real half_tangent, Scalar phase, Squad squad) {
  LONG_LOOP for (Index i = squad.lane; i < rows; i += squad.lanes) {
    const Scalar x = p[i], y = q[i];
    p[i] = x - sine * (times(y, conjugate(phase)) + half_tangent * x);
    q[i] = y + sine * (times(x, phase) - half_tangent * y);
  }
}

KERNEL {
  begin_kernel();
  local Real4 sums[TEAM];
  const int width = block_width();
  const int teams = blocks() / 2;
  const Index batch = team_number() / teams;
  const Matrix a = MATRIX(stack, batch);
  const int2 starts = match(team_number() % teams, round_number(), blocks()) * width;
  const Squad squad = squad_for(width);
  const Real settled_below = fmax(sqrt((Real)a.columns), 4);
  const Real lost = is_patient() ? 0 : ldexp(EPSILON / settled_below, (int)largest_exponent());

  // A sweep's first round also has the pairs within each block.
  const bool meets_all = round_number() == 0;
  global int* needed = VECTOR(sweeps_needed, batch);
  const bool is_done = needed[sweep() % 2] < sweep();
  const int steps = is_done ? 0 : (meets_all ? 2 * width - 1 : width);
  bool is_settled = true;
  // With the steps inside, a team of one keeps its columns in the first-level cache.
  for (int first = 0; first < width; first += squad.count * AT_ONCE) {
    for (int step = 0; step < steps; ++step) {
      Index p[AT_ONCE], q[AT_ONCE];
      Real pp[AT_ONCE], qq[AT_ONCE], pq[AT_ONCE], squares[AT_ONCE];
      Scalar phase[AT_ONCE];
      for (int n = 0; n < AT_ONCE; ++n) {
        const int seat = first + squad.number + n;
        const int2 own =
            meets_all ? match(seat, step, 2 * width) : (int2)(seat, width + (seat + step) % width);
        p[n] = own.x < width ? starts.x + own.x : starts.y + own.x - width;
        q[n] = own.y < width ? starts.x + own.y : starts.y + own.y - width;
        Real4 pair = 0;
        Scalar other = 0;
        if (seat < width && max(p[n], q[n]) < a.columns) {
          pair = measure(COLUMN(a, p[n]), COLUMN(a, q[n]), a.columns, symmetric(), squad, &other);
        }
        pair = squad_sum(squad, pair, sums);
        phase[n] = take_phase(&pair, other, squad, sums);
        pp[n] = pair.x, qq[n] = pair.y, pq[n] = pair.z, squares[n] = pair.w;
      }
      Real excess[AT_ONCE], sine[AT_ONCE], half_tangent[AT_ONCE];
      for (int n = 0; n < AT_ONCE; ++n) {
        const Real4 pair = (Real4)(pp[n], qq[n], pq[n], squares[n]);
        excess[n] = significance(pair, symmetric());
        is_settled &= !(excess[n] > settled_below & at_stake(pair, symmetric()) > lost);
        find_angle(pair, sine + n, half_tangent + n);
      }
      for (int n = 0; n < AT_ONCE; ++n) {
        if (excess[n] > 1) {
          rotate_pair(COLUMN(a, p[n]), COLUMN(a, q[n]), a.rows, sine[n], half_tangent[n], phase[n],
                      squad);
        }
      }
      sync();
    }
  }
  const int next = sweep() + 1;
  if (!is_settled && squad.lane == 0 && atomic_max(needed + next % 2, next) < next) {
    atomic_max(most_sweeps_needed(), next);
  }
  end_kernel();
}
