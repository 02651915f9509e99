#include <limits>

#include "ir/math.h"
#include "kernels/linalg/blocks.h"
#include "kernels/loops/map.h"

#include "kernels/loops/rows.h"

// exp(A) = exp(A / 2^s) squared s times, with a Taylor series for the small matrix.
namespace ocl::kernels::linalg {
namespace {

using namespace ir;

// The series is a polynomial in X^4 whose coefficients are polynomials in X.
constexpr int kTermsPerGroup = 4;
constexpr int kGroups = 5;

// The 1-norm below which the terms left out are lost in rounding.
double largest_norm(DType dtype) { return part_type(dtype) == DType::F64 ? 1.2 : 2.5; }

// -1 for a matrix that is not finite.
void count_halvings(const View& halvings, const View& a) {
  const RealWorkspace sums(a, 1, column_count(a));
  const double share = 1 / (largest_norm(a.dtype) * static_cast<double>(row_count(a)));
  rows(
      "column_norms", DimSet().set(1),
      [](Row& row, Access sum, Access x, Value share) {
        sum.store(row.reduce(kSum, [&] { return math::abs(x.load()) * share; }));
      },
      write(sums), read(a), Number(share).to(sums.dtype));
  rows(
      "count_halvings", DimSet().set(2),
      [](Row& row, Access halvings, Access sum, Value size) {
        const Value mean = row.reduce(kMax, [&] { return sum.load(); });
        const Value count = max(ceil(log2(mean) + log2(cast_like(size, mean))), 0);
        halvings.store(select(math::is_nan(mean) | math::is_inf(mean), -1, count));
      },
      write(halvings), read(sums), row_count(a));
}

// One group of terms: the sum of X^k / (first + k)!, where `powers` are X, X^2 and X^3.
void sum_terms(const View& out, const OperandList& powers, int first) {
  OperandList weights;
  double weight = 1;
  for (int k = 0; k < first + kTermsPerGroup; weight /= ++k) {
    if (k >= first) weights.push_back(scalar(Number(weight).to(out.dtype)));
  }
  map(
      "taylor_terms",
      [](Access out, Accesses powers, Accesses weights, Value depth) {
        Value sum = powers[2].load() * weights[3].load();
        for (const int k : {2, 1}) sum = sum + powers[k - 1].load() * weights[k].load();
        out.store(sum + select(eq(depth, 0), weights[0].load(), 0));
      },
      write(out), powers, weights, depth_below_diagonal(out));
}

void sum_series(const View& out, const View& x) {
  const int64_t size = row_count(x);
  const Workspace square(x, size, size);
  const Workspace cube(x, size, size);
  const Workspace fourth(x, size, size);
  const Workspace other(x, size, size);
  multiply(square, x, x);
  multiply(cube, square, x);
  multiply(fourth, square, square);
  // Horner's rule, with the sum going back and forth so that it ends in `out`.
  const auto sum_of = [&](int group) -> const View& { return group % 2 == 0 ? out : other; };
  for (int group = kGroups - 1; group >= 0; --group) {
    sum_terms(sum_of(group), {read(x), read(square), read(cube)}, group * kTermsPerGroup);
    if (group < kGroups - 1) add_product(sum_of(group), fourth, sum_of(group + 1), 1);
  }
}

}  // namespace

void exponential(const View& out, const View& a) {
  if (a.count() == 0) return;
  const int64_t size = row_count(a);
  const Workspace halvings(a, 1, 1, DType::I32);
  count_halvings(halvings, a);
  const Workspace x(a, size, size);
  map(
      "halve",
      [](Access x, Value a, Value halvings) {
        // In two steps, as the whole factor may be too small to hold.
        const auto factor = [&](Value count) { return exp2(-cast(count, part_type(a.dtype()))); };
        const Value half = halvings >> 1;
        x.store(select(halvings < 0, std::numeric_limits<double>::quiet_NaN(),
                       math::scaled(math::scaled(a, factor(half)), factor(halvings - half))));
      },
      write(x), read(a), read(halvings));
  const Workspace sum(a, size, size);
  sum_series(sum, x);

  std::vector<int32_t> counts(batch_count(a));
  launch::launcher(a.device).download(counts.data(), halvings.address,
                                      counts.size() * sizeof(int32_t));
  const int64_t most = std::ranges::max(counts);
  for (int64_t done = 0; done < most; ++done) {
    multiply(x, sum, sum);
    map(
        "keep_square",
        [](Access sum, Value square, Value halvings, Value done) {
          sum.store(select(done < to_index(halvings), square, sum.load()));
        },
        write(sum), read(x), read(halvings), done);
  }
  copy(out, sum);
}

}  // namespace ocl::kernels::linalg
