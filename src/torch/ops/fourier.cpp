#include "kernels/fourier/fourier.h"

#include <cmath>

#include "torch/device/memory.h"
#include "torch/dispatch/table.h"

namespace ocl::aten {
namespace {

using kernels::FourierDirection;

View pairs_of(const Tensor& complex) {
  return raw_view(complex).as(dtype_of(c10::toRealValueType(complex.scalar_type())));
}

void require_transformable(const Tensor& self, bool is_complex, IntArrayRef dims) {
  const ScalarType real = c10::toRealValueType(self.scalar_type());
  const auto is_dim = [&](int64_t dim) { return dim >= 0 && dim < self.dim(); };
  require<Unsupported>(
      self.is_complex() == is_complex && (real == at::kFloat || real == at::kDouble),
      "it has no kernel for {}", c10::toString(self.scalar_type()));
  TORCH_CHECK(std::ranges::all_of(dims, is_dim), "FFT dimensions ", dims,
              " are out of range for size ", self.sizes());
}

// PyTorch's modes are: none, by the root of the number of points, by that number.
double scale_for(int64_t mode, IntArrayRef sizes, IntArrayRef dims) {
  TORCH_CHECK(mode >= 0 && mode <= 2, "Unsupported normalization type ", mode);
  double points = 1;
  for (const int64_t dim : dims) points *= static_cast<double>(sizes[dim]);
  return std::pow(points, -0.5 * static_cast<double>(mode));
}

IntArrayRef all_but_last(IntArrayRef dims) { return dims.slice(0, dims.size() - 1); }

Tensor complex_to_complex(const Tensor& self, IntArrayRef dims, int64_t normalization,
                          bool is_forward) {
  require_transformable(self, true, dims);
  double scale = scale_for(normalization, self.sizes(), dims);
  if (dims.empty() || self.numel() == 0) return self.clone();
  Tensor out = allocate(self.sizes(), self.options());
  View from = pairs_of(self);
  for (const int64_t dim : dims) {
    kernels::fourier_transform(pairs_of(out), from, dim,
                               is_forward ? FourierDirection::Forward : FourierDirection::Inverse,
                               std::exchange(scale, 1));
    from = pairs_of(out);
  }
  return out;
}

Tensor real_to_complex(const Tensor& self, IntArrayRef dims, int64_t normalization,
                       bool is_onesided) {
  require_transformable(self, false, dims);
  TORCH_CHECK(!dims.empty(), "an FFT of real numbers needs a dimension");
  at::DimVector sizes(self.sizes());
  if (is_onesided) sizes[dims.back()] = sizes[dims.back()] / 2 + 1;
  Tensor out = allocate(sizes, self.options().dtype(c10::toComplexType(self.scalar_type())));
  if (self.numel() == 0) return out.numel() == 0 ? out : out.zero_();
  const View pairs = pairs_of(out);
  kernels::fourier_transform_real(pairs, view(self), dims.back(),
                                  scale_for(normalization, self.sizes(), dims));
  for (const int64_t dim : all_but_last(dims))
    kernels::fourier_transform(pairs, pairs, dim, FourierDirection::Forward);
  return out;
}

Tensor complex_to_real(const Tensor& self, IntArrayRef dims, int64_t normalization,
                       int64_t length) {
  require_transformable(self, true, dims);
  TORCH_CHECK(!dims.empty() && length > 0 && self.size(dims.back()) > length / 2,
              "an inverse FFT cannot make ", length, " real numbers of a spectrum of size ",
              self.sizes());
  at::DimVector sizes(self.sizes());
  sizes[dims.back()] = length;
  Tensor out = allocate(sizes, self.options().dtype(c10::toRealValueType(self.scalar_type())));
  if (out.numel() == 0) return out;
  const Tensor spectra =
      dims.size() == 1 ? self : complex_to_complex(self, all_but_last(dims), 0, false);
  kernels::invert_half_spectrum(view(out), pairs_of(spectra), dims.back(),
                                scale_for(normalization, sizes, dims));
  return out;
}

template <auto kTransform, class Option>
Tensor& into(const Tensor& self, IntArrayRef dims, int64_t normalization, Option option,
             Tensor& out) {
  const Tensor result = kTransform(self, dims, normalization, option);
  TORCH_CHECK(out.device() == result.device(), "Expected out tensor to have device ",
              result.device(), ", but got ", out.device(), " instead");
  at::native::resize_output(out, result.sizes());
  return out.copy_(result);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("_fft_c2c", complex_to_complex);
  table.add("_fft_r2c", real_to_complex);
  table.add("_fft_c2r", complex_to_real);
  table.add("_fft_c2c.out", into<complex_to_complex, bool>);
  table.add("_fft_r2c.out", into<real_to_complex, bool>);
  table.add("_fft_c2r.out", into<complex_to_real, int64_t>);
}

}  // namespace ocl::aten
