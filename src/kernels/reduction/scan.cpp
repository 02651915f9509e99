#include "kernels/reduction/scan.h"

#include "kernels/map.h"
#include "kernels/reduction/scan_blocks.h"

// A work-item or a group scans one chunk of a line. Where a line has several, their totals are
// taken and scanned first, and each chunk starts from the total before it.
namespace ocl::kernels {
namespace {

using namespace ir;

constexpr int64_t kCpuChunk = 2048;
constexpr int64_t kGpuChunk = 16;
// Shorter lines stay whole, so that a growing sequence keeps its kernels.
constexpr int64_t kLongestWholeLine = 256;

// Chunk `number` of the line that starts at `start`.
struct Chunks {
  struct Staged {
    Value buffer;
    Value stride;
    Value length;
    Value chunk;

    Range range(Value number) const { return {number * chunk, min((number + 1) * chunk, length)}; }
    Value offset(Value start, Value i) const { return start + i * stride; }
    Value read(Value start, Value i, DType as) const {
      return widen(cast(load(buffer, offset(start, i)), as));
    }
  };

  const View& view;
  size_t dim;
  int64_t chunk;

  Staged stage(launch::Arguments& arguments) const {
    return {arguments(view.buffer()), arguments(view.strides[dim]), arguments(view.sizes[dim]),
            arguments(chunk)};
  }
};

constexpr auto kTotals = [](Access total, Value number, Value start, const Chunks::Staged& in,
                            const Reducer* reducer, DType as) {
  total.store(loop(in.range(number), reducer->empty_state({{compute_type(as)}}),
                   [&](Value i, const Values& state) {
                     return reducer->combine(state, {in.read(start, i, as)});
                   })[0]);
};

constexpr auto kScan = [](Value number, Value out_start, const Chunks::Staged& out, Value in_start,
                          const Chunks::Staged& in, Value totals_start,
                          const Chunks::Staged& totals, const Reducer* reducer) {
  const DType as = out.buffer.dtype();
  const Values before = branch(
      number > 0, [&] { return Values{totals.read(totals_start, number - 1, compute_type(as))}; },
      [&] { return reducer->empty_state({{compute_type(as)}}); });
  loop(in.range(number), before, [&](Value i, const Values& state) {
    Values next = reducer->combine(state, {in.read(in_start, i, as)});
    store(out.buffer, out.offset(out_start, i), cast(next[0], as));
    return next;
  });
};

}  // namespace

void scan(const char* name, const Reducer& reducer, const View& out, const View& in, size_t dim) {
  if (out.count() == 0) return;
  const int64_t length = in.sizes[dim];
  const int64_t gpu_chunk = length <= kLongestWholeLine ? length : kGpuChunk;
  const int64_t block = length > kLongestWholeLine ? scan_blocks::length_for(out, in, dim) : 0;
  const int64_t chunk = block > 0 ? block : (out.target().is_cpu() ? kCpuChunk : gpu_chunk);
  Dims shape = in.sizes;
  shape[dim] = ceil_div(length, chunk);
  const bool is_chunked = shape[dim] > 1;
  const Scratch scratch(out.device, compute_type(out.dtype),
                        is_chunked ? shape : Dims(shape.size(), 0));
  const View totals = scratch.view().with_layout(shape, contiguous_strides(shape));
  if (block > 0) {
    if (is_chunked) {
      scan_blocks::take_totals(name, reducer, totals, in, dim, out.dtype);
      scan(name, reducer, totals, totals, dim);
    }
    return scan_blocks::scan(name, reducer, out, in, totals, dim);
  }

  const Operand number = on_device(out.device, coordinate(shape, dim));
  if (is_chunked) {
    map<Lanes::Heavy>(name, kTotals, write(totals), number, line_starts(in, dim),
                      Chunks{in, dim, chunk}, launch::Constant{&reducer}, out.dtype);
    scan(name, reducer, totals, totals, dim);
  }
  map<Lanes::Heavy>(name, kScan, number, line_starts(out, dim), Chunks{out, dim, chunk},
                    line_starts(in, dim), Chunks{in, dim, chunk}, line_starts(totals, dim),
                    Chunks{totals, dim, 1}, launch::Constant{&reducer});
}

}  // namespace ocl::kernels
