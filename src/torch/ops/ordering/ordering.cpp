#include "ir/math.h"
#include "kernels/loops/map.h"
#include "kernels/reduction/scan.h"
#include "kernels/sorting/sort.h"
#include "torch/dispatch/table.h"

// Scans and sorts.
namespace ocl::aten {
namespace {

using namespace at::meta;
using kernels::SortOrder;

template <const kernels::Reducer& kReducer>
void scan(const Tensor& out, const Tensor& self, int64_t dim, std::optional<ScalarType> /*dtype*/) {
  kernels::scan(&kReducer == &kernels::kSum ? "cumsum" : "cumprod", kReducer, view_with_dims(out),
                view_with_dims(self), wrap_dim(dim, self));
}

struct LogSumMeta : at::impl::MetaBase {
  void meta(const Tensor& self, int64_t /*dim*/) {
    require<Unsupported>(self.is_floating_point() || self.is_complex(), "it takes no integers");
    set_output_raw_strided(0, self.sizes(), {}, self.options());
    at::assert_no_internal_overlap(maybe_get_output(0));
    at::assert_no_partial_overlap(maybe_get_output(0), self);
  }
};

void running_log_sum(const Tensor& out, const Tensor& self, int64_t dim) {
  kernels::scan("logcumsumexp", kernels::kLogSumExp, view_with_dims(out), view_with_dims(self),
                wrap_dim(dim, self));
}

// The index is that of the last element so far that was itself the extreme.
template <const kernels::Reducer& kReducer>
void running_extreme(const Tensor& self, Tensor& values, Tensor& indices, int64_t dim) {
  const Tensor source = values.is_alias_of(self) ? self.clone() : self;
  const size_t along = wrap_dim(dim, self);
  const View places = view_with_dims(indices);
  kernels::scan("cummax", kReducer, view_with_dims(values), view_with_dims(source), along);
  kernels::map(
      "cummax",
      [](kernels::Access place, Value x, Value extreme, Value i) {
        place.store(select(eq(x, extreme) | ir::math::is_nan(x), i, 0));
      },
      kernels::write(places), kernels::read(view(source)), kernels::read(view(values)),
      kernels::coordinate(places.sizes, along));
  kernels::scan("cummax", kernels::kMax, places, places, along);
}

void sort(const Tensor& values, const Tensor& indices, const Tensor& self,
          std::optional<bool> /*stable: it always is*/, int64_t dim, bool descending) {
  kernels::sort(view_with_dims(values), view_with_dims(indices),
                view_with_dims(values.is_alias_of(self) ? self.clone() : self), wrap_dim(dim, self),
                descending ? SortOrder::Descending : SortOrder::Ascending);
}

void topk(const Tensor& values, const Tensor& indices, const Tensor& self, int64_t /*k*/,
          int64_t dim, bool largest, bool /*sorted*/) {
  sort(values, indices, self, true, dim, largest);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.structured<structured_cumsum>("cumsum", scan<kernels::kSum>);
  table.structured<structured_cumprod>("cumprod", scan<kernels::kProduct>);
  table.structured<LogSumMeta>("_logcumsumexp", running_log_sum);
  table.add("_cummax_helper", running_extreme<kernels::kMax>);
  table.add("_cummin_helper", running_extreme<kernels::kMin>);
  table.structured<structured_sort_stable>("sort.stable", sort);
  table.structured<structured_topk>("topk", topk);
}

}  // namespace ocl::aten
