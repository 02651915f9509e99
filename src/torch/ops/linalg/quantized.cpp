#include "kernels/pointwise/elementwise.h"
#include "kernels/quantized/product.h"
#include "torch/device/memory.h"
#include "torch/dispatch/table.h"

// Packed int4 weights simply hold the bytes that they were made from, in order, as int32 of the
// shape (columns / 8, 1, 8, depth / 8). Checkpoints store them, so this must never change. CUDA's
// and those of release 0.1 share another shape, with 32 in third place, but not their order.
namespace ocl::aten {
namespace {

constexpr int64_t kTileColumns = 8;
constexpr int64_t kTileDepth = 16;
constexpr int64_t kWeightsPerWord = 8;
constexpr int64_t kCudaLanes = 32;

bool is_tile_count(int64_t tiles) { return tiles == 2 || tiles == 4 || tiles == 8; }

// (columns, depth / 2)
View bytes_of(const Tensor& packed) {
  const Dims sizes = {packed.size(0) * kTileColumns, packed.size(3) * kWeightsPerWord / 2};
  View bytes = view(packed).with_layout(sizes, kernels::contiguous_strides(sizes));
  bytes.dtype = DType::U8;
  return bytes;
}

void check_floats(const char* name, const char* role, const Tensor& tensor, int64_t rank) {
  const ScalarType type = tensor.scalar_type();
  TORCH_CHECK(type == at::kFloat || type == at::kHalf || type == at::kBFloat16, name, ": expected ",
              role, " to be float32, float16 or bfloat16, but got ", type);
  TORCH_CHECK(tensor.dim() == rank, name, ": expected ", role, " to be a ", rank,
              "D tensor, but got size ", tensor.sizes());
}

void check_product(const char* name, const Tensor& x, const Tensor& weights, int64_t depth,
                   const Tensor& scales) {
  check_floats(name, "x", x, 2);
  TORCH_CHECK(x.size(1) == depth, name, ": x has ", x.size(1), " columns, but the weights take ",
              depth);
  TORCH_CHECK(weights.device() == x.device() && scales.device() == x.device(),
              "Expected all tensors to be on the same device, but found ", x.device(), ", ",
              weights.device(), " and ", scales.device());
}

Tensor pack_int4(const Tensor& pairs, int64_t tiles) {
  constexpr const char* kName = "_convert_weight_to_int4pack";
  TORCH_CHECK(pairs.dim() == 2 && pairs.scalar_type() == at::kByte, kName,
              ": expected a 2D uint8 tensor, but got ", pairs.scalar_type(), " of size ",
              pairs.sizes());
  TORCH_CHECK(is_tile_count(tiles), kName, ": innerKTiles must be 2, 4 or 8, but got ", tiles);
  const int64_t columns = pairs.size(0);
  const int64_t depth = 2 * pairs.size(1);
  TORCH_CHECK(depth % (tiles * kTileDepth) == 0, kName, ": rows of ", depth,
              " weights are not a multiple of innerKTiles * ", kTileDepth);
  Tensor packed =
      allocate({ceil_div(columns, kTileColumns), 1, kTileColumns, depth / kWeightsPerWord},
               pairs.options().dtype(at::kInt));
  const View bytes = bytes_of(packed);
  kernels::copy(bytes.slice(0, 0, columns), view(pairs));
  kernels::fill(bytes.slice(0, columns, bytes.sizes[0] - columns), 0);
  return packed;
}

Tensor multiply_int4(const Tensor& x, const Tensor& packed, int64_t group_size,
                     const Tensor& scales) {
  constexpr const char* kName = "_weight_int4pack_mm";
  TORCH_CHECK(packed.dim() != 4 || packed.size(2) != kCudaLanes, kName, ": weights of size ",
              packed.sizes(),
              " were packed by CUDA or by torch-ocl 0.1, which order them differently. Convert "
              "them once with torch_ocl.repack_int4(packed, packed_by=\"cuda\") or "
              "packed_by=\"torch-ocl 0.1\".");
  TORCH_CHECK(packed.scalar_type() == at::kInt && packed.dim() == 4 && packed.size(1) == 1 &&
                  packed.size(2) == kTileColumns && packed.is_contiguous(),
              kName, ": expected the contiguous result of _convert_weight_to_int4pack, but got ",
              packed.scalar_type(), " of size ", packed.sizes());
  const View pairs = bytes_of(packed);
  const int64_t columns = pairs.sizes[0];
  const int64_t depth = 2 * pairs.sizes[1];
  check_product(kName, x, packed, depth, scales);
  TORCH_CHECK(group_size == 32 || group_size == 64 || group_size == 128 || group_size == 256, kName,
              ": qGroupSize must be 32, 64, 128 or 256, but got ", group_size);
  TORCH_CHECK(depth % group_size == 0, kName, ": rows of ", depth,
              " weights are not a multiple of qGroupSize");
  check_floats(kName, "qScaleAndZeros", scales, 3);
  const std::array<int64_t, 3> expected = {depth / group_size, columns, 2};
  TORCH_CHECK(scales.sizes().equals(expected), kName, ": expected qScaleAndZeros of size ",
              IntArrayRef(expected), ", but got ", scales.sizes());
  Tensor out = allocate({x.size(0), columns}, x.options());
  kernels::multiply_int4(view(out), view(x), pairs, view(scales));
  return out;
}

Tensor multiply_int8(const Tensor& x, const Tensor& levels, const Tensor& scales) {
  constexpr const char* kName = "_weight_int8pack_mm";
  TORCH_CHECK(levels.dim() == 2 && levels.scalar_type() == at::kChar, kName,
              ": expected 2D int8 weights, but got ", levels.scalar_type(), " of size ",
              levels.sizes());
  check_product(kName, x, levels, levels.size(1), scales);
  check_floats(kName, "scales", scales, 1);
  TORCH_CHECK(scales.size(0) == levels.size(0), kName, ": expected ", levels.size(0),
              " scales, but got ", scales.size(0));
  Tensor out = allocate({x.size(0), levels.size(0)}, x.options());
  kernels::multiply_int8(view(out), view(x), view(levels), view(scales));
  return out;
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("_convert_weight_to_int4pack", pack_int4);
  table.add("_weight_int4pack_mm", multiply_int4);
  table.add("_weight_int8pack_mm", multiply_int8);
}

}  // namespace ocl::aten
