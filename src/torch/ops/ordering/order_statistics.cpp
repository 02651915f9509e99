#include "kernels/sorting/sort.h"
#include "torch/device/memory.h"
#include "torch/dispatch/table.h"

// Operators that pick one element of each line by its place in the sorted order.
namespace ocl::aten {
namespace {

// The first `count` elements of each line in stable order, with the line as the last dimension.
struct Sorted {
  Sorted(const Tensor& self, int64_t dim, std::optional<int64_t> count = {}) {
    const Tensor lines = at::atleast_1d(self).movedim(dim, -1);
    at::DimVector sizes(lines.sizes());
    sizes.back() = count.value_or(sizes.back());
    values = allocate(sizes, self.options());
    indices = allocate(sizes, self.options().dtype(at::kLong));
    kernels::sort(view(values), view(indices), view(lines), sizes.size() - 1,
                  kernels::SortOrder::Ascending);
  }

  // `places` has a last dimension of size 1.
  void pick(const Tensor& out, const Tensor& out_indices, const Tensor& places) const {
    out.copy_(values.gather(-1, places).view(out.sizes()));
    out_indices.copy_(indices.gather(-1, places).view(out.sizes()));
  }

  Tensor values;
  Tensor indices;
};

void prepare_picks(at::impl::MetaBase& meta, const char* name, const Tensor& self, int64_t dim,
                   bool keep) {
  const auto along = static_cast<int64_t>(wrap_dim(dim, self));
  at::DimVector sizes(self.sizes());
  if (self.dim() > 0) {
    TORCH_CHECK_INDEX(sizes[along] > 0, name, "(): Expected reduction dim ", along,
                      " to have non-zero size.");
    sizes[along] = 1;
    if (!keep) sizes.erase(sizes.begin() + along);
  }
  meta.set_output_raw_strided(0, sizes, {}, self.options());
  meta.set_output_raw_strided(1, sizes, {}, self.options().dtype(at::kLong));
}

struct KthMeta : at::impl::MetaBase {
  void meta(const Tensor& self, int64_t k, int64_t dim, bool keep) {
    if (maybe_get_output(0).defined()) at::assert_no_overlap(self, maybe_get_output(0));
    prepare_picks(*this, "kthvalue", self, dim, keep);
    TORCH_CHECK(k >= 1 && k <= at::atleast_1d(self).size(dim),
                "kthvalue(): selected number k out of range for dimension ", wrap_dim(dim, self));
  }
};

void kth_value(const Tensor& out, const Tensor& indices, const Tensor& self, int64_t k, int64_t dim,
               bool /*keep*/) {
  const Sorted sorted(self, dim, k);
  out.copy_(sorted.values.select(-1, -1).reshape(out.sizes()));
  indices.copy_(sorted.indices.select(-1, -1).reshape(out.sizes()));
}

struct MedianMeta : at::impl::MetaBase {
  void meta(const Tensor& self, int64_t dim, bool keep) {
    prepare_picks(*this, "median", self, dim, keep);
  }
};

enum class Nan : uint8_t { Wins, IsIgnored };

template <Nan kNan>
void median(const Tensor& out, const Tensor& indices, const Tensor& self, int64_t dim,
            bool /*keep*/) {
  const Sorted sorted(self, dim);
  const int64_t length = sorted.values.size(-1);
  const Tensor numbers = sorted.values.eq(sorted.values).sum(-1, /*keepdim=*/true);
  sorted.pick(out, indices,
              kNan == Nan::Wins ? at::where(numbers < length, numbers, (length - 1) / 2)
                                : at::div(numbers - 1, 2, "trunc"));
}

template <Nan kNan>
Tensor median_of_all(const Tensor& self) {
  if (self.numel() == 0)
    return at::full({}, std::nanf(""), self.options().dtype(at::kFloat)).to(self.scalar_type());
  Tensor out = allocate({}, self.options());
  median<kNan>(out, allocate({}, self.options().dtype(at::kLong)), self.flatten(), 0, false);
  return out;
}

struct ModeMeta : at::impl::MetaBase {
  void meta(const Tensor& self, int64_t dim, bool keep) {
    for (const int64_t i : {0, 1}) {
      const Tensor& out = maybe_get_output(i);
      const ScalarType type = i == 0 ? self.scalar_type() : at::kLong;
      TORCH_CHECK(!out.defined() || out.scalar_type() == type, "expected scalar type '", type,
                  "' but got '", out.scalar_type(), "' for ", i == 0 ? "values" : "indices",
                  " output");
    }
    prepare_picks(*this, "mode", self, dim, keep);
  }
};

// The last element of the first of the longest runs.
void mode(const Tensor& out, const Tensor& indices, const Tensor& self, int64_t dim,
          bool /*keep*/) {
  const Sorted sorted(self, dim);
  const Tensor places = at::arange(sorted.values.size(-1), sorted.indices.options());
  const Tensor starts = sorted.values.ne(sorted.values.roll(1, -1)) * places;
  const Tensor into_run = places - std::get<0>(starts.cummax(-1));
  sorted.pick(out, indices, into_run.argmax(-1, /*keepdim=*/true));
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.structured<KthMeta>("kthvalue", kth_value);
  table.structured<MedianMeta>("median.dim", median<Nan::Wins>);
  table.structured<MedianMeta>("nanmedian.dim", median<Nan::IsIgnored>);
  table.add("median", median_of_all<Nan::Wins>);
  table.add("nanmedian", median_of_all<Nan::IsIgnored>);
  table.structured<ModeMeta>("mode", mode);
}

}  // namespace ocl::aten
