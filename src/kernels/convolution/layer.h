#pragma once

#include "ir/statements.h"
#include "kernels/convolution/convolution.h"
#include "kernels/loops/formula.h"

namespace ocl::kernels {

// A view for kernels that compute their own offsets. They are specialised for a last stride of 1.
struct Strided {
  struct Staged {
    Value buffer;
    Values sizes;
    Values strides;
    bool is_dense;
    std::function<void(Value at, Value value)> finish = {};  // in place of a store

    Value stride(size_t dim) const {
      return is_dense && dim + 1 == strides.size() ? ir::index_constant(1) : strides[dim];
    }
    // Missing coordinates are 0.
    Value offset(const Values& coordinates) const;
    Value load(Value at) const { return ir::widen(ir::load(buffer, at)); }
    void store(Value at, Value value) const {
      if (finish) return finish(at, value);
      ir::store(buffer, at, ir::cast_like(value, buffer));
    }
  };

  const View& view;

  Staged stage(launch::Arguments& arguments) const {
    return {arguments(view.buffer()), arguments(view.sizes), arguments(view.strides),
            arguments(view.strides.back() == 1)};
  }
};

// The dimensions of a Layer's tensors. A line counts as a plane of one row.
constexpr size_t kChannel = 2;
constexpr size_t kY = 3;
constexpr size_t kX = 4;

// A convolution's tensors with the groups as a dimension of their own. In the weight's gradient,
// `weight` is the result and `out` the gradient that is given.
struct Layer {
  struct Staged {
    Strided::Staged out;
    Strided::Staged in;
    Strided::Staged weight;
    std::optional<Strided::Staged> bias;

    DType sum_type() const { return ir::compute_type(in.buffer.dtype()); }
    Value add_bias(Value sum, Value group, Value channel) const {
      return bias ? sum + bias->load(bias->offset({group, channel})) : sum;
    }
  };

  Convolution geometry;
  View out;                  // (image, group, channel, position...)
  View in;                   // the same
  View weight;               // (group, output channel, input channel, tap...)
  std::optional<View> bias;  // (group, channel)
  const Formula* finish = nullptr;

  static Layer of(const Convolution& geometry, const View& out, const View& in, const View& weight,
                  const std::optional<View>& bias = std::nullopt);

  int64_t images() const { return in.sizes[0]; }
  int64_t groups() const { return in.sizes[1]; }
  // Both in one group.
  int64_t in_channels() const { return in.sizes[kChannel]; }
  int64_t out_channels() const { return out.sizes[kChannel]; }
  int64_t taps() const { return weight.sizes[kY] * weight.sizes[kX]; }
  DType sum_type() const { return ir::compute_type(in.dtype); }

  // Those of `finish`, with the dimensions of `out`.
  std::vector<Operand> finish_operands() const;

  // Only such layers have schedules other than the implicit product.
  bool is_planes_of_floats() const;

  Staged stage(launch::Arguments& arguments) const;
};

// The smallest length that cuts `total` into as few pieces as `most` does.
constexpr int64_t even_share(int64_t total, int64_t most) {
  return ceil_div(total, ceil_div(total, most));
}

// Whether a Layer's `out` or `in` is nearer together across its channels than along its rows.
bool is_channels_last(const View& view);

// For a map whose body finds its own memory: the offset by `strides`, which also orders the
// work-items, and then each coordinate.
OperandList places(int device, const Dims& shape, const Dims& strides);

}  // namespace ocl::kernels
