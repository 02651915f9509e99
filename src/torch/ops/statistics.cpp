#include "kernels/reduction/reductions.h"
#include "torch/dispatch/table.h"

namespace ocl::aten {
namespace {

using at::OptionalIntArrayRef;
using kernels::Spread;
using Correction = const std::optional<Scalar>&;

double value_of(Correction correction) { return correction.value_or(1).toDouble(); }

template <int kResults>
struct SpreadMeta : at::impl::MetaBase {
  void meta(const Tensor& self, OptionalIntArrayRef dims, Correction correction, bool keep) {
    TORCH_CHECK(self.is_floating_point() || self.is_complex(),
                "std and var only support floating point and complex dtypes");
    const DimSet reduced = dim_set(dims, self);
    at::DimVector sizes;
    for (int64_t dim = 0; dim < self.dim(); ++dim) {
      if (keep || !reduced[dim]) sizes.push_back(reduced[dim] ? 1 : self.size(dim));
    }
    const int64_t count = kernels::reduced_count(aten::dims(self.sizes()), reduced);
    if (static_cast<double>(count) <= value_of(correction)) {
      TORCH_WARN(
          "degrees of freedom is <= 0. Correction should be strictly less than the reduction "
          "factor (input numel divided by output numel).");
    }
    set_output_raw_strided(0, sizes, {},
                           self.options().dtype(c10::toRealValueType(self.scalar_type())));
    if (kResults > 1) set_output_raw_strided(1, sizes, {}, self.options());
  }
};

template <Spread kKind>
void spread_and_mean(const Tensor& out, const Tensor& mean, const Tensor& self,
                     OptionalIntArrayRef dims, Correction correction, bool /*keep*/) {
  kernels::spread(kKind, view(out), optional_view(mean), view(self), dim_set(dims, self),
                  value_of(correction));
}

template <Spread kKind>
void spread(const Tensor& out, const Tensor& self, OptionalIntArrayRef dims, Correction correction,
            bool keep) {
  spread_and_mean<kKind>(out, {}, self, dims, correction, keep);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.structured<SpreadMeta<1>>("var.correction", spread<Spread::Variance>);
  table.structured<SpreadMeta<1>>("std.correction", spread<Spread::Deviation>);
  table.structured<SpreadMeta<2>>("var_mean.correction", spread_and_mean<Spread::Variance>);
  table.structured<SpreadMeta<2>>("std_mean.correction", spread_and_mean<Spread::Deviation>);
}

}  // namespace ocl::aten
