#pragma once

#include "kernels/view.h"

namespace ocl::kernels {

enum class Softmax : uint8_t {
  Plain,
  Log,
  Safe,  // a row that is all -infinity, as when attention masks it, gives zeros and not NaN
};

void softmax(Softmax kind, const View& out, const View& in, size_t dim);
void softmax_backward(Softmax kind, const View& grad_in, const View& grad_out, const View& out,
                      size_t dim);

}  // namespace ocl::kernels
