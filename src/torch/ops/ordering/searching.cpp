#include <ATen/ScalarOps.h>

#include "kernels/reduction/reductions.h"
#include "kernels/sorting/search.h"
#include "torch/dispatch/table.h"

namespace ocl::aten {
namespace {

using namespace at::meta;
using kernels::Side;
using SideName = std::optional<std::string_view>;

// Up to this many candidates, comparing with each is quicker than sorting them.
constexpr int64_t kMostCompared = 256;

Tensor as_tensor(const Tensor& values) { return values; }
Tensor as_tensor(const Scalar& value) { return at::native::wrapped_scalar_tensor(value); }

void prepare_positions(at::impl::MetaBase& meta, const Tensor& sorted, const Tensor& values,
                       bool narrow) {
  TORCH_CHECK(sorted.dim() > 0,
              "torch.searchsorted(): boundaries tensor should have positive dimension, but got 0 "
              "dimension");
  TORCH_CHECK(values.dim() > 0 || sorted.dim() == 1,
              "torch.searchsorted(): input value can be a scalar only when boundaries tensor "
              "dimension is 1, but we got boundaries tensor dim(",
              sorted.dim(), ")");
  const auto batch = [](const Tensor& it) { return it.sizes().slice(0, it.dim() - 1); };
  TORCH_CHECK(sorted.dim() == 1 || batch(sorted) == batch(values),
              "torch.searchsorted(): boundaries tensor should be 1 dimension or the first N-1 "
              "dimensions of boundaries tensor and input value tensor must match, but we got "
              "boundaries tensor ",
              sorted.sizes(), " and input value tensor ", values.sizes());
  TORCH_CHECK(!narrow || sorted.size(-1) < INT_MAX,
              "torch.searchsorted(): the size of boundaries' last dimension should be less than ",
              INT_MAX, ", but we got ", sorted.size(-1));
  meta.set_output_raw_strided(0, values.sizes(), {},
                              sorted.options().dtype(narrow ? at::kInt : at::kLong));
}

template <class Values>
struct SearchMeta : at::impl::MetaBase {
  void meta(const Tensor& sorted, const Values& values, bool narrow, bool right, SideName side,
            const OptionalTensor& sorter) {
    TORCH_CHECK(!side || side == "left" || side == "right",
                "torch.searchsorted(): side can only be 'left' or 'right' but got ", *side);
    TORCH_CHECK(!right || side != "left",
                "torch.searchsorted(): side and right can't be set to opposites, got side of left "
                "while right was True");
    if (sorter && sorter->defined()) {
      TORCH_CHECK(sorter->sizes() == sorted.sizes(),
                  "torch.searchsorted(): boundary and sorter must have the same size, but got "
                  "boundary tensor ",
                  sorted.sizes(), " and got sorter tensor ", sorter->sizes());
      TORCH_CHECK(sorter->scalar_type() == at::kLong,
                  "torch.searchsorted(): sorter must be a tensor of long dtype but got dtype ",
                  sorter->scalar_type());
    }
    prepare_positions(*this, sorted, as_tensor(values), narrow);
  }
};

template <class Values>
void search(const Tensor& out, const Tensor& sequence, const Values& values, bool /*narrow*/,
            bool right, SideName side, const OptionalTensor& sorter) {
  const Tensor sorted = sorter && sorter->defined() ? sequence.gather(-1, *sorter) : sequence;
  const DType common = dtype_of(at::result_type(sorted, values));
  kernels::search_sorted(view(out), operand(values, common),
                         view(out.is_alias_of(sorted) ? sorted.clone() : sorted), common,
                         right || side == "right" ? Side::Right : Side::Left);
}

template <class Values>
struct BucketMeta : at::impl::MetaBase {
  void meta(const Values& values, const Tensor& boundaries, bool narrow, bool /*right*/) {
    TORCH_CHECK(boundaries.dim() == 1, "boundaries tensor must be 1 dimension, but got dim(",
                boundaries.dim(), ")");
    prepare_positions(*this, boundaries, as_tensor(values), narrow);
  }
};

template <class Values>
void bucketize(const Tensor& out, const Values& values, const Tensor& boundaries, bool narrow,
               bool right) {
  search(out, boundaries, values, narrow, right, std::nullopt, std::nullopt);
}

void isin_tensor(const Tensor& out, const Tensor& elements, const Tensor& candidates,
                 bool /*assume_unique*/, bool invert) {
  const ScalarType type = at::result_type(elements, candidates);
  const DType common = dtype_of(type);
  const Tensor flat = candidates.dim() == 0 ? candidates : candidates.flatten();
  if (flat.numel() <= kMostCompared || elements.numel() <= kMostCompared) {
    return kernels::is_in(view(out), view(elements), operand(flat, common), common, invert);
  }
  const Tensor sorted = std::get<0>(flat.to(type).sort());
  kernels::is_in_sorted(view(out), operand(elements, common), view(sorted), invert);
}

void isin_scalar(const Tensor& out, const Tensor& elements, const Scalar& candidate,
                 bool /*assume_unique*/, bool invert) {
  const DType common = dtype_of(at::result_type(elements, candidate));
  kernels::is_in(view(out), view(elements), operand(candidate, common), common, invert);
}

void scalar_isin(const Tensor& out, const Scalar& element, const Tensor& candidates,
                 bool /*assume_unique*/, bool invert) {
  out.copy_(invert ? candidates.ne(element).all() : candidates.eq(element).any());
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.structured<SearchMeta<Tensor>>("searchsorted.Tensor", search<Tensor>);
  table.structured<SearchMeta<Scalar>>("searchsorted.Scalar", search<Scalar>);
  table.structured<BucketMeta<Tensor>>("bucketize.Tensor", bucketize<Tensor>);
  table.structured<BucketMeta<Scalar>>("bucketize.Scalar", bucketize<Scalar>);
  table.structured<structured_isin_Tensor_Tensor>("isin.Tensor_Tensor", isin_tensor);
  table.structured<structured_isin_Tensor_Scalar>("isin.Tensor_Scalar", isin_scalar);
  table.structured<structured_isin_Scalar_Tensor>("isin.Scalar_Tensor", scalar_isin);
}

}  // namespace ocl::aten
