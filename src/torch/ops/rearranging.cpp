#include "kernels/pointwise/concatenate.h"
#include "kernels/pointwise/elementwise.h"
#include "torch/dispatch/table.h"

// Operators that move elements to other places.
namespace ocl::aten {
namespace {

using namespace at::meta;
using kernels::Triangle;

void cat(const Tensor& out, const at::ITensorListRef& tensors, int64_t dim) {
  if (out.numel() == 0) return;
  SmallVector<View, 4> pieces;
  for (const Tensor& tensor : tensors) {
    if (tensor.numel() > 0) pieces.push_back(view(tensor));
  }
  kernels::concatenate(view(out), pieces, wrap_dim(dim, out));
}

Tensor flip(const Tensor& self, IntArrayRef dims) {
  Tensor out = at::empty_like(self);
  kernels::flip(raw_view(out), raw_view(self),
                self.dim() == 0 || dims.empty() ? DimSet() : dim_set(dims, self));
  return out;
}

template <Triangle kTriangle>
void keep_triangle(const Tensor& out, const Tensor& self, int64_t diagonal) {
  kernels::keep_triangle(view(out), view(self), kTriangle, diagonal);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.structured<structured_cat>("cat", cat);
  table.add("flip", flip);
  table.add("roll", at::native::roll);
  table.structured<structured_tril>("tril", keep_triangle<Triangle::Lower>);
  table.structured<structured_triu>("triu", keep_triangle<Triangle::Upper>);
}

}  // namespace ocl::aten
