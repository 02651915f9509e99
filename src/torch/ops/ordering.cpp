#include "kernels/reductions.h"
#include "kernels/scan.h"
#include "kernels/sort.h"
#include "torch/dispatch/table.h"

// Scans, sorts and searches.
namespace ocl::aten {
namespace {

using namespace at::meta;
using kernels::SortOrder;

template <const kernels::Reducer& kReducer>
void scan(const Tensor& out, const Tensor& self, int64_t dim, std::optional<ScalarType> /*dtype*/) {
  kernels::scan(&kReducer == &kernels::kSum ? "cumsum" : "cumprod", kReducer, view_with_dims(out),
                view_with_dims(self), wrap_dim(dim, self));
}

void sort(const Tensor& values, const Tensor& indices, const Tensor& self,
          std::optional<bool> /*stable: it always is*/, int64_t dim, bool descending) {
  kernels::sort(view_with_dims(values), view_with_dims(indices),
                view_with_dims(values.is_alias_of(self) ? self.clone() : self), wrap_dim(dim, self),
                descending ? SortOrder::Descending : SortOrder::Ascending);
}

void topk(const Tensor& values, const Tensor& indices, const Tensor& self, int64_t /*k*/,
          int64_t dim, bool largest, bool /*sorted*/) {
  sort(values, indices, self, true, dim, largest);
}

void isin_tensor(const Tensor& out, const Tensor& elements, const Tensor& candidates,
                 bool /*assume_unique*/, bool invert) {
  const DType common = dtype_of(at::result_type(elements, candidates));
  const Tensor flat = candidates.dim() == 0 ? candidates : candidates.flatten();
  kernels::is_in(view(out), view(elements), operand(flat, common), common, invert);
}

void isin_scalar(const Tensor& out, const Tensor& elements, const Scalar& candidate,
                 bool /*assume_unique*/, bool invert) {
  const DType common = dtype_of(at::result_type(elements, candidate));
  kernels::is_in(view(out), view(elements), operand(candidate, common), common, invert);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.structured<structured_cumsum>("cumsum", scan<kernels::kSum>);
  table.structured<structured_cumprod>("cumprod", scan<kernels::kProduct>);
  table.structured<structured_sort_stable>("sort.stable", sort);
  table.structured<structured_topk>("topk", topk);
  table.structured<structured_isin_Tensor_Tensor>("isin.Tensor_Tensor", isin_tensor);
  table.structured<structured_isin_Tensor_Scalar>("isin.Tensor_Scalar", isin_scalar);
}

}  // namespace ocl::aten
