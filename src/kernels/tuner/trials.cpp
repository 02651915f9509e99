#include "kernels/tuner/trials.h"

#include <chrono>
#include <cmath>
#include <limits>

#include "kernels/attention/attention.h"
#include "kernels/contraction/exact_product.h"
#include "kernels/contraction/matmul.h"
#include "kernels/pointwise/elementwise.h"
#include "kernels/quantized/few_rows.h"
#include "kernels/random/random.h"

namespace ocl::kernels {
namespace {

using Work = std::function<void()>;

// Long enough to hide the launch, and far too short for a display's watchdog.
constexpr double kShortestRun = 0.02;
constexpr int64_t kLargestSide = 4096;
constexpr int kTimedRuns = 5;
constexpr int kMostGroupsToFill = 16;
constexpr const char* kWrong = "its result is wrong";

// The best of several runs: whatever else the machine does only adds to the time.
double best_seconds(int device, int runs, const Work& work) {
  double best = std::numeric_limits<double>::infinity();
  for (int i = 0; i < runs; ++i) {
    launch::launcher(device).synchronize();
    const auto start = std::chrono::steady_clock::now();
    work();
    launch::launcher(device).synchronize();
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    best = std::min(best, took.count());
  }
  return best;
}

// Short work is repeated.
double gigaflops_of(int device, int64_t multiply_adds, const Work& work) {
  const int repeats =
      static_cast<int>(std::clamp(kShortestRun / best_seconds(device, 2, work), 1.0, 200.0));
  const double seconds = best_seconds(device, kTimedRuns, [&] {
    for (int i = 0; i < repeats; ++i) work();
  });
  return 2e-9 * static_cast<double>(multiply_adds) * repeats / seconds;
}

// Of whole numbers from `low` on.
struct RandomTensor : Scratch {
  RandomTensor(int device, DType dtype, const Dims& sizes, uint64_t seed, int64_t low = -3,
               uint64_t count = 7)
      : Scratch(device, dtype, sizes) {
    random_integers(view().with_layout({view().count()}, {1}), {0, seed}, low, count);
  }
};

std::vector<float> as_floats(const View& view) {
  const Scratch wide(view.device, DType::F32, view.sizes);
  copy(wide.view(), view);
  std::vector<float> values(view.count());
  launch::launcher(view.device)
      .download(values.data(), wide.view().address, values.size() * sizeof(float));
  return values;
}

// To a share of the largest element. Both write all of `out`.
void require_same(const View& out, const Work& reference, const Work& candidate, float tolerance) {
  reference();
  const std::vector<float> expected = as_floats(out);
  fill(out, std::numeric_limits<double>::quiet_NaN());
  candidate();
  const float largest =
      std::abs(std::ranges::max(expected, {}, [](float x) { return std::abs(x); }));
  const auto is_near = [&](float a, float b) { return std::abs(a - b) <= tolerance * largest; };
  require(std::ranges::equal(as_floats(out), expected, is_near), "{}", kWrong);
}

Factors factors_for(const Tile& tile) {
  return {tile.uses_matrix_unit() ? DType::F16 : DType::F32};
}

Tiling tiling_for(int device, const Tile& tile, const Extents& size) {
  const RatedTile only = {tile, 100};
  return choose_tiling(launch::launcher(device).target(), size, factors_for(tile), {&only, 1});
}

// With `seconds` above 0, nothing if the product takes less.
std::optional<double> product_speed(int device, const Tile& tile, const Extents& size,
                                    double seconds = 0) {
  const ExactProduct product(device, tiling_for(device, tile, size), factors_for(tile), size);
  if (best_seconds(device, 2, [&] { product.run(); }) < seconds) return std::nullopt;
  return gigaflops_of(device, size.rows * size.columns * size.depth, [&] { product.run(); });
}

// The cost model takes the speed to grow with the fourth root of how full a compute unit is.
int groups_to_fill(int device, const Tile& tile, double full_gigaflops) {
  const ir::Target& target = launch::launcher(device).target();
  if (target.is_cpu()) return 1;
  const Extents one_group_each = {1, int64_t{tile.rows} * target.compute_units, tile.columns,
                                  kLargestSide};
  const double ratio =
      full_gigaflops / product_speed(device, tile, one_group_each).value_or(full_gigaflops);
  return static_cast<int>(std::clamp<double>(std::round(std::pow(ratio, 4)), 1, kMostGroupsToFill));
}

// One pass of attention, on as many heads as the device has compute units.
class AttentionProblem {
 public:
  AttentionProblem(int device, const TunedAttention& candidate, int64_t length)
      : pass_(candidate.pass),
        dtype_(timed_shape(candidate).dtype),
        sizes_{1, launch::launcher(device).target().compute_units, length, candidate.width},
        query_(device, dtype_, sizes_, 1),
        key_(device, dtype_, sizes_, 2),
        value_(device, dtype_, sizes_, 3),
        out_(device, dtype_, sizes_),
        statistics_(device, DType::F32, {1, sizes_[1], length, 2}),
        gradients_(device, dtype_, {2, sizes_[1], length, candidate.width}) {
    attend(attention(0), out_.view(), statistics_.view());
  }

  View result() const {
    if (pass_ == Pass::Output) return out_.view();
    return gradients_.view().slice(0, 0, pass_ == Pass::KeyGradient ? 2 : 1);
  }
  int64_t multiply_adds() const {
    return (2 + static_cast<int>(pass_)) * product(sizes_) * sizes_[2];
  }

  void run(int registers) const {
    if (pass_ == Pass::Output) return attend(attention(registers), out_.view(), statistics_.view());
    const View first = gradients_.view().slice(0, 0, 1);
    AttentionGradients wanted = {first, {}};
    if (pass_ == Pass::KeyGradient)
      wanted = {{}, std::pair(first, gradients_.view().slice(0, 1, 1))};
    attend_backward(attention(registers), out_.view(), statistics_.view(), query_.view(), wanted);
  }

 private:
  Attention attention(int registers) const {
    return {.query = query_.view(),
            .key = key_.view(),
            .value = value_.view(),
            .scale = 0.25 / std::sqrt(static_cast<double>(sizes_[3])),
            .registers = registers};
  }

  Pass pass_;
  DType dtype_;
  Dims sizes_;
  RandomTensor query_;
  RandomTensor key_;
  RandomTensor value_;
  Scratch out_;
  Scratch statistics_;
  Scratch gradients_;
};

// A language model's layer, on a large GPU several. Too large for a cache.
int64_t matvec_columns(int device) {
  return int64_t{512} * launch::launcher(device).target().compute_units;
}

}  // namespace

AttentionShape timed_shape(const TunedAttention& candidate, int64_t length) {
  return {candidate.pass,
          candidate.uses_matrix_unit ? DType::F16 : DType::F32,
          1,
          length,
          length,
          candidate.width,
          candidate.width};
}

Trial run_trial(int device, const RatedTile& rated) {
  const Tile& tile = rated.tile;
  const Extents ragged = ExactProduct::ragged_size(tile);
  require(
      ExactProduct(device, tiling_for(device, tile, ragged), factors_for(tile), ragged).is_right(),
      "{}", kWrong);
  for (int64_t side = 256;; side *= 2) {
    const double seconds = side == kLargestSide ? 0 : kShortestRun;
    if (const auto gigaflops = product_speed(device, tile, {1, side, side, side}, seconds)) {
      return {RatedTile{tile, 0, groups_to_fill(device, tile, *gigaflops)}, *gigaflops};
    }
  }
}

Trial run_trial(int device, const TunedAttention& candidate) {
  const AttentionProblem ragged(device, candidate, 141);
  require_same(
      ragged.result(), [&] { ragged.run(0); }, [&] { ragged.run(candidate.registers); },
      candidate.uses_matrix_unit ? 0x1p-8F : 0x1p-17F);
  for (int64_t length = 128;; length *= 2) {
    const AttentionProblem problem(device, candidate, length);
    const Work work = [&] { problem.run(candidate.registers); };
    if (length == 1024 || best_seconds(device, 2, work) >= kShortestRun) {
      return {candidate, gigaflops_of(device, problem.multiply_adds(), work)};
    }
  }
}

Trial run_trial(int device, FloatMatvec candidate) {
  const int64_t columns = matvec_columns(device);
  const RandomTensor x(device, DType::F16, {1, kLargestSide}, 1);
  const RandomTensor weights(device, DType::F16, {columns, kLargestSide}, 2);
  const Scratch out(device, DType::F32, {1, columns});
  const auto with = [&](int elements_per_item) -> Work {
    return [&, elements_per_item] {
      Contraction product = matmul(out.view(), x.view(), weights.view().transposed(0, 1));
      product.elements_per_item = elements_per_item;
      contract("tune", product);
    };
  };
  require_same(out.view(), with(0), with(candidate.elements_per_item), 0);
  return {candidate,
          gigaflops_of(device, weights.view().count(), with(candidate.elements_per_item))};
}

Trial run_trial(int device, MatvecTile candidate) {
  constexpr int64_t kGroups = kLargestSide / 128;
  const int64_t columns = matvec_columns(device);
  const RandomTensor x(device, DType::F16, {1, kLargestSide}, 1, -1, 3);
  const RandomTensor pairs(device, DType::U8, {columns, kLargestSide / 2}, 2, 0, 256);
  const RandomTensor scales(device, DType::F16, {kGroups, columns, 2}, 3, -1, 3);
  const Scratch out(device, DType::F16, {1, columns});
  const auto with = [&](MatvecTile tile) -> Work {
    return [&, tile] {
      multiply_few_rows_on_gpu({4, out.view(), x.view(), pairs.view(), scales.view()}, tile);
    };
  };
  require_same(out.view(), with(MatvecTile::default_for(out.view().target())), with(candidate), 0);
  return {candidate, gigaflops_of(device, columns * kLargestSide, with(candidate))};
}

}  // namespace ocl::kernels
