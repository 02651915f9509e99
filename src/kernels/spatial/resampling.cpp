#include "kernels/spatial/resampling.h"

#include <numeric>

#include "kernels/loops/addressed.h"
#include "kernels/loops/map.h"

namespace ocl::kernels {
namespace {

using namespace ir;
using StagedFilters = SmallVector<LineFilter::Staged, 3>;

struct Filters {
  const LineFilters& filters;

  StagedFilters stage(launch::Arguments& arguments) const {
    StagedFilters staged;
    for (const LineFilter& filter : filters) staged.push_back(arguments(filter));
    return staged;
  }
};

constexpr auto kFilter = [](Access out, Accesses output, Value start, const Addressed::Staged& in,
                            const StagedFilters& filters) {
  const std::function<Value(const Values&)> from = [&](const Values& point) {
    const size_t d = point.size();
    if (d == filters.size()) return in.at(start, point);
    return filters[d].apply(output[static_cast<int>(d)], [&](Value i) {
      Values inner = point;
      inner.push_back(i);
      return from(inner);
    });
  };
  out.store(from({}));
};

template <Lanes kLanes>
void filter_at_once(const char* name, const LineFilters& filters, const View& out, const View& in) {
  map<kLanes>(name, kFilter, write(out), last_coordinates(out.sizes, filters.size()),
              Addressed{in}.starts(filters.size()), Addressed{in}, Filters{filters});
}

// Dense, with the dimensions in the order that they have in `model`.
Dims strides_like(const View& model, const Dims& sizes) {
  Dims order(sizes.size(), 0);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t d) { return model.strides[d]; });
  Dims strides(sizes.size(), 1);
  for (size_t i = order.size() - 1; i > 0; --i) {
    strides[order[i - 1]] = strides[order[i]] * sizes[order[i]];
  }
  return strides;
}

// Takes a dimension that has been moved to the last place.
using Pass = std::function<void(const LineFilter&, const View& to, const View& from)>;

// One pass for each filter: the work is then the sum of their widths, not the product.
void in_passes(LineFilters filters, const View& out, const View& in, const Pass& pass,
               size_t done = 0) {
  const size_t last = out.rank() - 1;
  const size_t dim = last - done;
  const auto run = [&](const View& to) {
    pass(filters.back(), to.transposed(dim, last), in.transposed(dim, last));
  };
  if (filters.size() == 1) return run(out);
  Dims sizes = in.sizes;
  sizes[dim] = out.sizes[dim];
  const Scratch scratch(out.device, compute_type(out.dtype), sizes);
  const View between = scratch.view().with_layout(sizes, strides_like(out, sizes));
  run(between);
  filters.erase(filters.size() - 1);
  in_passes(filters, out, between, pass, done + 1);
}

}  // namespace

void resample(const char* name, const LineFilters& filters, const View& out, const View& in) {
  const Filter kind = filters[0].filter;
  if (picks_one(kind)) return filter_at_once<Lanes::Vector>(name, filters, out.bits(), in.bits());
  if (!is_smooth(kind)) return filter_at_once<Lanes::Vector>(name, filters, out, in);
  in_passes(filters, out, in, [&](const LineFilter& filter, const View& to, const View& from) {
    filter_at_once<Lanes::Scalar>(name, {filter}, to, from);
  });
}

void resample_backward(const char* name, const LineFilters& filters, const View& grad_in,
                       const View& grad_out) {
  in_passes(filters, grad_in, grad_out,
            [&](const LineFilter& filter, const View& to, const View& from) {
              map<Lanes::Scalar>(
                  name,
                  [](Access to, Value input, Value start, const Addressed::Staged& from,
                     const LineFilter::Staged& filter) {
                    to.store(filter.apply_transposed(input, from.zero(),
                                                     [&](Value i) { return from.at(start, {i}); }));
                  },
                  write(to), coordinate(to.sizes, to.rank() - 1), Addressed{from}.starts(1),
                  Addressed{from}, filter);
            });
}

}  // namespace ocl::kernels
