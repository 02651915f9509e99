#include "kernels/packed/products.h"

#include "kernels/contraction/matmul.h"
#include "kernels/contraction/no_terms.h"
#include "kernels/indexing/checked_index.h"
#include "kernels/loops/map.h"
#include "kernels/packed/matvec.h"

namespace ocl::kernels {
namespace {

using namespace ir;

// The data's offsets count weights. The other operands are the scales.
template <size_t kFormat, bool kTakesWords>
Value decode_for_tile(const Matrix::Staged::Place& place) {
  const StagedOperands& operands = place.matrix.operands;
  PackedWeights::Staged weights = {&weight_formats()[kFormat], operands[0].value, {}, kTakesWords};
  for (size_t i = 1; i < operands.size(); ++i) weights.scales.push_back(operands[i].value);
  return PackedRun(weights, index_constant(0), place.firsts[0], place.matrix.lanes).weights();
}

// A kernel's cache key holds the decoder's address, so each format needs a function of its own.
Matrix::Decoder tile_decoder(const PackedWeights& weights) {
  static constexpr auto kDecoders = []<size_t... kFormat>(std::index_sequence<kFormat...>) {
    return std::array{
        std::pair(&decode_for_tile<kFormat, false>, &decode_for_tile<kFormat, true>)...};
  }(std::make_index_sequence<kWeightFormatCount>());
  const auto [on_cpu, on_gpu] = kDecoders.at(&weights.format - weight_formats().data());
  return weights.blocks.target().is_cpu() ? on_cpu : on_gpu;
}

void multiply_in_tiles(const View& out, const View& x, const PackedWeights& weights,
                       bool is_transposed) {
  const View matrix =
      weights.blocks.with_layout({weights.rows(), weights.width()}, {weights.width(), 1});
  Contraction product = matmul(out, x, is_transposed ? matrix : matrix.transposed(0, 1));
  product.b.data.buffer = weights.buffer();
  product.b.decode = tile_decoder(weights);
  if (!weights.scales.empty()) product.b.coordinates = {scalar(weights.scale_shift())};
  for (const View& part : weights.scales) {
    product.b.coordinates.push_back(read(part.with_layout({1}, {0})));
    product.b.coordinates.back().buffer = part.buffer();
  }
  contract("packed_matmul", product);
}

}  // namespace

void multiply_packed(const View& out, const View& x, const PackedWeights& weights) {
  if (multiply_nothing(out, x)) return;
  if (suits_packed_matvec(x.sizes[0])) return packed_matvec({out, x, {&weights, 1}});
  multiply_in_tiles(out, x, weights, false);
}

void multiply_packed_transposed(const View& out, const View& x, const PackedWeights& weights) {
  if (!multiply_nothing(out, x)) multiply_in_tiles(out, x, weights, true);
}

void multiply_packed_experts(const View& out, const View& x, const PackedWeights& weights,
                             const View& experts) {
  if (!multiply_nothing(out, x)) packed_matvec({out, x, {&weights, 1}, experts});
}

void unpack(const View& out, const PackedWeights& weights, const std::optional<View>& rows) {
  if (out.count() == 0) return;
  const int lanes = out.target().is_cpu() ? kLongestPackedRun : kLongestPackedRun / 2;
  const Dims runs = {out.sizes[0], weights.width() / lanes};
  map<Lanes::Scalar>(
      "unpack",
      [](Value row, Value column, Value at, Value out, const PackedWeights::Staged& weights,
         Value row_count, Value width, int lanes) {
        const Value start = checked_index(row, row_count) * width;
        const Value run = PackedRun(weights, start, column, lanes).weights();
        store_run(out, at, cast_like(run, out), true);
      },
      rows ? read(rows->unsqueeze(1)) : coordinate(runs, 0), offsets(runs, {0, lanes}),
      on_device(out.device, offsets(runs, {weights.width(), lanes})), out.buffer(), weights,
      weights.rows(), weights.width(), launch::Constant{lanes});
}

}  // namespace ocl::kernels
