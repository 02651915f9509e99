#include "torch/tensors.h"

// torchvision's deformable convolution, composed of gathers and a product. Autograd differentiates
// those.
namespace ocl::aten {
namespace {

// `images` is (item, group, channel, row, column), and the places are (item, group, 1, place).
// Outside the image there are zeros.
Tensor sample_bilinearly(const Tensor& images, const Tensor& y, const Tensor& x) {
  const Tensor pixels = images.flatten(3);
  Tensor sum;
  for (const Tensor& row : {y.detach().floor(), y.detach().floor() + 1}) {
    for (const Tensor& column : {x.detach().floor(), x.detach().floor() + 1}) {
      const Tensor is_inside =
          row.ge(0) & row.lt(images.size(3)) & column.ge(0) & column.lt(images.size(4));
      const auto share = [](const Tensor& at, const Tensor& pixel) {
        return at::where(pixel.le(at), 1 - (at - pixel), 1 - (pixel - at));
      };
      const Tensor index =
          row.to(at::kLong).mul(images.size(4)).add(column.to(at::kLong)).where(is_inside, 0);
      const Tensor found = pixels.gather(3, index.expand({-1, -1, images.size(2), -1}));
      const Tensor term = found.where(is_inside, 0) * (share(y, row) * share(x, column));
      sum = sum.defined() ? sum + term : term;
    }
  }
  return sum;
}

Tensor deform_conv2d(const Tensor& input, const Tensor& weight, const Tensor& offset,
                     const Tensor& mask, const Tensor& bias, int64_t stride_down,
                     int64_t stride_across, int64_t pad_down, int64_t pad_across,
                     int64_t dilation_down, int64_t dilation_across, int64_t groups,
                     int64_t offset_groups, bool has_mask) {
  TORCH_CHECK(input.dim() == 4 && weight.dim() == 4,
              "deform_conv2d: expected a 4D input and weight");
  TORCH_CHECK(
      std::min({stride_down, stride_across, dilation_down, dilation_across, groups,
                offset_groups}) > 0 &&
          std::min(pad_down, pad_across) >= 0,
      "deform_conv2d: strides, dilations and groups must be positive, and padding not negative");
  TORCH_CHECK(weight.size(1) * groups == input.size(1) && weight.size(0) % groups == 0 &&
                  input.size(1) % offset_groups == 0,
              "deform_conv2d: the channels of ", input.sizes(), " and ", weight.sizes(),
              " do not fit the groups");
  check_same_dtype("deform_conv2d", input, weight);
  const at::TensorOptions options = compute_options(input);
  // (tap, position), without the offsets.
  const auto line = [&](int64_t dim, int64_t stride, int64_t pad, int64_t dilation) {
    const int64_t room = input.size(dim) + 2 * pad - dilation * (weight.size(dim) - 1) - 1;
    TORCH_CHECK(room >= 0, "deform_conv2d: Calculated output size too small");
    return at::arange(weight.size(dim), options).mul(dilation).unsqueeze(1) +
           at::arange(room / stride + 1, options).mul(stride).sub(pad);
  };
  const Tensor down = line(2, stride_down, pad_down, dilation_down);
  const Tensor across = line(3, stride_across, pad_across, dilation_across);
  const int64_t items = input.size(0);
  const int64_t taps = weight.size(2) * weight.size(3);
  const auto by_tap = [&](const char* name, const Tensor& tensor, int64_t parts) {
    const std::array expected = {items, offset_groups * taps * parts, down.size(1), across.size(1)};
    TORCH_CHECK(tensor.sizes().equals(expected), "deform_conv2d: expected ", name, " of size ",
                IntArrayRef(expected), ", but got ", tensor.sizes());
    return tensor.to(options.dtype())
        .unflatten(1, {offset_groups, weight.size(2), weight.size(3), parts})
        .unbind(4);
  };
  const auto as_places = [](const Tensor& it) { return it.flatten(2).unsqueeze(2); };

  const std::vector<Tensor> shifts = by_tap("an offset", offset, 2);
  Tensor columns = sample_bilinearly(
      input.to(options).unflatten(1, {offset_groups, input.size(1) / offset_groups}),
      as_places(shifts[0] + down.unsqueeze(1).unsqueeze(3)),
      as_places(shifts[1] + across.unsqueeze(1)));
  if (has_mask) columns = columns * as_places(by_tap("a mask", mask, 1)[0]);
  const int64_t depth = weight.size(1) * taps;
  const Tensor out =
      weight.reshape({groups, weight.size(0) / groups, depth})
          .matmul(columns.to(input.options())
                      .reshape({items, groups, depth, down.size(1) * across.size(1)}));
  return out.reshape({items, weight.size(0), down.size(1), across.size(1)}) +
         bias.reshape({-1, 1, 1});
}

}  // namespace

TORCH_LIBRARY_IMPL(torchvision, PrivateUse1, library) {
  library.impl("deform_conv2d", deform_conv2d);
}

TORCH_LIBRARY_IMPL(torchvision, AutogradPrivateUse1, library) {
  library.impl("deform_conv2d", deform_conv2d);
}

}  // namespace ocl::aten
