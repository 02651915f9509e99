#include "kernels/quantized/product.h"

#include <bit>

#include "kernels/contraction/matmul.h"
#include "kernels/contraction/no_terms.h"
#include "kernels/pointwise/aligned.h"
#include "kernels/quantized/few_rows.h"
#include "kernels/tuning/tuning.h"

namespace ocl::kernels {
namespace {

using namespace ir;
using Place = Matrix::Staged::Place;

// With more rows, a tile's reuse of each decoded weight makes up for its empty part.
constexpr int64_t kMostFewRows = 32;

// Takes the product if its rows are few, and its weights can be read in whole loads.
bool multiply_few_rows(int bits, const View& out, const View& x, const View& weights,
                       const View& scales) {
  const bool is_cpu = out.target().is_cpu();
  const bool has_whole_loads =
      weights.strides[1] == 1 && weights.address % kQuantizedLoadBytes == 0 &&
      weights.strides[0] % kQuantizedLoadBytes == 0 && weights.sizes[1] % kQuantizedLoadBytes == 0;
  if (x.sizes[0] > kMostFewRows || !has_whole_loads) return false;
  if (is_cpu) {
    multiply_few_rows_on_cpu({bits, out, x, weights, scales});
  } else {
    const Aligned aligned(x, kQuantizedLoadBytes);
    const QuantizedProduct product = {bits, out, aligned.view(), weights, scales};
    if (suits_tensor_cores(product)) {
      multiply_few_rows_on_tensor_cores(product);
    } else {
      const std::optional<MatvecTile> tuned = tuning_of(out.device).quantized_matvec;
      multiply_few_rows_on_gpu(product, tuned.value_or(MatvecTile::default_for(out.target())));
    }
  }
  return true;
}

// The data's offsets count weights. A run starts at a multiple of its length, so it lies in one
// group, and in one integer of memory.
Value decode_int4(const Place& place) {
  constexpr int kWeightsPerWord = 8;
  const int lanes = place.matrix.lanes;
  const Value bytes = place.matrix.operands[0].value;
  const Value first = place.firsts[0];
  const auto shift_of = [](const auto& weight) { return (weight ^ 1) * 4; };
  Value level;
  if (lanes == 1) {
    level = cast(load(bytes, first >> 1), DType::U32) >> cast(shift_of(first & 1), DType::U32);
  } else {
    const int per_word = std::min(lanes, kWeightsPerWord);
    const Value memory = bitcast(bytes, unsigned_of_size(per_word / 2));
    const Value word = first >> std::countr_zero<unsigned>(per_word);
    Values words;
    Values shifts;
    for (int i = 0; i < lanes; ++i) {
      const bool is_new = i % kWeightsPerWord == 0;
      words.push_back(is_new ? cast(load(memory, word + i / kWeightsPerWord), DType::U32)
                             : words.back());
      shifts.push_back(constant(DType::U32, shift_of(i % kWeightsPerWord)));
    }
    level = pack(words) >> pack(shifts);
  }
  // As the last bits of 2^23, a level becomes a float without a conversion, which GPUs do slowly.
  const Value centred = bitcast((level & 15) | 0x4b000000, DType::F32) - ((1 << 23) + kInt4Centre);
  const Value pair = widen(load_run(place.matrix.operands[1].value, place.firsts[1], 2, true));
  return mul_add(centred, lane(pair, 0), lane(pair, 1));
}

Value decode_int8(const Place& place) {
  return cast(place.read(0), DType::F32) * widen(place.read(1));
}

}  // namespace

void multiply_int4(const View& out, const View& x, const View& pairs, const View& scales) {
  if (multiply_nothing(out, x)) return;
  const Aligned aligned(scales, kQuantizedLoadBytes);
  if (multiply_few_rows(4, out, x, pairs, aligned.view())) return;

  // The nest is (group, row, column, weight in the group).
  const int64_t groups = scales.sizes[0];
  const int64_t columns = out.sizes[1];
  const int64_t depth = x.sizes[1];
  const Operand levels =
      read(pairs.with_layout({groups, 1, columns, depth / groups}, {depth / groups, 0, depth, 1}));
  contract("int4_matmul", {.out = out.unsqueeze(0).unsqueeze(3),
                           .a = {read(x.unflatten(1, groups).transposed(0, 1).unsqueeze(2))},
                           .b = {.data = levels,
                                 .coordinates = {read(aligned.view().slice(2, 0, 1).unsqueeze(1))},
                                 .decode = decode_int4},
                           .rows = DimSet().set(1),
                           .columns = DimSet().set(2),
                           .depth = DimSet().set(0).set(3)});
}

void multiply_int8(const View& out, const View& x, const View& levels, const View& scales) {
  if (multiply_nothing(out, x)) return;
  const Aligned aligned(scales, kQuantizedLoadBytes);
  if (multiply_few_rows(8, out, x, levels, aligned.view())) return;

  Contraction product = matmul(out, x, levels.transposed(0, 1));
  product.b.coordinates = {read(aligned.view())};
  product.b.decode = decode_int8;
  contract("int8_matmul", product);
}

}  // namespace ocl::kernels
