#include "kernels/contraction/matmul.h"
#include "kernels/convolution/patch.h"
#include "kernels/convolution/schedules.h"
#include "kernels/map.h"

// F(2 x 2, 3 x 3). Each tile of 2 x 2 outputs, its 4 x 4 inputs and the 3 x 3 taps are taken to 16
// points, where the convolution is 16 matrix products over the channels. Larger tiles would save
// more, but lose a digit. With these an output depends on its own window alone, so a NaN spreads no
// further than in a direct sum; an infinity may become a NaN.
namespace ocl::kernels::winograd {
namespace {

using namespace ir;

constexpr int kPoints = 16;
constexpr int64_t kTileAlignment = 32;  // keeps the points' rows aligned in memory

// One direction of each transform.
Values spread_inputs(const Values& d) {
  return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[3] - d[1]};
}
Values spread_taps(const Values& g) {
  return {g[0], (g[0] + g[2] + g[1]) * 0.5, (g[0] + g[2] - g[1]) * 0.5, g[2]};
}
Values gather_outputs(const Values& m) { return {m[0] + m[1] + m[2], m[1] - m[2] + m[3]}; }
// The weight's gradient takes the last two backwards.
Values spread_outputs(const Values& y) { return {y[0], y[0] + y[1], y[0] - y[1], y[1]}; }
Values gather_taps(const Values& m) {
  const Value middle = (m[1] + m[2]) * 0.5;
  return {m[0] + middle, (m[1] - m[2]) * 0.5, middle + m[3]};
}

// Transforms a square of elements in both directions. The result is in row-major order.
Values transform(Values (*line)(const Values&), int side,
                 const std::function<Value(int, int)>& element) {
  std::vector<Values> rows(side);
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) rows[y].push_back(element(y, x));
  }
  for (Values& row : rows) row = line(row);
  const size_t length = rows[0].size();
  Values square(length * length, Value());
  for (size_t x = 0; x < length; ++x) {
    Values column;
    for (const Values& row : rows) column.push_back(row[x]);
    column = line(column);
    for (size_t y = 0; y < length; ++y) square[y * length + x] = column[y];
  }
  return square;
}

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

    // A tile past the last image lies outside the plane.
    Patch patch(const Strided::Staged& tensor, Value channel, Value tile) const {
      const auto [rest, x] = divmod(first + tile, across);
      const auto [image, y] = divmod(rest, down);
      const Value plane =
          tensor.offset({min(image, tensor.sizes[0] - 1), index_constant(0), channel});
      return {tensor, plane, select(image < tensor.sizes[0], 2 * y + top, tensor.sizes[kY]),
              2 * x + left};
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

void gather_tiles(const Points& points, const Tiles& tiles) {
  map<Lanes::Scalar>(
      "winograd_gather_tiles",
      [](Accesses at, const Points::Staged& points, const Tiles::Staged& tiles,
         const Layer::Staged& layer) {
        const Value bias = layer.add_bias(constant(DType::F32, 0), index_constant(0), at[1]);
        const Values sums = points.load(at[0], gather_outputs);
        const Patch patch = tiles.patch(layer.out, at[1], at[2]);
        for (int i = 0; i < 4; ++i) patch.store(i / 2, i % 2, sums[i] + bias);
      },
      points.places(), points, tiles, tiles.layer);
}

// Moves the weights to their points, or their gradients back. A dilation of -1 reverses the taps.
void move_filters(const Points& points, const Layer& layer, bool gathers) {
  map<Lanes::Scalar>(
      "winograd_filters",
      [](Accesses at, const Points::Staged& points, const Strided::Staged& weight, bool gathers,
         bool flips_y, bool flips_x) {
        const auto tap = [&](int y, int x) {
          return weight.offset({index_constant(0), at[1], at[2],
                                index_constant(flips_y ? 2 - y : y),
                                index_constant(flips_x ? 2 - x : x)});
        };
        if (!gathers) {
          return points.store(at[0], transform(spread_taps, 3, [&](int y, int x) {
                                return weight.load(tap(y, x));
                              }));
        }
        const Values sums = points.load(at[0], gather_taps);
        for (int i = 0; i < 9; ++i) weight.store(tap(i / 3, i % 3), sums[i]);
      },
      points.places(), points, Strided{layer.weight}, gathers, layer.geometry.dilation[0] < 0,
      layer.geometry.dilation[1] < 0);
}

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
  const Factors factors = {.dtype = layer.in.dtype, .allows_tf32 = layer.geometry.allows_tf32};
  if (layer.sum_type() != DType::F32 || has_tensor_cores(target, factors)) return false;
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
  move_filters(points.filters, layer, false);
  for (int64_t first = 0; first < all.count(); first += per_turn) {
    spread_tiles(points.in, {layer, first, true});
    contract("winograd", matmul(points.out.view(), points.filters.view(), points.in.view()));
    gather_tiles(points.out, {layer, first});
  }
}

void weight_gradient(const Layer& layer, int64_t scratch_bytes) {
  const Tiles all = {layer};
  const int64_t per_turn = all.per_turn(scratch_bytes);
  const Transforms points(layer, per_turn);
  for (int64_t first = 0; first < all.count(); first += per_turn) {
    spread_tiles(points.in, {layer, first, true});
    spread_tiles(points.out, {layer, first});
    Contraction product =
        matmul(points.filters.view(), points.out.view(), points.in.view().transposed(1, 2));
    if (first > 0) product.addend = read(product.out);
    contract("winograd", product);
  }
  move_filters(points.filters, layer, true);
}

}  // namespace ocl::kernels::winograd
