// Parlett and Reinsch's balancing, a team for each matrix. Rows and columns that give away an
// eigenvalue move to the ends, and the others are scaled by powers of two until each row is about
// as long as its column. The stack gets that transformation above the transformed matrix.

#define MOST_SWEEPS 16

// Moves each line to one end of `order` that has only zeros off the diagonal among the lines left.
// `slack` is 0 for a line that has moved, and otherwise the size minus its count of those entries.
INLINE Index peel(Matrix a, global Scalar* slack, global int* order, Index next, int step,
                  local Peaks* peaks) {
  const Index n = a.rows;
  SHARE(i, 0, n) {
    Index count = 0;
    for (Index j = 0; j < n; ++j)
      count += j != i && !is_zero(slack[n + j]) && !is_zero(AT(a, i, j));
    slack[i] = is_zero(slack[n + i]) ? from_real((Real)0) : from_real((Real)(n - count));
  }
  sync();
  for (Peak loose = find_peak(slack, 0, n, peaks); loose.magnitude == n;
       loose = find_peak(slack, 0, n, peaks)) {
    SHARE(i, 0, n) {
      if (i == loose.place) {
        slack[i] = slack[n + i] = 0;
        order[next] = i;
      } else if (!is_zero(slack[i]) && !is_zero(AT(a, i, loose.place))) {
        slack[i] += from_real((Real)1);
      }
    }
    next += step;
    sync();
  }
  return next;
}

KERNEL {
  begin_kernel();
  local Peaks peaks;
  local Real4 sums[TEAM];
  const Matrix a = MATRIX(input, team_number()), out = MATRIX(stack, team_number());
  const Matrix turned = {a.first, a.across, a.down, a.rows, a.columns};
  const Index n = a.rows;
  global Scalar* slack = SCALARS(scratch, team_number());
  global Scalar* scale = slack + n;  // 0 for a line that has moved
  global int* order = VECTOR(places, team_number());

  SHARE(i, 0, n) scale[i] = from_real((Real)1);
  sync();
  peel(a, slack, order, n - 1, -1, &peaks);
  Index next = peel(turned, slack, order, 0, 1, &peaks);
  if (MEMBER == 0) {
    for (Index i = 0; i < n; ++i) {
      if (!is_zero(scale[i])) order[next++] = i;
    }
  }

  bool has_changed = true;
  for (int sweep = 0; has_changed && sweep < MOST_SWEEPS; ++sweep) {
    has_changed = false;
    for (Index i = 0; i < n; ++i) {
      const Real own = real_part(scale[i]);
      Real4 lengths = 0;
      SHARE(j, 0, own == 0 ? 0 : n) {
        const Real ratio = real_part(scale[j]) / own;
        if (ratio == 0) continue;
        lengths.xy +=
            (Real4)(rough_size(AT(a, j, i)) / ratio, rough_size(AT(a, i, j)) * ratio, 0, 0).xy;
      }
      lengths = squad_sum(squad_for(1), lengths, sums);
      if (lengths.x > 0 && lengths.y > 0) {
        const Real factor = ldexp((Real)1, (ilogb(lengths.y) - ilogb(lengths.x)) / 2);
        // The limit keeps each ratio of scales, and each square in an eigenvector's length, finite.
        if (lengths.x * factor + lengths.y / factor < (Real)0.95f * (lengths.x + lengths.y) &&
            fmax(own * factor, 1 / (own * factor)) * sqrt(SMALLEST) < 1) {
          if (MEMBER == 0) scale[i] = from_real(own * factor);
          has_changed = true;
        }
      }
      sync();
    }
  }

  SHARE(i, 0, n) {
    if (is_zero(scale[i])) scale[i] = from_real((Real)1);
  }
  sync();
  for (Index j = 0; j < n; ++j) {
    // llvmpipe 26 also makes these loads once past the end, where `order` holds anything.
    const int column = order[min(j, n - 1)];
    const Real own = real_part(scale[column]);
    SHARE(i, 0, n) {
      AT(out, i, j) = from_real(i == column ? own : 0);
      AT(out, n + i, j) = AT(a, order[i], column) * (own / real_part(scale[order[i]]));
    }
  }
  end_kernel();
}
