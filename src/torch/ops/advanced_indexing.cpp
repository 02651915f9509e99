#include <ATen/native/IndexingUtils.h>

#include "kernels/indexing.h"
#include "torch/device/memory.h"
#include "torch/dispatch/table.h"
#include "torch/ops/scatter_order.h"

// tensor[indices], with index tensors and masks.
namespace ocl::aten {
namespace {

using IndexList = c10::List<OptionalTensor>;
using kernels::Indexing;

// NumPy's rule: the indices broadcast together, and their shape takes the place of the indexed
// dimensions if those are neighbours, and otherwise comes first.
class AdvancedIndex {
 public:
  AdvancedIndex(const Tensor& self, const IndexList& list) {
    TORCH_CHECK_INDEX(std::ssize(list) <= self.dim(), "too many indices for tensor of dimension ",
                      self.dim(), " (got ", list.size(), ")");
    at::native::checkIndexTensorTypes(list, /*allow_int=*/true);
    tensors_ = at::native::expandTensors(self, list);
    tensors_.resize(self.dim());

    at::DimVector common;
    Dims indexed;
    for (int64_t dim = 0; dim < self.dim(); ++dim) {
      Tensor& index = tensors_[dim];
      if (!index.defined()) continue;
      TORCH_CHECK_INDEX(
          at::are_expandable(common, index.sizes()),
          "shape mismatch: indexing tensors could not be broadcast together with shapes ",
          IntArrayRef(common), ", ", index.sizes());
      common = at::infer_size_dimvector(common, index.sizes());
      index = index.to(self.device());
      indexed.push_back(dim);
    }
    const bool are_neighbours =
        !indexed.empty() && indexed.back() - indexed[0] < std::ssize(indexed);
    lay_out(self, dims(common), are_neighbours ? indexed[0] : 0);
  }

  const Indexing& indexing() const { return indexing_; }
  IntArrayRef shape() const { return {indexing_.shape.data(), indexing_.shape.size()}; }

 private:
  void lay_out(const Tensor& self, const Dims& common, size_t place) {
    for (int64_t dim = 0; dim < self.dim(); ++dim) {
      if (tensors_[dim].defined()) continue;
      indexing_.shape.push_back(self.size(dim));
      indexing_.followed.push_back(dim);
    }
    const size_t dims_after = indexing_.shape.size() - place;
    for (size_t d = 0; d < common.size(); ++d) {
      indexing_.shape.insert(place + d, common[d]);
      indexing_.followed.insert(place + d, Indexing::kNone);
    }
    for (size_t dim = 0; dim < tensors_.size(); ++dim) {
      if (!tensors_[dim].defined()) continue;
      View values = view(tensors_[dim]);
      for (size_t d = 0; d < dims_after; ++d) values = values.unsqueeze(values.rank());
      indexing_.indices.push_back({dim, values});
    }
  }

  std::vector<Tensor> tensors_;
  Indexing indexing_ = {.wraps = true};
};

void check_on_ocl(const Tensor& self) {
  TORCH_CHECK(self.is_privateuseone(),
              "indices should be either on cpu or on the same device as the indexed tensor (",
              self.device(), ")");
}

Tensor index(const Tensor& self, const IndexList& indices) {
  check_on_ocl(self);
  const AdvancedIndex advanced(self, indices);
  Tensor out = allocate(advanced.shape(), self.options());
  kernels::gather("index", view(out), view(self), advanced.indexing());
  return out;
}

// tensor[mask] = scalar needs no list of positions, and so no wait for the device.
bool fills_under_mask(Tensor& self, const IndexList& indices, const Tensor& values) {
  if (indices.size() != 1 || values.dim() != 0) return false;
  Tensor mask = indices.get(0).value_or(Tensor());
  if (!mask.defined() || mask.scalar_type() != at::kBool || mask.device() != self.device() ||
      mask.dim() > self.dim() || mask.sizes() != self.sizes().slice(0, mask.dim())) {
    return false;
  }
  while (mask.dim() < self.dim()) mask = mask.unsqueeze(-1);
  self.masked_fill_(mask, values);
  return true;
}

Tensor& index_put(Tensor& self, const IndexList& indices, const Tensor& values, bool accumulates,
                  bool /*unsafe*/) {
  check_on_ocl(self);
  check_same_dtype("index_put", self, values);
  at::assert_no_overlap(self, values);
  if (!accumulates && fills_under_mask(self, indices, values)) return self;
  require_any_order();
  const AdvancedIndex advanced(self, indices);
  TORCH_CHECK(at::is_expandable_to(values.sizes(), advanced.shape()),
              "shape mismatch: value tensor of shape ", values.sizes(),
              " cannot be broadcast to indexing result of shape ", advanced.shape());
  const Tensor source = values.dim() == 0 ? values.to(self.device()) : values;
  if (accumulates) {
    kernels::scatter_add("index_put", view(self), advanced.indexing(), view(source));
  } else {
    kernels::scatter("index_put", view(self), advanced.indexing(), view(source));
  }
  return self;
}

Tensor nonzero(const Tensor& self) {
  const Tensor mask = self.to(at::kBool);
  const Tensor running_count = mask.flatten().cumsum(0);
  const int64_t count = mask.numel() == 0 ? 0 : running_count[-1].item<int64_t>();
  Tensor out = allocate({self.dim(), count}, running_count.options()).t();
  if (out.numel() > 0)
    kernels::list_coordinates(view(out), view(mask), view(running_count.view(self.sizes())));
  return out;
}

Tensor masked_select(const Tensor& self, const Tensor& mask) {
  TORCH_CHECK(mask.scalar_type() == at::kBool, "masked_select: expected BoolTensor for mask");
  const std::vector<Tensor> both = at::broadcast_tensors({at::atleast_1d(self), mask});
  return aten::index(both[0], IndexList({OptionalTensor(both[1])}));
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("index.Tensor", index);
  table.add("_index_put_impl_", index_put);
  table.add("nonzero", nonzero);
  table.add("masked_select", masked_select);
}

}  // namespace ocl::aten
