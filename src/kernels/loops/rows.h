#pragma once

#include <functional>
#include <optional>

#include "kernels/loops/access.h"
#include "kernels/loops/reducers.h"

// The schedule of reductions, softmax and norms: programs that reduce a row one or more times and
// visit its elements in between. A row goes to a work-item, to a team of them or to several work-
// groups, by its length and the number of rows.
namespace ocl::kernels {

// One row of a loop nest: all points that differ only in the reduced dimensions. Inside `reduce`
// and `each` an Access means the current element. Outside, it means the row's one value, so it must
// be an operand that is broadcast along the row. If that one is written, only the work-item that
// stores sees its value, so what is loaded from it is good for such stores alone.
class Row {
 public:
  virtual Values reduce(const Reducer& reducer, const std::function<Values()>& element) = 0;
  virtual void each(const std::function<void()>& element) = 0;
  // Inside those two, if the row is held in registers: which of its units this is. What `reduce`
  // has computed for a unit can be used in that unit's later passes.
  virtual std::optional<int> held_unit() const { return std::nullopt; }

  Value reduce(const Reducer& reducer, const std::function<Value()>& element) {
    return reduce(reducer, [&] { return Values{element()}; })[0];
  }

 protected:
  ~Row() = default;
};

enum class Passes : uint8_t {
  Any,
  Several,  // worth holding a row in registers; no operand is out of bounds at any element
  InOrder,  // one work-item takes a row's elements one by one, so reducers need not be associative
};

// `state_values` bounds the values of all the program's reductions together. On a full GPU, a
// work-item takes about `elements_per_item` of a long row; 0 is the usual number.
void run_rows(const char* name, Passes passes, DimSet reduced, const Operands& operands,
              const launch::Closure<Row&>& program, int state_values = 4,
              int elements_per_item = 0);

// Runs `program` for every row. This one family is sums, arg-maxima, softmax, norms, losses and
// matrix-vector products. The program takes the Row, then its values as map's body does.
//
//   rows("normalize", last_dim, [](Row& row, Access y, Access x) {
//     const Value total = row.reduce(kSum, [&] { return x.load(); });
//     row.each([&] { y.store(x.load() / total); });
//   }, write(y), read(x));
template <Passes kPasses = Passes::Any, class Program, class... Args>
void rows(const char* name, DimSet reduced, Program program, const Args&... values) {
  with_operands(
      [&](const Operands& operands, const launch::Closure<Row&>& bound) {
        run_rows(name, kPasses, reduced, operands, bound);
      },
      program, values...);
}

}  // namespace ocl::kernels
