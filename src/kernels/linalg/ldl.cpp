#include "kernels/linalg/indexed.h"
#include "kernels/linalg/ldl.cl.h"
#include "kernels/linalg/team.h"
#include "kernels/loops/map.h"

namespace ocl::kernels::linalg {
namespace {

using namespace ir;
using Matrices = Indexed::Staged;

// Both rows of a 2 x 2 pivot hold the negated exchange of the second. This gives each row its own
// exchange, and the other row of its pivot, which is the row itself in a 1 x 1.
constexpr auto kReadPivots = [](Value batch, const Matrices& swaps, const Matrices& partners,
                                const Matrices& pivots) {
  loop({0, pivots.rows}, {constant(DType::Bool, false)}, [&](Value i, const Values& state) {
    const Value is_second = state[0];
    const Value pivot = to_index(pivots.at(batch, i));
    const Value is_first = ~is_second & (pivot < 0) & (i + 1 < pivots.rows);
    swaps.set(batch, i, 0, select(is_first, i + 1, select(is_second, -pivot, pivot)));
    partners.set(batch, i, 0, i + to_index(is_first) - to_index(is_second));
    return Values{is_first};
  });
};

// A stored column of L lacks the exchanges that came after it, and may start with a part of D.
constexpr auto kCompleteColumn = [](Value task, const Matrices& lower, const Matrices& swaps,
                                    const Matrices& partners, const Divisor& size) {
  const QuotientRemainder own = divmod(task, size);
  const Value batch = own.quotient;
  const Value column = own.remainder;
  const Value last = max(column, to_index(partners.at(batch, column)));
  lower.set(batch, last, column, index_constant(0));
  loop({last + 1, lower.rows},
       [&](Value i) { swap_with_pivot(lower, batch, column, i, swaps.at(batch, i)); });
};

constexpr auto kDivideByPivot = [](Access out, Value batch, Value i, Value column,
                                   const Matrices& b, const Matrices& factors,
                                   const Matrices& partners, bool conjugates) {
  const Value other = to_index(partners.at(batch, i));
  const Value x = b.at(batch, i, column);
  const Value own_diagonal = factors.at(batch, i, i);
  const Value shared = factors.at(batch, max(i, other), min(i, other));
  const Value in_row = conjugates ? select(i < other, conjugate(shared), shared) : shared;
  const Value in_column = conjugates ? conjugate(in_row) : shared;
  const Value ratio = factors.at(batch, other, other) / in_row;
  const Value of_pair =
      (ratio * x - b.at(batch, other, column)) / (ratio * own_diagonal - in_column);
  out.store(select(eq(other, i), x / own_diagonal, of_pair));
};

}  // namespace

void factor_ldl(const View& a, const View& pivots, const View& info, bool hermitian) {
  fill(info, 0);
  fill(pivots, 0);
  const int64_t size = row_count(a);
  const int64_t width = std::min(panel_width(a), size);
  const Workspace multipliers(a, size, width + 1);
  const Workspace weighted(a, size, width + 1);
  for (int64_t begin = 0; begin < size; begin += width) {
    const int64_t end = std::min(begin + width, size);
    run_teams("ldl_factor", kLinalgLdlSource, {batch_count(a), team_size(a)},
              {{"factors", a},
               {"multipliers", multipliers},
               {"weighted", weighted},
               {"pivots", pivots},
               {"info", info},
               {"hermitian", hermitian},
               {"panel_begin", begin},
               {"panel_end", end}});
    subtract_product(rows_from(columns_from(a, end), end), rows_from(multipliers, end),
                     transposed(rows_from(weighted, end)), {.b = hermitian});
  }
  copy_lower(a, a, Diagonal::Stored);
}

void solve_ldl(const View& factors, const View& pivots, const View& b, bool hermitian) {
  if (b.count() == 0) return;
  const int64_t size = row_count(b);
  const Workspace swaps(b, size, 1, DType::I32);
  const Workspace partners(b, size, 1, DType::I32);
  map<Lanes::Heavy>("ldl_pivots", kReadPivots, task_numbers(b, batch_count(b)), Indexed{swaps},
                    Indexed{partners}, Indexed{pivots});
  const Workspace lower(b, size, size);
  copy(lower, factors);
  map<Lanes::Heavy>("ldl_solve", kCompleteColumn, task_numbers(b, swaps.count()), Indexed{lower},
                    Indexed{swaps}, Indexed{partners}, launch::Divisor{size});

  const Workspace work(b, size, column_count(b));
  copy(work, b);
  swap_rows("ldl_solve", work, swaps, Direction::Forward);
  solve_triangular(lower, work, Triangle::Lower, Diagonal::Unit);
  map<Lanes::Scalar>("ldl_divide", kDivideByPivot, write(b), coordinate(b.sizes, 0),
                     coordinate(b.sizes, 1), coordinate(b.sizes, 2), Indexed{work},
                     Indexed{factors}, Indexed{partners}, hermitian && is_complex(b.dtype));
  if (hermitian) copy_conjugate(lower, lower);
  solve_triangular(transposed(lower), b, Triangle::Upper, Diagonal::Unit);
  swap_rows("ldl_solve", b, swaps, Direction::Backward);
}

}  // namespace ocl::kernels::linalg
