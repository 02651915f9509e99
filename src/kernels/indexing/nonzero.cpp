#include "kernels/indexing/nonzero.h"

#include <numeric>

#include "kernels/loops/map.h"
#include "kernels/loops/subgroup_width.h"
#include "kernels/loops/walk.h"
#include "kernels/reduction/group_scan.h"
#include "kernels/reduction/scan.h"
#include "kernels/schedule_log.h"

namespace ocl::kernels {
namespace {

using namespace ir;

constexpr int kFlagsPerItem = 16;
// One group scans as many counts.
constexpr int64_t kMostChunks = 2048;

// A group goes through its chunk tile by tile. Where there are no such groups, a chunk is one
// element.
struct MaskChunks {
  struct Staged {
    Value mask;
    Value count;
    Value length;
    int subgroup_width;

    Range tiles(int group_size) const {
      return {group_id() * length, min((group_id() + 1) * length, count),
              group_size * kFlagsPerItem, /*unroll=*/1};
    }
    // The work-item's neighbouring elements of a tile, as ones and zeros.
    Values flags(Value tile) const {
      Values all;
      for (int i = 0; i < kFlagsPerItem; ++i) {
        const Value at = tile + local_id() * kFlagsPerItem + i;
        all.push_back(to_index(load(mask, min(at, count - 1)) & (at < count)));
      }
      return all;
    }
  };

  explicit MaskChunks(const View& mask) : mask(mask), group_size(group_size_for(mask.target())) {
    const int64_t tile = int64_t{group_size} * kFlagsPerItem;
    if (group_size >= GroupScan::kSmallestGroup && 8 * tile <= mask.target().local_memory_bytes) {
      length = round_up(ceil_div(std::max<int64_t>(mask.count(), 1), kMostChunks), tile);
    }
  }

  int64_t count() const { return ceil_div(mask.count(), length); }
  launch::Grid grid() const {
    return {count(), group_size, mask.count() * launch::kWorkPerElement};
  }
  Staged stage(launch::Arguments& arguments) const {
    arguments.record_magnitude(count() * length);
    return {arguments(mask.buffer()), arguments(mask.count()), arguments(length),
            arguments(launch::Constant{tested_subgroup_width(mask.device)})};
  }

  const View& mask;
  int group_size;
  int64_t length = 1;
};

Value total_of(const Values& flags) {
  return std::accumulate(flags.begin() + 1, flags.end(), flags[0],
                         [](Value a, Value b) { return a + b; });
}

void store_row(Value out, const Values& strides, Value row, const Values& coordinates) {
  for (size_t d = 0; d < coordinates.size(); ++d) {
    store(out, row * strides[0] + d * strides[1], cast_like(coordinates[d], out));
  }
}

constexpr auto kCountChunk = [](Kernel& kernel, Value counts, const MaskChunks::Staged& chunks) {
  const GroupScan scan(kernel.group_size, chunks.subgroup_width, kSum, chunks.count.dtype());
  const Value own =
      loop(chunks.tiles(kernel.group_size), {scan.identity()}, [&](Value tile, const Values& sum) {
        return Values{sum[0] + total_of(chunks.flags(tile))};
      })[0];
  const Value total = scan.total_before(own) + own;
  when(eq(local_id(), kernel.group_size - 1),
       [&] { store(counts, group_id(), cast_like(total, counts)); });
};

// The places pass through local memory, so that neighbouring work-items write neighbouring rows.
constexpr auto kListChunk = [](Kernel& kernel, const MaskChunks::Staged& chunks, Value counts,
                               const StagedOperands& coordinates, const StagedAxis& elements,
                               Value out, const Values& strides, Value rows) {
  const GroupScan scan(kernel.group_size, chunks.subgroup_width, kSum, chunks.count.dtype());
  const int length = kernel.group_size * kFlagsPerItem;
  const Value places = allocate_local(DType::I32, length + 1);  // and their count
  const Value before = select(group_id() > 0, to_index(load(counts, max(group_id() - 1, 0))), 0);
  loop(chunks.tiles(kernel.group_size), {before}, [&](Value tile, const Values& first_row) {
    const Values flags = chunks.flags(tile);
    Value next = scan.total_before(total_of(flags));
    for (int i = 0; i < kFlagsPerItem; ++i) {
      when(ne(flags[i], 0),
           [&] { store(places, next, cast(local_id() * kFlagsPerItem + i, DType::I32)); });
      next = next + flags[i];
    }
    when(eq(local_id(), kernel.group_size - 1),
         [&] { store(places, index_constant(length), cast(next, DType::I32)); });
    barrier();
    const Value found = to_index(load(places, index_constant(length)));
    loop({local_id(), min(found, rows - first_row[0]), kernel.group_size}, [&](Value i) {
      store_row(out, strides, first_row[0] + i,
                elements.advance(origin(coordinates), tile + to_index(load(places, i))));
    });
    barrier();
    return Values{first_row[0] + found};
  });
};

}  // namespace

int64_t chunks_of_mask(const View& mask) { return MaskChunks(mask).count(); }

void count_true(const View& counts, const View& mask) {
  const MaskChunks chunks(mask);
  if (chunks.count() == 0) return;
  if (chunks.length == 1)
    return scan("nonzero", kSum, counts, mask.with_layout({mask.count()}, {1}), 0);
  launch::launcher(mask.device)
      .run("nonzero_count", chunks.grid(), launch::with(kCountChunk, counts.buffer(), chunks));
  if (chunks.count() > 1) scan("nonzero_scan", kSum, counts, counts, 0);
}

void list_coordinates(const View& out, const View& mask, const View& counts) {
  if (out.count() == 0 || mask.count() == 0) return;
  OperandList coordinates;
  for (size_t dim = 0; dim < mask.rank(); ++dim) coordinates.push_back(coordinate(mask.sizes, dim));
  const MaskChunks chunks(mask);
  if (chunks.length == 1) {
    return map<Lanes::Scalar>(
        "nonzero",
        [](Value is_set, Access count, Accesses coordinates, Value out, const Values& strides,
           Value rows) {
          when(is_set, [&] {
            const Value row = to_index(count) - 1;
            when(row < rows, [&] { store_row(out, strides, row, coordinates.load()); });
          });
        },
        read(mask), read(counts.with_layout(mask.sizes, contiguous_strides(mask.sizes))),
        coordinates, out.buffer(), out.strides, out.sizes[0]);
  }
  log_schedule("gpu compaction");
  Operands operands;
  Dims innermost_first;
  for (const Operand& it : coordinates) {
    const int dim = operands.add(it);
    if (mask.sizes[dim] > 1) innermost_first.insert(0, dim);
  }
  launch::launcher(mask.device)
      .run("nonzero", chunks.grid(),
           launch::with(kListChunk, chunks, counts.buffer(), operands,
                        Axis(operands, mask.sizes, innermost_first), out.buffer(), out.strides,
                        out.sizes[0]));
}

}  // namespace ocl::kernels
