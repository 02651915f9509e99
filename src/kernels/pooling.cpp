#include "kernels/pooling.h"

#include "ir/math.h"
#include "kernels/map.h"

namespace ocl::kernels {
namespace {

using namespace ir;

struct StagedWindowDim {
  Divisor in;
  Divisor out;
  Divisor stride;
  Divisor dilation;
  Value span;
  Value padding;
};

using PointStep = std::function<Values(const Values& point, const Values& state)>;

struct StagedWindows {
  SmallVector<StagedWindowDim, 3> dims;
  bool is_adaptive;
  bool counts_padding;
  std::optional<Value> fixed_divisor;

  Values over_window(const Values& output, const Values& state, const PointStep& step) const {
    return nest([&](size_t d) { return window(d, output[d]); }, {}, state, step);
  }

  // Over the outputs whose windows may hold `input`.
  Values over_covering(const Values& input, const Values& state, const PointStep& step) const {
    return nest([&](size_t d) { return covering(d, input[d]); }, {}, state, step);
  }

  Value flat_index(const Values& input) const {
    Value index = input[0];
    for (size_t d = 1; d < dims.size(); ++d) index = index * dims[d].in.value + input[d];
    return index;
  }

  Value divisor(const Values& output) const {
    if (fixed_divisor) return *fixed_divisor;
    Value count = index_constant(1);
    for (size_t d = 0; d < dims.size(); ++d) {
      const Range inside = window(d, output[d]);
      const Value padded_room =
          dims[d].in.value + 2 * dims[d].padding - output[d] * dims[d].stride.value;
      count = count *
              (counts_padding ? min(dims[d].span, padded_room) : max(inside.end - inside.begin, 1));
    }
    return count;
  }

 private:
  static Range proportional(Value i, const Divisor& from, const Divisor& to) {
    return {divmod(i * to.value, from).quotient,
            divmod((i + 1) * to.value + from.value - 1, from).quotient};
  }

  Range window(size_t d, Value output) const {
    const StagedWindowDim& dim = dims[d];
    if (is_adaptive) return proportional(output, dim.out, dim.in);
    const Value start = output * dim.stride.value - dim.padding;
    const Value skipped = divmod(max(-start, 0) + dim.dilation.value - 1, dim.dilation).quotient;
    return {start + skipped * dim.dilation.value, min(start + dim.span, dim.in.value),
            dim.dilation.value};
  }

  Range covering(size_t d, Value input) const {
    const StagedWindowDim& dim = dims[d];
    if (is_adaptive) return proportional(input, dim.in, dim.out);
    const Value padded = input + dim.padding;
    return {divmod(max(padded - dim.span + dim.stride.value, 0), dim.stride).quotient,
            min(divmod(padded, dim.stride).quotient + 1, dim.out.value)};
  }

  Values nest(const std::function<Range(size_t)>& range_of, const Values& point,
              const Values& state, const PointStep& step) const {
    if (point.size() == dims.size()) return step(point, state);
    Range range = range_of(point.size());
    range.unroll = 1;  // windows are too short to repay it
    return loop(range, state, [&](Value i, const Values& inner_state) {
      Values inner = point;
      inner.push_back(i);
      return nest(range_of, inner, inner_state, step);
    });
  }
};

struct Windows {
  Windows(const Pooling& pooling, const View& in, const View& out)
      : pooling(pooling), in(in), out(out), first_dim(in.rank() - pooling.size.size()) {
    int64_t iterations = 1;
    for (size_t d = 0; d < pooling.size.size(); ++d) {
      const int64_t a = std::max<int64_t>(in.sizes[first_dim + d], 1);
      const int64_t b = std::max<int64_t>(out.sizes[first_dim + d], 1);
      iterations *= 2 + (pooling.is_adaptive ? std::max(a, b) / std::min(a, b) + 1 : span(d));
    }
    const int64_t limit = in.target().faults.loop_limit;
    require<Unsupported>(limit == 0 || iterations < limit / 2,
                         "the pooling window is too large for the driver's loops");
  }

  int64_t span(size_t d) const { return (pooling.size[d] - 1) * pooling.dilation[d] + 1; }

  StagedWindows stage(launch::Arguments& arguments) const {
    StagedWindows staged = {
        {}, arguments(pooling.is_adaptive), arguments(pooling.counts_padding), {}};
    arguments(launch::Constant{pooling.size.size()});
    for (size_t d = 0; d < pooling.size.size(); ++d) {
      const int64_t in_size = in.sizes[first_dim + d];
      const int64_t out_size = out.sizes[first_dim + d];
      if (pooling.is_adaptive) arguments.note_magnitude((in_size + 1) * (out_size + 1));
      staged.dims.push_back({arguments(launch::Divisor{in_size}),
                             arguments(launch::Divisor{out_size}),
                             arguments(launch::Divisor{pooling.stride[d]}),
                             arguments(launch::Divisor{pooling.dilation[d]}), arguments(span(d)),
                             arguments(pooling.padding[d])});
    }
    arguments(pooling.divisor.has_value());
    if (pooling.divisor) staged.fixed_divisor = arguments(*pooling.divisor);
    return staged;
  }

  OperandList coordinates(const View& view) const {
    OperandList list;
    for (size_t dim = first_dim; dim < view.rank(); ++dim)
      list.push_back(coordinate(view.sizes, dim));
    return list;
  }

  Operand plane_starts(const View& view) const {
    Dims sizes = view.sizes;
    std::fill(sizes.begin() + first_dim, sizes.end(), 1);
    return offsets(sizes, view.strides);
  }

  const Pooling& pooling;
  const View& in;
  const View& out;
  size_t first_dim;
};

// A tensor that is read at computed points of its last dimensions.
struct Planes {
  struct Staged {
    Value buffer;
    Values strides;

    Value at(Value offset, const Values& point) const {
      const size_t skipped = strides.size() - point.size();
      for (size_t d = 0; d < point.size(); ++d) offset = offset + point[d] * strides[skipped + d];
      return widen(load(buffer, offset));
    }
    Value zero() const { return constant(compute_type(buffer.dtype()), 0); }
  };

  const View& view;
  Staged stage(launch::Arguments& arguments) const {
    return {arguments(view.buffer()), arguments(view.strides)};
  }
};

}  // namespace

Pooling Pooling::adaptive(size_t rank) {
  const Dims ones(rank, 1);
  return {ones, ones, Dims(rank, 0), ones, true, false};
}

void max_pool(const Pooling& pooling, const View& out, const View& indices, const View& in) {
  const Windows windows(pooling, in, out);
  map<Lanes::Scalar>(
      "max_pool",
      [](Access out, Access index, Accesses output, Value start, const Planes::Staged& in,
         const StagedWindows& windows) {
        const Value lowest = like(in.zero(), Number::lowest(in.zero().dtype()));
        const Values best = windows.over_window(
            output.load(), {lowest, index_constant(-1)}, [&](const Values& at, const Values& best) {
              const Value x = in.at(start, at);
              const Value wins = (x > best[0]) | math::is_nan(x) | (best[1] < 0);
              return Values{select(wins, x, best[0]),
                            select(wins, windows.flat_index(at), best[1])};
            });
        out.store(best[0]);
        index.store(best[1]);
      },
      write(out), write(indices), windows.coordinates(out), windows.plane_starts(in), Planes{in},
      windows);
}

void max_pool_backward(const Pooling& pooling, const View& grad_in, const View& grad_out,
                       const View& indices) {
  const Windows windows(pooling, grad_in, grad_out);
  map<Lanes::Scalar>(
      "max_pool_backward",
      [](Access grad_in, Accesses input, Value grad_start, const Planes::Staged& grad,
         Value index_start, const Planes::Staged& indices, const StagedWindows& windows) {
        const Value own = windows.flat_index(input.load());
        grad_in.store(windows.over_covering(
            input.load(), {grad.zero()}, [&](const Values& at, const Values& sum) {
              const Value won = eq(to_index(indices.at(index_start, at)), own);
              return Values{sum[0] + select(won, grad.at(grad_start, at), 0)};
            })[0]);
      },
      write(grad_in), windows.coordinates(grad_in), windows.plane_starts(grad_out),
      Planes{grad_out}, windows.plane_starts(indices), Planes{indices}, windows);
}

void average_pool(const Pooling& pooling, const View& out, const View& in) {
  const Windows windows(pooling, in, out);
  map<Lanes::Scalar>(
      "average_pool",
      [](Access out, Accesses output, Value start, const Planes::Staged& in,
         const StagedWindows& windows) {
        const Value total = windows.over_window(output.load(), {in.zero()},
                                                [&](const Values& at, const Values& sum) {
                                                  return Values{sum[0] + in.at(start, at)};
                                                })[0];
        out.store(total / cast_like(windows.divisor(output.load()), total));
      },
      write(out), windows.coordinates(out), windows.plane_starts(in), Planes{in}, windows);
}

void average_pool_backward(const Pooling& pooling, const View& grad_in, const View& grad_out) {
  const Windows windows(pooling, grad_in, grad_out);
  map<Lanes::Scalar>(
      "average_pool_backward",
      [](Access grad_in, Accesses input, Value start, const Planes::Staged& grad,
         const StagedWindows& windows) {
        grad_in.store(windows.over_covering(
            input.load(), {grad.zero()}, [&](const Values& at, const Values& sum) {
              return Values{sum[0] + grad.at(start, at) / cast_like(windows.divisor(at), sum[0])};
            })[0]);
      },
      write(grad_in), windows.coordinates(grad_in), windows.plane_starts(grad_out),
      Planes{grad_out}, windows);
}

}  // namespace ocl::kernels
