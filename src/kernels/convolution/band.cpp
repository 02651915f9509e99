#include "kernels/convolution/band.h"

namespace ocl::kernels::banded {
namespace {

using namespace ir;

constexpr int64_t kItemsPerCore = 2;
// A band stays in the second-level cache, or in the first if that leaves it long enough.
constexpr int64_t kLargestBytes = 512 << 10;
constexpr int64_t kSmallBytes = 24 << 10;
constexpr int64_t kLongEnough = 1024;
constexpr int64_t kWorkPerItem = 1 << 17;
constexpr int kShortRun = 4;

// Covers [0, count) with runs as long as fit. The last overlaps the one before it.
void for_each_run(Value count, int lanes, const std::function<void(Value first, int lanes)>& body) {
  const auto cover = [&] {
    loop({0, count, lanes, 1}, [&](Value i) { body(min(i, count - lanes), lanes); });
    return Values{};
  };
  if (lanes == 1) {
    cover();
    return;
  }
  branch(count >= lanes, cover, [&] {
    for_each_run(count, lanes > kShortRun ? kShortRun : 1, body);
    return Values{};
  });
}

Value run_offsets(Value first, Value stride, bool is_dense, int lanes) {
  return is_dense ? ramp(first, lanes) : first + ramp(index_constant(0), lanes) * stride;
}

// Every other element is taken from two runs, the second of which ends on the last one wanted.
Value load_spaced(const Strided::Staged& in, Value first, Value step, int known_step, int lanes) {
  if (known_step != 2 || lanes == 1)
    return in.load(run_offsets(first, step, known_step == 1, lanes));
  const Value low = load_run(in.buffer, first, lanes);
  const Value high = load_run(in.buffer, first + (lanes - 1), lanes);
  Values even;
  for (int i = 0; i < 2 * lanes; i += 2)
    even.push_back(i < lanes ? lane(low, i) : lane(high, i - lanes + 1));
  return widen(pack(even));
}

// The first of `origin`, `origin + stride`, ... that is at least `bound`.
Value first_step_at(Value bound, Value origin, const Divisor& stride) {
  return divmod(max(bound - origin, 0) + stride.value - 1, stride).quotient;
}

}  // namespace

Band::Direction::Direction(const Layer& layer, size_t dim)
    : stride(layer.geometry.stride[dim - kY]), dilation(layer.geometry.dilation[dim - kY]) {
  const int64_t span = (layer.weight.sizes[dim] - 1) * dilation;
  first_reach = std::max<int64_t>(-span, 0);
  start = -layer.geometry.padding[dim - kY] - first_reach;
  phases = std::min(stride, std::abs(span) + 1);
  halo = std::abs(span) / stride;
}

Band::Direction::Staged Band::Direction::stage(launch::Arguments& arguments) const {
  return {arguments(launch::Divisor{stride}),
          arguments(dilation),
          arguments(start),
          arguments(first_reach),
          arguments(phases),
          arguments(halo)};
}

Band::Band(const Layer& layer, int64_t out_planes)
    : layer(layer),
      lanes(layer.in.target().vector_lanes * 4 / byte_size(layer.sum_type())),
      y(layer, kY),
      x(layer, kX),
      pitch(layer.out.sizes[kX] + x.halo),
      planes(layer.in_channels() * y.phases * x.phases + out_planes) {
  const int64_t row_bytes = planes * pitch * byte_size(layer.sum_type());
  const int64_t wanted =
      std::max(kSmallBytes / row_bytes - y.halo, ceil_div(kLongEnough, pitch) + 2 * y.halo);
  rows = even_share(layer.out.sizes[kY],
                    std::max<int64_t>(std::min(wanted, kLargestBytes / row_bytes - y.halo), 1));
}

// An odd number of vectors keeps the planes out of each other's cache sets.
int64_t Band::plane_size() const {
  return ((ceil_div((rows + y.halo) * pitch, lanes) + kMostVectors) | 1) * lanes;
}

double Band::use_of_lanes(int vectors) const {
  const int64_t computed = round_up(rows * pitch - x.halo, int64_t{vectors} * lanes);
  return static_cast<double>(rows * layer.out.sizes[kX]) / static_cast<double>(computed);
}

int64_t Band::items_for(int64_t tasks) const {
  return std::min({tasks, kItemsPerCore * layer.in.target().compute_units,
                   ceil_div(layer.out.count() * depth(), kWorkPerItem)});
}

void Band::run(const char* name, int64_t tasks,
               const launch::Closure<const Staged&>& definition) const {
  struct Whole {
    const Band& band;
    int64_t tasks;
    int64_t items = band.items_for(tasks);
    Scratch memory = {band.layer.in.device, band.layer.sum_type(), {items, band.elements()}};
    Scratch table = {band.layer.in.device, DType::I64, {items, band.depth(), 2}};

    Staged stage(launch::Arguments& arguments) const {
      const int64_t step = band.x.stride * band.layer.in.strides[kX];
      arguments.record_magnitude(tasks * items);
      return {arguments(band.layer),
              arguments(launch::Constant{band.lanes}),
              arguments(band.y),
              arguments(band.x),
              arguments(launch::Constant{step <= 2 ? static_cast<int>(step) : 0}),
              arguments(band.pitch),
              arguments(band.plane_size()),
              arguments(band.rows),
              arguments(launch::Divisor{band.count()}),
              arguments(band.depth()),
              arguments(band.elements()),
              arguments(tasks),
              arguments(items),
              arguments(memory.view().buffer()),
              arguments(table.view().buffer())};
    }
  };
  const Whole whole = {*this, tasks};
  launch::launcher(layer.in.device)
      .run(name, {whole.items, 1},
           launch::with(
               [](Kernel&, const Staged& band, const std::function<void(const Staged&)>& body) {
                 band.prepare();
                 body(band);
               },
               whole, definition));
}

void Band::Staged::for_each_task(const std::function<void(Value task)>& body) const {
  loop({group_id() * tasks / items, (group_id() + 1) * tasks / items, 1, 1}, body);
}

Value Band::Staged::height(Value number) const {
  return min(rows, layer.out.sizes[kY] - number * rows);
}
Value Band::Staged::length(Value number) const { return height(number) * pitch - x.halo; }

Value Band::Staged::in_distance(Value j) const { return load(table, 2 * (group_id() * depth + j)); }
Value Band::Staged::weight_offset(Value j) const {
  return to_index(load(table, 2 * (group_id() * depth + j) + 1));
}

Value Band::Staged::out_plane(Value number) const {
  return group_id() * elements +
         (layer.in.sizes[kChannel] * y.phases * x.phases + number) * plane_size;
}

void Band::Staged::prepare() const {
  const Value own = group_id() * elements;
  loop({0, elements, lanes, 1}, [&](Value i) {
    store_run(memory, own + i, splat(constant(memory.dtype(), 0), lanes), true);
  });
  const Values& sizes = layer.weight.sizes;
  loop({0, depth, 1, 1}, [&](Value j) {
    const Value tap_x = j % sizes[kX];
    const Value tap_y = j / sizes[kX] % sizes[kY];
    const Value channel = j / sizes[kX] / sizes[kY];
    const auto [down, phase_y] = divmod(y.first_reach + tap_y * y.dilation, y.stride);
    const auto [across, phase_x] = divmod(x.first_reach + tap_x * x.dilation, x.stride);
    const Value plane = (channel * y.phases + phase_y) * x.phases + phase_x;
    const Value entry = 2 * (group_id() * depth + j);
    const Value zero = index_constant(0);
    store(table, entry, cast(own + plane * plane_size + down * pitch + across, DType::I64));
    store(table, entry + 1,
          cast(layer.weight.offset({zero, zero, channel, tap_y, tap_x}), DType::I64));
  });
}

void Band::Staged::copy_input(Value image, Value group, Value number) const {
  const Strided::Staged& in = layer.in;
  const Value step = known_step > 0 ? index_constant(known_step) : x.stride.value * in.stride(kX);
  const auto copy_plane = [&](Value channel, Value phase_y, Value phase_x) {
    const Value to =
        group_id() * elements + ((channel * y.phases + phase_y) * x.phases + phase_x) * plane_size;
    const Value left = x.start + phase_x;
    const Value first = first_step_at(index_constant(0), left, x.stride);
    const Value width = min(first_step_at(in.sizes[kX], left, x.stride), pitch) - first;
    loop({0, height(number) + y.halo, 1, 1}, [&](Value row) {
      const Value source = y.start + phase_y + (number * rows + row) * y.stride.value;
      const Value nearest = min(max(source, 0), in.sizes[kY] - 1);
      const Value from = in.offset({image, group, channel, nearest, left + first * x.stride.value});
      for_each_run(width, lanes, [&](Value i, int count) {
        const Value run = load_spaced(in, from + i * step, step, known_step, count);
        store_run(memory, to + row * pitch + first + i, select(eq(source, nearest), run, 0));
      });
    });
  };
  loop({0, in.sizes[kChannel], 1, 1}, [&](Value channel) {
    loop({0, y.phases, 1, 1}, [&](Value phase_y) {
      loop({0, x.phases, 1, 1}, [&](Value phase_x) { copy_plane(channel, phase_y, phase_x); });
    });
  });
}

void Band::Staged::for_each_output_run(
    Value plane, Value number,
    const std::function<void(Value offsets, Value position)>& move) const {
  const Strided::Staged& out = layer.out;
  loop({0, height(number), 1, 1}, [&](Value row) {
    const Value start = plane + (number * rows + row) * out.stride(kY);
    // A whole vector would be scattered by one instruction, which is slower than its lanes.
    for_each_run(out.sizes[kX], out.is_dense ? lanes : kShortRun, [&](Value i, int count) {
      move(run_offsets(start + i * out.stride(kX), out.stride(kX), out.is_dense, count),
           row * pitch + i);
    });
  });
}

}  // namespace ocl::kernels::banded
