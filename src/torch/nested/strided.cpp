#include "torch/dispatch/shared_kernels.h"
#include "torch/dispatch/table.h"
#include "torch/nested/sequences.h"

// Nested tensors of the strided layout. The jagged one is Python code on dense operators.
namespace ocl::aten::nested {
namespace {

using c10::DispatchKey;

// clang-format off
constexpr std::string_view kShared[] = {
    // Structure
    "_nested_from_padded_and_nested_example", "_nested_select_backward", "_nested_tensor_size",
    "_nested_tensor_storage_offsets", "_nested_tensor_strides", "_to_copy", "alias", "cat", "chunk",
    "clone", "copy", "detach", "empty_like", "fill", "is_same_size", "narrow", "normal", "ones_like",
    "select", "split_with_sizes", "squeeze", "transpose", "unbind", "unsqueeze", "values", "view",
    "zero",
    // Pointwise
    "abs", "add", "cos", "div", "eq", "ge", "gelu", "gelu_backward", "gt", "isinf", "isnan",
    "isneginf", "isposinf", "logical_not", "masked_fill", "mul", "native_dropout",
    "native_dropout_backward", "neg", "relu", "sgn", "silu", "silu_backward", "sin", "sqrt", "sub",
    "tanh", "threshold_backward", "where",
    // Layers
    "_safe_softmax", "_softmax", "_softmax_backward_data", "all", "bmm", "embedding", "linear",
    "linear_backward", "matmul", "matmul_backward", "value_selecting_reduction_backward",
};
// clang-format on

Tensor as_rows(const Tensor& nested, IntArrayRef shape) {
  const auto rank = std::ssize(shape);
  TORCH_CHECK(
      rank > 0 && nested.dim() > rank &&
          item_sizes(nested).slice(1, -rank).eq(at::tensor(shape, at::kLong)).all().item<bool>(),
      "normalized_shape extends into irregular dimensions for the nested tensor, or does "
      "not match its last dimensions: ",
      shape);
  at::DimVector sizes = {-1};
  sizes.append(shape.begin(), shape.end());
  return dense_values(nested).view(sizes);
}

Tensor shaped_as(const Tensor& nested, const Tensor& values) {
  return at::detail::make_tensor<at::native::NestedTensorImpl>(values.reshape(-1),
                                                               item_sizes(nested).clone());
}

std::tuple<Tensor, Tensor, Tensor> normalize(const Tensor& input, IntArrayRef shape,
                                             const OptionalTensor& weight,
                                             const OptionalTensor& bias, double epsilon) {
  const auto [out, mean, scale] =
      at::native_layer_norm(as_rows(input, shape), shape, weight, bias, epsilon);
  return {shaped_as(input, out), mean, scale};
}

std::tuple<Tensor, Tensor, Tensor> normalize_backward(const Tensor& grad, const Tensor& input,
                                                      IntArrayRef shape, const Tensor& mean,
                                                      const Tensor& scale,
                                                      const OptionalTensor& weight,
                                                      const OptionalTensor& bias,
                                                      std::array<bool, 3> wanted) {
  const auto [of_input, of_weight, of_bias] = at::native_layer_norm_backward(
      as_rows(grad, shape), as_rows(input, shape), shape, mean, scale, weight, bias, wanted);
  return {wanted[0] ? shaped_as(input, of_input) : Tensor(), of_weight, of_bias};
}

Tensor to_padded(const Tensor& self, double padding, at::OptionalIntArrayRef sizes) {
  if (sizes || self.numel() == 0 || !differs_only_in_length(self)) {
    return at::native::NestedTensor_to_padded_tensor_generic(self, padding, sizes);
  }
  const Tensor lengths = lengths_of(self);
  return pad(tokens_of(self), offsets_of(lengths, self.device()), lengths.max().item<int64_t>(),
             padding);
}

bool is_left_aligned(const Tensor& self, const Tensor& is_token) {
  TORCH_CHECK(is_token.scalar_type() == at::kBool,
              "Expected mask to be of ScalarType Bool, but got ", is_token.scalar_type(),
              " instead.");
  TORCH_CHECK(self.dim() == 3 && is_token.sizes() == self.sizes().slice(0, 2),
              "Expected an input of size (N, L, D) and a mask of size (N, L), but got ",
              self.sizes(), " and ", is_token.sizes());
  return !is_token.slice(1, 1).gt(is_token.slice(1, 0, -1)).any().item<bool>();
}

Tensor nest_by_mask(const Tensor& self, const Tensor& is_token, bool checks) {
  TORCH_CHECK(is_left_aligned(self, is_token) || !checks, "Mask must be left-aligned without gaps");
  const Tensor lengths = (~is_token).cumsum(1).eq(0).sum(1).cpu();
  const Tensor tokens =
      unpad(self, offsets_of(lengths, self.device()), lengths.sum().item<int64_t>());
  return at::detail::make_tensor<at::native::NestedTensorImpl>(
      tokens.reshape(-1), at::stack({lengths, at::full_like(lengths, self.size(2))}, 1));
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  share<DispatchKey::CPU>(library, "_nested_from_padded");
  share<DispatchKey::CPU>(library, "_nested_view_from_buffer");
  Table table(library);
  table.add("_nested_tensor_from_mask_left_aligned", is_left_aligned);
  table.add("_nested_tensor_from_mask", nest_by_mask);
}

TORCH_LIBRARY_IMPL(aten, NestedTensorPrivateUse1, library) {
  share_listed<DispatchKey::NestedTensorCPU>(library, kShared);
  library.impl("native_layer_norm", normalize);
  library.impl("native_layer_norm_backward", normalize_backward);
  library.impl("to_padded_tensor", to_padded);
}

}  // namespace ocl::aten::nested
