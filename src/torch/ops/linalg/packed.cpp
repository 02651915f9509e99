#include <bit>
#include <deque>

#include "kernels/packed/matvec.h"
#include "kernels/packed/products.h"
#include "torch/device/memory.h"
#include "torch/dispatch/table.h"

// The operators behind torch_ocl.packed, on weights that are quantized in blocks.
namespace ocl::aten {
namespace {

constexpr int64_t kScalesPerNest = 256;

// Checks the weights, and keeps alive any copy that the kernels need.
class CheckedWeights {
 public:
  CheckedWeights(const Tensor& blocks, int64_t rank, std::string_view format,
                 at::TensorList scales = {}, int64_t weights_per_scale = 0)
      : blocks_(blocks.contiguous()), weights_{kernels::weight_format(format), {}} {
    const kernels::WeightFormat& it = weights_.format;
    TORCH_CHECK(blocks.scalar_type() == at::kByte && blocks.dim() == rank &&
                    blocks.size(-1) % it.block_bytes == 0,
                "Expected ", format, " weights as a ", rank, "D uint8 tensor with rows of whole ",
                it.block_bytes, "-byte blocks, but got ", blocks.scalar_type(), " of size ",
                blocks.sizes());
    if (address_of(blocks_) % kernels::kPackedAlignment != 0) blocks_ = blocks_.clone();
    weights_.blocks = view(blocks_);
    TORCH_CHECK(it.has_scales_apart != scales.empty(), format,
                it.has_scales_apart ? " needs scales" : " has its scales in its blocks");
    if (!scales.empty()) take_scales(scales, weights_per_scale);
  }

  const kernels::PackedWeights& operator*() const { return weights_; }
  const kernels::PackedWeights* operator->() const { return &weights_; }

  void check_device(const Tensor& other) const {
    TORCH_CHECK(other.device() == blocks_.device(),
                "Expected all tensors to be on the same device, but found ", blocks_.device(),
                " and ", other.device());
  }

  void check_factor(const Tensor& x, int64_t width) const {
    check_device(x);
    check_float(x.scalar_type());
    TORCH_CHECK(x.dim() >= 1 && x.size(-1) == width, "The input has the size ", x.sizes(),
                ", but the weights take rows of ", width);
  }

  Tensor checked_indices(const Tensor& indices) const {
    check_device(indices);
    TORCH_CHECK(indices.dim() == 1 && at::isIntegralType(indices.scalar_type(), false),
                "Expected a vector of indices, but got ", indices.scalar_type(), " of size ",
                indices.sizes());
    TORCH_CHECK(indices.numel() == 0 || blocks_.size(0) > 0, "There are no weights to choose from");
    return indices.to(at::kLong).contiguous();
  }

  static void check_float(ScalarType type) {
    TORCH_CHECK(type == at::kFloat || type == at::kHalf || type == at::kBFloat16,
                "Packed weights work with float32, float16 and bfloat16, but not with ", type);
  }

 private:
  void take_scales(at::TensorList scales, int64_t weights_per_scale) {
    TORCH_CHECK(weights_per_scale >= weights_.format.block_weights &&
                    std::has_single_bit<uint64_t>(weights_per_scale),
                "A scale must serve a power of two of at least 32 weights, not ",
                weights_per_scale);
    const int64_t count = ceil_div(weights_.rows() * weights_.width(), weights_per_scale);
    std::vector<std::pair<ScalarType, int64_t>> expected = {{at::kFloat, count}};
    if (scales.size() > 1) {
      expected = {{at::kFloat, ceil_div(count, kScalesPerNest)},
                  {at::kByte, count},
                  {at::kFloat, kScalesPerNest},
                  {at::kFloat, 1}};
    }
    TORCH_CHECK(scales.size() == expected.size(), "Expected 1 or 4 tensors of scales");
    for (size_t i = 0; i < scales.size(); ++i) {
      const auto [type, length] = expected[i];
      check_device(scales[i]);
      TORCH_CHECK(scales[i].scalar_type() == type && scales[i].numel() == length &&
                      scales[i].is_contiguous(),
                  "Expected ", length, " contiguous scales of type ", type, ", but got ",
                  scales[i].scalar_type(), " of size ", scales[i].sizes());
      scales_.push_back(view(scales[i]).with_layout({length}, {1}));
    }
    weights_.scales = scales_;
    weights_.weights_per_scale = weights_per_scale;
  }

  Tensor blocks_;
  std::vector<View> scales_;
  kernels::PackedWeights weights_;
};

Tensor packed_matmul(const Tensor& x, const Tensor& blocks, std::string_view format,
                     at::TensorList scales, int64_t weights_per_scale, bool transposed) {
  const CheckedWeights weights(blocks, 2, format, scales, weights_per_scale);
  weights.check_factor(x, transposed ? weights->rows() : weights->width());
  at::DimVector sizes(x.sizes());
  sizes.back() = transposed ? weights->width() : weights->rows();
  const int64_t rows = c10::multiply_integers(sizes.begin(), sizes.end() - 1);
  Tensor out = allocate(sizes, x.options());
  const Tensor matrix = x.is_contiguous() ? x : x.contiguous();
  const auto as_matrix = [&](const Tensor& it) {
    return view(it).with_layout({rows, it.size(-1)}, {it.size(-1), 1});
  };
  const auto multiply = transposed ? kernels::multiply_packed_transposed : kernels::multiply_packed;
  multiply(as_matrix(out), as_matrix(matrix), *weights);
  return out;
}

// What torch.compile makes of several products with one input, and of their neighbours. The fields
// of kernels::PackedMatvec explain the arguments.
Tensor fused_packed_matmul(const Tensor& x, at::TensorList blocks,
                           const std::vector<std::string>& formats,
                           const OptionalTensor& norm_weights, double epsilon, bool is_gated,
                           const OptionalTensor& addend) {
  TORCH_CHECK(!blocks.empty() && blocks.size() <= kernels::kMostMatvecMatrices &&
                  blocks.size() == formats.size(),
              "Expected from 1 to 3 matrices, each with its format");
  std::deque<CheckedWeights> checked;
  std::vector<kernels::PackedWeights> weights;
  int64_t columns = 0;
  for (size_t i = 0; i < blocks.size(); ++i) {
    weights.push_back(*checked.emplace_back(blocks[i], 2, formats[i]));
    checked[i].check_factor(x, weights[i].width());
    TORCH_CHECK(blocks[i].numel() > 0, "Expected matrices that are not empty");
    columns += weights[i].rows();
  }
  TORCH_CHECK(!is_gated || (weights.size() == 2 && weights[0].rows() == weights[1].rows()),
              "A gate needs two matrices of one size");
  const int64_t depth = x.size(-1);
  const int64_t rows = x.numel() / depth;
  at::DimVector sizes(x.sizes());
  sizes.back() = is_gated ? columns / 2 : columns;
  const auto matrix = [&](const Tensor& it, IntArrayRef expected) {
    checked[0].check_factor(it, expected.back());
    TORCH_CHECK(it.sizes() == expected, "Expected the size ", expected, ", but got ", it.sizes());
    return it.contiguous();
  };
  const auto rows_of = [&](const Tensor& it) {
    return view(it).with_layout({it.numel() / it.size(-1), it.size(-1)}, {it.size(-1), 1});
  };
  const Tensor gains = norm_weights ? matrix(*norm_weights, depth) : Tensor();
  const Tensor added = addend ? matrix(*addend, sizes) : Tensor();
  const bool fuses = kernels::suits_packed_matvec(rows);
  const bool fuses_norm = fuses && gains.defined() && !view(x).target().is_cpu();
  const Tensor input =
      (gains.defined() && !fuses_norm ? at::rms_norm(x, depth, gains, epsilon) : x).contiguous();

  if (!fuses) {
    std::vector<Tensor> parts(blocks.size());
    for (size_t i = 0; i < blocks.size(); ++i) {
      parts[i] = packed_matmul(input, blocks[i], formats[i], {}, 0, false);
    }
    Tensor out = is_gated ? at::silu(parts[0]) * parts[1] : at::cat(parts, -1);
    return added.defined() ? out.add_(added) : out;
  }
  Tensor out = allocate(sizes, x.options());
  kernels::packed_matvec(
      {.out = rows_of(out),
       .x = rows_of(input),
       .weights = weights,
       .norm_weights = fuses_norm ? optional_view(gains) : std::nullopt,
       .epsilon = static_cast<float>(epsilon),
       .is_gated = is_gated,
       .addend = added.defined() ? std::optional(rows_of(added)) : std::nullopt});
  return out;
}

// An ordinary product for each expert. The host has to wait for their numbers of rows.
Tensor multiply_by_expert(const Tensor& x, const Tensor& blocks, std::string_view format,
                          const Tensor& experts, bool transposed) {
  const Tensor counts = at::zeros({blocks.size(0)}, experts.options())
                            .index_add_(0, experts, at::ones_like(experts))
                            .cpu();
  const Tensor order = experts.argsort(/*stable=*/true, 0, /*descending=*/false);
  const std::vector<Tensor> groups = x.index_select(0, order).split_with_sizes(
      IntArrayRef(counts.const_data_ptr<int64_t>(), counts.numel()));
  std::vector<Tensor> results;
  for (int64_t i = 0; i < std::ssize(groups); ++i) {
    if (groups[i].size(0) == 0) continue;
    results.push_back(packed_matmul(groups[i], blocks[i], format, {}, 0, transposed));
  }
  const Tensor sorted = at::cat(results);
  return at::empty_like(sorted).index_copy_(0, order, sorted);
}

Tensor packed_expert_matmul(const Tensor& x, const Tensor& blocks, std::string_view format,
                            const Tensor& experts, bool transposed) {
  // With fewer rows for an expert, it costs less to decode its weights for each.
  constexpr int64_t kRowsWorthGrouping = 4;
  const CheckedWeights weights(blocks, 3, format);
  weights.check_factor(x, transposed ? weights->rows() : weights->width());
  const Tensor chosen = weights.checked_indices(experts);
  TORCH_CHECK(x.dim() == 2 && x.size(0) == chosen.size(0), "Expected an expert for each row of ",
              x.sizes(), ", but got ", chosen.size(0));
  if (x.size(0) > (transposed ? 0 : kRowsWorthGrouping * blocks.size(0))) {
    return multiply_by_expert(x, blocks, format, chosen, transposed);
  }
  Tensor out = allocate({x.size(0), transposed ? weights->width() : weights->rows()}, x.options());
  kernels::multiply_packed_experts(view(out), view(x), *weights, view(chosen));
  return out;
}

Tensor unpack_weights(const Tensor& blocks, std::string_view format, at::TensorList scales,
                      int64_t weights_per_scale, const OptionalTensor& rows, ScalarType dtype) {
  const CheckedWeights weights(blocks, 2, format, scales, weights_per_scale);
  CheckedWeights::check_float(dtype);
  const OptionalTensor chosen = rows ? OptionalTensor(weights.checked_indices(*rows)) : rows;
  Tensor out = allocate({chosen ? chosen->size(0) : weights->rows(), weights->width()},
                        blocks.options().dtype(dtype));
  kernels::unpack(view(out), *weights, optional_view(chosen));
  return out;
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(ocl, library) {
  library.def(
      "packed_matmul(Tensor x, Tensor blocks, str format, Tensor[] scales, int weights_per_scale, "
      "bool transposed) -> Tensor");
  library.def(
      "fused_packed_matmul(Tensor x, Tensor[] blocks, str[] formats, Tensor? norm_weights, "
      "float epsilon, bool is_gated, Tensor? addend) -> Tensor");
  library.def(
      "packed_expert_matmul(Tensor x, Tensor blocks, str format, Tensor experts, bool transposed) "
      "-> Tensor");
  library.def(
      "unpack(Tensor blocks, str format, Tensor[] scales, int weights_per_scale, Tensor? rows, "
      "ScalarType dtype) -> Tensor");
}

TORCH_LIBRARY_IMPL(ocl, PrivateUse1, library) {
  Table table(library);
  table.add("ocl::packed_matmul", packed_matmul);
  table.add("ocl::fused_packed_matmul", fused_packed_matmul);
  table.add("ocl::packed_expert_matmul", packed_expert_matmul);
  table.add("ocl::unpack", unpack_weights);
}

}  // namespace ocl::aten
