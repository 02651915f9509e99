#include "kernels/nn/recurrent_step.h"

#include "kernels/loops/walk.h"
#include "kernels/schedule_log.h"

namespace ocl::kernels {
namespace {

using namespace ir;

constexpr int kStepGroup = 256;
// A work-item sums a patch of four items by up to four rows of the weight.
constexpr int kPatchSide = 4;
constexpr int kPatchesAcross = 4;
constexpr int kFewestSlices = 8;  // of the depth: together they read a whole cache line
constexpr int kMostSlices = kStepGroup / kPatchesAcross;
constexpr int64_t kLocalBytes = 20 << 10;
constexpr int64_t kMostMultiplyAddsPerUnit = 2 << 20;

constexpr int kCpuFeatures = 16;

int cpu_items(int parts) { return parts == 1 ? 8 : 4; }

// A group's cells.
struct StepTile {
  int parts;
  int slices;
  int lanes;

  int patch_features() const { return parts == 1 ? kPatchSide : 1; }
  int patch_columns() const { return parts * patch_features(); }
  int patches() const { return kStepGroup / slices; }
  int items() const { return patches() / kPatchesAcross * kPatchSide; }
  int features() const { return kPatchesAcross * patch_features(); }
};

// The work-item's slice of its patch's sums, item by item.
Values sum_patch(const StepTile& tile, Value factor, const Values& factor_rows, Value weight,
                 const Values& weight_rows, Value depth) {
  const Values zeros(factor_rows.size() * weight_rows.size(), constant(DType::F32, 0));
  const Range slice = {local_id() % tile.slices * tile.lanes, depth, tile.slices * tile.lanes,
                       /*unroll=*/2};
  return loop(slice, zeros, [&](Value k, Values sums) {
    const auto runs = [&](Value buffer, Values rows) {
      for (Value& it : rows) it = widen(load_run(buffer, it + k, tile.lanes, true));
      return rows;
    };
    const Values left = runs(factor, factor_rows);
    const Values right = runs(weight, weight_rows);
    for (int i = 0; i < tile.lanes; ++i) {
      for (size_t n = 0; n < sums.size(); ++n) {
        sums[n] =
            mul_add(lane(left[n / right.size()], i), lane(right[n % right.size()], i), sums[n]);
      }
    }
    return sums;
  });
}

constexpr auto kRecurrentStep = [](Kernel& /*kernel*/, const StagedOperands& operands,
                                   const StagedAxis& items, const StagedAxis& features,
                                   const launch::Closure<const Values&>::Traced& cell, Value factor,
                                   Value factor_stride, Value weight, Value weight_stride,
                                   Value depth, const Divisor& tiles_across, StepTile tile) {
  const Value height = items.sizes[0].value;
  const Value width = features.sizes[0].value;
  const QuotientRemainder place = divmod(group_id(), tiles_across);
  const Value first_item = place.quotient * tile.items();
  const Value first_feature = place.remainder * tile.features();

  const Value patch = local_id() / tile.slices;
  Values factor_rows;
  Values weight_rows;
  for (int i = 0; i < kPatchSide; ++i) {
    const Value item = first_item + patch / kPatchesAcross * kPatchSide + i;
    factor_rows.push_back(min(item, height - 1) * factor_stride);
  }
  for (int i = 0; i < tile.patch_columns(); ++i) {
    const Value feature =
        first_feature + patch % kPatchesAcross * tile.patch_features() + i % tile.patch_features();
    weight_rows.push_back((i / tile.patch_features() * width + min(feature, width - 1)) *
                          weight_stride);
  }
  const Values sums = sum_patch(tile, factor, factor_rows, weight, weight_rows, depth);

  const int line = tile.slices + 1;
  const Value partials = allocate_local(DType::F32, std::ssize(sums) * tile.patches() * line);
  const auto slices_of = [&](Term sum, Value of_patch) {
    return (sum * index_constant(tile.patches()) + of_patch) * line;
  };
  for (size_t n = 0; n < sums.size(); ++n) {
    store(partials, slices_of(n, patch) + local_id() % tile.slices, sums[n]);
  }
  barrier();

  loop({local_id(), tile.items() * tile.features(), kStepGroup, /*unroll=*/1}, [&](Value number) {
    const Value item = number / tile.features();
    const Value feature = number % tile.features();
    const Value owner = item / kPatchSide * kPatchesAcross + feature / tile.patch_features();
    const Value first_sum =
        item % kPatchSide * tile.patch_columns() + feature % tile.patch_features();
    const Values zeros(tile.parts, constant(DType::F32, 0));
    const Values products =
        loop({index_constant(0), tile.slices}, zeros, [&](Value i, Values totals) {
          for (int part = 0; part < tile.parts; ++part) {
            totals[part] = totals[part] + load(partials, slices_of(first_sum + part, owner) + i);
          }
          return totals;
        });
    when((first_item + item < height) & (first_feature + feature < width), [&] {
      const Values row = items.advance(origin(operands), first_item + item);
      Position{&operands, features.advance(row, first_feature + feature)}.visit(
          [&] { cell(products); });
    });
  });
};

// A work-item takes a few items and one vector of features. The weight's rows lie side by side.
constexpr auto kRecurrentStepOnCpu =
    [](Kernel& /*kernel*/, const StagedOperands& operands, const StagedAxis& items,
       const StagedAxis& features, const launch::Closure<const Values&>::Traced& cell, Value factor,
       Value factor_stride, Value weight, Value depth_stride, Value depth, const Divisor& blocks,
       int parts) {
      const int count = cpu_items(parts);
      const Value height = items.sizes[0].value;
      const QuotientRemainder place = divmod(group_id(), blocks);
      const Value first_item = place.remainder * count;
      const Value feature = place.quotient * kCpuFeatures;
      const Values zeros(int64_t{count} * parts, splat(constant(DType::F32, 0), kCpuFeatures));
      const Values sums = loop({index_constant(0), depth}, zeros, [&](Value k, Values so_far) {
        for (int part = 0; part < parts; ++part) {
          const Value at = k * depth_stride + part * features.sizes[0].value + feature;
          const Value run = widen(load_run(weight, at, kCpuFeatures));
          for (int i = 0; i < count; ++i) {
            const Value x = load(factor, min(first_item + i, height - 1) * factor_stride + k);
            so_far[i * parts + part] = mul_add(widen(x), run, so_far[i * parts + part]);
          }
        }
        return so_far;
      });
      const Value kept = allocate_local(DType::F32, std::ssize(sums) * kCpuFeatures);
      for (int64_t n = 0; n < std::ssize(sums); ++n) {
        store_run(kept, index_constant(n * kCpuFeatures), sums[n], true);
      }
      loop({index_constant(0), min(height - first_item, count), 1, /*unroll=*/1}, [&](Value i) {
        Values products;
        for (int part = 0; part < parts; ++part) {
          products.push_back(load_run(kept, (i * parts + part) * kCpuFeatures, kCpuFeatures, true));
        }
        const Values row = items.advance(origin(operands), first_item + i);
        Position{&operands, features.advance(row, feature), kCpuFeatures, &features}.visit(
            [&] { cell(products); });
      });
    };

bool has_aligned_rows(const View& matrix, int lanes) {
  return matrix.sizes[1] % lanes == 0 && matrix.strides[0] % lanes == 0 &&
         matrix.address % (int64_t{lanes} * byte_size(matrix.dtype)) == 0;
}

}  // namespace

bool RecurrentStep::fits_one_launch() const {
  const Target& target = factor.target();
  const int64_t work = factor.sizes[0] * weight.count();
  if (work == 0 || work > kMostMultiplyAddsPerUnit * target.compute_units ||
      compute_type(factor.dtype) != DType::F32 || factor.strides[1] != 1) {
    return false;
  }
  if (target.is_cpu()) return weight.strides[0] == 1 && weight.sizes[0] / parts % kCpuFeatures == 0;
  return weight.strides[1] == 1 && target.max_group_size >= kStepGroup &&
         target.local_memory_bytes >= kLocalBytes;
}

void run_recurrent_step(const char* name, const RecurrentStep& step, const Operands& operands,
                        const launch::Closure<const Values&>& cell) {
  const auto& [factor, weight, parts] = step;
  const Dims shape = {factor.sizes[0], weight.sizes[0] / parts};
  const int64_t depth = factor.sizes[1];
  launch::Launcher& launcher = launch::launcher(factor.device);
  const Axis items(operands, shape, {0});
  const Axis features(operands, shape, {1});
  const int64_t work = shape[0] * weight.count();
  if (factor.target().is_cpu()) {
    log_schedule("cpu recurrent step");
    const int64_t blocks = ceil_div(shape[0], cpu_items(parts));
    launcher.run(name, {blocks * shape[1] / kCpuFeatures, 1, work},
                 launch::with(kRecurrentStepOnCpu, operands, items, features, cell, factor.buffer(),
                              factor.strides[0], weight.buffer(), weight.strides[1], depth,
                              launch::Divisor{blocks}, launch::Constant{parts}));
    return;
  }
  log_schedule("gpu recurrent step");
  const int lanes = has_aligned_rows(factor, 4) && has_aligned_rows(weight, 4) ? 4 : 1;
  StepTile tile = {parts, kFewestSlices, lanes};
  const int64_t across = ceil_div(shape[1], tile.features());
  const auto groups = [&] { return ceil_div(shape[0], tile.items()) * across; };
  while (tile.slices < kMostSlices && int64_t{tile.slices} * lanes < depth &&
         (2 * shape[0] <= tile.items() || groups() < factor.target().compute_units)) {
    tile.slices *= 2;
  }
  launcher.run(name, {groups(), kStepGroup, work},
               launch::with(kRecurrentStep, operands, items, features, cell, factor.buffer(),
                            factor.strides[0], weight.buffer(), weight.strides[0], depth,
                            launch::Divisor{across}, launch::Constant{tile}));
}

}  // namespace ocl::kernels
