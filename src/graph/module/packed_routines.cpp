#include "graph/module/routines.h"
#include "kernels/nn/normalization.h"
#include "kernels/packed/matvec.h"
#include "kernels/packed/products.h"

// The routines on weights that are quantized in blocks. Their setting names the formats.
namespace ocl::graph {
namespace {

using namespace kernels;

// Takes the blocks' sizes and buffer.
PackedWeights next_weights(RoutineCall& call, std::string_view format, size_t rank = 2) {
  return {weight_format(format), call.buffer(call.sizes(rank))};
}

// The scales are the buffers that are left, and lie in `storage`.
PackedWeights next_weights_with_scales(RoutineCall& call, std::vector<View>& storage) {
  PackedWeights weights = next_weights(call, call.setting());
  weights.weights_per_scale = std::max<int64_t>(call.size(), 1);
  while (call.buffers_left() > 0) storage.push_back(call.buffer());
  weights.scales = storage;
  return weights;
}

View as_rows(const View& flat, int64_t rows) {
  const int64_t width = flat.count() / rows;
  return flat.with_layout({rows, width}, {width, 1});
}

}  // namespace

void run_packed_matmul(RoutineCall& call) {
  const int64_t rows = call.size();
  const bool is_transposed = call.size() != 0;
  const View out = as_rows(call.buffer(), rows);
  const View x = as_rows(call.buffer(), rows);
  std::vector<View> scales;
  const auto multiply = is_transposed ? multiply_packed_transposed : multiply_packed;
  multiply(out, x, next_weights_with_scales(call, scales));
}

void run_packed_layers(RoutineCall& call) {
  const int64_t rows = call.size();
  PackedMatvec product = {.out = as_rows(call.buffer(), rows), .x = as_rows(call.buffer(), rows)};
  product.is_gated = call.size() != 0;
  product.epsilon = static_cast<float>(call.real());
  if (call.size() != 0) product.norm_weights = call.buffer({1, product.x.sizes[1]});
  if (call.size() != 0) product.addend = call.buffer(product.out.sizes);
  std::vector<PackedWeights> weights;
  for (const std::string& format : split(call.setting(), ' '))
    weights.push_back(next_weights(call, format));
  product.weights = weights;

  std::optional<Scratch> normalized;
  if (product.norm_weights && product.x.target().is_cpu()) {
    const View& x = product.x;
    const Scratch deviations(x.device, DType::F32, {rows, 1});
    normalize("rms_norm", normalized.emplace(x.device, x.dtype, x.sizes).view(),
              {{}, deviations.view()}, x, DimSet().set(1), {product.norm_weights, {}},
              product.epsilon);
    product.x = normalized->view();
    product.norm_weights.reset();
  }
  packed_matvec(product);
}

void run_packed_experts(RoutineCall& call) {
  const int64_t rows = call.size();
  const View out = as_rows(call.buffer(), rows);
  const View x = as_rows(call.buffer(), rows);
  const View experts = call.buffer({rows});
  multiply_packed_experts(out, x, next_weights(call, call.setting(), 3), experts);
}

void run_unpack(RoutineCall& call) {
  const int64_t rows = call.size();
  const View out = as_rows(call.buffer(), rows);
  const auto chosen = call.size() != 0 ? std::optional(call.buffer({rows})) : std::nullopt;
  std::vector<View> scales;
  unpack(out, next_weights_with_scales(call, scales), chosen);
}

}  // namespace ocl::graph
