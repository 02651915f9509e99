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
constexpr int kMostCpuRuns = 8;

// Without factors, each entry's term is its own row of the dense matrix.
struct SparseTerms {
  struct Staged {
    Addressed::Staged dense;
    int lanes;
    int runs;
    std::optional<std::pair<Addressed::Staged, Addressed::Staged>> factors;

    Values at(Value entry, Value column) const {
      const Value row = factors ? checked_index(factors->first.at({entry}), dense.sizes[0]) : entry;
      const Value first = row * dense.sizes[1] + column;
      Values terms;
      for (int i = 0; i < runs; ++i) {
        const Value run = widen(load_run(dense.buffer, first + i * lanes, lanes, true));
        terms.push_back(factors ? factors->second.at({entry}) * run : run);
      }
      return terms;
    }
  };

  View dense;
  int lanes;
  int runs;                                           // side by side, for each work-item
  std::optional<std::pair<View, View>> factors = {};  // the columns and the values

  Staged stage(launch::Arguments& arguments) const {
    Staged staged = {arguments(Addressed{dense}),
                     arguments(launch::Constant{lanes}),
                     arguments(launch::Constant{runs}),
                     {}};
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
  const Values zeros(terms.runs, zero);
  const auto carry = [&](const Values& runs) {
    for (int i = 0; i < terms.runs; ++i) {
      store_run(carries, chunk * width + column + i * terms.lanes, runs[i], true);
    }
  };
  const auto finish = [&](Value row, const Values& runs) {
    when(eq(row, earlier_row), [&] { carry(runs); });
    when(ne(row, earlier_row), [&] {
      for (int i = 0; i < terms.runs; ++i) {
        const Value at = row * width + column + i * terms.lanes;
        store_run(sums.buffer, at, load_run(sums.buffer, at, terms.lanes, true) + runs[i], true);
      }
    });
  };
  carry(zeros);
  const int batch = std::max(kLoadsInFlight / terms.runs, 1);
  // The sums of the current row, and then its number.
  Values start_state = zeros;
  start_state.push_back(row_at(first));
  loop({first, last + 1, batch, /*unroll=*/1}, start_state, [&](Value start, Values state) {
    std::vector<Values> loaded;
    Values next_rows;
    for (int i = 0; i < batch; ++i) {
      loaded.push_back(terms.at(min(start + i, last), column));
      next_rows.push_back(row_at(min(start + i + 1, last)));
    }
    for (int i = 0; i < batch; ++i) {
      Values runs;
      for (int r = 0; r < terms.runs; ++r) runs.push_back(state[r] + loaded[i][r]);
      const Value ends_row = ne(next_rows[i], state.back()) | eq(start + i, last);
      const auto start_anew = [&] {
        finish(state.back(), runs);
        return zeros;
      };
      state = branch(ends_row, start_anew, [&] { return runs; });
      state.push_back(next_rows[i]);
    }
    return state;
  });
};

void add_sparse_terms(const View& sums, const View& rows, const SparseTerms& terms) {
  const int64_t chunks = ceil_div(rows.count(), kChunkEntries);
  const Scratch carries(sums.device, sums.dtype, {chunks, sums.sizes[1]});
  const int64_t columns = int64_t{terms.lanes} * terms.runs;
  const Dims shape = {chunks, sums.sizes[1] / columns};
  map<Lanes::Scalar>("sparse_matmul", kAddChunk, coordinate(shape, 0),
                     on_device(sums.device, offsets(shape, {0, columns})), Addressed{sums},
                     carries.view().buffer(), Addressed{rows}, terms);
  if (chunks == 1) return;
  add_sparse_terms(sums, rows.slice(0, 0, chunks, kChunkEntries),
                   {carries.view(), terms.lanes, terms.runs});
}

}  // namespace

void add_sparse_product(const View& sums, const View& rows, const View& columns, const View& values,
                        const View& dense) {
  if (values.count() == 0 || sums.count() == 0 || dense.count() == 0) return;
  const Target& target = sums.target();
  const auto lanes = static_cast<int>(std::gcd(sums.sizes[1], target.vector_lanes));
  // A GPU's neighbouring work-items share an entry's indices. A CPU's would each read them again.
  const auto runs =
      static_cast<int>(std::gcd(sums.sizes[1] / lanes, target.is_cpu() ? kMostCpuRuns : 1));
  const Aligned factor(dense, lanes * byte_size(dense.dtype));
  add_sparse_terms(sums, rows, {factor.view(), lanes, runs, std::pair(columns, values)});
}

}  // namespace ocl::kernels
