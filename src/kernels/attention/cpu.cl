// A pass of attention (see flash_pass.h) for each work-item. Own rows lie side by side in Vectors,
// so that softmax needs no sums across lanes, and other rows are used as they lie in memory.
//
// The callbacks are those of gpu.cl.

#define VECTORS (OWN / LANES)
#define HELD (ITEM_OWN / LANES)
// One cache line more keeps the other rows out of each other's cache sets.
#define PITCH (WIDTH + LANES)

// Unrolling these would only lengthen the build.
#define ROLLED(i, count) _Pragma("nounroll") for (int i = 0; i < (count); ++i)
#define EACH_HELD                                        \
  _Pragma("unroll") for (int i = 0; i < ITEM_OTHER; ++i) \
      _Pragma("unroll") for (int h = 0; h < HELD; ++h)
#define ROUND_UP(count, step) (((count) + (step) - 1) / (step) * (step))
#define OWN_ROW(v) (first_own + (v) * LANES)

// A number for each own row.
typedef union {
  Vector vectors[VECTORS];
  Element elements[OWN];
} Column;

typedef union {
  Run runs[OTHER][PITCH / 4];
  Element elements[OTHER * PITCH];
} Rows;

// sums[j] (+)= a[d] * b[j * across + d * along], over d.
__attribute__((always_inline)) void multiply(Column* sums, bool adds, int count, int vectors,
                                             const Column* a, int depth, const Element* b,
                                             int across, int along) {
  for (int v = 0; v < vectors; v += HELD) {
    for (int j = 0; j < count; j += ITEM_OTHER) {
      Vector held[ITEM_OTHER][HELD];
      EACH_HELD held[i][h] = adds ? sums[j + i].vectors[v + h] : (Vector)0;
      ROLLED(d, depth)
      EACH_HELD held[i][h] += a[d].vectors[v + h] * b[(j + i) * across + d * along];
      EACH_HELD sums[j + i].vectors[v + h] = held[i][h];
    }
  }
}

#define LOAD_OWN(pair)                                          \
  ROLLED(row, vectors* LANES) ROLLED(c, width_##pair() / 4) {   \
    const Run run = load_own_##pair(first_own + row, 4 * c);    \
    Column* to = own_##pair + 4 * c;                            \
    to[0].elements[row] = run.s0, to[1].elements[row] = run.s1; \
    to[2].elements[row] = run.s2, to[3].elements[row] = run.s3; \
  }

#define LOAD_OTHER(pair)                                                 \
  ROLLED(j, count) ROLLED(c, ROUND_UP(width_##pair(), ITEM_OTHER) / 4) { \
    other_##pair.runs[j][c] = load_other_##pair(other + j, 4 * c);       \
  }

#define MULTIPLY_ROWS(pair, products)                                                          \
  multiply(products, false, count, vectors, own_##pair, width_##pair(), other_##pair.elements, \
           PITCH, 1)
#define ADD_ROWS(pair, factors)                                                                  \
  multiply(sums_##pair, true, width_##pair(), vectors, factors, count, other_##pair.elements, 1, \
           PITCH)

#define CLEAR(pair) \
  ROLLED(c, ROUND_UP(width_##pair(), ITEM_OTHER)) ROLLED(v, vectors) sums_##pair[c].vectors[v] = 0

#define STORE(pair, factor)                                                                    \
  ROLLED(row, rows) for (int c = 0; c < width_##pair(); c += 4) {                              \
    const Column* sums = sums_##pair + c;                                                      \
    const Run run = (Run)(sums[0].elements[row], sums[1].elements[row], sums[2].elements[row], \
                          sums[3].elements[row]);                                              \
    store_##pair(first_own + row, c, run * factor);                                            \
  }

KERNEL {
  begin_kernel();
  const Index first_own = own_begin(), last_other = other_end();
  const int rows = own_end() - first_own, vectors = ROUND_UP(rows, ITEM_OWN) / LANES;

  Column own_qk[WIDTH], sums_ov[WIDTH], weights[OTHER];
  Rows other_qk, other_ov;
  LOAD_OWN(qk)
#if IS_FORWARD
  Column largest, total;
  ROLLED(v, vectors) largest.vectors[v] = -INFINITY, total.vectors[v] = 0;
#else
  Column own_ov[WIDTH], sums_qk[WIDTH], gradients[OTHER];
  LOAD_OWN(ov)
  CLEAR(qk);
#endif
#if SUMS_OV
  CLEAR(ov);
#endif

  for (Index other = visible_from(other_begin()); other < last_other;
       other = visible_from(other + OTHER)) {
    const int count = ROUND_UP(min((Index)OTHER, last_other - other), ITEM_OTHER);
    LOAD_OTHER(qk)
    LOAD_OTHER(ov)
    MULTIPLY_ROWS(qk, weights);
#if HAS_SLOPE
    Column slopes[OTHER];
    ROLLED(v, vectors) ROLLED(j, count) {
      slopes[j].vectors[v] = slope(OWN_ROW(v), other + j, weights[j].vectors[v]);
    }
#endif
    ROLLED(v, vectors) ROLLED(j, count) {
      Vector* weight = &weights[j].vectors[v];
      *weight = hide(OWN_ROW(v), other + j, logit(OWN_ROW(v), other + j, *weight));
    }
#if MASKS
    if (is_masked(other)) ROLLED(v, vectors) ROLLED(j, count) {
        weights[j].vectors[v] = mask_logit(OWN_ROW(v), other + j, weights[j].vectors[v]);
      }
#endif
#if IS_FORWARD
    ROLLED(v, vectors) {
      const Vector before = largest.vectors[v];
      ROLLED(j, count) largest.vectors[v] = fmax(largest.vectors[v], weights[j].vectors[v]);
      const Vector shift = shift_for(largest.vectors[v]), kept = exp(before - shift);
      Vector sum = 0;
      ROLLED(j, count) {
        const Vector weight = exp(weights[j].vectors[v] - shift);
        sum += weight;
        weights[j].vectors[v] = drop(OWN_ROW(v), other + j, weight);
      }
      total.vectors[v] = total.vectors[v] * kept + sum;
      ROLLED(c, width_ov()) sums_ov[c].vectors[v] *= kept;
    }
#else
    MULTIPLY_ROWS(ov, gradients);
    ROLLED(v, vectors) ROLLED(j, count) {
      const Vector weight = exp(log_weight(OWN_ROW(v), other + j, weights[j].vectors[v]));
      gradients[j].vectors[v] =
          logit_gradient(OWN_ROW(v), other + j, weight, gradients[j].vectors[v]);
#if HAS_SLOPE  // a hidden score's may be NaN
      gradients[j].vectors[v] *= weight == 0 ? (Vector)0 : slopes[j].vectors[v];
#endif
      weights[j].vectors[v] = drop(OWN_ROW(v), other + j, weight);
    }
    ADD_ROWS(qk, gradients);
#endif
#if SUMS_OV
    ADD_ROWS(ov, weights);
#endif
  }

#if IS_FORWARD
  Column normalizer;
  ROLLED(v, vectors) normalizer.vectors[v] = normalizer_for(total.vectors[v]);
  ROLLED(row, rows) store_statistics(first_own + row, largest.elements[row], total.elements[row]);
  STORE(ov, normalizer.elements[row])
#else
  STORE(qk, 1)
#if SUMS_OV
  STORE(ov, 1)
#endif
#endif
  end_kernel();
}
