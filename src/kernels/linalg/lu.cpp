#include "kernels/linalg/lu.cl.h"
#include "kernels/linalg/lu_exchanges.cl.h"
#include "kernels/linalg/lu_held.cl.h"
#include "kernels/linalg/team.h"
#include "kernels/loops/walk.h"

namespace ocl::kernels::linalg {
namespace {

// How many of a panel's rows each member of its team holds in registers, or 0 if they do not fit.
int held_rows(const View& a, int64_t height) {
  constexpr int kMost = 8;
  const int64_t held = power_of_two_above(ceil_div(height, team_size(a)));
  return !a.target().is_cpu() && byte_size(a.dtype) == 4 && held <= kMost ? static_cast<int>(held)
                                                                          : 0;
}

void exchange_beside(const View& a, const View& chosen, int64_t begin) {
  const int widest = group_size_for(a.target());
  const int team = widest < 2 * kBlock ? 1 : widest;
  const int64_t columns = team == 1 ? kBlock : team / (2 * kBlock);
  const int64_t each = ceil_div(column_count(a) - row_count(chosen), columns);
  run_teams("lu_exchange", kLinalgLuExchangesSource, {batch_count(a) * each, team},
            {{"matrix", a}, {"pivots", chosen}, {"offset", begin}, {"teams_each", each}});
}

}  // namespace

void factor_lu(const View& a, const View& pivots, const View& info, bool pivoting) {
  const int64_t steps = row_count(pivots);
  if (steps == 0) return fill(info, 0);
  for (int64_t begin = 0, end = 0; begin < steps; begin = end) {
    const int held = held_rows(a, row_count(a) - begin);
    const auto held_width = static_cast<int>(held > 0 ? std::min(kBlock, 2 * kBlock / held) : 0);
    end = std::min(begin + (held > 0 ? held_width : panel_width(a)), steps);
    const View panel = columns_of(a, begin, end);
    const View chosen = rows_of(pivots, begin, end);
    run_teams("lu_factor", held > 0 ? kLinalgLuHeldSource : kLinalgLuSource,
              {batch_count(a), team_size(a), held, held_width},
              {{"panel", rows_from(panel, begin)},
               {"pivots", chosen},
               {"info", info},
               {"offset", begin},
               {"is_pivoting", pivoting}});
    if (pivoting) exchange_beside(a, chosen, begin);
    const View right = columns_from(a, end);
    const View upper = rows_of(right, begin, end);
    solve_triangular(rows_of(panel, begin, end), upper, Triangle::Lower, Diagonal::Unit);
    subtract_product(rows_from(right, end), rows_from(panel, end), upper);
  }
}

}  // namespace ocl::kernels::linalg
