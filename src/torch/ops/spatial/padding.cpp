#include "kernels/spatial/resampling.h"
#include "torch/ops/layers.h"

namespace ocl::aten {
namespace {

using kernels::Filter;

// `padding` has a pair for each dimension, the last one's first.
template <Filter kFilter, size_t kRank>
at::DimVector padded_sizes(const Tensor& self, IntArrayRef padding) {
  TORCH_CHECK(padding.size() == 2 * kRank, "padding size is expected to be ", 2 * kRank,
              ", but got: ", padding.size());
  at::DimVector sizes(self.sizes());
  TORCH_CHECK((sizes.size() == kRank + 1 || sizes.size() == kRank + 2) &&
                  std::find(sizes.end() - kRank - 1, sizes.end(), 0) == sizes.end(),
              "Expected ", kRank + 1, "D or ", kRank + 2,
              "D (batch mode) tensor with possibly 0 batch size and other non-zero dimensions for "
              "input, but got: ",
              self.sizes());
  for (size_t i = 0; i < kRank; ++i) {
    const size_t dim = sizes.size() - 1 - i;
    const IntArrayRef pair = padding.slice(2 * i, 2);
    TORCH_CHECK(kFilter != Filter::Reflect || std::max(pair[0], pair[1]) < sizes[dim], "Argument #",
                4 + 2 * i,
                ": Padding size should be less than the corresponding input dimension, but got: "
                "padding (",
                pair[0], ", ", pair[1], ") at dimension ", dim, " of input ", self.sizes());
    sizes[dim] += pair[0] + pair[1];
    TORCH_CHECK(sizes[dim] >= 1, "input ", self.sizes(), " is too small for padding ", padding,
                ". Calculated output must be >= 1 in every dimension");
  }
  return sizes;
}

kernels::LineFilters filters(Filter filter, const Tensor& in, const Tensor& out,
                             IntArrayRef padding) {
  kernels::LineFilters list;
  for (int64_t i = std::ssize(padding) / 2; i > 0; --i) {
    list.push_back(
        {filter, in.size(-i), out.size(-i), padding[2 * i - 2], Number(1).to(DType::F32), false});
  }
  return list;
}

template <Filter kFilter, size_t kRank>
void add_padding(Table& table, const std::string& name) {
  struct Forward : at::impl::MetaBase {
    void meta(const Tensor& self, IntArrayRef padding) {
      set_output_raw_strided(0, padded_sizes<kFilter, kRank>(self, padding), {},
                             laid_out_as(self, kRank));
    }
  };
  struct Backward : at::impl::MetaBase {
    void meta(const Tensor& grad, const Tensor& self, IntArrayRef padding) {
      const at::DimVector padded = padded_sizes<kFilter, kRank>(self, padding);
      check_gradient(grad, padded, self);
      set_output_raw_strided(0, self.sizes(), {}, laid_out_as(self, kRank));
    }
  };
  table.structured<Forward>(
      name.c_str(), [](const Tensor& out, const Tensor& self, IntArrayRef padding) {
        kernels::resample("pad", filters(kFilter, self, out, padding), view(out), view(self));
      });
  table.structured<Backward>(
      (name + "_backward").c_str(),
      [](const Tensor& grad_in, const Tensor& grad, const Tensor& self, IntArrayRef padding) {
        kernels::resample_backward("pad_backward", filters(kFilter, self, grad, padding),
                                   view(grad_in), view(grad));
      });
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  add_padding<Filter::Reflect, 1>(table, "reflection_pad1d");
  add_padding<Filter::Reflect, 2>(table, "reflection_pad2d");
  add_padding<Filter::Reflect, 3>(table, "reflection_pad3d");
  add_padding<Filter::Replicate, 1>(table, "replication_pad1d");
  add_padding<Filter::Replicate, 2>(table, "replication_pad2d");
  add_padding<Filter::Replicate, 3>(table, "replication_pad3d");
}

}  // namespace ocl::aten
