#include "kernels/reduction/scan.h"

#include "kernels/loops/map.h"
#include "kernels/reduction/scan_blocks.h"
#include "kernels/schedule_log.h"

// A work-item or a group scans one chunk of a line. Where a line has several, their totals are
// taken and scanned first, and each chunk starts from the total before it.
namespace ocl::kernels {
namespace {

using namespace ir;

constexpr int64_t kCpuChunk = 2048;
constexpr int64_t kGpuChunk = 16;
constexpr int kRun = 16;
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

// How a work-item goes through its chunk.
struct Running {
  struct Staged {
    const Reducer* reducer;
    DType element;
    DType total;
    bool is_in_runs;

    Value identity() const { return reducer->empty_state({{total}})[0]; }
    Value combine(Value a, Value b) const { return reducer->combine({a}, {b})[0]; }

    // Gives `emit` each result. Returns the last, if `before` is the identity.
    Value through(const Chunks::Staged& in, Value start, Value number, Value before,
                  const std::function<void(Value i, Value result)>& emit) const {
      const auto add = [&](const Range& range, Value first, std::optional<Value> base) {
        return loop(range, {first}, [&](Value i, const Values& so_far) {
          const Value next = combine(so_far[0], cast(in.read(start, i, element), total));
          emit(i, base ? combine(*base, next) : next);
          return Values{next};
        })[0];
      };
      const Range chunk = in.range(number);
      if (!is_in_runs) return add(chunk, before, std::nullopt);
      return loop({chunk.begin, chunk.end, kRun, 1}, {identity()},
                  [&](Value i, const Values& done) {
                    const Value run =
                        add({i, min(i + kRun, chunk.end)}, identity(), combine(before, done[0]));
                    return Values{combine(done[0], run)};
                  })[0];
    }
  };

  // A CPU carries float32 sums and products in float64 at little cost, as PyTorch's kernel does.
  // Other sums start afresh in each short run, or a large total would swallow the terms after it.
  Running(const Reducer& reducer, const View& out)
      : reducer(reducer), element(out.dtype), total(compute_type(element)) {
    const bool is_arithmetic = &reducer == &kSum || &reducer == &kProduct;
    if (is_arithmetic && element == DType::F32 && out.target().is_cpu() && out.target().fp64) {
      total = DType::F64;
    }
    const bool is_sum = &reducer == &kSum || &reducer == &kLogSumExp;
    is_in_runs = is_sum && is_float(part_type(total)) && total == compute_type(element);
  }

  Staged stage(launch::Arguments& arguments) const {
    return {arguments(launch::Constant{&reducer}), arguments(element), arguments(total),
            arguments(is_in_runs)};
  }

  const Reducer& reducer;
  DType element;
  DType total;
  bool is_in_runs;
};

constexpr auto kTotals = [](Access total, Value number, Value start, const Chunks::Staged& in,
                            const Running::Staged& running) {
  total.store(running.through(in, start, number, running.identity(), [](Value, Value) {}));
};

constexpr auto kScan = [](Value number, Value out_start, const Chunks::Staged& out, Value in_start,
                          const Chunks::Staged& in, Value totals_start,
                          const Chunks::Staged& totals, const Running::Staged& running) {
  const Value before = branch(
      number > 0, [&] { return Values{totals.read(totals_start, number - 1, running.total)}; },
      [&] { return Values{running.identity()}; })[0];
  running.through(in, in_start, number, before, [&](Value i, Value result) {
    store(out.buffer, out.offset(out_start, i), cast(result, running.element));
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
  const Running running(reducer, out);
  const Scratch scratch(out.device, running.total, is_chunked ? shape : Dims(shape.size(), 0));
  const View totals = scratch.view().with_layout(shape, contiguous_strides(shape));
  if (block > 0) {
    if (is_chunked) {
      scan_blocks::take_totals(name, reducer, totals, in, dim, out.dtype);
      scan(name, reducer, totals, totals, dim);
    }
    return scan_blocks::scan(name, reducer, out, in, totals, dim);
  }

  log_schedule(is_chunked ? "scan in chunks" : "scan of whole lines");
  const Operand number = on_device(out.device, coordinate(shape, dim));
  if (is_chunked) {
    map<Lanes::Heavy>(name, kTotals, write(totals), number, line_starts(in, dim),
                      Chunks{in, dim, chunk}, running);
    scan(name, reducer, totals, totals, dim);
  }
  map<Lanes::Heavy>(name, kScan, number, line_starts(out, dim), Chunks{out, dim, chunk},
                    line_starts(in, dim), Chunks{in, dim, chunk}, line_starts(totals, dim),
                    Chunks{totals, dim, 1}, running);
}

}  // namespace ocl::kernels
