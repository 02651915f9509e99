#include "kernels/sort.h"

#include "kernels/elementwise.h"
#include "kernels/float_bits.h"
#include "kernels/indexing.h"
#include "kernels/map.h"

// A merge sort of (key, position) pairs, where keys are unsigned integers in the wanted order. A
// run that stands for `width` elements keeps only its first `kept`, and runs are stored without
// gaps.
namespace ocl::kernels {
namespace {

using namespace ir;

constexpr int64_t kFirstRun = 16;
constexpr int64_t kGpuOutputsPerItem = 8;
constexpr int64_t kCpuOutputsPerItem = 1024;

Value key_of(Value bits, DType dtype) {
  const uint64_t sign = uint64_t{1} << (8 * byte_size(dtype) - 1);
  if (!is_float(dtype)) return is_signed_integer(dtype) ? bits ^ sign : bits;
  const Value magnitude = bits & (sign - 1);
  const Value key = select(bits > sign, ~bits, bits | sign);  // both zeros get one key
  return select(magnitude > infinity_bits(dtype), Number::highest(bits.dtype()), key);
}

struct Pairs {
  struct Staged {
    Value keys;
    Value positions;
  };

  Pairs(const View& model, DType key_type)
      : keys(model.device, key_type, model.sizes),
        positions(model.device, DType::I32, model.sizes) {}

  Staged stage(launch::Arguments& arguments) const {
    return {arguments(keys.view().buffer()), arguments(positions.view().buffer())};
  }

  Scratch keys;
  Scratch positions;
};

// Each element counts those in its run that come before it.
constexpr auto kSortRuns = [](Value line, Value i, const Pairs::Staged& to, Value keys,
                              Value length, Value kept) {
  const Value own = load(keys, line + i);
  const Value run = i / kFirstRun;
  const Value rank =
      loop({run * kFirstRun, min((run + 1) * kFirstRun, length)}, {index_constant(0)},
           [&](Value j, const Values& count) {
             const Value other = load(keys, line + j);
             return Values{count[0] + to_index((other < own) | (eq(other, own) & (j < i)))};
           })[0];
  when(rank < kept, [&] {
    store(to.keys, line + run * kept + rank, own);
    store(to.positions, line + run * kept + rank, cast(i, DType::I32));
  });
};

struct Run {
  Value first;
  Value length;
};

// How many of the first `count` merged elements come from `a`.
Value taken_from_first(Value keys, const Run& a, const Run& b, Value count) {
  const Values bounds = {max(count - b.length, 0), min(count, a.length)};
  const auto halve = [&](const Values& range) {
    const Value middle = range[0] + ((range[1] - range[0]) >> 1);
    const Value is_taken = load(keys, a.first + middle) <= load(keys, b.first + count - 1 - middle);
    const Value low = select(is_taken, middle + 1, range[0]);
    const Value high = select(is_taken, range[1], middle);
    return Values{low < high, low, high};
  };
  return branch(
      bounds[0] < bounds[1], [&] { return do_while(bounds, halve); },
      [&] { return Values(bounds); })[0];
}

// Writes `outputs` elements of a merged pair of runs, from element `first` on.
constexpr auto kMergeRuns = [](Value line, Value pair, Value first, const Pairs::Staged& to,
                               const Pairs::Staged& from, Value length, Value width, Value kept,
                               Value merged_kept, Value outputs) {
  const auto run = [&](Value number) {
    return Run{line + number * kept, min(max(length - number * width, 0), kept)};
  };
  const Run a = run(2 * pair);
  const Run b = run(2 * pair + 1);
  const Value end = min(first + outputs, min(a.length + b.length, merged_kept));
  loop({first, end}, {taken_from_first(from.keys, a, b, min(first, end))},
       [&](Value i, const Values& state) {
         const Value of_a = state[0];
         const Value of_b = i - of_a;
         const Value has_a = of_a < a.length;
         const Value has_b = of_b < b.length;
         const Value key_a = load(from.keys, a.first + select(has_a, of_a, 0));
         const Value key_b = load(from.keys, select(has_b, b.first + of_b, a.first));
         const Value takes_a = has_a & (~has_b | (key_a <= key_b));
         const Value place = line + pair * merged_kept + i;
         store(to.keys, place, select(takes_a, key_a, key_b));
         store(to.positions, place,
               load(from.positions, select(takes_a, a.first + of_a, b.first + of_b)));
         return Values{of_a + to_index(takes_a)};
       });
};

}  // namespace

void sort(const View& values, const View& indices, const View& in, size_t dim, SortOrder order) {
  if (values.count() == 0) return;
  const size_t last = in.rank() - 1;
  const View source = in.transposed(dim, last);
  const int64_t length = source.sizes[last];
  const int64_t wanted = values.sizes[dim];
  const int64_t lines = source.count() / length;
  require<Unsupported>(length < int64_t{1} << 29, "cannot sort {} elements in one line", length);

  const DType key_type = byte_size(in.dtype) == 8 ? DType::U64 : DType::U32;
  const Pairs buffers[] = {{source, key_type}, {source, key_type}};
  const Pairs* from = &buffers[0];
  const Pairs* to = &buffers[1];
  map(
      "sort_keys",
      [](Access key, Value bits, DType dtype, Value flipped) {
        key.store(cast_like(key_of(bits, dtype), flipped) ^ flipped);
      },
      write(to->keys.view()), read(source.bits()), in.dtype,
      Number(order == SortOrder::Descending ? -1 : 0).to(key_type));
  map<Lanes::Scalar>("sort_runs", kSortRuns, on_device(in.device, offsets({lines, 1}, {length, 0})),
                     coordinate({length}, 0), *from, to->keys.view().buffer(), length,
                     std::min(kFirstRun, wanted));

  const int64_t outputs = in.target().is_cpu() ? kCpuOutputsPerItem : kGpuOutputsPerItem;
  for (int64_t width = kFirstRun; width < length; width *= 2) {
    const int64_t merged_kept = std::min(2 * width, wanted);
    map<Lanes::Heavy>("sort_merge", kMergeRuns,
                      on_device(in.device, offsets({lines, 1, 1}, {length, 0, 0})),
                      coordinate({ceil_div(length, 2 * width), 1}, 0),
                      offsets({ceil_div(merged_kept, outputs)}, {outputs}), *to, *from, length,
                      width, std::min(width, wanted), merged_kept, outputs);
    std::swap(from, to);
  }

  const View positions = from->positions.view().slice(last, 0, wanted).transposed(dim, last);
  copy(indices, positions);
  gather("sort", values, in, Indexing::along(dim, values.sizes, indices));
}

}  // namespace ocl::kernels
