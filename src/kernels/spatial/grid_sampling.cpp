#include "kernels/spatial/grid_sampling.h"

#include "kernels/loops/addressed.h"
#include "kernels/loops/map.h"
#include "kernels/loops/rows.h"
#include "kernels/spatial/cubic.h"

namespace ocl::kernels {
namespace {

using namespace ir;
using Blend = GridSampling::Blend;
using Outside = GridSampling::Outside;

// A value with its derivative by the grid's coordinate.
struct Sloped {
  Value value;
  Value slope;
};

struct Tap {
  Value index;
  Value exists;
  Sloped weight;
};
using Taps = SmallVector<Tap, 4>;

Sloped bring_inside(GridSampling sampling, Sloped x, Value size) {
  if (sampling.outside == Outside::Zeros) return x;
  if (sampling.outside == Outside::Reflection) {
    const double edge = sampling.aligns_corners ? 0 : -0.5;
    const Value span = sampling.aligns_corners ? size - 1 : size;
    const Value phase = fabs(x.value - edge) % (2 * span);
    const Value is_mirrored = ne(x.value<edge, phase> span);
    x = {min(phase, 2 * span - phase) + edge, select(is_mirrored, -x.slope, x.slope)};
  }
  return {min(max(x.value, 0), size - 1), select((x.value > 0) & (x.value < size - 1), x.slope, 0)};
}

Taps taps_along(GridSampling sampling, Value coordinate, Value extent) {
  const Value size = cast_like(extent, coordinate);
  const Value half = (sampling.aligns_corners ? size - 1 : size) / 2;
  Sloped x = {mul_add(coordinate + 1, half, sampling.aligns_corners ? 0 : -0.5), half};
  const auto tap = [&](Value at, Value weight, Value slope) {
    const Value exists = (at >= 0) & (at < size);
    return Tap{min(to_index(select(exists, at, 0)), extent - 1), exists, {weight, slope * x.slope}};
  };
  if (sampling.blend != Blend::Cubic) x = bring_inside(sampling, x, size);
  const Value one = like(coordinate, 1);
  if (sampling.blend == Blend::Nearest) return {tap(rint(x.value), one, like(one, 0))};
  const Value below = floor(x.value);
  const Value t = x.value - below;
  if (sampling.blend == Blend::Linear) return {tap(below, 1 - t, -one), tap(below + 1, t, one)};
  const Values weights = Cubic().weights(t);
  const Values slopes = Cubic().slopes(t);
  Taps taps;
  for (int k = 0; k < 4; ++k) {
    const Value at = bring_inside(sampling, {below + (k - 1), one}, size).value;
    taps.push_back(tap(at, weights[k], slopes[k]));
  }
  return taps;
}

// One of the elements that a sample blends.
struct Corner {
  Value offset;
  Value exists;
  Value weight;
  Values slopes;  // of the weight, by each of the grid's coordinates

  Value load_from(Value buffer) const { return select(exists, widen(load(buffer, offset)), 0); }
};

std::vector<Corner> corners(GridSampling sampling, Accesses grid, Value start,
                            const Addressed::Staged& image) {
  std::vector<Corner> all = {{start, constant(DType::Bool, true), image.zero() + 1, {}}};
  for (int i = 0; i < grid.count; ++i) {
    const size_t dim = image.sizes.size() - 1 - i;
    std::vector<Corner> longer;
    for (const Tap& tap :
         taps_along(sampling, cast_like(grid[i], image.zero()), image.sizes[dim])) {
      for (Corner corner : all) {
        for (Value& slope : corner.slopes) slope = slope * tap.weight.value;
        corner.slopes.push_back(corner.weight * tap.weight.slope);
        longer.push_back({corner.offset + tap.index * image.strides[dim],
                          corner.exists & tap.exists, corner.weight * tap.weight.value,
                          corner.slopes});
      }
    }
    all = longer;
  }
  return all;
}

// An operand for each coordinate, broadcast over the channels.
OperandList coordinates(const View& grid, Operand (*access)(const View&)) {
  const size_t last = grid.rank() - 1;
  OperandList list;
  for (int64_t i = 0; i < grid.sizes[last]; ++i) {
    View one = grid.slice(last, i, 1);
    one.sizes.erase(last);
    one.strides.erase(last);
    list.push_back(access(one.unsqueeze(1)));
  }
  return list;
}

Operand planes(const View& image) { return Addressed{image}.starts(image.rank() - 2); }

}  // namespace

void sample_grid(GridSampling sampling, const View& out, const View& in, const View& grid) {
  map<Lanes::Scalar>(
      "grid_sample",
      [](Access out, Accesses grid, Value start, const Addressed::Staged& in,
         GridSampling sampling) {
        Value sum = in.zero();
        for (const Corner& corner : corners(sampling, grid, start, in)) {
          sum = sum + corner.weight * corner.load_from(in.buffer);
        }
        out.store(sum);
      },
      write(out), coordinates(grid, read), planes(in), Addressed{in}, launch::Constant{sampling});
}

void sample_grid_input_backward(GridSampling sampling, const View& grad_in, const View& grad_out,
                                const View& grid) {
  map<Lanes::Scalar>(
      "grid_sample_backward",
      [](Value grad, Accesses grid, Value start, const Addressed::Staged& in,
         GridSampling sampling) {
        for (const Corner& corner : corners(sampling, grid, start, in)) {
          when(corner.exists, [&] { atomic_add(in.buffer, corner.offset, corner.weight * grad); });
        }
      },
      read(grad_out), coordinates(grid, read), planes(grad_in), Addressed{grad_in},
      launch::Constant{sampling});
}

void sample_grid_backward(GridSampling sampling, const View& grad_grid, const View& grad_out,
                          const View& in, const View& grid) {
  rows(
      "grid_sample_backward", DimSet().set(1),
      [](Row& row, Accesses grad_grid, Access grad, Accesses grid, Access start,
         const Addressed::Staged& in, GridSampling sampling) {
        const Values totals = row.reduce(kSum, [&] {
          Values sums(grid.count, in.zero());
          for (const Corner& corner : corners(sampling, grid, start, in)) {
            const Value share = corner.load_from(in.buffer) * grad.load();
            for (int i = 0; i < grid.count; ++i) sums[i] = sums[i] + corner.slopes[i] * share;
          }
          return sums;
        });
        for (int i = 0; i < grid.count; ++i) grad_grid[i].store(totals[i]);
      },
      coordinates(grad_grid, write), read(grad_out), coordinates(grid, read), planes(in),
      Addressed{in}, launch::Constant{sampling});
}

}  // namespace ocl::kernels
