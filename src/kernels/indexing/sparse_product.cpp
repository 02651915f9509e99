#include "kernels/indexing/sparse_product.h"

#include <numeric>

#include "kernels/indexing/checked_index.h"
#include "kernels/loops/addressed.h"
#include "kernels/loops/map.h"
#include "kernels/loops/walk.h"
#include "kernels/pointwise/aligned.h"

// The work is split by entries and not by rows, so a graph's few very long rows hold nothing up. A
// work-item takes a chunk of entries for a few columns of the result. It adds to the rows that
// start in its chunk, and leaves the rest of an earlier row as a carry. The carries are then summed
// in the same way, so there are no atomics, and the order is fixed.
namespace ocl::kernels {
namespace {

using namespace ir;

constexpr int kChunkEntries = 64;
constexpr int kLoadsInFlight = 4;

// Without factors, each entry's term is its own row of the dense matrix.
struct SparseTerms {
  struct Staged {
    Addressed::Staged dense;
    int lanes;
    std::optional<std::pair<Addressed::Staged, Addressed::Staged>> factors;

    Value at(Value entry, Value column) const {
      const Value row = factors ? checked_index(factors->first.at({entry}), dense.sizes[0]) : entry;
      const Value run = widen(load_run(dense.buffer, row * dense.sizes[1] + column, lanes, true));
      return factors ? factors->second.at({entry}) * run : run;
    }
  };

  View dense;
  int lanes;
  std::optional<std::pair<View, View>> factors = {};  // the columns and the values

  Staged stage(launch::Arguments& arguments) const {
    Staged staged = {arguments(Addressed{dense}), arguments(launch::Constant{lanes}), {}};
    if (arguments(factors.has_value()) && factors) {
      const Addressed::Staged columns = arguments(Addressed{factors->first});
      staged.factors = {columns, arguments(Addressed{factors->second})};
    }
    return staged;
  }
};

constexpr auto kAddChunk = [](Value chunk, Value column, const Addressed::Staged& sums,
                              Value carries, const Addressed::Staged& rows,
                              const SparseTerms::Staged& terms) {
  const auto row_at = [&](Value entry) { return checked_index(rows.at({entry}), sums.sizes[0]); };
  const Value width = sums.sizes[1];
  const Value first = chunk * kChunkEntries;
  const Value last = min(first + kChunkEntries, rows.sizes[0]) - 1;
  const Value earlier_row = select(first > 0, row_at(max(first - 1, 0)), -1);
  const Value zero = splat(sums.zero(), terms.lanes);
  const auto finish = [&](Value row, Value sum) {
    when(eq(row, earlier_row), [&] { store_run(carries, chunk * width + column, sum, true); });
    when(ne(row, earlier_row), [&] {
      const Value at = row * width + column;
      store_run(sums.buffer, at, load_run(sums.buffer, at, terms.lanes, true) + sum, true);
    });
  };
  store_run(carries, chunk * width + column, zero, true);
  const Range batches = {first, last + 1, kLoadsInFlight, /*unroll=*/1};
  loop(batches, {row_at(first), zero}, [&](Value start, Values run) {
    Values loaded;
    Values next_rows;
    for (int i = 0; i < kLoadsInFlight; ++i) {
      loaded.push_back(terms.at(min(start + i, last), column));
      next_rows.push_back(row_at(min(start + i + 1, last)));
    }
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const Value sum = run[1] + loaded[i];
      const Value ends_row = ne(next_rows[i], run[0]) | eq(start + i, last);
      when(ends_row, [&] { finish(run[0], sum); });
      run = {next_rows[i], select(ends_row, zero, sum)};
    }
    return run;
  });
};

void add_sparse_terms(const View& sums, const View& rows, const SparseTerms& terms) {
  const int64_t chunks = ceil_div(rows.count(), kChunkEntries);
  const Scratch carries(sums.device, sums.dtype, {chunks, sums.sizes[1]});
  const Dims shape = {chunks, sums.sizes[1] / terms.lanes};
  map<Lanes::Scalar>("sparse_matmul", kAddChunk, coordinate(shape, 0),
                     on_device(sums.device, offsets(shape, {0, terms.lanes})), Addressed{sums},
                     carries.view().buffer(), Addressed{rows}, terms);
  if (chunks == 1) return;
  add_sparse_terms(sums, rows.slice(0, 0, chunks, kChunkEntries), {carries.view(), terms.lanes});
}

}  // namespace

void add_sparse_product(const View& sums, const View& rows, const View& columns, const View& values,
                        const View& dense) {
  if (values.count() == 0 || sums.count() == 0 || dense.count() == 0) return;
  const int most_lanes = sums.target().is_cpu() ? sums.target().vector_lanes : 4;
  const auto lanes = static_cast<int>(std::gcd(sums.sizes[1], most_lanes));
  const Aligned factor(dense, lanes * byte_size(dense.dtype));
  add_sparse_terms(sums, rows, {factor.view(), lanes, std::pair(columns, values)});
}

}  // namespace ocl::kernels
