#include "torch/dispatch/table.h"
#include "torch/nested/sequences.h"

// The operators that nn.MultiheadAttention and nn.TransformerEncoder call in evaluation mode.
namespace ocl::aten::nested {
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

// Mixes (item, head, token, feature).
using Mix = std::function<Tensor(const Tensor& query, const Tensor& key, const Tensor& value)>;

struct Projections {
  int64_t width;
  int64_t heads;
  const Tensor& in_weight;
  const Tensor& in_bias;
  const Tensor& out_weight;
  const Tensor& out_bias;

  Tensor around(const Tensor& query, const Tensor& key, const Tensor& value, const Mix& mix) const {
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
    return at::linear(mix(parts[0], parts[1], parts[2]).transpose(1, 2).flatten(2), out_weight,
                      out_bias);
  }
};

Mix masked_mix(const OptionalTensor& mask, std::optional<int64_t> type) {
  return [=](const Tensor& query, const Tensor& key, const Tensor& value) {
    return at::scaled_dot_product_attention(query, key, value, score_bias(mask, type, query));
  };
}

// For one item that has the tokens of all.
Mix sequence_mix(const Tensor& nested_query, const Tensor& nested_key) {
  return [queries = Extents(lengths_of(nested_query), nested_query.device()),
          keys = Extents(lengths_of(nested_key), nested_key.device())](
             const Tensor& query, const Tensor& key, const Tensor& value) {
    const auto tokens = [](const Tensor& it) { return it[0].transpose(0, 1); };
    return attend_to_sequences(tokens(query), tokens(key), tokens(value), queries.rows, keys.rows,
                               queries.longest, keys.longest, 0, false, std::nullopt)
        .transpose(0, 1)
        .unsqueeze(0);
  };
}

Tensor is_padding(const Tensor& nested) {
  const Tensor lengths = lengths_of(nested);
  return at::arange(lengths.max().item<int64_t>()).ge(lengths.unsqueeze(1)).to(nested.device());
}

std::tuple<Tensor, Tensor> attend_with_heads(const Tensor& query, const Tensor& key,
                                             const Tensor& value, int64_t width, int64_t heads,
                                             const Tensor& in_weight, const Tensor& in_bias,
                                             const Tensor& out_weight, const Tensor& out_bias,
                                             const OptionalTensor& mask, bool wants_weights,
                                             bool averages, std::optional<int64_t> mask_type) {
  const Projections projections = {width, heads, in_weight, in_bias, out_weight, out_bias};
  if (!query.is_nested() && !wants_weights) {
    return {projections.around(query, key, value, masked_mix(mask, mask_type)), {}};
  }
  if (!query.is_nested()) {
    Tensor weights;
    const Tensor out = projections.around(
        query, key, value, [&](const Tensor& queries, const Tensor& keys, const Tensor& values) {
          const OptionalTensor bias = score_bias(mask, mask_type, queries);
          const Tensor scores = (queries / std::sqrt(queries.size(3))).matmul(keys.mT());
          weights = (bias ? scores + *bias : scores).softmax(-1);
          return weights.matmul(values);
        });
    return {out, averages ? weights.mean(1) : weights};
  }
  TORCH_CHECK(!is_present(mask), "NestedTensor with mask is not supported yet");
  const Tensor lengths = lengths_of(query);
  const Tensor queries = tokens_of(query).unsqueeze(0);
  if (!wants_weights) {
    const auto tokens = [&](const Tensor& it) {
      return it.is_same(query) ? queries : tokens_of(it).unsqueeze(0);
    };
    const Mix mix = sequence_mix(query, key);
    return {with_tokens(lengths, projections.around(queries, tokens(key), tokens(value), mix)[0]),
            {}};
  }
  // The weights are padded in any case.
  const auto [out, weights] = attend_with_heads(
      query.to_padded_tensor(0), key.to_padded_tensor(0), value.to_padded_tensor(0), width, heads,
      in_weight, in_bias, out_weight, out_bias, is_padding(key), true, averages, kPaddingMask);
  const Tensor is_absent = is_padding(query).unsqueeze(2);
  return {with_tokens(lengths, unpad(out, offsets_of(lengths, out.device()), queries.size(1))),
          weights.masked_fill_(averages ? is_absent : is_absent.unsqueeze(1), 0)};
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
  const Projections projections = {width, heads, in_weight, in_bias, out_weight, out_bias};
  const auto layer = [&](const Tensor& x, const Mix& mix) {
    const Tensor attended = residual(x, first_scale, first_shift, [&](const Tensor& it) {
      return projections.around(it, it, it, mix);
    });
    return residual(attended, second_scale, second_shift, [&](const Tensor& it) {
      const Tensor wide = at::linear(it, up_weight, up_bias);
      return at::linear(uses_gelu ? at::gelu(wide) : wide.relu_(), down_weight, down_bias);
    });
  };
  if (!source.is_nested()) return layer(source, masked_mix(mask, mask_type));
  TORCH_CHECK(!is_present(mask), "NestedTensor with mask is not supported yet");
  return with_tokens(lengths_of(source),
                     layer(tokens_of(source).unsqueeze(0), sequence_mix(source, source))[0]);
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
  table.add("_transform_bias_rescale_qkv", split_heads);
}

TORCH_LIBRARY_IMPL(aten, NestedTensorPrivateUse1, library) {
  Table table(library);
  add_transformer_layers(table);
}

}  // namespace ocl::aten::nested
