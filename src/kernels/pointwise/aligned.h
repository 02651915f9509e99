#pragma once

#include "kernels/loops/contiguity.h"
#include "kernels/pointwise/elementwise.h"

namespace ocl::kernels {

// A view's own memory if that is contiguous, of that type and aligned for loads of so many bytes.
// Otherwise a copy that is.
class Aligned {
 public:
  Aligned(const View& source, int bytes, std::optional<DType> dtype = {}) : view_(source) {
    const DType wanted = dtype.value_or(source.dtype);
    if (wanted == source.dtype && source.address % bytes == 0 && is_contiguous(source)) return;
    view_ = memory_.emplace(source.device, wanted, source.sizes).view();
    copy(view_, source);
  }

  const View& view() const { return view_; }

 private:
  std::optional<Scratch> memory_;
  View view_;
};

}  // namespace ocl::kernels
