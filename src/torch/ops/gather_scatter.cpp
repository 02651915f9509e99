#include "kernels/indexing.h"
#include "torch/device/memory.h"
#include "torch/device/transfer.h"
#include "torch/dispatch/table.h"
#include "torch/ops/scatter_order.h"

// Operators that index one dimension with one tensor.
namespace ocl::aten {
namespace {

using namespace at::meta;
using kernels::Indexing;

// An index for each element, as `gather` has.
Indexing by_element(const Tensor& self, int64_t dim, const Tensor& index) {
  const View indices = view_with_dims(index);
  return Indexing::along(wrap_dim(dim, self), indices.sizes, indices);
}

// An index for each slice, as `index_select` has.
Indexing by_slice(const Tensor& self, int64_t dim, const Tensor& index) {
  const size_t along = wrap_dim(dim, self);
  Dims shape = view_with_dims(self).sizes;
  shape[along] = index.numel();
  View indices = view_with_dims(index);
  for (size_t d = along + 1; d < shape.size(); ++d) indices = indices.unsqueeze(1);
  return Indexing::along(along, shape, indices);
}

// Makes `out` a copy of `self`, for a scatter to change.
View starting_from(const Tensor& out, const Tensor& self) {
  require_any_order();
  if (!out.is_same(self)) copy_elements(out, self);
  return view_with_dims(out);
}

// The source of `scatter` may be larger than the index.
View under(const Tensor& source, const Tensor& index) {
  const View whole = view_with_dims(source);
  return whole.with_layout(view_with_dims(index).sizes, whole.strides);
}

void gather(const Tensor& out, const Tensor& self, int64_t dim, const Tensor& index,
            bool /*sparse*/) {
  if (index.numel() == 0) return;
  kernels::gather("gather", view_with_dims(out), view_with_dims(self),
                  by_element(self, dim, index));
}

void scatter(const Tensor& out, const Tensor& self, int64_t dim, const Tensor& index,
             const Tensor& source) {
  const View to = starting_from(out, self);
  if (index.numel() > 0)
    kernels::scatter("scatter", to, by_element(self, dim, index), under(source, index));
}

void scatter_value(const Tensor& out, const Tensor& self, int64_t dim, const Tensor& index,
                   const Scalar& value) {
  const Number converted = number_for(value, self.scalar_type());
  const View to = starting_from(out, self);
  if (index.numel() > 0) kernels::scatter("scatter", to, by_element(self, dim, index), converted);
}

void scatter_add(const Tensor& out, const Tensor& self, int64_t dim, const Tensor& index,
                 const Tensor& source) {
  const View to = starting_from(out, self);
  if (index.numel() > 0)
    kernels::scatter_add("scatter_add", to, by_element(self, dim, index), under(source, index));
}

struct IndexSelectMeta : at::impl::MetaBase {
  void meta(const Tensor& self, int64_t dim, const Tensor& index) {
    TORCH_CHECK_INDEX(index.dim() <= 1, "index_select(): Index is supposed to be a vector");
    TORCH_CHECK(index.scalar_type() == at::kLong || index.scalar_type() == at::kInt,
                "index_select(): Expected dtype int32 or int64 for index");
    TORCH_CHECK_INDEX(self.dim() > 0 || index.numel() == 1,
                      "index_select(): Index to scalar can have only 1 value");
    const size_t along = wrap_dim(dim, self);
    at::DimVector sizes(self.sizes());
    if (!sizes.empty()) sizes[along] = index.numel();
    set_output_raw_strided(0, sizes, {}, self.options());
    at::assert_no_internal_overlap(maybe_get_output());
    at::assert_no_overlap(maybe_get_output(), self);
    at::assert_no_overlap(maybe_get_output(), index);
  }
};

void index_select(const Tensor& out, const Tensor& self, int64_t dim, const Tensor& index) {
  kernels::gather("index_select", view_with_dims(out), view_with_dims(self),
                  by_slice(self, dim, index));
}

void index_copy(const Tensor& out, const Tensor& self, int64_t dim, const Tensor& index,
                const Tensor& source) {
  kernels::scatter("index_copy", starting_from(out, self), by_slice(self, dim, index),
                   view_with_dims(source));
}

void index_add(const Tensor& out, const Tensor& self, int64_t dim, const Tensor& index,
               const Tensor& source, const Scalar& alpha) {
  const Tensor scaled = alpha.equal(1) ? source : at::mul(source, alpha).to(source.scalar_type());
  kernels::scatter_add("index_add", starting_from(out, self), by_slice(self, dim, index),
                       view_with_dims(scaled));
}

Tensor embedding_backward(const Tensor& grad, const Tensor& indices, int64_t rows,
                          int64_t padding_row, bool scales_by_frequency) {
  const Tensor flat = indices.flatten();
  Tensor sums = at::zeros({rows, grad.size(-1)}, grad.options());
  sums.index_add_(0, flat, grad.reshape({flat.numel(), grad.size(-1)}));
  if (scales_by_frequency) {
    const Tensor counts =
        at::zeros({rows}, flat.options()).index_add_(0, flat, at::ones_like(flat));
    sums.div_(counts.clamp_min(1).unsqueeze(1));
  }
  if (padding_row >= 0) sums[padding_row].zero_();
  return sums;
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.structured<structured_gather>("gather", gather);
  table.structured<structured_scatter_src>("scatter.src", scatter);
  table.structured<structured_scatter_value>("scatter.value", scatter_value);
  table.structured<structured_scatter_add>("scatter_add", scatter_add);
  table.structured<IndexSelectMeta>("index_select", index_select);
  table.structured<structured_index_copy>("index_copy", index_copy);
  table.structured<structured_index_add>("index_add", index_add);
  table.add("embedding_dense_backward", embedding_backward);
}

}  // namespace ocl::aten
