#include "kernels/indexing/sparse_product.h"

#include "kernels/indexing/checked_index.h"
#include "kernels/loops/addressed.h"
#include "kernels/loops/walk.h"
#include "kernels/map.h"

// The work is split by entries and not by rows, so a graph's few very long rows hold nothing up. A
// work-item takes some entries for one column of the result, and adds to it when the row changes.
namespace ocl::kernels {
namespace {

using namespace ir;

constexpr int kEntriesPerItem = 32;

constexpr auto kAddEntries = [](Value first, Value column, const Addressed::Staged& sums,
                                const Addressed::Staged& rows, const Addressed::Staged& columns,
                                const Addressed::Staged& values, const Addressed::Staged& dense) {
  const auto row_at = [&](Value entry) { return checked_index(rows.at({entry}), sums.sizes[0]); };
  const Value end = min(first + kEntriesPerItem, values.sizes[0]);
  const Range entries = {first, end, 1, /*unroll=*/1};
  loop(entries, {row_at(first), sums.zero()}, [&](Value entry, const Values& run) {
    const Value factor = dense.at({checked_index(columns.at({entry}), dense.sizes[0]), column});
    const Value sum = mul_add(values.at({entry}), factor, run[1]);
    const Value next_row = row_at(min(entry + 1, end - 1));
    const Value is_last = ne(next_row, run[0]) | eq(entry + 1, end);
    when(is_last,
         [&] { atomic_add(sums.buffer, sums.offset(index_constant(0), {run[0], column}), sum); });
    return Values{next_row, select(is_last, 0, sum)};
  });
};

}  // namespace

void add_sparse_product(const View& sums, const View& rows, const View& columns, const View& values,
                        const View& dense) {
  if (values.count() == 0 || sums.count() == 0 || dense.count() == 0) return;
  const Dims shape = {ceil_div(values.count(), kEntriesPerItem), sums.sizes[1]};
  map<Lanes::Scalar>("sparse_matmul", kAddEntries,
                     on_device(sums.device, offsets(shape, {kEntriesPerItem, 0})),
                     coordinate(shape, 1), Addressed{sums}, Addressed{rows}, Addressed{columns},
                     Addressed{values}, Addressed{dense});
}

}  // namespace ocl::kernels
