#include "kernels/contraction/tiled.h"

#include "kernels/contraction/cpu.cl.h"
#include "kernels/contraction/gpu.cl.h"
#include "kernels/contraction/mma.cl.h"
#include "kernels/contraction/slabs.cl.h"
#include "kernels/contraction/wgmma.cl.h"
#include "kernels/schedule_log.h"
#include "kernels/tuned/plugs.h"
#include "kernels/tuned/tensor_cores.h"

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
    arguments.note_magnitude(count());
    return {arguments(rows),
            arguments(columns),
            arguments(depth),
            arguments(launch::Divisor{std::min(rows.pieces, columns.pieces)}),
            arguments(launch::Divisor{std::max(rows.pieces, columns.pieces)}),
            arguments(launch::Divisor{depth.pieces})};
  }
};

void add_range_plugs(Kernel& kernel, const std::string& name, const Groups::Staged& groups,
                     const Cut::Staged& cut, Value GroupPlace::* number) {
  add_plug(kernel, name + "_begin", {},
           [&](const Values&) { return Values{cut.begin(groups.own().*number)}; });
  add_plug(kernel, name + "_end", {},
           [&](const Values&) { return Values{cut.end(groups.own().*number)}; });
}

void add_address_plugs(Kernel& kernel, const std::string& name, const Matrix::Staged& factor,
                       const Groups::Staged& groups) {
  const Type index = {Builder::active().index_type()};
  add_plug(kernel, "memory_" + name, {},
           [&](const Values&) { return Values{factor.operands[0].value}; });
  add_plug(kernel, "locate_" + name, {index, index}, [&](const Values& at) {
    return Values{factor.at(groups.own().batch, at[0], at[1]).locate_padded()};
  });
}

// `name` is "a" or "b", and `macro` the same in capitals.
void add_factor(Kernel& kernel, const std::string& name, const std::string& macro,
                const Matrix::Staged& factor, const Groups::Staged& groups, DType stored,
                const Tile& tile) {
  const Type index = {Builder::active().index_type()};
  const DType in_slab = tile.uses_tensor_cores() ? unsigned_of_size(byte_size(stored)) : stored;
  kernel.defines.emplace_back(macro + "_LANES", factor.lanes);
  kernel.defines.emplace_back(macro + "_ALONG_DEPTH", factor.runs_along_inner);
  kernel.type_names.emplace_back("RunOf" + macro, Type{in_slab, factor.lanes});
  add_plug(kernel, "load_" + name, {index, index}, [&](const Values& at) {
    const Value run = factor.at(groups.own().batch, at[0], at[1]).read_padded();
    return Values{bitcast(cast(run, stored), in_slab)};
  });
  if (!tile.uses_tensor_cores()) return;
  kernel.defines.emplace_back(macro + "_IS_COPIED", factor.is_copied());
  kernel.defines.emplace_back(macro + "_IS_PADDED", !factor.extents.empty());
  add_address_plugs(kernel, name, factor, groups);
}

void plan_runs(TiledProduct& product, const Target& target) {
  const Tile& tile = product.tiling.tile;
  int factor_lanes = target.is_cpu() ? tile.item_columns : 4;
  int result_lanes = factor_lanes;
  int fewest = factor_lanes;
  if (tile.uses_tensor_cores()) {
    factor_lanes = kTensorCoreRunBytes / byte_size(product.dtype);
    result_lanes = kTensorCoreRunBytes / byte_size(product.result.dtype());
    fewest = 2;
  }
  product.a.plan_runs(target, product.a.is_closer_along_inner(), factor_lanes, fewest);
  product.b.plan_runs(target, product.b.is_closer_along_inner(), factor_lanes, fewest);
  product.result.plan_runs(target, true, result_lanes, fewest);
}

void add_source(Kernel& kernel, const Tile& tile, Style style, DType dtype, TensorCores cores) {
  if (!tile.uses_tensor_cores()) {
    kernel.tuned_source = style == Style::Cpu ? kContractionCpuSource : kContractionGpuSource;
    return;
  }
  use_tensor_cores(kernel, dtype, cores);
  if (tile.uses_wgmma()) use_wgmma(kernel, dtype, cores, {tile.columns});
  kernel.tuned_source += kContractionSlabsSource;
  kernel.tuned_source += tile.uses_wgmma() ? kContractionWgmmaSource : kContractionMmaSource;
}

constexpr auto kDefinition = [](Kernel& kernel, const Matrix::Staged& a, const Matrix::Staged& b,
                                const Matrix::Staged& result, const Epilogue::Staged& epilogue,
                                const Groups::Staged& groups, Value split_stride, Tile tile,
                                Style style, TensorCores tensor_cores, bool reads_ahead) {
  const DType sum = epilogue.alpha.dtype();
  const Type index = {Builder::active().index_type()};
  kernel.defines = {{"TILE_ROWS", tile.rows},
                    {"TILE_COLUMNS", tile.columns},
                    {"TILE_DEPTH", tile.depth},
                    {"ITEM_ROWS", tile.item_rows},
                    {"ITEM_COLUMNS", tile.item_columns},
                    {"STAGES", tile.stages},
                    {"READS_AHEAD", reads_ahead},
                    {"RESULT_LANES", result.lanes}};
  kernel.type_names = {{"Index", index},
                       {"Element", {sum}},
                       {"Vector", {sum, style == Style::Cpu ? tile.item_columns : 4}},
                       {"RunOfSums", {sum, result.lanes}}};
  const DType stored = tile.uses_tensor_cores() ? a.operands[0].dtype : sum;
  add_source(kernel, tile, style, stored, tensor_cores);

  add_range_plugs(kernel, "row", groups, groups.rows, &GroupPlace::row_tile);
  add_range_plugs(kernel, "column", groups, groups.columns, &GroupPlace::column_tile);
  add_range_plugs(kernel, "depth", groups, groups.depth, &GroupPlace::split);
  add_factor(kernel, "a", "A", a, groups, stored, tile);
  add_factor(kernel, "b", "B", b, groups, stored, tile);
  if (style == Style::Cpu) {
    const bool is_plain = b.decode == nullptr && !b.formula && b.extents.empty();
    kernel.defines.emplace_back("B_IS_PREFETCHED", is_plain);
    if (is_plain) add_address_plugs(kernel, "b", b, groups);
  }
  add_plug(kernel, "store_result", {index, index, {sum, result.lanes}}, [&](const Values& at) {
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
  // Only NVIDIA's GPUs are known to have the registers; Intel's compiler spills for an Arc.
  const bool reads_ahead = target.inline_ptx;
  // Sums of 8 bytes take up to 32 times as long.
  const int64_t work = groups.count() * tile.rows * tile.columns * ceil_div(depth, tiling.splits) *
                       (byte_size(product.epilogue.alpha.dtype()) > 4 ? 32 : 1);
  log_schedule(tile.uses_tensor_cores() ? "tensor cores product" : "product in tiles");
  launcher.run(name, {groups.count(), target.is_cpu() ? 1 : tile.gpu_group_size(), work},
               launch::with(kDefinition, product.a, product.b, product.result, product.epilogue,
                            groups, product.split_stride, launch::Constant{tile}, target.style,
                            tensor_cores_of(target), reads_ahead));
}

}  // namespace ocl::kernels
