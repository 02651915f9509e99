#include "kernels/linalg/team.h"
#include "kernels/linalg/triangular.cl.h"

namespace ocl::kernels::linalg {
namespace {

constexpr int64_t kCpuSidesPerItem = 8;  // the kernel's SIDE_BY_SIDE

void substitute(const View& a, const View& b, Triangle triangle, Diagonal diagonal) {
  const int team = team_size(a);
  const int64_t items_per_matrix = ceil_div(column_count(b), team == 1 ? kCpuSidesPerItem : 1);
  const int64_t items = batch_count(b) * items_per_matrix;
  run_teams("solve_triangular", kLinalgTriangularSource, {ceil_div(items, team), team},
            {{"triangle", a},
             {"sides", b},
             {"items", items},
             {"items_per_matrix", items_per_matrix},
             {"is_upper", triangle == Triangle::Upper},
             {"is_unit", diagonal == Diagonal::Unit}});
}

}  // namespace

void solve_triangular(const View& a, const View& b, Triangle triangle, Diagonal diagonal) {
  if (b.count() == 0) return;
  const int64_t size = row_count(a);
  if (size <= kBlock) return substitute(a, b, triangle, diagonal);

  using Span = std::pair<int64_t, int64_t>;
  Span early = {0, half_in_blocks(size)};
  Span late = {early.second, size};
  if (triangle == Triangle::Upper) std::swap(early, late);
  const auto part = [](const View& m, Span rows) { return rows_of(m, rows.first, rows.second); };
  const auto block = [&](Span rows, Span columns) {
    return columns_of(part(a, rows), columns.first, columns.second);
  };
  solve_triangular(block(early, early), part(b, early), triangle, diagonal);
  subtract_product(part(b, late), block(late, early), part(b, early));
  solve_triangular(block(late, late), part(b, late), triangle, diagonal);
}

}  // namespace ocl::kernels::linalg
