#include <ATen/native/GridSamplerUtils.h>
#include <ATen/native/UpSample.h>

#include "kernels/spatial/grid_sampling.h"
#include "kernels/spatial/resampling.h"
#include "torch/device/memory.h"
#include "torch/ops/indexing/scatter_order.h"
#include "torch/ops/layers.h"
#include "torch/versions.h"

namespace ocl::aten {
namespace {

using namespace at::meta;
using kernels::Filter;
using kernels::GridSampling;
using Factor = std::optional<double>;

// The arguments after the sizes: `align_corners` for most filters, and a factor for each dimension.
struct Scaling {
  template <class... Arguments>
  explicit Scaling(Arguments... arguments) {
    (take(arguments), ...);
  }
  void take(bool aligns) { aligns_corners = aligns; }
  void take(Factor factor) { factors.push_back(factor); }

  Number scale(Filter filter, size_t dim, int64_t in, int64_t out, ScalarType type) const {
    const DType dtype = type == at::kDouble && !picks_one(filter) ? DType::F64 : DType::F32;
    // At these sizes PyTorch passes over the factor.
    if (out == in && filter != Filter::NearestExact && filter != Filter::Cubic) {
      return Number(1).to(dtype);
    }
    if (out == 2 * in && filter == Filter::Nearest) return Number(0.5).to(dtype);
    using at::native::area_pixel_compute_scale;
    return Number(dtype == DType::F64
                      ? area_pixel_compute_scale<double>(in, out, aligns_corners, factors[dim])
                      : area_pixel_compute_scale<float>(in, out, aligns_corners, factors[dim]))
        .to(dtype);
  }

  kernels::LineFilters filters(Filter filter, const Tensor& in, const Tensor& out) const {
    if (!picks_one(filter)) require_floats(in);
    kernels::LineFilters list;
    for (int64_t dim = 2; dim < in.dim(); ++dim) {
      list.push_back({filter, in.size(dim), out.size(dim), 0,
                      scale(filter, dim - 2, in.size(dim), out.size(dim), in.scalar_type()),
                      aligns_corners});
    }
    return list;
  }

  bool aligns_corners = false;
  SmallVector<Factor, 3> factors;
};

template <class Forward, class Backward>
void add_upsampling(Table& table, const std::string& name, Filter filter) {
  table.with_meta<Forward, 1>(
      name.c_str(),
      [filter](Forward&, const Outputs& out, const Tensor& self, IntArrayRef, auto... scaling) {
        kernels::resample("interpolate", Scaling(scaling...).filters(filter, self, out[0]),
                          view(out[0]), view(self));
      });
  table.with_meta<Backward, 1>(
      (name + "_backward").c_str(), [filter](Backward&, const Outputs& grad_in, const Tensor& grad,
                                             IntArrayRef, IntArrayRef, auto... scaling) {
        require_floats(grad);
        kernels::resample_backward("interpolate_backward",
                                   Scaling(scaling...).filters(filter, grad_in[0], grad),
                                   view(grad_in[0]), view(grad));
      });
}

template <int64_t kRank>
GridSampling describe(const Tensor& in, const Tensor& grid, int64_t blend, int64_t outside,
                      bool aligns_corners) {
  at::native::check_grid_sampler_common(in, grid);
  TORCH_CHECK(in.dim() == kRank + 2 && grid.dim() == in.dim(), "grid_sampler(): expected ",
              kRank + 2,
              "D input and grid with same number of dimensions, but got input with sizes ",
              in.sizes(), " and grid with sizes ", grid.sizes());
  TORCH_CHECK(blend >= 0 && blend <= 2 && outside >= 0 && outside <= 2,
              "grid_sampler(): unknown interpolation or padding mode");
  require_floats(in);
  check_same_dtype("grid_sampler", in, grid);
  return {static_cast<GridSampling::Blend>(blend), static_cast<GridSampling::Outside>(outside),
          aligns_corners};
}

at::DimVector sampled_sizes(const Tensor& in, const Tensor& grid) {
  at::DimVector sizes(in.sizes());
  std::copy(grid.sizes().begin() + 1, grid.sizes().end() - 1, sizes.begin() + 2);
  return sizes;
}

template <int64_t kRank>
Tensor sample_grid(const Tensor& in, const Tensor& grid, int64_t blend, int64_t outside,
                   bool aligns_corners) {
  const GridSampling sampling = describe<kRank>(in, grid, blend, outside, aligns_corners);
  Tensor out = allocate(sampled_sizes(in, grid), in.options());
  kernels::sample_grid(sampling, view(out), view(in), view(grid));
  return out;
}

template <int64_t kRank>
std::tuple<Tensor, Tensor> sample_grid_backward(const Tensor& grad, const Tensor& in,
                                                const Tensor& grid, int64_t blend, int64_t outside,
                                                bool aligns_corners, std::array<bool, 2> wanted) {
  const GridSampling sampling = describe<kRank>(in, grid, blend, outside, aligns_corners);
  check_gradient(grad, sampled_sizes(in, grid), in);
  Tensor grad_in;
  if (wanted[0]) {
    require_any_order();
    grad_in = at::zeros(in.sizes(), compute_options(in));
    kernels::sample_grid_input_backward(sampling, view(grad_in), view(grad), view(grid));
    grad_in = grad_in.to(in.options());
  }
  Tensor grad_grid;
  if (wanted[1]) {
    grad_grid = allocate(grid.sizes(), grid.options());
    kernels::sample_grid_backward(sampling, view(grad_grid), view(grad), view(in), view(grid));
  }
  return {grad_in, grad_grid};
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
#define ADD(name, filter) \
  add_upsampling<structured_##name, structured_##name##_backward>(table, #name, Filter::filter)
  ADD(upsample_nearest1d, Nearest);
  ADD(upsample_nearest2d, Nearest);
  ADD(upsample_nearest3d, Nearest);
  ADD(_upsample_nearest_exact1d, NearestExact);
  ADD(_upsample_nearest_exact2d, NearestExact);
  ADD(_upsample_nearest_exact3d, NearestExact);
  ADD(upsample_linear1d, Linear);
  ADD(upsample_bilinear2d, Linear);
  ADD(upsample_trilinear3d, Linear);
  ADD(upsample_bicubic2d, Cubic);
  ADD(_upsample_bilinear2d_aa, SmoothLinear);
  ADD(_upsample_bicubic2d_aa, SmoothCubic);
#ifdef TORCH_OCL_HAS_LANCZOS
  ADD(_upsample_lanczos2d_aa, SmoothLanczos);
#endif
#undef ADD
  table.add("grid_sampler_2d", sample_grid<2>);
  table.add("grid_sampler_3d", sample_grid<3>);
  table.add("grid_sampler_2d_backward", sample_grid_backward<2>);
  table.add("grid_sampler_3d_backward", sample_grid_backward<3>);
}

}  // namespace ocl::aten
