#include <ATen/native/IndexingUtils.h>

#include "kernels/indexing/indexing.h"
#include "kernels/indexing/nonzero.h"
#include "torch/device/memory.h"
#include "torch/ops/composed.h"
#include "torch/ops/indexing/scatter_order.h"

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
  Indexing indexing_ = ordered_if_asked({.wraps = true});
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
  warn_if_expanded("index_put_", self);
  for (const OptionalTensor index : indices) {
    if (index && index->defined()) at::assert_no_overlap(self, *index);
  }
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

Tensor allocate_counts(int64_t count, const Tensor& mask) {
  return allocate({count}, mask.options().dtype(mask.numel() < INT32_MAX ? at::kInt : at::kLong));
}

// How many elements are true up to each, in row-major order.
Tensor running_count(const Tensor& mask) {
  Tensor counts = allocate_counts(mask.numel(), mask);
  return at::cumsum_out(counts, mask.flatten(), 0, counts.scalar_type());
}

struct CountedMask {
  explicit CountedMask(const Tensor& self)
      : mask(self.to(at::kBool).contiguous()),
        counts(allocate_counts(kernels::chunks_of_mask(view(mask)), mask)) {
    kernels::count_true(view(counts), view(mask));
  }

  Tensor list_in(Tensor out) const {
    kernels::list_coordinates(view(out), view(mask), view(counts));
    return out;
  }

  Tensor mask;
  Tensor counts;
};

Tensor nonzero(const Tensor& self) {
  const CountedMask counted(self);
  const int64_t count = self.numel() == 0 ? 0 : counted.counts[-1].item<int64_t>();
  return counted.list_in(allocate({self.dim(), count}, self.options().dtype(at::kLong)).t());
}

Tensor nonzero_static(const Tensor& self, int64_t size, int64_t fill) {
  TORCH_CHECK(size >= 0, "nonzero_static: 'size' must be an non-negative integer");
  return CountedMask(self).list_in(
      at::full({size, self.dim()}, fill, self.options().dtype(at::kLong)));
}

Tensor& masked_scatter(Tensor& self, const Tensor& mask, const Tensor& source) {
  at::assert_no_internal_overlap(self);
  TORCH_CHECK(self.scalar_type() == source.scalar_type(),
              "masked_scatter: expected self and source to have same dtypes but got ",
              self.scalar_type(), " and ", source.scalar_type());
  TORCH_CHECK(mask.scalar_type() == at::kBool,
              "masked_scatter_ only supports boolean masks, but got mask with dtype ",
              mask.scalar_type());
  const Tensor chosen = mask.expand_as(self);
  const Tensor values = (source.is_alias_of(self) ? source.clone() : source).reshape(-1);
  kernels::masked_scatter(view(self), view(chosen), view(running_count(chosen).view(self.sizes())),
                          view(values));
  return self;
}

Tensor masked_select(const Tensor& self, const Tensor& mask) {
  TORCH_CHECK(mask.scalar_type() == at::kBool, "masked_select: expected BoolTensor for mask");
  const std::vector<Tensor> both = at::broadcast_tensors({at::atleast_1d(self), mask});
  return aten::index(both[0], IndexList({OptionalTensor(both[1])}));
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  add_with_out_form<index>(table, "index.Tensor");
  table.add("_index_put_impl_", index_put);
  add_with_out_form<nonzero>(table, "nonzero");
  add_with_out_form<nonzero_static>(table, "nonzero_static");
  table.add("masked_scatter_", masked_scatter);
  add_with_out_form<masked_select>(table, "masked_select");
}

}  // namespace ocl::aten
