#include "kernels/contraction/tiled.h"

#include "kernels/contraction/block_loader.cl.h"
#include "kernels/contraction/cpu.cl.h"
#include "kernels/contraction/factor_loads.h"
#include "kernels/contraction/gpu.cl.h"
#include "kernels/contraction/mma.cl.h"
#include "kernels/contraction/wgmma.cl.h"
#include "kernels/handwritten/callbacks.h"
#include "kernels/hardware/matrix_source.h"
#include "kernels/schedule_log.h"

namespace ocl::kernels {
namespace {

using namespace ir;

struct GroupPlace {
  Value batch;
  Value split;
  Value row_tile;
  Value column_tile;
};

struct Groups {
  struct Staged {
    Cut::Staged rows;
    Cut::Staged columns;
    Cut::Staged depth;
    Divisor fewer_tiles;
    Divisor more_tiles;
    Divisor splits;

    // Neighbouring groups go the short way across, so that the long factor is read from memory
    // once.
    GroupPlace own() const {
      const auto [after_fast, fast] = divmod(group_id(), fewer_tiles);
      const auto [after_slow, slow] = divmod(after_fast, more_tiles);
      const auto [batch, split] = divmod(after_slow, splits);
      const Value rows_go_fast = rows.pieces <= columns.pieces;
      return {batch, split, select(rows_go_fast, fast, slow), select(rows_go_fast, slow, fast)};
    }
  };

  int64_t batches;
  Cut rows;
  Cut columns;
  Cut depth;

  int64_t count() const { return batches * rows.pieces * columns.pieces * depth.pieces; }
  Staged stage(launch::Arguments& arguments) const {
    arguments.record_magnitude(count());
    return {arguments(rows),
            arguments(columns),
            arguments(depth),
            arguments(launch::Divisor{std::min(rows.pieces, columns.pieces)}),
            arguments(launch::Divisor{std::max(rows.pieces, columns.pieces)}),
            arguments(launch::Divisor{depth.pieces})};
  }
};

void add_range_callbacks(Kernel& kernel, const std::string& name, const Groups::Staged& groups,
                         const Cut::Staged& cut, Value GroupPlace::* number) {
  add_callback(kernel, name + "_begin", {},
               [&](const Values&) { return Values{cut.begin(groups.own().*number)}; });
  add_callback(kernel, name + "_end", {},
               [&](const Values&) { return Values{cut.end(groups.own().*number)}; });
}

void plan_runs(TiledProduct& product, const Target& target) {
  const Tile& tile = product.tiling.tile;
  const int per_word = elements_per_word(word_format_for(target, product.factors));
  int factor_lanes = target.is_cpu() ? tile.item_columns : 4;
  int result_lanes = factor_lanes;
  int fewest = factor_lanes;
  if (tile.uses_matrix_unit()) {
    factor_lanes = kMatrixRunBytes / byte_size(product.factors.dtype);
    result_lanes = kMatrixRunBytes / byte_size(product.result.dtype());
    fewest = 2;
  }
  for (Matrix* factor : {&product.a, &product.b}) {
    const bool along_depth = factor->is_closer_along_inner();
    const int scale = along_depth ? per_word : 1;
    factor->plan_runs(target, along_depth, scale * factor_lanes, scale * fewest);
    if (factor->lanes() < scale) factor->plan_runs(target, along_depth, scale, scale);
  }
  product.result.plan_runs(target, true, result_lanes, fewest);
}

// What else picks the kernel's source.
struct GemmVariant {
  Style style;
  WordFormat format;
  bool reads_ahead;
  bool has_few_registers;
  uint8_t item_vectors;  // across a CPU's sums in registers
};

// A second vector halves the loads for each multiply-add, where there are 32 registers for it.
uint8_t item_vectors(const Target& target, const Tile& tile, int64_t columns) {
  const bool has_room = target.is_cpu() && target.vector_lanes >= 16 && tile.item_rows <= 12;
  return has_room && columns > tile.item_columns ? 2 : 1;
}

void define_for_cpu(Kernel& kernel, const FactorLoads& a, const FactorLoads& b, DType sum,
                    const Tile& tile) {
  kernel.handwritten_source = kContractionCpuSource;
  kernel.type_names.emplace_back("Element", Type{sum});
  kernel.type_names.emplace_back("Vector", Type{sum, tile.item_columns});
  a.add_vectors(sum);
  b.add_vectors(sum);
  kernel.defines.emplace_back("B_IS_PREFETCHED", b.factor.is_plain());
  if (b.factor.is_plain()) b.add_prefetch();
}

void define_for_gpu(Kernel& kernel, const FactorLoads& a, const FactorLoads& b, DType sum,
                    const Tile& tile, GemmVariant variant, Value depth) {
  const WordFormat format = variant.format;
  const Type word = {format == WordFormat::Widened ? sum : DType::U32};
  kernel.handwritten_source = with_loop_macros(kContractionGpuSource);
  kernel.needs_many_registers = tile.item_rows * tile.item_columns >= 64;
  kernel.defines.emplace_back("PACK", elements_per_word(format));
  kernel.defines.emplace_back("HALF_SUMS", format == WordFormat::HalfSums);
  kernel.defines.emplace_back("READS_AHEAD", variant.reads_ahead);
  kernel.defines.emplace_back("HAS_FEW_REGISTERS", variant.has_few_registers);
  kernel.type_names.emplace_back("Word", word);
  kernel.type_names.emplace_back("Words", Type{word.dtype, 4});
  kernel.type_names.emplace_back("Element", Type{sum});
  kernel.type_names.emplace_back("Vector", Type{sum, 4});
  a.add_words(sum, format, depth);
  b.add_words(sum, format, depth);
  if (format == WordFormat::HalfPairs || format == WordFormat::Bytes) {
    add_callback(kernel, "add_dot", {{sum}, word, word},
                 [](const Values& of) { return Values{add_dot(of[0], of[1], of[2])}; });
  }
}

void define_for_matrix_unit(Kernel& kernel, const FactorLoads& a, const FactorLoads& b,
                            const MatrixUnit& unit, const Tile& tile, Value depth) {
  const bool is_wgmma = tile.kind == Tile::Kind::Wgmma;
  kernel.defines.emplace_back("STAGES", tile.stages);
  use_matrix_unit(kernel, unit);
  if (is_wgmma) use_wgmma(kernel, unit, {tile.columns});
  kernel.handwritten_source += kContractionBlockLoaderSource;
  kernel.handwritten_source += is_wgmma ? kContractionWgmmaSource : kContractionMmaSource;
  a.add_bits(unit.instruction->dtype, depth, unit.has_ldmatrix());
  b.add_bits(unit.instruction->dtype, depth, unit.has_ldmatrix());
}

constexpr auto kDefinition = [](Kernel& kernel, const Matrix::Staged& a, const Matrix::Staged& b,
                                const Matrix::Staged& result, const Epilogue::Staged& epilogue,
                                const Groups::Staged& groups, Value split_stride, Tile tile,
                                GemmVariant variant, const MatrixUnit& unit) {
  const DType sum = epilogue.alpha.dtype();
  const Type index = {Builder::active().index_type()};
  kernel.defines = {{"TILE_ROWS", tile.rows},
                    {"TILE_COLUMNS", tile.columns},
                    {"TILE_DEPTH", tile.depth},
                    {"ITEM_ROWS", tile.item_rows},
                    {"ITEM_COLUMNS", tile.item_columns},
                    {"RESULT_LANES", result.lanes}};
  kernel.type_names = {{"Index", index}, {"RunOfSums", {sum, result.lanes}}};
  add_range_callbacks(kernel, "row", groups, groups.rows, &GroupPlace::row_tile);
  add_range_callbacks(kernel, "column", groups, groups.columns, &GroupPlace::column_tile);
  add_range_callbacks(kernel, "depth", groups, groups.depth, &GroupPlace::split);

  const auto batch = [&] { return groups.own().batch; };
  const FactorLoads of_a = {kernel, "a", a, batch, !variant.has_few_registers};
  const FactorLoads of_b = {kernel, "b", b, batch, !variant.has_few_registers};
  if (variant.style == Style::Cpu) {
    kernel.defines.emplace_back("ITEM_VECTORS", variant.item_vectors);
    define_for_cpu(kernel, of_a, of_b, sum, tile);
  } else if (tile.uses_matrix_unit()) {
    define_for_matrix_unit(kernel, of_a, of_b, unit, tile, groups.depth.length);
  } else {
    define_for_gpu(kernel, of_a, of_b, sum, tile, variant, groups.depth.length);
  }
  add_callback(kernel, "store_result", {index, index, {sum, result.lanes}}, [&](const Values& at) {
    const GroupPlace own = groups.own();
    Matrix::Staged shifted = result;
    shifted.operands[0].first = own.split * split_stride;
    const Matrix::Staged::Place place = shifted.at(own.batch, at[0], at[1]);
    const bool has_addend = result.operands[1].kind != Operand::Kind::Absent;
    const Value value =
        epilogue.apply(at[2], has_addend ? std::optional(place.read(1)) : std::nullopt);
    if (epilogue.finish) {
      place.evaluate(epilogue.finish, 2, value);
    } else {
      place.write(0, value);
    }
    return Values{};
  });
};

}  // namespace

void run_tiled(const char* name, launch::Launcher& launcher, TiledProduct product) {
  plan_runs(product, launcher.target());
  const Tiling& tiling = product.tiling;
  const Tile& tile = tiling.tile;
  const int64_t depth = product.a.inner().count();
  const Groups groups = {
      product.a.batch().count(),
      {product.a.outer().count(), tiling.used_rows > 0 ? tiling.used_rows : tile.rows},
      {product.b.outer().count(), tiling.used_columns > 0 ? tiling.used_columns : tile.columns},
      {depth, round_up(ceil_div(depth, tiling.splits), tile.depth), tiling.splits}};
  const Target& target = launcher.target();
  // Beside the origins of gathered elements, that would halve the groups on a compute unit.
  const bool reads_ahead = target.has_many_registers() && product.factors.has_long_runs;
  const GemmVariant variant = {target.style, word_format_for(target, product.factors), reads_ahead,
                               target.has_few_registers(),
                               item_vectors(target, tile, groups.columns.length)};
  const MatrixUnit unit =
      tile.uses_matrix_unit() ? MatrixUnit::of(target, product.factors.dtype) : MatrixUnit();
  // Sums of 8 bytes take up to 32 times as long.
  const int64_t work = groups.count() * tile.rows * tile.columns * ceil_div(depth, tiling.splits) *
                       (byte_size(product.epilogue.alpha.dtype()) > 4 ? 32 : 1);
  log_schedule(tile.uses_matrix_unit() ? "matrix unit product" : "product in tiles");
  launcher.run(
      name,
      {groups.count(), target.is_cpu() ? 1 : gpu_group_size(tile, target, product.factors), work},
      launch::with(kDefinition, product.a, product.b, product.result, product.epilogue, groups,
                   product.split_stride, launch::Constant{tile}, launch::Constant{variant}, unit));
}

}  // namespace ocl::kernels
