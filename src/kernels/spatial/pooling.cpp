#include "kernels/spatial/pooling.h"

#include "ir/math.h"
#include "kernels/contraction/matrix.h"
#include "kernels/loops/addressed.h"
#include "kernels/loops/contiguity.h"
#include "kernels/loops/map.h"
#include "kernels/schedule_log.h"
#include "kernels/spatial/windows.h"

namespace ocl::kernels {
namespace {

using namespace ir;

void store_largest(Access out, Access index, const Values& window, Value start,
                   const Addressed::Staged& in, const StagedWindows& windows) {
  const int lanes = Position::current().lanes;
  const Value lowest = like(in.zero(), Number::lowest(in.zero().dtype()));
  const Values none = {splat(lowest, lanes), splat(index_constant(-1), lanes)};
  const auto compare = [&](Values at, const Values& best) {
    const Value counts = lanes > 1 ? at.back() : constant(DType::Bool, true);
    at.resize(window.size());
    const Value x = in.at(start, at);
    const Value wins = counts & ((x > best[0]) | math::is_nan(x) | (best[1] < 0));
    return Values{select(wins, x, best[0]), select(wins, windows.flat_index(at), best[1])};
  };
  const Values best = lanes > 1 ? windows.over_taps(window, none, compare)
                                : windows.over_window(window, none, compare);
  out.store(best[0]);
  index.store(best[1]);
}

// A CPU's work-item takes a whole plane, so it can add where the indices point.
void scatter_to_largest(const View& grad_in, const View& grad_out, const View& indices,
                        size_t rank) {
  log_schedule("cpu pooling gradient by planes");
  const int64_t planes = product(Dims(grad_in.sizes.begin(), grad_in.sizes.end() - rank));
  const int64_t inputs = grad_in.count() / planes;
  const int64_t outputs = grad_out.count() / planes;
  map<Lanes::Heavy>(
      "max_pool_backward",
      [](Value plane, Value grad_in, Value grad_out, Value indices, Value inputs, Value outputs) {
        const Value first = plane * inputs;
        loop({0, inputs},
             [&](Value i) { store(grad_in, first + i, constant(grad_in.dtype(), 0)); });
        loop({plane * outputs, (plane + 1) * outputs, 1, 1}, [&](Value i) {
          const Value winner = load(indices, i);
          when((winner >= 0) & (winner < cast_like(inputs, winner)), [&] {
            const Value at = first + to_index(winner);
            store(grad_in, at, load(grad_in, at) + load(grad_out, i));
          });
        });
      },
      on_device(grad_in.device, coordinate({planes}, 0)), grad_in.buffer(), grad_out.buffer(),
      indices.buffer(), inputs, outputs);
}

}  // namespace

Pooling Pooling::adaptive(size_t rank) {
  const Dims ones(rank, 1);
  return {ones, ones, Dims(rank, 0), ones, true, false};
}

void max_pool(const Pooling& pooling, const View& out, const View& indices, const View& in) {
  const Windows windows(pooling, in, out);
  map_in(
      in.target().is_cpu() && !pooling.is_adaptive ? Lanes::Vector : Lanes::Scalar, "max_pool",
      [](Access out, Access index, Accesses output, Value start, const Addressed::Staged& in,
         const StagedWindows& windows) {
        store_largest(out, index, output.load(), start, in, windows);
      },
      write(out), write(indices), last_coordinates(out.sizes, pooling.rank()),
      Addressed{in}.starts(pooling.rank()), Addressed{in}, windows);
}

void max_pool_backward(const Pooling& pooling, const View& grad_in, const View& grad_out,
                       const View& indices) {
  const bool has_dense_planes = grad_in.count() > 0 && is_contiguous(grad_in) &&
                                is_contiguous(grad_out) && is_contiguous(indices);
  // A narrow sum would be rounded at each step.
  if (grad_in.target().is_cpu() && has_dense_planes && !is_narrow_float(grad_in.dtype)) {
    return scatter_to_largest(grad_in, grad_out, indices, pooling.rank());
  }
  const Windows windows(pooling, grad_in, grad_out);
  map<Lanes::Scalar>(
      "max_pool_backward",
      [](Access grad_in, Accesses input, Value grad_start, const Addressed::Staged& grad,
         Value index_start, const Addressed::Staged& indices, const StagedWindows& windows) {
        const Value own = windows.flat_index(input.load());
        grad_in.store(windows.over_covering(
            input.load(), {grad.zero()}, [&](const Values& at, const Values& sum) {
              const Value won = eq(to_index(indices.at(index_start, at)), own);
              return Values{sum[0] + select(won, grad.at(grad_start, at), 0)};
            })[0]);
      },
      write(grad_in), last_coordinates(grad_in.sizes, pooling.rank()),
      Addressed{grad_out}.starts(pooling.rank()), Addressed{grad_out},
      Addressed{indices}.starts(pooling.rank()), Addressed{indices}, windows);
}

void fractional_max_pool(const Dims& size, const View& out, const View& indices, const View& in,
                         const SmallVector<View, 3>& samples) {
  OperandList phases;
  for (const View& sample : samples) phases.push_back(read(sample));
  const Pooling pooling = {size, Dims(size.size(), 1), Dims(size.size(), 0), Dims(size.size(), 1)};
  map<Lanes::Scalar>(
      "fractional_max_pool",
      [](Access out, Access index, Accesses output, Accesses phases, Value start,
         const Addressed::Staged& in, const StagedWindows& windows) {
        // With a stride of 1, the number of a window is where it starts.
        Values corner;
        for (int d = 0; d < output.count; ++d) {
          const StagedWindowDim& dim = windows.dims[d];
          const Value phase = phases[d].load_exact();  // the CPU rounds each step to this type
          const Value room = dim.in.value - dim.span;
          const Value step = cast_like(room, phase) / cast_like(max(dim.out.value - 1, 1), phase);
          const Value first =
              to_index((cast_like(output[d], phase) + phase) * step) - to_index(phase * step);
          corner.push_back(
              select(eq(output[d].load(), dim.out.value - 1), room, min(max(first, 0), room)));
        }
        store_largest(out, index, corner, start, in, windows);
      },
      write(out), write(indices), last_coordinates(out.sizes, pooling.rank()), phases,
      Addressed{in}.starts(pooling.rank()), Addressed{in}, Windows(pooling, in, out));
}

void average_pool(const Pooling& pooling, const View& out, const View& in) {
  const Windows windows(pooling, in, out);
  map<Lanes::Scalar>(
      "average_pool",
      [](Access out, Accesses output, Value start, const Addressed::Staged& in,
         const StagedWindows& windows) {
        const Value total = windows.over_window(output.load(), {in.zero()},
                                                [&](const Values& at, const Values& sum) {
                                                  return Values{sum[0] + in.at(start, at)};
                                                })[0];
        out.store(total / cast_like(windows.divisor(output.load()), total));
      },
      write(out), last_coordinates(out.sizes, pooling.rank()), Addressed{in}.starts(pooling.rank()),
      Addressed{in}, windows);
}

void average_pool_backward(const Pooling& pooling, const View& grad_in, const View& grad_out) {
  const Windows windows(pooling, grad_in, grad_out);
  map<Lanes::Scalar>(
      "average_pool_backward",
      [](Access grad_in, Accesses input, Value start, const Addressed::Staged& grad,
         const StagedWindows& windows) {
        grad_in.store(windows.over_covering(
            input.load(), {grad.zero()}, [&](const Values& at, const Values& sum) {
              return Values{sum[0] + grad.at(start, at) / cast_like(windows.divisor(at), sum[0])};
            })[0]);
      },
      write(grad_in), last_coordinates(grad_in.sizes, pooling.rank()),
      Addressed{grad_out}.starts(pooling.rank()), Addressed{grad_out}, windows);
}

void copy_windows(const Pooling& pooling, const View& windows, const View& in) {
  const size_t rank = pooling.rank();
  const size_t first = in.rank() - rank;
  Operand source = read(in.bits());
  source.sizes = windows.sizes;
  OperandList coordinates;
  for (size_t d = 0; d < rank; ++d) {
    const int64_t stride = in.strides[first + d];
    source.strides[first + d] = stride * pooling.stride[d];
    source.strides.push_back(stride * pooling.dilation[d]);
    source.first -= stride * pooling.padding[d];
    Dims steps(windows.rank(), 0);
    steps[first + d] = pooling.stride[d];
    steps[first + rank + d] = pooling.dilation[d];
    coordinates.push_back(offsets(windows.sizes, steps, -pooling.padding[d]));
  }
  map<Lanes::Scalar>(
      "unfold",
      [](Access out, Access in, Accesses coordinates, const Values& sizes) {
        out.store(in.load_or_zero(is_inside(coordinates.load(), sizes)));
      },
      write(windows.bits()), source, coordinates, Dims(in.sizes.begin() + first, in.sizes.end()));
}

void add_windows(const Pooling& pooling, const View& out, const View& windows) {
  const size_t rank = pooling.rank();
  View corners = windows;
  corners.sizes.resize(out.rank());
  corners.strides.resize(out.rank());
  map<Lanes::Scalar>(
      "fold",
      [](Access out, Accesses input, Value start, const Addressed::Staged& values,
         const StagedWindows& windows) {
        out.store(windows.over_covering(
            input.load(), {values.zero()}, [&](const Values& window, const Values& sum) {
              Values point = window;
              Value is_hit = constant(DType::Bool, true);
              for (int d = 0; d < input.count; ++d) {
                const StagedWindowDim& dim = windows.dims[d];
                const auto [tap, gap] = divmod(
                    input[d].load() + dim.padding - window[d] * dim.stride.value, dim.dilation);
                point.push_back(tap);
                is_hit = is_hit & eq(gap, 0);
              }
              return Values{sum[0] + select(is_hit, values.at(start, point), 0)};
            })[0]);
      },
      write(out), last_coordinates(out.sizes, rank), Addressed{corners}.starts(rank),
      Addressed{windows}, Windows(pooling, out, corners));
}

}  // namespace ocl::kernels
