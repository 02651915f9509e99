#include <ATen/NestedTensorImpl.h>

#include "torch/ops/layers.h"

// The operators that nn.MultiheadAttention and nn.TransformerEncoder call in evaluation mode.
namespace ocl::aten {
namespace {

// (item, token), with true for padding.
constexpr int64_t kPaddingMask = 1;

// To be added to scores of (item, head, query, key). As in training, a float mask is additive.
OptionalTensor score_bias(const OptionalTensor& mask, std::optional<int64_t> type,
                          const Tensor& scores) {
  if (!mask || !mask->defined()) return std::nullopt;
  const Tensor bias =
      mask->is_floating_point()
          ? mask->to(scores.options())
          : at::zeros(mask->sizes(), scores.options()).masked_fill_(mask->to(at::kBool), -INFINITY);
  return type == kPaddingMask ? bias.unsqueeze(1).unsqueeze(1) : bias;
}

const at::native::NestedTensorImpl& parts_of(const Tensor& nested) {
  TORCH_CHECK(nested.is_nested() && nested.dim() == 3 && nested.is_contiguous(),
              "Expected a contiguous nested tensor of (item, token, feature)");
  return *at::native::get_nested_tensor_impl(nested);
}

// A nested tensor of (item, token, feature) is its tokens, one after another.
struct Sequences {
  Sequences(Tensor item_sizes, int64_t longest, c10::Device device) : sizes(std::move(item_sizes)) {
    const Tensor mask = at::arange(longest).lt(sizes.narrow(1, 0, 1));
    is_padding = (~mask).to(device);
    places = mask.flatten().nonzero().flatten().to(device);
  }
  explicit Sequences(const Tensor& nested)
      : Sequences(parts_of(nested).get_nested_sizes(), longest_of(nested), nested.device()) {}

  static int64_t longest_of(const Tensor& nested) {
    return parts_of(nested).get_nested_sizes().select(1, 0).max().item<int64_t>();
  }

  Tensor pad(const Tensor& nested, double padding = 0) const {
    const Tensor tokens = parts_of(nested).get_buffer();
    const int64_t width = nested.size(2);
    return at::full({is_padding.numel(), width}, padding, tokens.options())
        .index_copy_(0, places, tokens.view({places.numel(), width}))
        .unflatten(0, is_padding.sizes());
  }

  Tensor nest(const Tensor& padded) const {
    return at::detail::make_tensor<at::native::NestedTensorImpl>(
        padded.flatten(0, 1).index_select(0, places).flatten(), sizes);
  }

  Tensor sizes;  // on the host
  Tensor is_padding;
  Tensor places;  // of the tokens, among the padded ones
};

Tensor to_padded(const Tensor& self, double padding, at::OptionalIntArrayRef sizes) {
  Tensor padded = Sequences(self).pad(self, padding);
  if (!sizes) return padded;
  TORCH_CHECK(sizes->size() == 3, "Length of output_size does not match NestedTensor dims.");
  std::vector<int64_t> extra;
  for (int64_t dim = 2; dim >= 0; --dim) {
    TORCH_CHECK(
        (*sizes)[dim] >= padded.size(dim),
        "Value in output_size is less than NestedTensor padded size. Truncation is not supported.");
    extra.insert(extra.end(), {0, (*sizes)[dim] - padded.size(dim)});
  }
  return at::constant_pad_nd(padded, extra, padding);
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
  const Tensor sizes = at::stack({lengths, at::full_like(lengths, self.size(2))}, 1);
  return Sequences(sizes, self.size(1), self.device()).nest(self);
}

std::tuple<Tensor, Tensor> attend_with_heads(const Tensor& query, const Tensor& key,
                                             const Tensor& value, int64_t width, int64_t heads,
                                             const Tensor& in_weight, const Tensor& in_bias,
                                             const Tensor& out_weight, const Tensor& out_bias,
                                             const OptionalTensor& mask, bool wants_weights,
                                             bool averages, std::optional<int64_t> mask_type) {
  if (query.is_nested()) {
    TORCH_CHECK(!is_present(mask), "NestedTensor with mask is not supported yet");
    const Sequences queries(query);
    const Sequences keys(key);
    auto [out, weights] = attend_with_heads(queries.pad(query), keys.pad(key), keys.pad(value),
                                            width, heads, in_weight, in_bias, out_weight, out_bias,
                                            keys.is_padding, wants_weights, averages, kPaddingMask);
    if (wants_weights) {
      const Tensor is_padding = queries.is_padding.unsqueeze(2);
      weights.masked_fill_(averages ? is_padding : is_padding.unsqueeze(1), 0);
    }
    return {queries.nest(out), weights};
  }
  TORCH_CHECK(query.dim() == 3 && query.size(2) == width, "expected a 3-D `query` with ", width,
              " features, got ", query.sizes());
  TORCH_CHECK(heads > 0 && width % heads == 0, "`embed_dim` must divide evenly by `num_heads`");
  std::vector<Tensor> parts;
  if (query.is_same(key) && key.is_same(value)) {
    parts = at::linear(query, in_weight, in_bias).tensor_split(3, -1);
  } else {
    for (const Tensor& input : {query, key, value}) {
      const int64_t first = std::ssize(parts) * width;
      parts.push_back(
          at::linear(input, in_weight.narrow(0, first, width), in_bias.narrow(0, first, width)));
    }
  }
  for (Tensor& part : parts) part = part.unflatten(2, {heads, width / heads}).transpose(1, 2);

  const OptionalTensor bias = score_bias(mask, mask_type, parts[0]);
  Tensor weights;
  Tensor mixed;
  if (wants_weights) {
    const Tensor scores = (parts[0] / std::sqrt(parts[0].size(3))).matmul(parts[1].mT());
    weights = (bias ? scores + *bias : scores).softmax(-1);
    mixed = weights.matmul(parts[2]);
    if (averages) weights = weights.mean(1);
  } else {
    mixed = at::scaled_dot_product_attention(parts[0], parts[1], parts[2], bias);
  }
  return {at::linear(mixed.transpose(1, 2).flatten(2), out_weight, out_bias), weights};
}

Tensor encode(const Tensor& source, int64_t width, int64_t heads, const Tensor& in_weight,
              const Tensor& in_bias, const Tensor& out_weight, const Tensor& out_bias,
              bool uses_gelu, bool norms_first, double epsilon, const Tensor& first_scale,
              const Tensor& first_shift, const Tensor& second_scale, const Tensor& second_shift,
              const Tensor& up_weight, const Tensor& up_bias, const Tensor& down_weight,
              const Tensor& down_bias, const OptionalTensor& mask,
              std::optional<int64_t> mask_type) {
  if (source.numel() == 0) return source.clone();
  const auto residual = [&](const Tensor& x, const Tensor& scale, const Tensor& shift,
                            const auto& block) {
    const auto norm = [&](const Tensor& it) {
      return at::layer_norm(it, {width}, scale, shift, epsilon);
    };
    return norms_first ? block(norm(x)).add_(x) : norm(block(x).add_(x));
  };
  const auto layer = [&](const Tensor& x, const OptionalTensor& hidden,
                         std::optional<int64_t> type) {
    const Tensor attended = residual(x, first_scale, first_shift, [&](const Tensor& it) {
      return std::get<0>(attend_with_heads(it, it, it, width, heads, in_weight, in_bias, out_weight,
                                           out_bias, hidden, false, false, type));
    });
    return residual(attended, second_scale, second_shift, [&](const Tensor& it) {
      const Tensor wide = at::linear(it, up_weight, up_bias);
      return at::linear(uses_gelu ? at::gelu(wide) : wide.relu_(), down_weight, down_bias);
    });
  };
  if (!source.is_nested()) return layer(source, mask, mask_type);
  TORCH_CHECK(!is_present(mask), "NestedTensor with mask is not supported yet");
  const Sequences sequences(source);
  return sequences.nest(layer(sequences.pad(source), sequences.is_padding, kPaddingMask));
}

// Each result is (item, head, token, feature), and the queries are scaled.
std::tuple<Tensor, Tensor, Tensor> split_heads(const Tensor& joined, const Tensor& bias,
                                               int64_t heads) {
  TORCH_CHECK(joined.dim() == 3 && heads > 0 && joined.size(2) % (3 * heads) == 0,
              "Expected (item, token, 3 * heads * features), but got ", joined.sizes(), " for ",
              heads, " heads");
  const int64_t width = joined.size(2) / (3 * heads);
  const Tensor parts =
      (joined + bias).unflatten(2, {3, heads, width}).permute({2, 0, 3, 1, 4}).contiguous();
  return {parts[0].div_(std::sqrt(width)), parts[1], parts[2]};
}

void add_transformer_layers(Table& table) {
  table.add("_native_multi_head_attention", attend_with_heads);
  table.add("_transformer_encoder_layer_fwd", encode);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  add_transformer_layers(table);
  table.add("_nested_tensor_from_mask_left_aligned", is_left_aligned);
  table.add("_transform_bias_rescale_qkv", split_heads);
  table.add("_nested_tensor_from_mask", nest_by_mask);
}

TORCH_LIBRARY_IMPL(aten, NestedTensorPrivateUse1, library) {
  Table table(library);
  add_transformer_layers(table);
  table.add("to_padded_tensor", to_padded);
}

}  // namespace ocl::aten
