#include <array>

#include "arrays.h"
#include "kernels/convolution/repacked.h"
#include "kernels/convolution/schedules.h"

namespace ocl::test {
namespace {

using namespace kernels;

struct Shape {
  Dims in;
  Dims weight;
  Convolution geometry;

  Dims out() const {
    Dims sizes = {in[0], weight[0]};
    for (const size_t d : {0, 1}) {
      const int64_t span = (weight[2 + d] - 1) * geometry.dilation[d];
      sizes.push_back((in[2 + d] + 2 * geometry.padding[d] - span - 1) / geometry.stride[d] + 1);
    }
    return sizes;
  }
};

enum class Result : uint8_t { Out, In, Weight };

// Each pass sums the same terms: the products of two tensors' elements, into the third.
class Tensors {
 public:
  explicit Tensors(const Shape& shape)
      : shape_(shape), arrays_{Array(shape.out()), Array(shape.in), Array(shape.weight)} {}

  Layer layer() const { return Layer::of(shape_.geometry, view(0), view(1), view(2)); }
  Layer transposed() const {
    Layer layer = Layer::of(shape_.geometry, view(1), view(0), view(2));
    layer.weight = layer.weight.transposed(1, 2);
    return layer;
  }

  void check(Result result) const {
    const auto own = static_cast<size_t>(result);
    std::vector<float> expected(view(own).count());
    const int64_t filter = view(2).strides[0];
    for (int64_t term = 0; term < view(0).count() * filter; ++term) {
      const std::array<int64_t, 3> at = places(term / filter, term % filter);
      if (at[1] < 0) continue;
      const size_t a = (own + 1) % 3;
      const size_t b = (own + 2) % 3;
      expected[at[own]] += arrays_[a][at[a]] * arrays_[b][at[b]];
    }
    EXPECT_EQ(arrays_[own].download(), expected);
  }

  const View& view(size_t which) const { return arrays_[which].view(); }

 private:
  int64_t coordinate(size_t which, int64_t offset, size_t dim) const {
    return offset / view(which).strides[dim] % view(which).sizes[dim];
  }

  // The input's is -1 in the padding.
  std::array<int64_t, 3> places(int64_t out, int64_t in_filter) const {
    const Convolution& it = shape_.geometry;
    const int64_t k = coordinate(0, out, 1);
    const int64_t group = k / (shape_.weight[0] / it.groups);
    int64_t in = coordinate(0, out, 0) * shape_.in[1] + group * shape_.weight[1] +
                 coordinate(2, in_filter, 1);
    for (const size_t d : {0, 1}) {
      const int64_t position = coordinate(0, out, 2 + d) * it.stride[d] +
                               coordinate(2, in_filter, 2 + d) * it.dilation[d] - it.padding[d];
      if (position < 0 || position >= shape_.in[2 + d]) return {out, -1, -1};
      in = in * shape_.in[2 + d] + position;
    }
    return {out, in, k * view(2).strides[0] + in_filter};
  }

  Shape shape_;
  std::array<Array, 3> arrays_;
};

TEST_F(GpuSchedules, StencilsAreRightOnRaggedSizes) {
  const Shape shape = {{3, 4, 37, 22}, {6, 2, 3, 2}, {{2, 3}, {1, 2}, {1, 2}, 2}};
  const Tensors forward(shape);
  stencil::convolve(forward.layer(), false);
  forward.check(Result::Out);
  const Tensors backward(shape);
  stencil::convolve(backward.transposed(), true);
  backward.check(Result::In);
  const Tensors weights(shape);
  stencil::weight_gradient(weights.layer());
  weights.check(Result::Weight);
}

// Both the input and the output's gradient lack runs, and the channels need padding.
TEST_F(MatrixSchedules, RepackedLayersAreRightOnRaggedSizes) {
  const Shape shape = {
      {2, 14, 9, 7}, {20, 7, 3, 3}, {{1, 1}, {1, 1}, {1, 1}, 2, /*allows_tf32=*/true}};
  using Pass = RepackedLayer::Pass;
  const Tensors forward(shape);
  const Layer layer = forward.layer();
  EXPECT_EQ(RepackedLayer(layer, Pass::Forward).layer().in_channels(), 8);
  convolve(shape.geometry, forward.view(0), forward.view(1), forward.view(2), std::nullopt);
  forward.check(Result::Out);
  const Tensors backward(shape);
  convolve_transposed(shape.geometry, backward.view(1), backward.view(0), backward.view(2),
                      std::nullopt);
  backward.check(Result::In);
  const Tensors weights(shape);
  convolve_weight_gradient(shape.geometry, weights.view(2), weights.view(0), weights.view(1));
  weights.check(Result::Weight);
}

TEST_F(GpuSchedules, WinogradIsRightOnRaggedSizesInSeveralTurns) {
  const Shape shape = {{3, 7, 9, 11}, {10, 7, 3, 3}, {{1, 1}, {1, 2}, {1, 1}}};
  constexpr int64_t kFewBytes = 30'000;
  const Tensors forward(shape);
  winograd::convolve(forward.layer(), kFewBytes);
  forward.check(Result::Out);
  const Tensors weights(shape);
  winograd::weight_gradient(weights.layer(), kFewBytes);
  weights.check(Result::Weight);
}

TEST_F(GpuSchedules, WinogradIsOnlyForManyChannelsAndTiles) {
  const auto suits = [](int64_t images, int64_t channels, int64_t stride) {
    const Shape shape = {
        {images, channels, 14, 14}, {channels, channels, 3, 3}, {{stride, stride}, {1, 1}, {1, 1}}};
    const auto view = [](const Dims& sizes) {
      return View().with_layout(sizes, contiguous_strides(sizes));
    };
    return winograd::suits(
        Layer::of(shape.geometry, view(shape.out()), view(shape.in), view(shape.weight)));
  };
  EXPECT_TRUE(suits(64, 256, 1));
  EXPECT_FALSE(suits(64, 256, 2));
  EXPECT_FALSE(suits(64, 64, 1));
  EXPECT_FALSE(suits(1, 256, 1));
}

}  // namespace
}  // namespace ocl::test
