#include <ATen/native/ReductionType.h>
#include <ATen/native/TensorFactories.h>

#include "kernels/indexing/indexing.h"
#include "kernels/sorting/search.h"
#include "torch/device/memory.h"
#include "torch/ops/layers.h"

// Operators on consecutive segments of different lengths.
namespace ocl::aten {
namespace {

using at::native::ReductionType;

Tensor segment_of_each(int64_t count, const Tensor& ends, ScalarType type = at::kLong) {
  at::DimVector sizes(ends.sizes());
  sizes.back() = count;
  Tensor out = allocate(sizes, ends.options().dtype(type));
  kernels::find_segments(view(out), view(ends));
  return out;
}

Tensor repeat_interleave(const Tensor& repeats, std::optional<int64_t> total) {
  TORCH_CHECK(repeats.dim() == 1, "repeat_interleave only accept 1D vector as repeat");
  TORCH_CHECK(repeats.scalar_type() == at::kLong || repeats.scalar_type() == at::kInt,
              "repeats has to be Long or Int tensor");
  if (repeats.numel() == 0) return at::empty_like(repeats);
  const Tensor ends = repeats.cumsum(0);
  if (total) {
    kernels::report_unless("repeat_interleave", view(repeats.ge(0) & ends[-1].eq(*total)));
  } else {
    TORCH_CHECK(repeats.min().item<int64_t>() >= 0, "repeats can not be negative");
    total = ends[-1].item<int64_t>();
  }
  // A wrong total must not lead the caller out of bounds.
  return segment_of_each(*total, ends.slice(0, 0, -1), repeats.scalar_type());
}

template <bool kLower>
Tensor triangle_indices(int64_t rows, int64_t columns, int64_t offset,
                        std::optional<ScalarType> type, std::optional<at::Layout> layout,
                        std::optional<at::Device> device, std::optional<bool> /*pinned*/) {
  at::native::check_args(rows, columns, layout);
  const at::TensorOptions options = at::TensorOptions(at::kLong).device(device);
  offset = std::clamp(offset, -rows, columns);
  const int64_t total = kLower
                            ? at::native::get_tril_size(rows, columns, offset)
                            : rows * columns - at::native::get_tril_size(rows, columns, offset - 1);
  Tensor out = at::empty({2, total}, options.dtype(type.value_or(at::kLong)));
  if (total == 0) return out;
  // Only rows that are not empty, so that the work follows the result's size.
  const int64_t first = kLower ? std::max<int64_t>(-offset, 0) : 0;
  const int64_t end = kLower ? rows : std::min(rows, columns - offset);
  const Tensor diagonal = at::arange(first + offset, end + offset, options);
  const Tensor lengths = (kLower ? diagonal + 1 : columns - diagonal).clamp_max_(columns);
  const Tensor ends = lengths.cumsum(0);
  const Tensor row = segment_of_each(total, ends);
  const Tensor column_zero = kLower ? ends - lengths : ends - columns;
  out[0].copy_(row + first);
  out[1].copy_(at::arange(total, options) - column_zero.index_select(0, row));
  return out;
}

// Elements before the first segment and after the last go to two spare ones, at either end.
class Segments {
 public:
  Segments(const Tensor& data, const OptionalTensor& lengths, const OptionalTensor& offsets,
           int64_t axis)
      : axis_(at::maybe_wrap_dim(axis, data.dim())) {
    require_floats(data);
    const Tensor given =
        is_present(offsets) ? offsets.value_or(Tensor()) : lengths.value_or(Tensor());
    TORCH_CHECK(given.defined(), "segment_reduce(): Either lengths or offsets must be defined.");
    TORCH_CHECK(
        axis_ == given.dim() - 1 && data.sizes().slice(0, axis_) == given.sizes().slice(0, axis_),
        "segment_reduce(): Expected axis to be the last dimension of lengths or offsets, "
        "and the dimensions before it to be those of data");
    TORCH_CHECK(given.scalar_type() == at::kLong || given.scalar_type() == at::kInt,
                "segment_reduce(): Expected int32 or int64 lengths or offsets");
    const Tensor bounds =
        is_present(offsets) ? given : at::constant_pad_nd(given.cumsum(-1), {1, 0});
    lengths_ = bounds.diff();
    owners_ = segment_of_each(data.size(axis_), bounds);
    while (owners_.dim() < data.dim()) {
      owners_ = owners_.unsqueeze(-1);
      lengths_ = lengths_.unsqueeze(-1);
    }
    owners_ = owners_.expand_as(data);
  }

  const Tensor& lengths() const { return lengths_; }

  Tensor reduce(const Tensor& values, std::string_view reduction, const Scalar& initial) const {
    at::DimVector sizes(values.sizes());
    sizes[axis_] = lengths_.size(axis_) + 2;
    return at::full(sizes, initial, values.options())
        .scatter_reduce_(axis_, owners_, values, reduction)
        .slice(axis_, 1, -1);
  }

  // Gives each element its segment's value, or 0.
  Tensor spread(const Tensor& values) const {
    std::vector<int64_t> padding(2 * (values.dim() - axis_), 0);
    std::fill(padding.end() - 2, padding.end(), 1);
    return at::constant_pad_nd(values, padding).gather(axis_, owners_);
  }

 private:
  int64_t axis_;
  Tensor lengths_;
  Tensor owners_;
};

double identity_of(ReductionType type) {
  if (type == ReductionType::MAX) return -HUGE_VAL;
  if (type == ReductionType::MIN) return HUGE_VAL;
  return type == ReductionType::PROD ? 1 : 0;
}

Tensor segment_reduce(const Tensor& data, std::string_view reduction, const OptionalTensor& lengths,
                      const OptionalTensor& indices, const OptionalTensor& offsets, int64_t axis,
                      bool unsafe, const std::optional<Scalar>& initial) {
  TORCH_CHECK(!is_present(indices),
              "segment_reduce(): indices based reduction is not supported yet.");
  const ReductionType type = at::native::get_reduction_enum(reduction);
  const Segments segments(data, lengths, offsets, axis);
  if (!unsafe && !is_present(offsets)) {
    TORCH_CHECK(segments.lengths().ge(0).all().item<bool>(), "lengths contains negative value!");
    const int64_t along = at::maybe_wrap_dim(axis, data.dim());
    TORCH_CHECK(segments.lengths().sum(along).eq(data.size(along)).all().item<bool>(),
                "segment_reduce(): Expected all rows of lengths along axis to sum to "
                "data.size(lengths.dim()-1) when !unsafe.");
  }
  const bool is_mean = type == ReductionType::MEAN;
  Tensor out = segments.reduce(data.to(compute_options(data)), is_mean ? "sum" : reduction,
                               initial.value_or(identity_of(type)));
  if (is_mean) out = out / (initial ? segments.lengths().clamp_min(1) : segments.lengths());
  return out.to(data.options()).contiguous();
}

Tensor segment_reduce_backward(const Tensor& grad, const Tensor& out, const Tensor& data,
                               std::string_view reduction, const OptionalTensor& lengths,
                               const OptionalTensor& offsets, int64_t axis,
                               const std::optional<Scalar>& initial) {
  const Segments segments(data, lengths, offsets, axis);
  const auto count = [&](const Tensor& mask) {
    return segments.reduce(mask.to(at::kInt), "sum", 0);
  };
  switch (at::native::get_reduction_enum(reduction)) {
    case ReductionType::SUM: return segments.spread(grad);
    case ReductionType::MEAN: return segments.spread(grad / segments.lengths());
    case ReductionType::PROD: {
      // The product of the others, with no division by zero.
      const Tensor is_zero = data.eq(0);
      const Tensor factors = data.masked_fill(is_zero, 1).to(compute_options(data));
      const Tensor others =
          segments.spread(grad * segments.reduce(factors, "prod", initial.value_or(1))) / factors;
      return others.masked_fill(segments.spread(count(is_zero)).gt(is_zero), 0).to(data.options());
    }
    default: {
      const Tensor won = data.eq(segments.spread(out)) | data.isnan();
      // PyTorch shares only a positive gradient among ties.
      return at::where(won, segments.spread(at::where(grad > 0, grad / count(won), grad)), 0);
    }
  }
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table table(library);
  table.add("repeat_interleave.Tensor", repeat_interleave);
  table.add("tril_indices", triangle_indices<true>);
  table.add("triu_indices", triangle_indices<false>);
  table.add("segment_reduce", segment_reduce);
  table.add("_segment_reduce_backward", segment_reduce_backward);
}

}  // namespace ocl::aten
