#pragma once

#include "ir/statements.h"
#include "kernels/linalg/blocks.h"

namespace ocl::kernels::linalg {

// A batch of matrices, for a body that computes its own positions in them.
struct Indexed {
  struct Staged {
    Value buffer;
    Values strides;
    Value rows;

    Value place(Value batch, Value row, ir::Term column) const {
      return batch * strides[0] + row * strides[1] + column * strides[2];
    }
    Value at(Value batch, Value row, ir::Term column = 0) const {
      return ir::load(buffer, place(batch, row, column));
    }
    void set(Value batch, Value row, ir::Term column, Value value) const {
      ir::store(buffer, place(batch, row, column), ir::cast(value, buffer.dtype()));
    }
  };

  const View& view;

  Staged stage(launch::Arguments& arguments) const {
    return {arguments(view.buffer()), arguments(view.strides), arguments(row_count(view))};
  }
};

// Numbers `count` tasks on the device of `a`.
Operand task_numbers(const View& a, int64_t count);

// Within one column, exchanges `row` with the row that `pivot` names. A bad pivot is reported.
void swap_with_pivot(const Indexed::Staged& a, Value batch, Value column, Value row, Value pivot);

}  // namespace ocl::kernels::linalg
