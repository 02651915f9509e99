#include "kernels/pointwise/elementwise.h"
#include "torch/device/memory.h"
#include "torch/dispatch/table.h"

// Each of these finds its elements' bins, and then adds their weights up.
namespace ocl::aten {
namespace {

using Limits = std::optional<at::ArrayRef<double>>;

// Counts, as int64, if there are no weights. A bin of -1 is none.
Tensor totals(const Tensor& bins, int64_t count, const Tensor& weights) {
  const Tensor terms =
      weights.defined() ? weights.flatten() : bins.new_ones({1}).expand({bins.numel()});
  return terms.new_zeros({count + 1}).index_add_(0, bins.flatten() + 1, terms).slice(0, 1);
}

Tensor bincount(const Tensor& self, const OptionalTensor& given, int64_t least) {
  TORCH_CHECK(least >= 0, "minlength should be >= 0");
  const char* expectation = "bincount only supports 1-d non-negative integral inputs.";
  TORCH_CHECK(self.dim() == 1 && at::isIntegralType(self.scalar_type(), /*includeBool=*/false),
              expectation);
  if (self.numel() == 0) return self.new_zeros({least}, at::kLong);
  Tensor weights = given.value_or(Tensor());
  if (weights.defined()) {
    TORCH_CHECK(weights.sizes() == self.sizes(),
                "weights should be 1-d and have the same length as input");
    if (weights.scalar_type() != at::kFloat) weights = weights.to(at::kDouble);
  }
  const auto [lowest, highest] = self.aminmax();
  TORCH_CHECK(lowest.item<int64_t>() >= 0, expectation);
  const auto last = highest.item<int64_t>();
  TORCH_CHECK(last < INT64_MAX - 1, "maximum value of input overflowed");
  return totals(self.to(at::kLong), std::max(last + 1, least), weights).clone();
}

// The range to divide: that of the elements if none is given, and never a single point.
std::pair<double, double> span_of(const char* name, const Tensor& values, Limits given) {
  auto [low, high] = given ? std::pair((*given)[0], (*given)[1]) : std::pair(0.0, 1.0);
  if (!given && values.numel() > 0) {
    const auto [lowest, highest] = values.aminmax();
    std::tie(low, high) = std::pair(lowest.item<double>(), highest.item<double>());
  }
  TORCH_CHECK(std::isfinite(low) && std::isfinite(high), name, ": range of [", low, ", ", high,
              "] is not finite");
  TORCH_CHECK(low <= high, name, ": max must be larger than min");
  return {low, high};
}

struct HistcMeta : at::impl::MetaBase {
  void meta(const Tensor& self, int64_t bins, const Scalar& /*low*/, const Scalar& /*high*/) {
    TORCH_CHECK(bins > 0, "torch.histogram(): bins must be > 0, but got ", bins,
                " for dimension 0");
    set_output_raw_strided(0, {bins}, {}, self.options());
  }
};

Value even_bin(Value x, Value low, Value high, Value count) {
  const Value is_inside = (x >= low) & (x <= high);
  const Value place = select(is_inside, (x - low) * count / (high - low), -1);
  return min(cast(place, DType::I64), cast(count, DType::I64) - 1);
}

void histc(const Tensor& out, const Tensor& self, int64_t count, const Scalar& from,
           const Scalar& to) {
  require<Unsupported>(count <= 1 << 24, "its kernel numbers the bins in float32");
  const std::array given = {from.toDouble(), to.toDouble()};
  const bool is_given = given[0] != given[1] || self.numel() == 0;
  auto [low, high] = span_of("torch.histc", self, is_given ? Limits(given) : Limits());
  if (low == high) std::tie(low, high) = std::pair(low - 1, high + 1);
  const Tensor bins = allocate(self.sizes(), self.options().dtype(at::kLong));
  // CUDA takes integers too, and models count tokens that way.
  const DType dtype = self.is_floating_point() ? dtype_of(self.scalar_type()) : DType::I64;
  if (dtype == DType::I64) {
    TORCH_CHECK(low == std::trunc(low) && high == std::trunc(high) && std::max(-low, high) < 0x1p37,
                "torch.histc: the range of integers must be whole numbers below 2^37, but got [",
                low, ", ", high, "]");
  }
  kernels::elementwise("histc", even_bin, dtype, view(bins),
                       {operand(self, dtype), operand(low, dtype), operand(high, dtype),
                        operand(count, compute_type(dtype))});
  out.copy_(totals(bins, count, {}));
}

// A row for each point.
Tensor points_of(const Tensor& self, size_t dimensions) {
  dtype_of(self.scalar_type());
  require<Unsupported>(self.is_floating_point(), "its bins have edges of real floats");
  TORCH_CHECK(self.dim() >= 2,
              "torch.histogramdd: input tensor should have at least 2 dimensions, but got ",
              self.dim());
  TORCH_CHECK(
      self.size(-1) == static_cast<int64_t>(dimensions) && dimensions > 0,
      "histogramdd: The size of bins must be equal to the innermost dimension of the input.");
  return self.flatten(0, -2);
}

std::vector<Tensor> even_edges(const Tensor& self, IntArrayRef counts, Limits limits,
                               const OptionalTensor& /*weights*/, bool /*density*/) {
  const Tensor points = points_of(self, counts.size());
  TORCH_CHECK(!limits || limits->size() == 2 * counts.size(), "torch.histogramdd: for a ",
              counts.size(), "-dimensional histogram range should have ", 2 * counts.size(),
              " elements, but got ", limits->size());
  std::vector<Tensor> edges;
  for (size_t i = 0; i < counts.size(); ++i) {
    TORCH_CHECK(counts[i] > 0, "torch.histogram(): bins must be > 0, but got ", counts[i],
                " for dimension ", i);
    const auto [low, high] = span_of("torch.histogramdd", points.select(1, static_cast<int64_t>(i)),
                                     limits ? Limits(limits->slice(2 * i, 2)) : Limits());
    const double margin = low == high ? 0.5 : 0;
    edges.push_back(at::linspace(low - margin, high + margin, counts[i] + 1, self.options()));
  }
  return edges;
}

// The last bin of a dimension holds its upper edge too.
Tensor between_edges(const Tensor& self, at::TensorList edges, const OptionalTensor& given,
                     bool density) {
  const Tensor points = points_of(self, edges.size());
  Tensor weights = given.value_or(Tensor());
  if (weights.defined()) {
    check_same_dtype("torch.histogramdd", self, weights);
    TORCH_CHECK(weights.sizes() == self.sizes().slice(0, self.dim() - 1) ||
                    (weights.dim() == 0 && points.size(0) == 1),
                "torch.histogramdd: if weight tensor is provided it should have the same shape as "
                "the input tensor excluding its innermost dimension");
    weights = weights.to(compute_options(self));
  }
  at::DimVector sizes;
  Tensor bins = points.new_zeros({points.size(0)}, at::kLong);
  Tensor is_inside = at::ones_like(bins, at::kBool);
  for (const Tensor& edge : edges) {
    check_same_dtype("torch.histogramdd", self, edge);
    TORCH_CHECK(edge.dim() == 1 && edge.numel() > 1,
                "torch.histogramdd: bins tensor should have one dimension and at least 2 elements");
    const Tensor x = points.select(1, std::ssize(sizes));
    sizes.push_back(edge.numel() - 1);
    bins = at::bucketize(x, edge.slice(0, 1, -1), /*out_int32=*/false, /*right=*/true)
               .add_(bins, sizes.back());
    is_inside &= (x >= edge[0]) & (x <= edge[-1]);
  }
  Tensor sums = totals(bins.where(is_inside, -1), c10::multiply_integers(sizes), weights)
                    .view(sizes)
                    .to(compute_options(self), /*non_blocking=*/false, /*copy=*/true);
  if (density) {
    sums /= sums.sum();
    for (size_t i = 0; i < edges.size(); ++i)
      sums.transpose(static_cast<int64_t>(i), -1) /= edges[i].diff();
  }
  return sums.to(self.scalar_type());
}

Tensor in_even_bins(const Tensor& self, IntArrayRef counts, Limits limits,
                    const OptionalTensor& weights, bool density) {
  return between_edges(self, even_edges(self, counts, limits, weights, density), weights, density);
}

void prepare_histogram(at::impl::MetaBase& meta, const Tensor& self, int64_t bins) {
  TORCH_CHECK(bins > 0, "torch.histogram(): bins must be > 0, but got ", bins, " for dimension 0");
  meta.set_output_raw_strided(0, {bins}, {}, self.options());
  meta.set_output_raw_strided(1, {bins + 1}, {}, self.options());
}

struct EdgesMeta : at::impl::MetaBase {
  void meta(const Tensor& self, const Tensor& edges, const OptionalTensor& /*weights*/,
            bool /*density*/) {
    prepare_histogram(*this, self, edges.numel() - 1);
  }
};

struct CountMeta : at::impl::MetaBase {
  void meta(const Tensor& self, int64_t bins, Limits /*limits*/, const OptionalTensor& /*weights*/,
            bool /*density*/) {
    prepare_histogram(*this, self, bins);
  }
};

void histogram(const Tensor& out, const Tensor& out_edges, const Tensor& self, const Tensor& edges,
               const OptionalTensor& weights, bool density) {
  const Tensor flat = weights && weights->defined() ? weights->flatten() : Tensor();
  out.copy_(between_edges(self.reshape({self.numel(), 1}), {edges}, flat, density));
  out_edges.copy_(edges);
}

void even_histogram(const Tensor& out, const Tensor& out_edges, const Tensor& self, int64_t bins,
                    Limits limits, const OptionalTensor& weights, bool density) {
  const Tensor edges =
      even_edges(self.reshape({self.numel(), 1}), {bins}, limits, weights, density)[0];
  histogram(out, out_edges, self, edges, weights, density);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("bincount", bincount);
  table.structured<HistcMeta>("histc", histc);
  table.structured<EdgesMeta>("histogram.bins_tensor", histogram);
  table.structured<CountMeta>("histogram.bin_ct", even_histogram);
  table.add("_histogramdd_bin_edges", even_edges);
  table.add("_histogramdd_from_bin_cts", in_even_bins);
  table.add("_histogramdd_from_bin_tensors", between_edges);
}

}  // namespace ocl::aten
