#include "kernels/linalg/indexed.h"

#include "kernels/loops/map.h"

namespace ocl::kernels::linalg {

using namespace ir;

Operand task_numbers(const View& a, int64_t count) {
  return on_device(a.device, coordinate({count}, 0));
}

void swap_with_pivot(const Indexed::Staged& a, Value batch, Value column, Value row, Value pivot) {
  const Value other = to_index(pivot) - 1;
  const Value is_valid = (pivot > 0) & (other < a.rows);
  report_if(~is_valid, Problem::IndexOutOfRange, other, a.rows);
  when(is_valid & ne(other, row), [&] {
    const Value kept = a.at(batch, row, column);
    a.set(batch, row, column, a.at(batch, other, column));
    a.set(batch, other, column, kept);
  });
}

void swap_rows(const char* name, const View& a, const View& pivots, Direction direction) {
  if (a.count() == 0) return;
  const bool is_forward = direction == Direction::Forward;
  map<Lanes::Heavy>(
      name,
      [](Value task, const Indexed::Staged& a, const Indexed::Staged& pivots,
         const Divisor& columns, Value start, Value step) {
        const QuotientRemainder own = divmod(task, columns);
        loop({0, pivots.rows}, [&](Value turn) {
          const Value i = start + turn * step;
          swap_with_pivot(a, own.quotient, own.remainder, i, pivots.at(own.quotient, i));
        });
      },
      task_numbers(a, batch_count(a) * column_count(a)), Indexed{a}, Indexed{pivots},
      launch::Divisor{column_count(a)}, is_forward ? 0 : row_count(pivots) - 1,
      int64_t{is_forward ? 1 : -1});
}

}  // namespace ocl::kernels::linalg
