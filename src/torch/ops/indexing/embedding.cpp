#include "kernels/indexing/embedding.h"

#include "kernels/sorting/search.h"
#include "torch/device/memory.h"
#include "torch/ops/layers.h"

namespace ocl::aten {
namespace {

using kernels::BagMode;

void check_indices(const char* name, const Tensor& indices) {
  TORCH_CHECK(indices.scalar_type() == at::kLong || indices.scalar_type() == at::kInt, name,
              ": Expected indices and offsets to have one of the following scalar types: Long, "
              "Int; but got ",
              indices.scalar_type());
}

Tensor embedding_backward(const Tensor& grad, const Tensor& indices, int64_t rows,
                          int64_t padding_row, bool scales_by_frequency) {
  const Tensor flat = indices.flatten();
  Tensor sums = at::zeros({rows, grad.size(-1)}, grad.options());
  const Tensor terms = grad.reshape({flat.numel(), grad.size(-1)});
  check_indices("embedding_backward", indices);
  if (!grad.is_complex() && flat.device() == grad.device() &&
      kernels::prefers_add_rows(view(sums))) {
    kernels::add_rows(view(sums), view(flat.contiguous()), view(terms.contiguous()));
  } else {
    sums.index_add_(0, flat, terms);
  }
  if (scales_by_frequency) {
    const Tensor counts =
        at::zeros({rows}, flat.options()).index_add_(0, flat, at::ones_like(flat));
    sums.div_(counts.clamp_min(1).unsqueeze(1));
  }
  if (padding_row >= 0) sums[padding_row].zero_();
  return sums;
}

// A row that is named twice is given the same values twice.
Tensor& embedding_renorm(Tensor& self, const Tensor& indices, double most, double order) {
  TORCH_CHECK(self.dim() == 2, "embedding_renorm_: Expected 2-dimensional tensor, but got ",
              self.dim(), "-dimensional tensor");
  check_indices("embedding_renorm_", indices);
  const c10::List<OptionalTensor> named({OptionalTensor(indices.flatten())});
  const Tensor rows = self.index(named).to(compute_options(self));
  const Tensor norms = at::linalg_vector_norm(rows, order, 1, /*keepdim=*/true);
  const Tensor scaled = at::where(norms > most, rows * (most / (norms + 1e-7)), rows);
  return self.index_put_(named, scaled.to(self.options()));
}

// Returns the result, the bag of each index, the bags' sizes, and the rows of the maxima.
std::tuple<Tensor, Tensor, Tensor, Tensor> embedding_bag(
    const Tensor& weight, const Tensor& indices, const Tensor& offsets, bool /*scales*/,
    int64_t mode, bool /*sparse*/, const OptionalTensor& scales, bool has_last_offset,
    int64_t padding_row) {
  require_floats(weight);
  check_indices("embedding_bag", indices);
  check_indices("embedding_bag", offsets);
  TORCH_CHECK(weight.dim() == 2, "weight has to be a 2D Tensor, but got Tensor of dimension ",
              weight.dim());
  TORCH_CHECK(offsets.dim() == 1, "offsets has to be a 1D Tensor, but got Tensor of dimension ",
              offsets.dim());
  require<Unsupported>(indices.dim() == 1 && mode >= 0 && mode <= 2, "the bags are not a list");
  TORCH_CHECK(!has_last_offset || offsets.numel() > 0,
              "include_last_offset: number of offset should be at least 1");
  const auto bag_mode = static_cast<BagMode>(mode);
  if (scales && scales->defined()) {
    TORCH_CHECK(bag_mode == BagMode::Sum,
                "embedding_bag: per_sample_weights only supported with mode='sum'");
    check_same_dtype("embedding_bag", weight, *scales);
    TORCH_CHECK(scales->sizes() == indices.sizes(),
                "embedding_bag: expected per_sample_weights to have the shape of the indices");
  }

  const int64_t bags = offsets.numel() - (has_last_offset ? 1 : 0);
  const at::TensorOptions counting = indices.options().dtype(at::result_type(indices, offsets));
  const Tensor out = allocate({bags, weight.size(1)}, weight.options());
  const Tensor owners = allocate(indices.sizes(), counting);
  // These two have CUDA's shapes, which torch.compile expects of any accelerator.
  const Tensor sizes =
      has_last_offset ? at::zeros(offsets.sizes(), counting) : allocate({bags}, counting);
  const bool is_max = bag_mode == BagMode::Max;
  const Tensor winners = is_max ? allocate(out.sizes(), counting) : allocate({0}, counting);
  kernels::embedding_bag({view(indices), view(offsets), optional_view(scales), padding_row},
                         bag_mode, view(out), view(sizes).slice(0, 0, bags),
                         is_max ? optional_view(winners) : std::nullopt, view(weight));
  kernels::find_segments(view(owners), view(offsets.slice(0, 1)));
  return {out, owners, sizes, winners};
}

// Indices after the last offset are in a bag of their own, whose gradient is 0.
Tensor gradient_of_each(const Tensor& grad, const Tensor& owners) {
  return at::constant_pad_nd(grad.to(compute_options(grad)), {0, 0, 0, 1}).index_select(0, owners);
}

// After a fallback the forward pass is the CPU's, which may leave out the bag of each index.
Tensor owners_of(const Tensor& indices, const Tensor& offsets, const Tensor& from_forward) {
  if (from_forward.numel() == indices.numel() || !offsets.defined()) return from_forward;
  return at::searchsorted(offsets.slice(0, 1).contiguous(),
                          at::arange(indices.numel(), offsets.options()),
                          /*out_int32=*/false, /*right=*/true);
}

Tensor bag_backward(const Tensor& grad, const Tensor& indices, const Tensor& offsets,
                    const Tensor& owners, const Tensor& all_sizes, const Tensor& winners,
                    int64_t rows, bool scales_by_frequency, int64_t mode, bool is_sparse,
                    const OptionalTensor& scales, int64_t padding_row) {
  const Tensor sizes = all_sizes.slice(0, 0, grad.size(0));
  if (static_cast<BagMode>(mode) == BagMode::Max) {
    Tensor sums = at::zeros({rows, grad.size(1)}, grad.options());
    if (rows == 0) return sums;
    return sums.scatter_add_(0, winners.to(at::kLong),
                             grad.masked_fill(sizes.eq(0).unsqueeze(1), 0));
  }
  const bool is_mean = static_cast<BagMode>(mode) == BagMode::Mean;
  const Tensor each = gradient_of_each(
      is_mean ? grad.to(compute_options(grad)) / sizes.clamp_min(1).unsqueeze(1) : grad,
      owners_of(indices, offsets, owners));
  if (scales && scales->defined()) each.mul_(scales->unsqueeze(1));
  return at::embedding_backward(each, indices, rows, padding_row, scales_by_frequency, is_sparse)
      .to(grad.scalar_type());
}

Tensor bag_dense_backward(const Tensor& grad, const Tensor& indices, const Tensor& owners,
                          const Tensor& sizes, const Tensor& winners, int64_t rows,
                          bool scales_by_frequency, int64_t mode, const OptionalTensor& scales,
                          int64_t padding_row) {
  return bag_backward(grad, indices, {}, owners, sizes, winners, rows, scales_by_frequency, mode,
                      /*is_sparse=*/false, scales, padding_row);
}

Tensor bag_scales_backward(const Tensor& grad, const Tensor& weight, const Tensor& indices,
                           const Tensor& offsets, const Tensor& owners, int64_t /*mode*/,
                           int64_t padding_row) {
  const Tensor products = gradient_of_each(grad, owners_of(indices, offsets, owners))
                              .mul_(weight.index_select(0, indices));
  return products.sum(1).masked_fill_(indices.eq(padding_row), 0).to(grad.options());
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("embedding_dense_backward", embedding_backward);
  table.add("embedding_renorm_", embedding_renorm);
  table.add("_embedding_bag", embedding_bag);
  table.add("_embedding_bag_forward_only", embedding_bag);
  table.add("_embedding_bag_backward", bag_backward);
  table.add("_embedding_bag_dense_backward", bag_dense_backward);
  table.add("_embedding_bag_per_sample_weights_backward", bag_scales_backward);
}

}  // namespace ocl::aten
