#include <numeric>

#include "ir/c_math.h"
#include "ir/math.h"
#include "kernels/contraction/matmul.h"
#include "kernels/convolution/direct.h"
#include "kernels/convolution/patch.h"
#include "kernels/convolution/schedules.h"
#include "kernels/convolution/winograd_transforms.h"
#include "kernels/loops/map.h"
#include "kernels/pointwise/elementwise.h"
#include "kernels/schedule_log.h"

// F(2 x 2, 3 x 3). Each tile of 2 x 2 outputs, its 4 x 4 inputs and the 3 x 3 taps are taken to 16
// points, where the convolution is 16 matrix products over the channels. Larger tiles would save
// more, but lose a digit. Results that are not finite are summed again, as direct.h explains.
namespace ocl::kernels::winograd {
namespace {

using namespace ir;

constexpr int kPoints = 16;
constexpr int kTaps = 9;
constexpr int64_t kTileAlignment = 32;  // keeps the points' rows aligned in memory

// Float32 (point, row, column), with whichever of the two is asked for nearer together.
class Points {
 public:
  struct Staged {
    Value buffer;
    Value plane;

    void store(Value at, const Values& points) const {
      for (int i = 0; i < kPoints; ++i) ir::store(buffer, at + plane * i, points[i]);
    }
    Values load(Value at, Values (*line)(const Values&)) const {
      return transform(line, 4,
                       [&](int y, int x) { return ir::load(buffer, at + plane * (4 * y + x)); });
    }
  };

  Points(int device, int64_t rows, int64_t columns, bool runs_down)
      : memory_(device, DType::F32, {kPoints, rows, columns}), view_(memory_.view()) {
    if (runs_down) view_.strides = {rows * columns, 1, rows};
  }

  const View& view() const { return view_; }
  OperandList places() const {
    return kernels::places(view_.device, {view_.sizes[1], view_.sizes[2]},
                           {view_.strides[1], view_.strides[2]});
  }
  Staged stage(launch::Arguments& arguments) const {
    return {arguments(view_.buffer()), arguments(view_.strides[0])};
  }

 private:
  Scratch memory_;
  View view_;
};

// The tiles of one turn, and where their patches start.
struct Tiles {
  struct Staged {
    Value first;
    Divisor down;
    Divisor across;
    Value top;
    Value left;

    // (image, y, x). A tile past the last image lies outside the plane.
    Values corner(const Strided::Staged& tensor, Value tile) const {
      const auto [rest, x] = divmod(first + tile, across);
      const auto [image, y] = divmod(rest, down);
      return {min(image, tensor.sizes[0] - 1),
              select(image < tensor.sizes[0], 2 * y + top, tensor.sizes[kY]), 2 * x + left};
    }
    Patch patch(const Strided::Staged& tensor, Value channel, Value tile) const {
      const Values at = corner(tensor, tile);
      return {tensor, tensor.offset({at[0], index_constant(0), channel}), at[1], at[2]};
    }
  };

  const Layer& layer;
  int64_t first = 0;
  bool of_input = false;

  int64_t along(size_t dim) const { return ceil_div(layer.out.sizes[dim], 2); }
  int64_t count() const { return layer.images() * along(kY) * along(kX); }
  int64_t corner(size_t d) const {
    return of_input
               ? std::min<int64_t>(2 * layer.geometry.dilation[d], 0) - layer.geometry.padding[d]
               : 0;
  }
  int64_t per_turn(int64_t scratch_bytes) const {
    const int64_t tile_bytes = int64_t{kPoints} * 4 * (layer.in_channels() + layer.out_channels());
    return round_up(even_share(count(), std::max<int64_t>(scratch_bytes / tile_bytes, 1)),
                    kTileAlignment);
  }
  Staged stage(launch::Arguments& arguments) const {
    return {arguments(first), arguments(launch::Divisor{along(kY)}),
            arguments(launch::Divisor{along(kX)}), arguments(corner(0)), arguments(corner(1))};
  }
};

void spread_tiles(const Points& points, const Tiles& tiles) {
  map<Lanes::Scalar>(
      "winograd_spread_tiles",
      [](Accesses at, const Points::Staged& points, const Tiles::Staged& tiles,
         const Strided::Staged& tensor, bool of_input) {
        Patch patch = tiles.patch(tensor, at[1], at[2]);
        points.store(at[0], transform(of_input ? spread_inputs : spread_outputs, of_input ? 4 : 2,
                                      [&](int y, int x) { return patch.load(y, x); }));
      },
      points.places(), points, tiles, Strided{tiles.of_input ? tiles.layer.in : tiles.layer.out},
      tiles.of_input);
}

Value is_spoiled(const Values& sums) {
  // One test for all: their sum is finite only if each is.
  return ~math::is_finite(std::accumulate(sums.begin() + 1, sums.end(), sums[0], math::add));
}

void gather_tiles(const Points& points, const Tiles& tiles) {
  map<Lanes::Scalar>(
      "winograd_gather_tiles",
      [](Accesses at, const Points::Staged& points, const Tiles::Staged& tiles,
         const DirectSum::Staged& direct) {
        const Layer::Staged& layer = direct.layer;
        const Value zero = index_constant(0);
        const Value bias = layer.add_bias(constant(DType::F32, 0), zero, at[1]);
        const Values fast = points.load(at[0], gather_outputs);
        const Values corner = tiles.corner(layer.out, at[2]);
        const Values sums = loop(
            {0, select(is_spoiled(fast), index_constant(4), 0), 1, 1}, fast,
            [&](Value i, Values mended) {
              const Value sum =
                  direct.at({corner[0], zero, at[1], corner[1] + (i >> 1), corner[2] + (i & 1)});
              for (int j = 0; j < 4; ++j) mended[j] = select(eq(i, j), sum, mended[j]);
              return mended;
            });
        const Patch patch = tiles.patch(layer.out, at[1], at[2]);
        for (int i = 0; i < 4; ++i) patch.store(i / 2, i % 2, sums[i] + bias);
      },
      points.places(), points, tiles, DirectSum{tiles.layer});
}

// A dilation of -1 reverses the taps.
void spread_filters(const Points& points, const Layer& layer) {
  map<Lanes::Scalar>(
      "winograd_spread_filters",
      [](Accesses at, const Points::Staged& points, const Strided::Staged& weight, bool flips_y,
         bool flips_x) {
        points.store(at[0], transform(spread_taps, 3, [&](int y, int x) {
                       return weight.load(weight.offset({index_constant(0), at[1], at[2],
                                                         index_constant(flips_y ? 2 - y : y),
                                                         index_constant(flips_x ? 2 - x : x)}));
                     }));
      },
      points.places(), points, Strided{layer.weight}, layer.geometry.dilation[0] < 0,
      layer.geometry.dilation[1] < 0);
}

// Adds one tile's terms to the gradients of a filter's taps.
Values add_tile_directly(Values sums, Patch gradient, Patch in) {
  for (int tap = 0; tap < kTaps; ++tap) {
    for (int i = 0; i < 4; ++i) {
      const int y = i / 2 + tap / 3;
      const int x = i % 2 + tap % 3;
      const Value sum = mul_add(gradient.load(i / 2, i % 2), in.load(y, x), sums[tap]);
      sums[tap] = select(gradient.contains(i / 2, i % 2) & in.contains(y, x), sum, sums[tap]);
    }
  }
  return sums;
}

// Takes the weights' gradients over one turn's `count` tiles back from their points.
constexpr auto kGatherFilters = [](Accesses at, const Points::Staged& points,
                                   const Layer::Staged& layer, const Tiles::Staged& of_output,
                                   const Tiles::Staged& of_input, Value count, bool adds) {
  const auto next_tile = [&](const Values& state) {
    const Value tile = state.back();
    Values next = add_tile_directly(state, of_output.patch(layer.out, at[1], tile),
                                    of_input.patch(layer.in, at[2], tile));
    Value are_all_nan = constant(DType::Bool, true);
    for (int tap = 0; tap < kTaps; ++tap) are_all_nan = are_all_nan & math::is_nan(next[tap]);
    next.back() = tile + 1;
    next.insert(0, (tile + 1 < count) & ~are_all_nan);
    return next;
  };
  const auto directly = [&] {
    Values state(kTaps, constant(DType::F32, 0));
    state.push_back(index_constant(0));
    state = do_while(state, next_tile);
    state.resize(kTaps, Value());
    return state;
  };
  const Values fast = points.load(at[0], gather_taps);
  const Values sums = branch(is_spoiled(fast), directly, [&] { return Values(fast); });
  for (int tap = 0; tap < kTaps; ++tap) {
    const Value to = layer.weight.offset(
        {index_constant(0), at[1], at[2], index_constant(tap / 3), index_constant(tap % 3)});
    layer.weight.store(to, adds ? layer.weight.load(to) + sums[tap] : sums[tap]);
  }
};

// All three tensors at their points: the images as (channel, tile).
struct Transforms {
  Transforms(const Layer& layer, int64_t tiles)
      : filters(layer.in.device, layer.out_channels(), layer.in_channels(),
                layer.weight.strides[1] < layer.weight.strides[2]),
        in(layer.in.device, layer.in_channels(), tiles, is_channels_last(layer.in)),
        out(layer.in.device, layer.out_channels(), tiles, is_channels_last(layer.out)) {}

  Points filters;
  Points in;
  Points out;
};

// The cost model counts multiply-adds at the speed of a large matrix product.
constexpr double kCostOfByte = 10;       // between an H200's 5 and a desktop card's 15 to 40
constexpr double kCostOfWindows = 1.3;   // an implicit product's, over a plain one's
constexpr double kLaunchesCost = 4.5e6;  // of the three further kernels, on each compute unit
constexpr int64_t kTileOverhead = 32;    // as so much more depth
constexpr int64_t kTileSide = 64;
constexpr double kMargin = 0.85;

bool is_cheaper(const Layer& layer) {
  const auto real = [](int64_t number) { return static_cast<double>(number); };
  const Tiles tiles = {layer};
  const double count = real(round_up(tiles.count(), kTileSide));
  const double rows = real(round_up(layer.out_channels(), kTileSide));
  const double channels = real(layer.in_channels());
  const double pixels = real(layer.out.count() / layer.out_channels());
  const double floats =
      (kPoints + 4) * count * (channels + rows) + (2 * kPoints + 9) * channels * rows;
  const double turns = real(ceil_div(tiles.count(), tiles.per_turn(kScratchBytes)));
  const double cost = kPoints * count * rows * (channels + kTileOverhead) +
                      kCostOfByte * 4 * floats +
                      kLaunchesCost * turns * layer.in.target().compute_units;
  return cost < kMargin * kCostOfWindows * 9 * pixels * real(layer.out_channels()) * channels;
}

}  // namespace

bool suits(const Layer& layer) {
  const Target& target = layer.in.target();
  if (target.is_cpu() || !layer.is_planes_of_floats() || layer.groups() > 1) return false;
  const Factors factors = {layer.in.dtype, {layer.geometry.allows_tf32}};
  if (layer.sum_type() != DType::F32 || matrix_instruction_for(target, factors) != nullptr)
    return false;
  for (const size_t d : {0, 1}) {
    const bool is_plain =
        layer.geometry.stride[d] == 1 && std::abs(layer.geometry.dilation[d]) == 1;
    if (!is_plain || layer.weight.sizes[kY + d] != 3) return false;
  }
  return layer.in_channels() * layer.out_channels() * kPoints * 4 <= kScratchBytes &&
         is_cheaper(layer);
}

void convolve(const Layer& layer, int64_t scratch_bytes) {
  const Tiles all = {layer};
  const int64_t per_turn = all.per_turn(scratch_bytes);
  const Transforms points(layer, per_turn);
  log_schedule("gpu winograd");
  spread_filters(points.filters, layer);
  for (int64_t first = 0; first < all.count(); first += per_turn) {
    spread_tiles(points.in, {layer, first, true});
    contract("winograd", matmul(points.out.view(), points.filters.view(), points.in.view()));
    gather_tiles(points.out, {layer, first});
  }
}

void weight_gradient(const Layer& layer, int64_t scratch_bytes) {
  const Tiles all = {layer};
  const int64_t per_turn = all.per_turn(scratch_bytes);
  if (per_turn < all.count() && layer.weight.dtype != DType::F32) {  // it adds up the turns
    const Scratch sums(layer.in.device, DType::F32, layer.weight.sizes);
    Layer widened = layer;
    widened.weight = sums.view();
    weight_gradient(widened, scratch_bytes);
    return copy(layer.weight, sums.view());
  }
  log_schedule("gpu winograd weight gradient");
  const Transforms points(layer, per_turn);
  for (int64_t first = 0; first < all.count(); first += per_turn) {
    const Tiles of_output = {layer, first};
    const Tiles of_input = {layer, first, true};
    spread_tiles(points.in, of_input);
    spread_tiles(points.out, of_output);
    contract("winograd",
             matmul(points.filters.view(), points.out.view(), points.in.view().transposed(1, 2)));
    map<Lanes::Scalar>("winograd_gather_filters", kGatherFilters, points.filters.places(),
                       points.filters, layer, of_output, of_input, per_turn, first > 0);
  }
}

}  // namespace ocl::kernels::winograd
