#include "torch/nested/sequences.h"

#include "torch/dispatch/table.h"

namespace ocl::aten::nested {
namespace {

Tensor along_first(const Tensor& mask, const Tensor& model) {
  at::DimVector sizes(mask.sizes());
  sizes.resize(model.dim(), 1);
  return mask.view(sizes);
}

const Tensor& only_offsets(const char* name, at::TensorList offsets, const Tensor& tensor) {
  TORCH_CHECK(offsets.size() == 1 && offsets[0].dim() == 1 && offsets[0].numel() > 0, name,
              "(): only a single jagged dim is supported for now");
  TORCH_CHECK(offsets[0].device() == tensor.device(), name,
              "(): Expected all tensors to be on the same device");
  return offsets[0];
}

Tensor jagged_to_padded(const Tensor& values, at::TensorList offsets, IntArrayRef lengths,
                        double padding) {
  TORCH_CHECK(lengths.size() == 1, "_jagged_to_padded_dense_forward(): expected one max length");
  return pad(values, only_offsets("_jagged_to_padded_dense_forward", offsets, values), lengths[0],
             padding);
}

Tensor padded_to_jagged(const Tensor& padded, at::TensorList all, std::optional<int64_t> total) {
  const Tensor& offsets = only_offsets("_padded_dense_to_jagged_forward", all, padded);
  TORCH_CHECK(padded.dim() >= 2 && padded.size(0) + 1 == offsets.numel(),
              "_padded_dense_to_jagged_forward(): ", offsets.numel(),
              " offsets do not fit a padded tensor of size ", padded.sizes());
  return unpad(padded, offsets, total ? *total : offsets[-1].item<int64_t>());
}

}  // namespace

bool differs_only_in_length(const Tensor& nested) {
  if (!nested.is_nested() || nested.dim() < 2 || nested.size(0) == 0) return false;
  const Tensor others = item_sizes(nested).slice(1, 1);
  return others.eq(others[0]).all().item<bool>();
}

Tensor dense_values(const Tensor& nested) {
  const Tensor dense = nested.contiguous();
  // A view of some items has all of them in its buffer.
  const Tensor values = dense.values();
  return values.numel() == dense.numel() ? values
                                         : dense.clone(at::MemoryFormat::Contiguous).values();
}

Tensor tokens_of(const Tensor& nested) {
  TORCH_CHECK(differs_only_in_length(nested),
              "Expected a nested tensor whose items differ only in their first dimension");
  at::DimVector sizes = {lengths_of(nested).sum().item<int64_t>()};
  for (int64_t dim = 2; dim < nested.dim(); ++dim) sizes.push_back(nested.size(dim));
  return dense_values(nested).view(sizes);
}

Tensor with_tokens(const Tensor& lengths, const Tensor& tokens) {
  const Tensor sizes = at::tensor(tokens.sizes(), lengths.options()).repeat({lengths.numel(), 1});
  sizes.select(1, 0).copy_(lengths);
  const auto [strides, offsets] = at::_nested_compute_contiguous_strides_offsets(sizes);
  return at::_nested_view_from_buffer(tokens.contiguous().view(-1), sizes, strides, offsets);
}

Extents::Extents(const Tensor& lengths, c10::Device device)
    : rows(at::stack({lengths.cumsum(0) - lengths, lengths}, 1).to(device)),
      longest(lengths.max().item<int64_t>()) {}

Tensor offsets_of(const Tensor& lengths, c10::Device device) {
  return at::constant_pad_nd(lengths.cumsum(0), {1, 0}).to(device);
}

Tensor pad(const Tensor& tokens, const Tensor& offsets, int64_t length, double padding) {
  const Tensor places =
      offsets.slice(0, 0, -1).unsqueeze(1) + at::arange(length, offsets.options());
  const Tensor is_token = places.lt(offsets.slice(0, 1).unsqueeze(1));
  at::DimVector sizes(places.sizes());
  sizes.append(tokens.sizes().begin() + 1, tokens.sizes().end());
  // The largest int64 arrives as the double above it.
  const Scalar value = tokens.scalar_type() == at::kLong && padding >= 0x1p63
                           ? Scalar(std::numeric_limits<int64_t>::max())
                           : Scalar(padding);
  if (tokens.size(0) == 0) return at::full(sizes, value, tokens.options());
  Tensor padded = tokens.index_select(0, (places * is_token).flatten()).view(sizes);
  return padded.masked_fill_(along_first(~is_token, padded), value);
}

Tensor unpad(const Tensor& padded, const Tensor& offsets, int64_t tokens) {
  const Tensor places = at::arange(tokens, offsets.options());
  const Tensor items = at::searchsorted(offsets.slice(0, 1).contiguous(), places,
                                        /*out_int32=*/false, /*right=*/true);
  return padded.index({items, places - offsets.index_select(0, items)});
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("_jagged_to_padded_dense_forward", jagged_to_padded);
  table.add("_padded_dense_to_jagged_forward", padded_to_jagged);
}

}  // namespace ocl::aten::nested
