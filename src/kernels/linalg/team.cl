// What the kernels of this folder are written with. A team is a work-group of TEAM members, a power
// of two. A team of one runs the same code as plain loops, which the compiler vectorizes.

#if IS_FLOAT64
#define EPSILON DBL_EPSILON
#define SMALLEST DBL_MIN
typedef long Bits;
#define bits_of as_long
#define real_of as_double
#else
#define EPSILON FLT_EPSILON
#define SMALLEST FLT_MIN
typedef int Bits;
#define bits_of as_int
#define real_of as_float
#endif

#if TEAM == 1
#define MEMBER 0
#define sync()
#define LONG_LOOP _Pragma("clang loop vectorize_width(16)")
// Starts a block. Without it, the lanes of a vectorized sum are added one after another.
#define SUMS_IN_ANY_ORDER _Pragma("clang fp reassociate(on)")
#else
#define MEMBER ((int)get_local_id(0))
#define sync() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define LONG_LOOP _Pragma("unroll 4")
#define SUMS_IN_ANY_ORDER
#endif

// A loop whose iterations are dealt out among the members.
#define SHARE(i, begin, end) for (Index i = (begin) + MEMBER; i < (end); i += TEAM)

typedef struct {
  global Scalar* first;
  Index down;
  Index across;
  Index rows;
  Index columns;
} Matrix;

#define VECTOR(name, batch) (name() + (batch) * name##_next())
#define SCALARS(name, batch) ((global Scalar*)name() + (batch) * name##_next())
#define MATRIX(name, batch) \
  {SCALARS(name, batch), name##_down(), name##_across(), name##_rows(), name##_columns()}
#define AT(a, i, j) (a).first[(i) * (a).down + (j) * (a).across]
// Of a column-major matrix.
#define COLUMN(a, j) ((a).first + (j) * (a).across)

// A team splits into squads of `lanes` members, a power of two.
typedef struct {
  int lanes;
  int lane;
  int number;
  int count;
} Squad;

// The largest squads of which there is one for each task, if the team has that many members.
INLINE Squad squad_for(Index tasks) {
  int lanes = TEAM;
  while (lanes > 1 && lanes * tasks > TEAM) lanes /= 2;
  const Squad squad = {lanes, MEMBER % lanes, MEMBER / lanes, TEAM / lanes};
  return squad;
}

// The whole team calls this and find_peak. `shared` has an element for each member.
INLINE Real4 squad_sum(Squad squad, Real4 own, local Real4* shared) {
  shared[MEMBER] = own;
  sync();
  for (int gap = squad.lanes / 2; gap > 0; gap /= 2) {
    if (squad.lane < gap) shared[MEMBER] += shared[MEMBER + gap];
    sync();
  }
  const Real4 sum = shared[MEMBER - squad.lane];
  sync();
  return sum;
}

INLINE Scalar squad_scalar_sum(Squad squad, Scalar own, local Real4* shared) {
#if IS_COMPLEX
  return squad_sum(squad, (Real4)(own, own), shared).xy;
#else
  return squad_sum(squad, (Real4)(own), shared).x;
#endif
}

INLINE Real team_sum(Real own, local Real4* shared) {
  return squad_sum(squad_for(1), (Real4)(own), shared).x;
}

typedef struct {
  Real magnitudes[TEAM];
  Index places[TEAM];
} Peaks;

typedef struct {
  Real magnitude;
  Index place;
} Peak;

// NaN counts as infinite.
INLINE Real magnitude_of(Scalar x) { return has_nan(x) ? INFINITY : rough_size(x); }

INLINE Peak higher_peak(Peak a, Peak b) {
  return (a.magnitude == b.magnitude ? b.place < a.place : b.magnitude > a.magnitude) ? b : a;
}

INLINE Peak team_peak(Peak peak, local Peaks* shared) {
  for (int gap = TEAM / 2; gap > 0; gap /= 2) {
    if (MEMBER >= gap && MEMBER < 2 * gap) {
      shared->magnitudes[MEMBER] = peak.magnitude;
      shared->places[MEMBER] = peak.place;
    }
    sync();
    if (MEMBER < gap) {
      peak =
          higher_peak(peak, (Peak){shared->magnitudes[MEMBER + gap], shared->places[MEMBER + gap]});
    }
  }
  if (MEMBER == 0) {
    shared->magnitudes[0] = peak.magnitude;
    shared->places[0] = peak.place;
  }
  sync();
  peak = (Peak){shared->magnitudes[0], shared->places[0]};
  sync();
  return peak;
}

// The first element of the largest magnitude. Of none, it is 0.
INLINE Peak find_peak(global const Scalar* x, Index begin, Index end, local Peaks* shared) {
#if TEAM == 1
  // Two reductions of integers, which the compiler vectorizes.
  Bits largest = 0;
  LONG_LOOP SHARE(i, begin, end) largest = max(largest, bits_of(magnitude_of(x[i])));
  Index place = max(end - 1, begin);
  LONG_LOOP SHARE(i, begin, end) {
    place = min(place, bits_of(magnitude_of(x[i])) == largest ? i : end);
  }
  return (Peak){real_of(largest), place};
#else
  Peak peak = {0, begin};
  SHARE(i, begin, end) {
    const Real magnitude = magnitude_of(x[i]);
    if (magnitude > peak.magnitude) peak = (Peak){magnitude, i};
  }
  return team_peak(peak, shared);
#endif
}

// From row `first` down, x -= the first `count` columns of `a`, each times its weight.
INLINE void subtract_columns(global Scalar* x, Index first, Matrix a, Index count,
                             global const Scalar* weights, Index weight_stride,
                             bool conjugates_weights) {
#if TEAM == 1
  Index j = 0;
  for (; j + 4 <= count; j += 4) {
    Scalar four[4];
    EACH(n, 4) four[n] = conjugate_if(conjugates_weights, weights[(j + n) * weight_stride]);
    LONG_LOOP for (Index i = first; i < a.rows; ++i) {
      Scalar rest = x[i];
      EACH(n, 4) rest -= times(COLUMN(a, j + n)[i], four[n]);
      x[i] = rest;
    }
  }
  for (; j < count; ++j) {
    const Scalar weight = conjugate_if(conjugates_weights, weights[j * weight_stride]);
    LONG_LOOP for (Index i = first; i < a.rows; ++i) x[i] -= times(COLUMN(a, j)[i], weight);
  }
#else
  SHARE(i, first, a.rows) {
    Scalar rest = x[i];
    LONG_LOOP for (Index j = 0; j < count; ++j) {
      rest -= times(COLUMN(a, j)[i], conjugate_if(conjugates_weights, weights[j * weight_stride]));
    }
    x[i] = rest;
  }
#endif
  sync();
}

INLINE void exchange_rows(Matrix a, Index one, Index other, Index columns) {
  SHARE(j, 0, columns) {
    const Scalar kept = AT(a, one, j);
    AT(a, one, j) = AT(a, other, j);
    AT(a, other, j) = kept;
  }
}

// Turns x[j + 1:] into the reflector that clears it and makes x[j] real, and returns the
// reflector's coefficient. The column is measured in units of its largest element, so that no
// square overflows or vanishes.
INLINE Scalar make_reflector(global Scalar* x, Index j, Index end, local Peaks* peaks,
                             local Real4* sums) {
  const Scalar top = x[j];
  const Real largest_below = find_peak(x, j + 1, end, peaks).magnitude;
  const Real unit = fmax(largest_below, rough_size(top));
  Real squares = 0;
  LONG_LOOP SHARE(i, j + 1, end) squares += real_dot(x[i] / unit, x[i] / unit);
  squares = team_sum(squares, sums);
  if (largest_below == 0 && is_real(top)) return 0;

  const Scalar head = top / unit;
  const Real image = -copysign(sqrt(real_dot(head, head) + squares), real_part(head));
  SHARE(i, j + 1, end) x[i] = over(x[i] / unit, head - from_real(image));
  if (MEMBER == 0) x[j] = from_real(image * unit);
  return (from_real(image) - head) / image;
}

// Whether the i-th of some values comes before the j-th. Equal ones keep their order.
INLINE bool precedes(Real one, Index i, Real other, Index j, bool ascending) {
  return one < other || one > other ? (one < other) == ascending : i < j;
}
