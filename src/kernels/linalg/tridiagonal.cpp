#include "kernels/linalg/tridiagonal.h"

#include "kernels/linalg/indexed.h"
#include "kernels/linalg/merge.cl.h"
#include "kernels/linalg/reduction.cl.h"
#include "kernels/linalg/team.h"
#include "kernels/loops/map.h"

namespace ocl::kernels::linalg {
namespace {

using namespace ir;

// The columns of scratch that the kernels lay out.
constexpr int64_t kReductionVectors = 4;
constexpr int64_t kMergeReals = 7;
constexpr int64_t kMergeIntegers = 4;
constexpr int64_t kMergePhases = 4;

// A piece's lower triangle. Each cut takes its coupling from the diagonal on both of its sides.
constexpr auto kCutPiece = [](Access out, Value piece, Value i, Value j,
                              const Indexed::Staged& bands, Value size) {
  const Value batch = piece * size / bands.rows;
  const Value row = piece * size % bands.rows + i;
  const Value above = select(row > 0, bands.at(batch, max(row - 1, 0), 1), 0);
  const Value cut = select(eq(i, 0), above, select(eq(i, size - 1), bands.at(batch, row, 1), 0));
  out.store(select(eq(i, j), bands.at(batch, row, 0) - fabs(cut), select(eq(i, j + 1), above, 0)));
};

void solve_pieces(const View& bands, const View& values, const View& vectors) {
  const Workspace pieces(vectors, row_count(vectors), row_count(vectors));
  map<Lanes::Scalar>("cut_tridiagonal", kCutPiece, write(pieces), coordinate(pieces.sizes, 0),
                     coordinate(pieces.sizes, 1), coordinate(pieces.sizes, 2), Indexed{bands},
                     row_count(pieces));
  decompose_symmetric(pieces, values, vectors);
}

}  // namespace

void reduce_to_tridiagonal(const View& a, const View& tau, const View& bands) {
  const int64_t size = row_count(a);
  const Workspace vectors(a, size, kReductionVectors);
  fill(vectors, 0);
  for (int64_t j = 0; j < size; ++j) {
    for (const bool is_start : {true, false}) {
      run_teams("tridiagonalize", kLinalgReductionSource,
                {batch_count(a) * (is_start ? 1 : size - j - 1), team_size(a)},
                {{"matrix", a},
                 {"coefficients", tau},
                 {"bands", bands},
                 {"vectors", vectors},
                 {"step_number", j},
                 {"is_start", is_start}});
    }
  }
}

int64_t halvable_size(int64_t size) {
  return size <= kBlock ? size : 2 * halvable_size(ceil_div(size, 2));
}

// At each depth, all pieces of all matrices are one batch.
void decompose_tridiagonal(const View& bands, const View& values, const View& vectors) {
  const int64_t size = row_count(vectors);
  if (size <= kBlock) return solve_pieces(bands, values, vectors);
  const int64_t count = batch_count(vectors);
  const int64_t half = size / 2;
  const View twice_as_many = vectors.with_layout({2 * count}, {0});
  const Workspace poles(twice_as_many, half, 1);
  const Workspace halves(twice_as_many, half, half);
  decompose_tridiagonal(bands, poles, halves);

  const Workspace reals(vectors, size, kMergeReals);
  const Workspace integers(vectors, size, kMergeIntegers, DType::I32);
  const Workspace mixing(vectors, size, size);
  for (int64_t phase = 0; phase < kMergePhases; ++phase) {
    run_teams("merge_eigenvalues", kLinalgMergeSource,
              {phase == 0 ? count : count * size, small_team_size(vectors)},
              {{"bands", bands},
               {"poles", poles},
               {"halves", halves},
               {"reals", reals},
               {"integers", integers},
               {"values", values},
               {"vectors", mixing},
               {"phase", phase}});
  }
  for (const int64_t side : {0, 1}) {
    const auto own_rows = [&](const View& a) { return a.slice(1, side * half, half); };
    multiply(own_rows(vectors), halves.slice(0, side, count, 2), own_rows(mixing));
  }
}

}  // namespace ocl::kernels::linalg
