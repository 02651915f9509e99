#include <bit>

#include "ir/statements.h"
#include "kernels/contraction/self_test.h"
#include "kernels/handwritten/callbacks.h"
#include "kernels/hardware/matrix_source.h"
#include "kernels/quantized/few_rows.h"
#include "kernels/quantized/mma.cl.h"
#include "kernels/schedule_log.h"

namespace ocl::kernels {
namespace {

using namespace ir;

constexpr int kWeightsPerWord = 8;
constexpr int kLanesPerColumn = 4;
constexpr int kMostWords = kQuantizedLoadBytes / 4;
constexpr int kBlocks = 2;
constexpr int kStepsAhead = 2;
constexpr int kGroupSize = 256;

// See mma.cl.
struct Shape {
  int32_t words;
  int32_t log_steps_per_group;
  int32_t row_blocks;
};

constexpr auto kOnTensorCores = [](Kernel& kernel, const QuantizedProduct::Staged& it, Value x,
                                   Shape shape, const MatrixUnit& unit) {
  const DType dtype = x.dtype();
  const Type index = {Builder::active().index_type()};
  kernel.defines = {{"WORDS", shape.words},
                    {"ROW_BLOCKS", shape.row_blocks},
                    {"BLOCKS", kBlocks},
                    {"AHEAD", kStepsAhead}};
  kernel.type_names = {{"Index", index}, {"RunOfWeights", {DType::U32, shape.words}}};
  use_matrix_unit(kernel, unit);
  kernel.handwritten_source += kQuantizedMmaSource;

  const auto words_of = [](Value buffer) { return bitcast(buffer, DType::U32); };
  const auto first_word = [&](const Values& at) {
    return (at[1] * kLanesPerColumn + at[2]) * shape.words;
  };
  add_callback(kernel, "steps", {}, [&](const Values&) {
    return Values{it.depth >>
                  std::countr_zero<unsigned>(kLanesPerColumn * kWeightsPerWord * shape.words)};
  });
  add_callback(kernel, "memory_weights", {},
               [&](const Values&) { return Values{words_of(it.weights)}; });
  add_callback(kernel, "memory_scales", {},
               [&](const Values&) { return Values{words_of(it.scales)}; });
  add_callback(kernel, "locate_weights", {index, index, index}, [&](const Values& at) {
    return Values{min(at[0], it.columns - 1) * (it.weight_stride >> 2) + first_word(at)};
  });
  add_callback(kernel, "locate_scales", {index, index}, [&](const Values& at) {
    const Value group = at[1] >> shape.log_steps_per_group;
    return Values{group * it.columns + min(at[0], it.columns - 1)};
  });
  add_callback(kernel, "load_activations", {index, index, index, index}, [&](const Values& at) {
    const Value start = min(at[0], it.rows - 1) * (it.depth >> 1);
    constexpr int kWords = kWeightsPerWord / 2;
    return Values{load_run(words_of(x), start + (first_word(at) + at[3]) * kWords, kWords, true)};
  });
  add_callback(kernel, "widen_pair", {{DType::U32}}, [&](const Values& of) {
    return Values{widen(bitcast(cast(pack({of[0], of[0] >> 16}), DType::U16), dtype))};
  });
  add_callback(kernel, "store_result", {index, index, {DType::F32}}, [&](const Values& at) {
    when((at[0] < it.rows) & (at[1] < it.columns), [&] {
      store(it.out, at[0] * it.columns + at[1], cast_like(at[2], it.out));
      redo_unless_finite(it, at[0], at[1], at[2],
                         [&](Value k) { return widen(load(x, at[0] * it.depth + k)); });
    });
    return Values{};
  });
};

}  // namespace

bool suits_tensor_cores(const QuantizedProduct& product) {
  const MatrixUnit unit = MatrixUnit::of(product.x.target(), product.x.dtype);
  // One row is bound by memory, which the portable kernel reads in longer pieces.
  return product.rows() > 1 && product.bits == 4 && product.scales.dtype == product.x.dtype &&
         is_narrow_float(product.x.dtype) && unit.instruction != nullptr && unit.has_ldmatrix() &&
         passes_self_test(product.x.device, launch::Feature::Matrix, product.x.dtype);
}

void multiply_few_rows_on_tensor_cores(const QuantizedProduct& product) {
  const auto words_per_group =
      static_cast<int>(product.group_size()) / (kLanesPerColumn * kWeightsPerWord);
  const int words = std::min(words_per_group, kMostWords);
  const auto row_blocks = static_cast<int>(std::bit_ceil<uint64_t>(ceil_div(product.rows(), 8)));
  const Shape shape = {words, std::countr_zero<unsigned>(words_per_group / words), row_blocks};
  launch::Launcher& launcher = launch::launcher(product.out.device);
  log_schedule("ldmatrix quantized few rows");
  launcher.run("quantized_matmul", {ceil_div(product.columns(), int64_t{16} * kBlocks), kGroupSize},
               launch::with(kOnTensorCores, product, product.x.buffer(), launch::Constant{shape},
                            MatrixUnit::of(launcher.target(), product.x.dtype)));
}

}  // namespace ocl::kernels
