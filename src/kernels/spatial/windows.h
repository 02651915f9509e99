#pragma once

#include "ir/statements.h"
#include "kernels/spatial/pooling.h"

namespace ocl::kernels {

struct StagedWindowDim {
  ir::Divisor in;
  ir::Divisor out;
  ir::Divisor stride;
  ir::Divisor dilation;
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

  // For vectors of outputs, whose windows are cut differently by the edges: every tap of a window
  // that is not adaptive. The point is the nearest in the input, and then whether it is the tap's.
  Values over_taps(const Values& output, const Values& state, const PointStep& step) const {
    const auto taps = [&](size_t d) { return ir::Range{0, dims[d].span, dims[d].dilation.value}; };
    return nest(taps, {}, state, [&](const Values& reach, const Values& so_far) {
      Values point;
      Value is_inside = ir::constant(DType::Bool, true);
      for (size_t d = 0; d < dims.size(); ++d) {
        const Value wanted = output[d] * dims[d].stride.value - dims[d].padding + reach[d];
        point.push_back(min(max(wanted, 0), dims[d].in.value - 1));
        is_inside = is_inside & eq(point[d], wanted);
      }
      point.push_back(is_inside);
      return step(point, so_far);
    });
  }

  Value flat_index(const Values& input) const {
    Value index = input[0];
    for (size_t d = 1; d < dims.size(); ++d) index = index * dims[d].in.value + input[d];
    return index;
  }

  Value divisor(const Values& output) const {
    if (fixed_divisor) return *fixed_divisor;
    Value count = ir::index_constant(1);
    for (size_t d = 0; d < dims.size(); ++d) {
      const ir::Range inside = window(d, output[d]);
      const Value padded_room =
          dims[d].in.value + 2 * dims[d].padding - output[d] * dims[d].stride.value;
      count = count *
              (counts_padding ? min(dims[d].span, padded_room) : max(inside.end - inside.begin, 1));
    }
    return count;
  }

 private:
  static ir::Range proportional(Value i, const ir::Divisor& from, const ir::Divisor& to) {
    return {divmod(i * to.value, from).quotient,
            divmod((i + 1) * to.value + from.value - 1, from).quotient};
  }

  ir::Range window(size_t d, Value output) const {
    const StagedWindowDim& dim = dims[d];
    if (is_adaptive) return proportional(output, dim.out, dim.in);
    const Value start = output * dim.stride.value - dim.padding;
    const Value skipped = divmod(max(-start, 0) + dim.dilation.value - 1, dim.dilation).quotient;
    return {start + skipped * dim.dilation.value, min(start + dim.span, dim.in.value),
            dim.dilation.value};
  }

  ir::Range covering(size_t d, Value input) const {
    const StagedWindowDim& dim = dims[d];
    if (is_adaptive) return proportional(input, dim.in, dim.out);
    const Value padded = input + dim.padding;
    return {divmod(max(padded - dim.span + dim.stride.value, 0), dim.stride).quotient,
            min(divmod(padded, dim.stride).quotient + 1, dim.out.value)};
  }

  Values nest(const std::function<ir::Range(size_t)>& range_of, const Values& point,
              const Values& state, const PointStep& step) const {
    if (point.size() == dims.size()) return step(point, state);
    ir::Range range = range_of(point.size());
    range.unroll = 1;  // windows are too short to repay it
    return ir::loop(range, state, [&](Value i, const Values& inner_state) {
      Values inner = point;
      inner.push_back(i);
      return nest(range_of, inner, inner_state, step);
    });
  }
};

// The windows of a Pooling, as an argument of a body.
struct Windows {
  Windows(const Pooling& pooling, const View& in, const View& out)
      : pooling(pooling), in(in), out(out), first_dim(in.rank() - pooling.rank()) {
    int64_t iterations = 1;
    for (size_t d = 0; d < pooling.rank(); ++d) {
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
    arguments(launch::Constant{pooling.rank()});
    for (size_t d = 0; d < pooling.rank(); ++d) {
      const int64_t in_size = in.sizes[first_dim + d];
      const int64_t out_size = out.sizes[first_dim + d];
      if (pooling.is_adaptive) arguments.record_magnitude((in_size + 1) * (out_size + 1));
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

  const Pooling& pooling;
  const View& in;
  const View& out;
  size_t first_dim;
};

}  // namespace ocl::kernels
