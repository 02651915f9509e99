#include "kernels/linalg/lu.cl.h"
#include "kernels/linalg/team.h"

namespace ocl::kernels::linalg {

void factor_lu(const View& a, const View& pivots, const View& info, bool pivoting) {
  const int64_t steps = row_count(pivots);
  if (steps == 0) return fill(info, 0);
  const int64_t width = panel_width(a);
  for (int64_t begin = 0; begin < steps; begin += width) {
    const int64_t end = std::min(begin + width, steps);
    const View panel = columns_of(a, begin, end);
    const View chosen = rows_of(pivots, begin, end);
    run_teams("lu_factor", kLinalgLuSource, {batch_count(a), team_size(a)},
              {{"panel", rows_from(panel, begin)},
               {"pivots", chosen},
               {"info", info},
               {"offset", begin},
               {"is_pivoting", pivoting}});
    const View right = columns_from(a, end);
    if (pivoting) {
      for (const View& side : {columns_of(a, 0, begin), right}) {
        swap_rows("lu_factor", side, chosen, Direction::Forward, begin);
      }
    }
    const View upper = rows_of(right, begin, end);
    solve_triangular(rows_of(panel, begin, end), upper, Triangle::Lower, Diagonal::Unit);
    subtract_product(rows_from(right, end), rows_from(panel, end), upper);
  }
}

}  // namespace ocl::kernels::linalg
