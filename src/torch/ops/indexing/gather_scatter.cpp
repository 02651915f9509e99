#include <ATen/native/ReductionType.h>

#include "kernels/indexing/indexing.h"
#include "torch/device/memory.h"
#include "torch/device/transfer.h"
#include "torch/ops/composed.h"
#include "torch/ops/indexing/scatter_order.h"

// Operators that index one dimension with one tensor.
namespace ocl::aten {
namespace {

using namespace at::meta;
using at::native::ReductionType;
using kernels::Indexing;

// An index for each element, as `gather` has.
Indexing by_element(const Tensor& self, int64_t dim, const Tensor& index) {
  const View indices = view_with_dims(index);
  return ordered_if_asked(Indexing::along(wrap_dim(dim, self), indices.sizes, indices));
}

// An index for each slice, as `index_select` has.
Indexing by_slice(const Tensor& self, int64_t dim, const Tensor& index) {
  const size_t along = wrap_dim(dim, self);
  Dims shape = view_with_dims(self).sizes;
  shape[along] = index.numel();
  View indices = view_with_dims(index);
  for (size_t d = along + 1; d < shape.size(); ++d) indices = indices.unsqueeze(1);
  return ordered_if_asked(Indexing::along(along, shape, indices));
}

// Makes `out` a copy of `self`, for a scatter to change.
View starting_from(const Tensor& out, const Tensor& self) {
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

const kernels::Reducer& reducer_of(ReductionType type) {
  switch (type) {
    case ReductionType::MAX: return kernels::kMax;
    case ReductionType::MIN: return kernels::kMin;
    case ReductionType::PROD: return kernels::kProduct;
    default: return kernels::kSum;
  }
}

void reduce_into(const char* name, const Tensor& out, const Indexing& indexing, const View& source,
                 std::string_view reduction, bool includes_self) {
  const ReductionType type = at::native::get_reduction_enum(reduction);
  const kernels::Reducer& reducer = reducer_of(type);
  const View to = view_with_dims(out);
  require<Unsupported>(type != ReductionType::MEAN || to.dtype != DType::Bool, "bool has no mean");
  if (!includes_self) kernels::scatter(name, to, indexing, reducer.identity(0, to.dtype));
  kernels::scatter_reduce(name, reducer, to, indexing, source);
  if (type != ReductionType::MEAN) return;
  const at::TensorOptions counting =
      out.options().dtype(product(indexing.shape) < INT32_MAX ? at::kInt : at::kLong);
  const Tensor counts = at::full(out.sizes(), includes_self ? 1 : 0, counting);
  kernels::scatter_add(name, view_with_dims(counts), indexing, view(at::ones({}, counting)));
  out.div_(counts.clamp_min_(1),
           out.is_floating_point() ? std::nullopt : std::optional<std::string_view>("floor"));
}

void scatter_reduce(const Tensor& out, const Tensor& self, int64_t dim, const Tensor& index,
                    const Tensor& source, std::string_view reduction, bool includes_self) {
  starting_from(out, self);
  if (index.numel() == 0) return;
  reduce_into("scatter_reduce", out, by_element(self, dim, index), under(source, index), reduction,
              includes_self);
}

void scatter_with(const Tensor& out, const Tensor& self, int64_t dim, const Tensor& index,
                  const Tensor& source, std::string_view operation) {
  aten::scatter_reduce(out, self, dim, index, source, operation == "add" ? "sum" : "prod", true);
}

void scatter_value_with(const Tensor& out, const Tensor& self, int64_t dim, const Tensor& index,
                        const Scalar& value, std::string_view operation) {
  scatter_with(out, self, dim, index, at::full({}, value, self.options()).expand_as(index),
               operation);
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
    if (const Tensor& out = maybe_get_output(); out.defined()) {
      at::assert_no_internal_overlap(out);
      at::assert_no_overlap(out, self);
      at::assert_no_overlap(out, index);
    }
    set_output_raw_strided(0, sizes, {}, self.options());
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
  require<Unsupported>(self.is_complex() || !alpha.isComplex(), "alpha is complex");
  const Tensor scaled = alpha.equal(1) ? source : at::mul(source, alpha).to(source.scalar_type());
  kernels::scatter_add("index_add", starting_from(out, self), by_slice(self, dim, index),
                       view_with_dims(scaled));
}

void index_reduce(const Tensor& out, const Tensor& self, int64_t dim, const Tensor& index,
                  const Tensor& source, std::string_view reduction, bool includes_self) {
  starting_from(out, self);
  reduce_into("index_reduce", out, by_slice(self, dim, index), view_with_dims(source), reduction,
              includes_self);
}

Indexing slices_to_fill(const Tensor& self, int64_t dim, const Tensor& index) {
  TORCH_CHECK_INDEX(index.scalar_type() == at::kLong,
                    "index_fill_(): Expected dtype int64 for index.");
  TORCH_CHECK(index.dim() <= 1, "Index has to be a vector/scalar");
  warn_if_expanded("index_fill_", self);
  at::assert_no_overlap(self, index);
  Indexing indexing = by_slice(self, dim, index);
  indexing.wraps = true;
  indexing.is_ordered = false;  // the values are all alike
  return indexing;
}

Tensor& index_fill(Tensor& self, int64_t dim, const Tensor& index, const Scalar& value) {
  kernels::scatter("index_fill", view_with_dims(self), slices_to_fill(self, dim, index),
                   number_for(value, self.scalar_type()));
  return self;
}

Tensor& index_fill_from(Tensor& self, int64_t dim, const Tensor& index, const Tensor& value) {
  TORCH_CHECK(value.dim() == 0,
              "index_fill_ only supports a 0-dimensional value tensor, but got tensor with ",
              value.dim(), " dimension(s).");
  require<Unsupported>(self.is_complex() || !value.is_complex(), "the value is complex");
  if (value.is_cpu()) return aten::index_fill(self, dim, index, value.item());
  kernels::scatter("index_fill", view_with_dims(self), slices_to_fill(self, dim, index),
                   view(value.to(self.scalar_type())));
  return self;
}

// Into a vector, for each element of `index`.
Indexing by_position(const char* name, const Tensor& self, const Tensor& index) {
  TORCH_CHECK(index.scalar_type() == at::kLong, name,
              "(): Expected a long tensor for index, but got ", index.scalar_type());
  TORCH_CHECK_INDEX(self.numel() > 0 || index.numel() == 0, name,
                    "(): tried to index an empty tensor");
  return ordered_if_asked(
      {dims(index.sizes()), Dims(index.dim(), Indexing::kNone), {{0, view(index)}}, true});
}

Tensor take(const Tensor& self, const Tensor& index) {
  const Indexing indexing = by_position("take", self, index);
  Tensor out = allocate(index.sizes(), self.options());
  kernels::gather("take", view(out), view(self.reshape(-1)), indexing);
  return out;
}

Tensor& put(Tensor& self, const Tensor& index, const Tensor& source, bool accumulates) {
  const Indexing indexing = by_position("put_", self, index);
  check_same_dtype("put_()", self, source);
  TORCH_CHECK_INDEX(
      source.numel() == index.numel(),
      "put_(): Expected source and index to have the same number of elements, but got "
      "source.numel() = ",
      source.numel(), ", index.numel() = ", index.numel());
  at::assert_no_internal_overlap(self);
  at::assert_no_overlap(self, index);
  at::assert_no_overlap(self, source);
  const Tensor flat = self.reshape(-1);
  const Tensor values = source.reshape(index.sizes());
  if (accumulates) {
    kernels::scatter_add("put", view(flat), indexing, view(values));
  } else {
    kernels::scatter("put", view(flat), indexing, view(values));
  }
  return flat.is_alias_of(self) ? self : self.copy_(flat.view(self.sizes()));
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.structured<structured_gather>("gather", gather);
  table.structured<structured_scatter_src>("scatter.src", scatter);
  table.structured<structured_scatter_value>("scatter.value", scatter_value);
  table.structured<structured_scatter_add>("scatter_add", scatter_add);
  table.structured<structured_scatter_reduce_two>("scatter_reduce.two", scatter_reduce);
  table.structured<structured_scatter_reduce>("scatter.reduce", scatter_with);
  table.structured<structured_scatter_value_reduce>("scatter.value_reduce", scatter_value_with);
  table.structured<IndexSelectMeta>("index_select", index_select);
  table.structured<structured_index_copy>("index_copy", index_copy);
  table.structured<structured_index_add>("index_add", index_add);
  table.structured<structured_index_reduce>("index_reduce", index_reduce);
  table.add("index_fill_.int_Scalar", index_fill);
  table.add("index_fill_.int_Tensor", index_fill_from);
  add_with_out_form<take>(table, "take");
  table.add("put_", put);
}

}  // namespace ocl::aten
