#include "torch/dispatch/table.h"

namespace ocl::aten {
namespace {

// The distinct slices; each slice's number among them; how often each occurs.
using Unique = std::tuple<Tensor, Tensor, Tensor>;

Tensor no_indices(const Tensor& like) { return at::empty({0}, like.options().dtype(at::kLong)); }

// Whether each slice along the first dimension differs from the one before it.
Tensor starts_run(const Tensor& slices) {
  const int64_t count = slices.size(0);
  Tensor starts = at::ones({count}, slices.options().dtype(at::kBool));
  if (count == 1) return starts;
  const Tensor differs = slices.slice(0, 1).ne(slices.slice(0, 0, -1));
  starts.slice(0, 1).copy_(slices.dim() == 1 ? differs : differs.flatten(1).any(1));
  return starts;
}

// `order` says where each slice came from; undefined, that they have not moved.
Unique runs(const Tensor& slices, const Tensor& order, bool wants_inverse, bool wants_counts) {
  const Tensor is_start = starts_run(slices);
  const Tensor starts = is_start.nonzero().squeeze(1);
  Tensor inverse = no_indices(slices);
  Tensor counts = no_indices(slices);
  if (wants_inverse) {
    inverse = is_start.cumsum(0).sub_(1);
    if (order.defined()) inverse = at::empty_like(inverse).scatter_(0, order, inverse);
  }
  if (wants_counts)
    counts = at::cat({starts.slice(0, 1), starts.new_full({1}, slices.size(0))}).sub_(starts);
  return {slices.index_select(0, starts), inverse, counts};
}

Unique of_elements(const Tensor& self, bool sorts, bool wants_inverse, bool wants_counts) {
  dtype_of(self.scalar_type());
  Unique unique = {self.new_empty({0}), no_indices(self), no_indices(self)};
  if (self.numel() > 0) {
    const auto [elements, order] =
        sorts ? self.flatten().sort() : std::tuple(self.flatten(), Tensor());
    unique = runs(elements, order, wants_inverse, wants_counts);
  }
  if (wants_inverse) std::get<1>(unique) = std::get<1>(unique).view(self.sizes());
  return unique;
}

Tensor ranks(const Tensor& keys) { return std::get<1>(of_elements(keys, true, true, false)); }

// Joins neighbouring columns' ranks until one is left, so it sorts log(columns) times.
Tensor lexicographic_order(const Tensor& rows) {
  Tensor keys = rows;
  while (keys.size(1) > 1) {
    const Tensor ranked = at::constant_pad_nd(ranks(keys), {0, keys.size(1) % 2});
    keys = ranked.slice(1, 1, {}, 2).add(ranked.slice(1, 0, {}, 2), keys.numel());
  }
  return keys.flatten().argsort();
}

// As on the CPU, the inverse and the counts come whether or not they are asked for.
Unique of_slices(const Tensor& self, int64_t dim, bool sorts) {
  dtype_of(self.scalar_type());
  const auto empty_dims = std::ranges::count(self.sizes(), 0);
  if (self.size(dim) == 0) {
    TORCH_CHECK(empty_dims == 1,
                "Number of zero sized dimensions is more than one, so unique cannot be applied ");
    return {at::empty_like(self), no_indices(self), no_indices(self)};
  }
  TORCH_CHECK(
      empty_dims == 0,
      "There are 0 sized dimensions, and they aren't selected, so unique cannot be applied");
  const Tensor slices = self.movedim(dim, 0);
  const Tensor order = sorts ? lexicographic_order(slices.reshape({slices.size(0), -1})) : Tensor();
  const auto [distinct, inverse, counts] =
      runs(sorts ? slices.index_select(0, order) : slices, order, true, true);
  return {distinct.movedim(0, dim), inverse, counts};
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  using In = const Tensor&;
  Table table(library);
  table.add("_unique", [](In self, bool /*sorted*/, bool inverse) {
    const Unique unique = of_elements(self, true, inverse, false);
    return std::tuple(std::get<0>(unique), std::get<1>(unique));
  });
  table.add("_unique2", [](In self, bool /*sorted*/, bool inverse, bool counts) {
    return of_elements(self, true, inverse, counts);
  });
  table.add(
      "unique_consecutive", [](In self, bool inverse, bool counts, std::optional<int64_t> dim) {
        const bool is_flat = !dim || (*dim == 0 && self.dim() == 1);
        return is_flat ? of_elements(self, false, inverse, counts) : of_slices(self, *dim, false);
      });
  table.add("unique_dim",
            [](In self, int64_t dim, bool, bool, bool) { return of_slices(self, dim, true); });
  table.add("unique_dim_consecutive",
            [](In self, int64_t dim, bool, bool) { return of_slices(self, dim, false); });
}

}  // namespace ocl::aten
