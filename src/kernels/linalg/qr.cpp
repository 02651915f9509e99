#include "kernels/linalg/qr.cl.h"
#include "kernels/linalg/team.h"
#include "kernels/loops/map.h"

namespace ocl::kernels::linalg {
namespace {

using namespace ir;

// Together, reflectors take V @ Y from `c`. Row j of Y is tau[j] times the product of v[j] with
// what those before it have left of `c`, and that is a triangular system. Going forward,
// tau is conjugated; here the adjoint of `weighted` does that.
void reflect_by_block(const View& reflectors, const View& tau, const View& c, Direction direction) {
  if (c.count() == 0) return;
  const int64_t width = column_count(reflectors);
  const Workspace vectors(c, row_count(c), width);
  const Workspace weighted(c, row_count(c), width);
  map(
      "reflectors",
      [](Access vector, Access weighted, Value stored, Value tau, Value depth,
         bool conjugates_tau) {
        const Value v = select(depth > 0, stored, cast_like(eq(depth, 0), stored));
        vector.store(v);
        weighted.store(v * (conjugates_tau ? conjugate(tau) : tau));
      },
      write(vectors), write(weighted), read(reflectors), read(transposed(tau)),
      depth_below_diagonal(vectors), is_complex(c.dtype) && direction == Direction::Backward);

  const Workspace overlaps(c, width, width);
  const Workspace amounts(c, width, column_count(c));
  multiply(overlaps, transposed(weighted), vectors, {.a = true});
  multiply(amounts, transposed(weighted), c, {.a = true});
  solve_triangular(overlaps, amounts,
                   direction == Direction::Forward ? Triangle::Lower : Triangle::Upper,
                   Diagonal::Unit);
  subtract_product(c, vectors, amounts);
}

}  // namespace

void factor_qr(const View& a, const View& tau) {
  const int64_t steps = row_count(tau);
  const int64_t width = panel_width(a);
  for (int64_t begin = 0; begin < steps; begin += width) {
    const int64_t end = std::min(begin + width, steps);
    const View rest = rows_from(a, begin);
    const View panel = columns_of(rest, begin, end);
    const View coefficients = rows_of(tau, begin, end);
    run_teams("geqrf", kLinalgQrSource, {batch_count(a), team_size(a)},
              {{"panel", panel}, {"coefficients", coefficients}});
    reflect_by_block(panel, coefficients, columns_from(rest, end), Direction::Forward);
  }
}

void reflect(const View& reflectors, const View& tau, const View& c, Direction direction) {
  const int64_t blocks = ceil_div(row_count(tau), kBlock);
  for (int64_t turn = 0; turn < blocks; ++turn) {
    const int64_t begin = kBlock * (direction == Direction::Forward ? turn : blocks - 1 - turn);
    const int64_t end = std::min(begin + kBlock, row_count(tau));
    reflect_by_block(columns_of(rows_from(reflectors, begin), begin, end), rows_of(tau, begin, end),
                     rows_from(c, begin), direction);
  }
}

}  // namespace ocl::kernels::linalg
