#include "kernels/reduction/reductions.h"

#include <cmath>

#include "ir/math.h"
#include "kernels/loops/rows.h"

namespace ocl::kernels {
namespace {

using namespace ir;

Operand write_per_row(std::optional<View> out, const View& in, DimSet reduced) {
  if (out && out->rank() < in.rank()) {
    for (size_t dim = 0; dim < in.rank(); ++dim) {
      if (reduced[dim]) out = out->unsqueeze(dim);
    }
  }
  return write_if(out);
}

Value load_as(Access x, DType dtype) { return widen(cast(x.load_exact(), dtype)); }

enum class Norm : uint8_t { Count, Sum, Euclidean, Largest, Smallest, General };

Norm norm_of_order(double order) {
  if (order == 0) return Norm::Count;
  if (order == 1) return Norm::Sum;
  if (order == 2) return Norm::Euclidean;
  if (std::isinf(order)) return order > 0 ? Norm::Largest : Norm::Smallest;
  return Norm::General;
}

Value norm_of_row(Row& row, Norm norm, Value order, const std::function<Value()>& size) {
  switch (norm) {
    case Norm::Count: return row.reduce(kSum, [&] { return cast_like(ne(size(), 0), order); });
    case Norm::Sum: return row.reduce(kSum, size);
    case Norm::Euclidean: return sqrt(row.reduce(kSum, [&] { return square(size()); }));
    case Norm::Largest: return row.reduce(kMax, size);
    case Norm::Smallest: return row.reduce(kMin, size);
    default: return pow(row.reduce(kSum, [&] { return pow(size(), order); }), 1 / order);
  }
}

}  // namespace

int64_t reduced_count(const Dims& sizes, DimSet reduced) {
  int64_t count = 1;
  for (size_t dim = 0; dim < sizes.size(); ++dim) count *= reduced[dim] ? sizes[dim] : 1;
  return count;
}

void reduce(const char* name, const Reducer& reducer, DType as, const View& out, const View& in,
            DimSet reduced) {
  rows(
      name, reduced,
      [](Row& row, Access out, Access x, const Reducer* reducer, DType as) {
        out.store(row.reduce(*reducer, [&] { return load_as(x, as); }));
      },
      write_per_row(out, in, reduced), read(in), launch::Constant{&reducer}, as);
}

void sum_of_numbers(const View& out, const View& in, DimSet reduced) {
  rows(
      "nansum", reduced,
      [](Row& row, Access out, Access x) {
        out.store(row.reduce(
            kSum, [&] { return widen(cast(select(math::is_nan(x), 0, x.load()), out.dtype())); }));
      },
      write_per_row(out, in, reduced), read(in));
}

void mean(const View& out, const View& in, DimSet reduced) {
  rows(
      "mean", reduced,
      [](Row& row, Access out, Access x, Value count) {
        out.store(row.reduce(kSum, [&] { return load_as(x, out.dtype()); }) / count);
      },
      write_per_row(out, in, reduced), read(in),
      Number(reduced_count(in.sizes, reduced)).to(compute_type(out.dtype)));
}

void arg_reduce(const Reducer& reducer, const std::optional<View>& values, const View& indices,
                const View& in, DimSet reduced) {
  Dims row_sizes = in.sizes;
  for (size_t dim = 0; dim < in.rank(); ++dim) {
    if (!reduced[dim]) row_sizes[dim] = 1;
  }
  rows(
      &reducer == &kArgMax ? "argmax" : "argmin", reduced,
      [](Row& row, Access value, Access index, Access x, Access position, const Reducer* reducer) {
        const Values best = row.reduce(*reducer, [&] { return Values{x, position}; });
        value.store(best[0]);
        index.store(best[1]);
      },
      write_per_row(values, in, reduced), write_per_row(indices, in, reduced), read(in),
      offsets(row_sizes, contiguous_strides(row_sizes)), launch::Constant{&reducer});
}

void spread(Spread kind, const View& out, const std::optional<View>& mean, const View& in,
            DimSet reduced, double correction) {
  const auto count = static_cast<double>(reduced_count(in.sizes, reduced));
  const DType dtype = part_type(compute_type(in.dtype));
  rows(
      "variance", reduced,
      [](Row& row, Access out, Access mean, Access x, Value freedom, Value if_empty, Spread kind) {
        const Values moments = row.reduce(kMoments, [&] { return moments_of(x); });
        const Value variance = squared_deviations(moments) / freedom + if_empty;
        out.store(kind == Spread::Deviation ? sqrt(variance) : variance);
        mean.store(math::each_part(moments[1], [&](Value part) { return part + if_empty; }));
      },
      write_per_row(out, in, reduced), write_per_row(mean, in, reduced), read(in),
      Number(std::max(count - correction, 0.0)).to(dtype),
      Number(count == 0 ? std::nan("") : 0.0).to(dtype), kind);
}

void vector_norm(const View& out, const View& in, DimSet reduced, double order) {
  rows(
      "vector_norm", reduced,
      [](Row& row, Access out, Access x, Value order, Norm norm) {
        const DType as = is_complex(x.dtype()) ? complex_type(out.dtype()) : out.dtype();
        out.store(norm_of_row(row, norm, order, [&] { return math::abs(load_as(x, as)); }));
      },
      write_per_row(out, in, reduced), read(in), Number(order).to(compute_type(out.dtype)),
      norm_of_order(order));
}

void is_in(const View& out, const View& elements, const Operand& candidates, DType common,
           bool invert) {
  const size_t last = out.rank();
  rows(
      "isin", DimSet().set(last),
      [](Row& row, Access out, Access x, Access candidate, DType common, bool invert) {
        const Value found =
            row.reduce(kMax, [&] { return eq(load_as(x, common), load_as(candidate, common)); });
        out.store(invert ? ~found : found);
      },
      write(out.unsqueeze(last)), read(elements.unsqueeze(last)), candidates, common, invert);
}

}  // namespace ocl::kernels
