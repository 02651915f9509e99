#include "kernels/tuning/tuner.h"

#include <chrono>
#include <cmath>
#include <limits>

#include "kernels/contraction/matmul.h"
#include "kernels/pointwise/elementwise.h"
#include "kernels/random/random.h"

namespace ocl::kernels {
namespace {

// Long enough to hide the launch, and far too short for a display's watchdog.
constexpr double kShortestRun = 0.02;
constexpr int64_t kLargestSide = 4096;
constexpr int kTimedRuns = 5;
constexpr int kMostGroupsToFill = 16;

// Of small whole numbers, whose sums are exact in any order.
class Product {
 public:
  Product(int device, const Tile& tile, const Extents& size)
      : size_(size),
        factors_{tile.uses_tensor_cores() ? DType::F16 : DType::F32},
        a_(device, factors_.dtype, {size.rows, size.depth}),
        b_(device, factors_.dtype, {size.depth, size.columns}),
        out_(device, DType::F32, {size.rows, size.columns}) {
    const RatedTile only = {tile, 100};
    tiling_ = choose_tiling(out_.view().target(), size, factors_, {&only, 1});
    uint64_t stream = 0;
    for (const View& factor : {a_.view(), b_.view()}) {
      random_integers(factor.with_layout({factor.count()}, {1}), {0, stream++}, -3, 7);
    }
    fill(out_.view(), std::numeric_limits<double>::quiet_NaN());
  }

  bool is_right() const {
    run();
    const std::vector<float> a = download(a_.view());
    const std::vector<float> b = download(b_.view());
    std::vector<float> expected(size_.rows * size_.columns);
    for (int64_t i = 0; i < size_.rows * size_.columns; ++i) {
      for (int64_t k = 0; k < size_.depth; ++k) {
        expected[i] +=
            a[i / size_.columns * size_.depth + k] * b[k * size_.columns + i % size_.columns];
      }
    }
    return download(out_.view()) == expected;
  }

  // The best of several runs: whatever else the machine does only adds to the time.
  double seconds(int runs) const {
    double best = std::numeric_limits<double>::infinity();
    for (int i = 0; i < runs; ++i) {
      launcher().synchronize();
      const auto start = std::chrono::steady_clock::now();
      run();
      launcher().synchronize();
      const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
      best = std::min(best, took.count());
    }
    return best;
  }

  double gigaflops() const {
    const auto work = static_cast<double>(2 * size_.rows * size_.columns * size_.depth);
    return work / seconds(kTimedRuns) / 1e9;
  }

 private:
  launch::Launcher& launcher() const { return launch::launcher(out_.view().device); }
  void run() const { contract("tune", matmul(out_.view(), a_.view(), b_.view()), tiling_); }

  std::vector<float> download(const View& view) const {
    const Scratch wide(view.device, DType::F32, view.sizes);
    copy(wide.view(), view);
    std::vector<float> values(view.count());
    launcher().download(values.data(), wide.view().address, values.size() * sizeof(float));
    return values;
  }

  Extents size_;
  Factors factors_;
  Scratch a_;
  Scratch b_;
  Scratch out_;
  Tiling tiling_;
};

double full_speed(int device, const Tile& tile) {
  for (int64_t side = 256;; side *= 2) {
    const Product product(device, tile, {1, side, side, side});
    if (side == kLargestSide || product.seconds(2) >= kShortestRun) return product.gigaflops();
  }
}

// The cost model takes the speed to grow with the fourth root of how full a compute unit is.
int groups_to_fill(int device, const Tile& tile, double full_gigaflops) {
  const ir::Target& target = launch::launcher(device).target();
  if (target.is_cpu()) return 1;
  const Extents one_group_each = {1, int64_t{tile.rows} * target.compute_units, tile.columns,
                                  kLargestSide};
  const double ratio = full_gigaflops / Product(device, tile, one_group_each).gigaflops();
  return static_cast<int>(std::clamp<double>(std::round(std::pow(ratio, 4)), 1, kMostGroupsToFill));
}

bool is_outdone(const Trial& trial, const std::vector<Trial>& trials) {
  const Tile& own = trial.rated.tile;
  return std::ranges::any_of(trials, [&](const Trial& other) {
    const Tile& tile = other.rated.tile;
    return tile.rows == own.rows && tile.columns == own.columns &&
           tile.uses_tensor_cores() == own.uses_tensor_cores() && other.gigaflops > trial.gigaflops;
  });
}

}  // namespace

std::vector<Tile> candidate_tiles(int device) {
  const ir::Target& target = launch::launcher(device).target();
  std::vector<Tile> tiles = fitting_tiles(target, {DType::F32});
  if (has_tensor_cores(target, {DType::F16})) {
    std::ranges::copy(fitting_tiles(target, {DType::F16}), std::back_inserter(tiles));
  }
  return tiles;
}

Trial try_tile(int device, const Tile& tile) {
  try {
    if (!Product(device, tile, {1, tile.rows + 8, tile.columns + 24, 168}).is_right()) {
      return {{tile}, 0, "its result is wrong"};
    }
    const double gigaflops = full_speed(device, tile);
    return {{tile, 0, groups_to_fill(device, tile, gigaflops)}, gigaflops};
  } catch (const Error& error) {
    return {{tile}, 0, error.what()};
  }
}

Tuning choose_winners(const std::vector<Trial>& trials) {
  double best_portable = 0;
  for (const Trial& trial : trials) {
    if (trial.rated.tile.uses_tensor_cores()) continue;
    best_portable = std::max(best_portable, trial.gigaflops);
  }
  require(best_portable > 0, "No portable schedule gave the right result on this device.");
  Tuning tuning;
  for (const Trial& trial : trials) {
    if (!trial.failure.empty() || is_outdone(trial, trials)) continue;
    tuning.products.push_back(trial.rated);
    tuning.products.back().speed =
        std::max(static_cast<int>(100 * trial.gigaflops / best_portable), 1);
  }
  return tuning;
}

}  // namespace ocl::kernels
