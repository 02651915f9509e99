#include "kernels/indexing/ordered_scatter.h"

#include "kernels/indexing/indexed.h"
#include "kernels/loops/map.h"
#include "kernels/sorting/sort.h"

namespace ocl::kernels {
namespace {

using namespace ir;

// Runs are merged as a tree with this many branches, so that a popular index stays parallel.
constexpr int64_t kBranches = 256;

// The followed dimensions in which no index changes form a slice that moves as one. Only the other
// points need sorting.
struct Slices {
  Slices(const View& tensor, const Indexing& indexing, const View& source) : points(indexing) {
    const size_t rank = indexing.shape.size();
    for (size_t d = 0; d < rank; ++d) {
      const int64_t source_stride = read(source).stride(d, rank);
      point_source_strides.push_back(source_stride);
      const auto changes = [&](const auto& index) { return read(index.values).stride(d, rank); };
      if (indexing.followed[d] == Indexing::kNone || std::ranges::any_of(points.indices, changes)) {
        continue;
      }
      sizes.push_back(indexing.shape[d]);
      tensor_strides.push_back(tensor.strides[indexing.followed[d]]);
      source_strides.push_back(source_stride);
      points.shape[d] = 1;
      for (Indexing::Index& index : points.indices) {
        if (d + index.values.rank() >= rank) index.values.sizes[d + index.values.rank() - rank] = 1;
      }
    }
  }

  Indexing points;
  Dims point_source_strides;
  Dims sizes;
  Dims tensor_strides;
  Dims source_strides;
};

Value starts_run(Value keys, Value i) {
  return eq(i, 0) | ne(load(keys, max(i - 1, 0)), load(keys, i));
}

// Before, the first of a run and every `step`-th value each hold their run's total up to the next
// multiple of `step`. Afterwards the same is true of `block`.
constexpr auto kMergeRuns = [](Value i, Value within, Value values, Value slice_size, Value keys,
                               Value count, Value step, Value block, const Reducer* reducer) {
  const Value end = min(count - i, block - i % block) + i;
  const auto continues = [&](Value j) {
    return (j < end) & eq(load(keys, min(j, count - 1)), load(keys, i));
  };
  const auto value = [&](Value j) { return load(values, j * slice_size + within); };
  const Value next = i - i % step + step;
  when((starts_run(keys, i) | eq(i % block, 0)) & continues(next), [&] {
    // Two loops, as rusticl 22 loses a result of `do_while` that the next round does not read.
    const Value stop = do_while(
        {next}, [&](const Values& j) { return Values{continues(j[0] + step), j[0] + step}; })[0];
    const Values total = loop({next, stop, step}, {value(i)}, [&](Value j, const Values& so_far) {
      return reducer->combine(so_far, {value(j)});
    });
    store(values, i * slice_size + within, total[0]);
  });
};

}  // namespace

void scatter_in_order(const char* name, const Reducer& reducer, const View& tensor,
                      const Indexing& indexing, const View& source) {
  if (product(indexing.shape) == 0) return;
  const int device = tensor.device;
  const Slices slices(tensor, indexing, source);
  const Dims& points = slices.points.shape;
  const int64_t count = product(points);
  const bool is_large = std::max(tensor.buffer().extent, source.buffer().extent) > INT32_MAX;
  const DType offset_type = is_large ? DType::I64 : DType::I32;

  const Scratch destinations(device, offset_type, points);
  const Scratch origins(device, offset_type, points);
  const Indexed indexed(name, tensor, slices.points);
  map(
      name,
      [](Access destination, Access origin, Value from, Accesses place,
         const Indexed::Staged& tensor) {
        const Element to = tensor.locate(place);
        destination.store(select(to.exists, to.offset, -1));
        origin.store(from);
      },
      write(destinations.view()), write(origins.view()),
      offsets(points, slices.point_source_strides), indexed.place(), indexed);
  const Scratch keys(device, offset_type, {count});
  const Scratch order(device, DType::I64, {count});
  sort(keys.view(), order.view(), destinations.view().with_layout({count}, {1}), 0,
       SortOrder::Ascending);

  Dims shape = slices.sizes;
  shape.insert(0, count);
  const Scratch values(device, compute_type(tensor.dtype), shape);
  const Operand rank = on_device(device, coordinate(shape, 0));
  map(
      name,
      [](Access value, Value rank, Value within, Value order, Value origins, Value source) {
        value.store(load(source, to_index(load(origins, to_index(load(order, rank)))) + within));
      },
      write(values.view()), rank, offsets(slices.sizes, slices.source_strides),
      order.view().buffer(), origins.view().buffer(), source.buffer());
  for (int64_t step = 1; step < count; step *= kBranches) {
    map<Lanes::Scalar>(name, kMergeRuns, rank,
                       offsets(slices.sizes, contiguous_strides(slices.sizes)),
                       values.view().buffer(), product(slices.sizes), keys.view().buffer(), count,
                       step, std::min(step * kBranches, count), launch::Constant{&reducer});
  }
  map<Lanes::Scalar>(
      name,
      [](Access total, Value rank, Value within, Value keys, Value tensor, const Reducer* reducer) {
        const Value key = to_index(load(keys, rank));
        when(starts_run(keys, rank) & (key >= 0), [&] {
          const Values merged = reducer->combine({widen(load(tensor, key + within))}, {total});
          store(tensor, key + within, cast_like(merged[0], tensor));
        });
      },
      read(values.view()), rank, offsets(slices.sizes, slices.tensor_strides), keys.view().buffer(),
      tensor.buffer(), launch::Constant{&reducer});
}

}  // namespace ocl::kernels
