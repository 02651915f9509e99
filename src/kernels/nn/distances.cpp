#include "kernels/nn/distances.h"

#include <cmath>

#include "ir/math.h"
#include "kernels/loops/map.h"
#include "kernels/loops/rows.h"
#include "kernels/pointwise/elementwise.h"

namespace ocl::kernels {
namespace {

using namespace ir;

enum class Norm : uint8_t { Zero, One, Two, Infinity, General };

Norm norm_for(double p) {
  if (p == 0) return Norm::Zero;
  if (p == 1) return Norm::One;
  if (p == 2) return Norm::Two;
  return std::isinf(p) ? Norm::Infinity : Norm::General;
}

// What one coordinate adds to a distance. As in PyTorch, only the infinity norm passes over NaN.
Value term(Norm norm, Value size, Value p) {
  switch (norm) {
    case Norm::Zero: return select(size > 0, 1, size);
    case Norm::One: return size;
    case Norm::Two: return square(size);
    case Norm::Infinity: return max(size, 0);
    default: return pow(size, p);
  }
}

// The distance's derivative by one coordinate's difference; 0 where it has none.
Value slope(Norm norm, Value difference, Value distance, Value p) {
  const Value sign = math::sign(difference);
  switch (norm) {
    case Norm::One: return sign;
    case Norm::Two: return select(eq(distance, 0), 0, difference / distance);
    case Norm::Infinity: return select(eq(fabs(difference), distance), sign, 0);
    default:
      return select(eq(distance, 0) | eq(difference, 0), 0,
                    sign * pow(fabs(difference) / distance, p - 1));
  }
}

// Both passes run over the nest (batches..., row of a, row of b, coordinate).
View across_b(const View& a) { return a.unsqueeze(a.rank() - 1); }
View across_a(const View& b) { return b.unsqueeze(b.rank() - 2); }
View across_coordinates(const View& pairs) { return pairs.unsqueeze(pairs.rank()); }

// Where the pair of two different rows is in the list of pairs.
Value pair_number(Value i, Value j, Value count) {
  const Value first = min(i, j);
  return first * count - ((first * (first + 1)) >> 1) + max(i, j) - first - 1;
}

void unpack_pairs(const View& square, const View& pairs) {
  map(
      "pdist_unpack",
      [](Access out, Value i, Value j, Value pairs, Value stride, Value count) {
        out.store(load_or_zero(pairs, pair_number(i, j, count) * stride, ne(i, j)));
      },
      write(square), coordinate(square.sizes, 0), coordinate(square.sizes, 1), pairs.buffer(),
      pairs.strides[0], square.sizes[0]);
}

}  // namespace

void distances(const View& out, const View& a, const View& b, double p) {
  if (a.sizes.back() == 0) return fill(out, 0);
  rows(
      "cdist", DimSet().set(out.rank()),
      [](Row& row, Access out, Access a, Access b, Norm norm, Value p) {
        const Value total = row.reduce(norm == Norm::Infinity ? kMax : kSum,
                                       [&] { return term(norm, fabs(a.load() - b.load()), p); });
        if (norm == Norm::General) return out.store(pow(total, 1 / p));
        out.store(norm == Norm::Two ? sqrt(total) : total);
      },
      write(across_coordinates(out)), read(across_b(a)), read(across_a(b)), norm_for(p),
      Number(p).to(compute_type(out.dtype)));
}

void distances_gradient(const View& out, const View& gradient, const View& distance, const View& a,
                        const View& b, double p) {
  if (p == 0) return fill(out, 0);
  rows(
      "cdist_backward", DimSet().set(out.rank() - 1),
      [](Row& row, Access out, Access gradient, Access distance, Access a, Access b, Norm norm,
         Value p) {
        out.store(row.reduce(kSum, [&] {
          Value difference = a.load() - b.load();
          // The largest difference is recognised by being the distance, which was rounded.
          if (norm == Norm::Infinity) difference = widen(cast(difference, distance.dtype()));
          return gradient.load() * slope(norm, difference, distance.load(), p);
        }));
      },
      write(across_b(out)), read(across_coordinates(gradient)), read(across_coordinates(distance)),
      read(across_b(a)), read(across_a(b)), norm_for(p), Number(p).to(compute_type(out.dtype)));
}

void pair_distances(const View& out, const View& points, double p) {
  const int64_t count = points.sizes[0];
  const Scratch all(out.device, out.dtype, {count, count});
  const View& square = all.view();
  distances(square, points, points, p);
  map<Lanes::Scalar>(
      "pdist_pack",
      [](Access distance, Value i, Value j, Value pairs, Value stride, Value count) {
        when(i < j,
             [&] { store(pairs, pair_number(i, j, count) * stride, distance.load_exact()); });
      },
      read(square), coordinate(square.sizes, 0), coordinate(square.sizes, 1), out.buffer(),
      out.strides[0], count);
}

void pair_distances_gradient(const View& out, const View& gradient, const View& distance,
                             const View& points, double p) {
  if (gradient.count() == 0) return fill(out, 0);
  const int64_t count = points.sizes[0];
  const Scratch gradients(out.device, out.dtype, {count, count});
  const Scratch all(out.device, out.dtype, {count, count});
  unpack_pairs(gradients.view(), gradient);
  unpack_pairs(all.view(), distance);
  distances_gradient(out, gradients.view(), all.view(), points, points, p);
}

}  // namespace ocl::kernels
