#include "kernels/pointwise/transpose.h"

#include "kernels/loops/walk.h"
#include "kernels/schedule_log.h"

namespace ocl::kernels {
namespace {

using namespace ir;
using Kind = Operand::Kind;

// Anything smaller stays in the cache whatever the order.
constexpr int64_t kFewestElements = 16384;
constexpr int kGpuTileSide = 32;
constexpr int kCpuTileSide = 8;
constexpr int64_t kCpuBlockElements = 16384;
constexpr int64_t kCpuBlockSide = 64;
// Their tiles fit 32 KiB of local memory.
constexpr size_t kMostTurned = 3;

// One side of the planes to transpose.
struct Side {
  struct Staged {
    StagedAxis axis;
    Value block;
    Divisor blocks;
    int tile;

    Value size() const { return axis.sizes[0].value; }
  };

  Axis axis;
  int tile = 0;
  int64_t block = 0;  // what a group takes
  int64_t blocks = 0;

  int64_t size() const { return axis.inner_size(); }
  Staged stage(launch::Arguments& arguments) const {
    return {arguments(axis), arguments(block), arguments(launch::Divisor{blocks}),
            arguments(launch::Constant{tile})};
  }
};

// A group's place. A row is contiguous in what is written, and a column in the `turned` operands.
struct Place {
  Place(const StagedOperands& operands, const StagedAxis& planes, const Side::Staged& rows,
        const Side::Staged& columns)
      : operands(operands), rows(rows), columns(columns) {
    const QuotientRemainder across = divmod(group_id(), columns.blocks);
    const QuotientRemainder down = divmod(across.quotient, rows.blocks);
    column_block = across.remainder;
    row_block = down.remainder;
    plane = planes.advance(origin(operands), down.quotient);
    for (int i = 0; i < std::ssize(operands) && turned.size() < kMostTurned; ++i) {
      if (operands[i].kind == Kind::Read && rows.axis.stride(i).kind == StagedStride::Kind::One &&
          columns.axis.stride(i).kind == StagedStride::Kind::Other) {
        turned.push_back(i);
      }
    }
  }

  Value load(int operand, Value row, Value column, int lanes) const {
    const Position position = {&operands, offsets(row, column), lanes, &rows.axis};
    return position.visit([&] { return Access{operand}.load_exact(); });
  }

  // Runs `body` along a row, with `values` in place of the turned operands.
  void visit(Value row, Value column, const Values& values,
             const std::function<void()>& body) const {
    StagedOperands replaced = operands;
    for (size_t i = 0; i < turned.size(); ++i) {
      replaced[turned[i]].kind = Kind::Scalar;
      replaced[turned[i]].value = values[i];
    }
    Position{&replaced, offsets(row, column), values[0].lanes(), &columns.axis}.visit(body);
  }

  Values offsets(Value row, Value column) const {
    return columns.axis.step(rows.axis.step(plane, 0, row), 0, column);
  }

  const StagedOperands& operands;
  const Side::Staged& rows;
  const Side::Staged& columns;
  Value row_block;
  Value column_block;
  Values plane;
  std::vector<int> turned;
};

// A tile's lines are a word longer than their data, which spreads a column over all banks.
constexpr auto kGpuSchedule = [](Kernel& kernel, const StagedOperands& operands,
                                 const StagedAxis& planes, const Side::Staged& rows,
                                 const Side::Staged& columns, const std::function<void()>& body) {
  const Place place(operands, planes, rows, columns);
  const int side = rows.tile;
  const auto pitch = [&](DType dtype) { return side + std::max(4 / byte_size(dtype), 1); };
  const Value top = place.row_block * side;
  const Value left = place.column_block * side;
  const Value near = local_id() & (side - 1);
  const Value first_far = local_id() >> std::countr_zero<unsigned>(side);
  const int step = kernel.group_size / side;

  Values tiles;
  for (const int operand : place.turned) {
    const DType dtype = operands[operand].dtype;
    tiles.push_back(allocate_local(dtype, int64_t{side} * pitch(dtype)));
    // Loads past an edge repeat the edge: without branches, all are in flight at once.
    Values loaded;
    for (int i = 0; i < side; i += step) {
      loaded.push_back(place.load(operand, min(top + near, rows.size() - 1),
                                  min(left + first_far + i, columns.size() - 1), 1));
    }
    for (int i = 0; i < side; i += step) {
      store(tiles.back(), (first_far + i) * pitch(dtype) + near, loaded[i / step]);
    }
  }
  barrier();
  for (int i = 0; i < side; i += step) {
    const Value far = first_far + i;
    when((top + far < rows.size()) & (left + near < columns.size()), [&] {
      Values values;
      for (const Value tile : tiles) values.push_back(load(tile, near * pitch(tile.dtype()) + far));
      place.visit(top + far, left + near, values, body);
    });
  }
};

// The last block takes what is left over, and its last tile steps back to end at the edge.
void for_each_tile(const Side::Staged& side, Value block, const std::function<void(Value)>& body) {
  const Value first = block * side.block;
  const Value end = select(eq(block + 1, side.blocks.value), side.size(), first + side.block);
  loop({first, end, side.tile, /*unroll=*/1},
       [&](Value i) { body(min(i, side.size() - side.tile)); });
}

constexpr auto kCpuSchedule = [](Kernel&, const StagedOperands& operands, const StagedAxis& planes,
                                 const Side::Staged& rows, const Side::Staged& columns,
                                 const std::function<void()>& body) {
  const Place place(operands, planes, rows, columns);
  for_each_tile(rows, place.row_block, [&](Value top) {
    for_each_tile(columns, place.column_block, [&](Value left) {
      std::vector<Values> tiles;
      for (const int operand : place.turned) {
        Values& loaded = tiles.emplace_back();
        for (int i = 0; i < columns.tile; ++i) {
          loaded.push_back(place.load(operand, top, left + i, rows.tile));
        }
      }
      for (int i = 0; i < rows.tile; ++i) {
        Values values;
        for (const Values& tile : tiles) {
          Values row;
          for (const Value column : tile) row.push_back(lane(column, i));
          values.push_back(pack(row));
        }
        place.visit(top + i, left, values, body);
      }
    });
  });
};

bool cut_for_gpu(Side& rows, Side& columns, int element_bytes, const Target& target) {
  const int64_t shorter = std::min(rows.size(), columns.size());
  const int side = element_bytes < 4 && shorter > kGpuTileSide ? 2 * kGpuTileSide : kGpuTileSide;
  for (Side* it : {&rows, &columns}) {
    it->block = it->tile = side;
    it->blocks = ceil_div(it->size(), side);
  }
  return 2 * shorter >= side && group_size_for(target) >= 4 * side;
}

void cut_for_cpu(Side& rows, Side& columns) {
  const auto cut = [](Side& side, int64_t block) {
    side.tile =
        static_cast<int>(std::bit_floor<uint64_t>(std::min<int64_t>(side.size(), kCpuTileSide)));
    side.block = round_up(block, kCpuBlockSide);
    side.blocks = std::max<int64_t>(side.size() / side.block, 1);
  };
  cut(columns, kCpuBlockElements / std::min(rows.size(), kCpuBlockSide));
  cut(rows, kCpuBlockElements / std::min(columns.size(), columns.block));
}

// The side along which operand `along` is contiguous, if it is. Its dimensions leave `remaining`.
std::optional<Side> take_side(const Operands& operands, const Dims& shape, size_t along,
                              DimSet& remaining) {
  Operands alone;
  alone.add(operands[along]);
  DimSet moving = remaining;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    if (operands[along].stride(dim, shape.size()) == 0) moving.reset(dim);
  }
  const Dims order = memory_order(alone, shape, moving, operands[along].kind);
  const Axis axis(operands, shape, order);
  if (order.empty() || axis.stride(along) != 1) return std::nullopt;
  Dims taken;
  for (int64_t size = 1; size < axis.inner_size(); size *= shape[taken.back()]) {
    taken.push_back(order[taken.size()]);
    remaining.reset(taken.back());
  }
  return Side{Axis(operands, shape, taken)};
}

// The operand of this kind that spans the most memory, of those that are `wanted`.
template <class Predicate>
std::optional<size_t> largest(const Operands& operands, Kind kind, const Predicate& is_wanted) {
  std::optional<size_t> found;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].kind != kind || !is_wanted(i)) continue;
    if (!found || operands[i].buffer.extent > operands[*found].buffer.extent) found = i;
  }
  return found;
}

}  // namespace

bool map_in_tiles(const char* name, const Operands& operands, const launch::Closure<>& body) {
  const auto to = largest(operands, Kind::Write, [](size_t) { return true; });
  if (!to || product(operands[*to].sizes) < kFewestElements) return false;
  const Dims shape = operands.broadcast_shape();
  DimSet remaining = ~DimSet();
  std::optional<Side> columns = take_side(operands, shape, *to, remaining);
  if (!columns) return false;
  const auto from =
      largest(operands, Kind::Read, [&](size_t i) { return columns->axis.stride(i) > 1; });
  if (!from) return false;
  std::optional<Side> rows = take_side(operands, shape, *from, remaining);
  if (!rows) return false;

  launch::Launcher& launcher = launch::launcher(operands.device());
  const Target& target = launcher.target();
  const Axis planes(operands, shape, memory_order(operands, shape, remaining, Kind::Write));
  log_schedule("copy in tiles");
  const auto run = [&](auto schedule) {
    launcher.run(name,
                 {planes.count() * rows->blocks * columns->blocks, group_size_for(target),
                  product(shape) * launch::kWorkPerElement},
                 launch::with(schedule, operands, planes, *rows, *columns, body));
  };
  if (target.is_cpu()) {
    cut_for_cpu(*rows, *columns);
    run(kCpuSchedule);
    return true;
  }
  int widest = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].kind == Kind::Read && rows->axis.stride(i) == 1) {
      widest = std::max(widest, byte_size(operands[i].buffer.dtype));
    }
  }
  if (!cut_for_gpu(*rows, *columns, widest, target)) return false;
  run(kGpuSchedule);
  return true;
}

bool copy_in_tiles(const Operand& to, const Operand& from) {
  bool is_done = false;
  with_operands(
      [&](const Operands& operands, const launch::Closure<>& body) {
        is_done = map_in_tiles("transpose", operands, body);
      },
      [](Access to, Access from) { to.store(from.load_exact()); }, to, from);
  return is_done;
}

}  // namespace ocl::kernels
