#include "kernels/transpose.h"

#include "kernels/loops/walk.h"

namespace ocl::kernels {
namespace {

using namespace ir;

// Anything smaller stays in the cache whatever the order.
constexpr int64_t kFewestElements = 16384;
constexpr int kGpuTileSide = 32;
constexpr int kCpuTileSide = 8;
constexpr int64_t kCpuBlockElements = 16384;
constexpr int64_t kCpuBlockSide = 64;

// One side of the planes to transpose: contiguous in one operand, with `stride` in the other.
struct Side {
  struct Staged {
    Value size;
    Value stride;
    Value block;
    Divisor blocks;
    int tile;
  };

  int64_t size;
  int64_t stride;
  int tile = 0;
  int64_t block = 0;  // what a group takes
  int64_t blocks = 0;

  Staged stage(launch::Arguments& arguments) const {
    return {arguments(size), arguments(stride), arguments(block),
            arguments(launch::Divisor{blocks}), arguments(launch::Constant{tile})};
  }
};

// A group's place. A row is contiguous in the destination, and a column in the source.
struct Place {
  Place(const StagedOperands& operands, const StagedAxis& planes, const Side::Staged& rows,
        const Side::Staged& columns)
      : operands(operands), rows(rows), columns(columns) {
    const QuotientRemainder across = divmod(group_id(), columns.blocks);
    const QuotientRemainder down = divmod(across.quotient, rows.blocks);
    column_block = across.remainder;
    row_block = down.remainder;
    plane = planes.advance(origin(operands), down.quotient);
  }

  Value load(Value row, Value column, int lanes) const {
    return load_run(operands[1].value, plane[1] + column * columns.stride + row, lanes);
  }
  void store(Value row, Value column, Value value) const {
    store_run(operands[0].value, plane[0] + row * rows.stride + column, value);
  }

  const StagedOperands& operands;
  const Side::Staged& rows;
  const Side::Staged& columns;
  Value row_block;
  Value column_block;
  Values plane;
};

// The tile's lines are a word longer than their data, which spreads a column over all banks.
constexpr auto kGpuSchedule = [](Kernel& kernel, const StagedOperands& operands,
                                 const StagedAxis& planes, const Side::Staged& rows,
                                 const Side::Staged& columns) {
  const Place place(operands, planes, rows, columns);
  const int side = rows.tile;
  const int pitch = side + std::max(4 / byte_size(operands[0].dtype), 1);
  const Value tile = allocate_local(operands[0].dtype, int64_t{side} * pitch);
  const Value top = place.row_block * side;
  const Value left = place.column_block * side;
  const Value near = local_id() & (side - 1);
  const Value first_far = local_id() >> std::countr_zero<unsigned>(side);
  const int step = kernel.group_size / side;

  // Loads past an edge repeat the edge: without branches, all are in flight at once.
  Values loaded;
  for (int i = 0; i < side; i += step) {
    loaded.push_back(
        place.load(min(top + near, rows.size - 1), min(left + first_far + i, columns.size - 1), 1));
  }
  for (int i = 0; i < side; i += step)
    store(tile, (first_far + i) * pitch + near, loaded[i / step]);
  barrier();
  for (int i = 0; i < side; i += step) {
    const Value far = first_far + i;
    when((top + far < rows.size) & (left + near < columns.size),
         [&] { place.store(top + far, left + near, load(tile, near * pitch + far)); });
  }
};

// The last block takes what is left over, and its last tile steps back to end at the edge.
void for_each_tile(const Side::Staged& side, Value block, const std::function<void(Value)>& body) {
  const Value first = block * side.block;
  const Value end = select(eq(block + 1, side.blocks.value), side.size, first + side.block);
  loop({first, end, side.tile, /*unroll=*/1},
       [&](Value i) { body(min(i, side.size - side.tile)); });
}

constexpr auto kCpuSchedule = [](Kernel&, const StagedOperands& operands, const StagedAxis& planes,
                                 const Side::Staged& rows, const Side::Staged& columns) {
  const Place place(operands, planes, rows, columns);
  for_each_tile(rows, place.row_block, [&](Value top) {
    for_each_tile(columns, place.column_block, [&](Value left) {
      Values loaded;
      for (int i = 0; i < columns.tile; ++i) loaded.push_back(place.load(top, left + i, rows.tile));
      for (int i = 0; i < rows.tile; ++i) {
        Values row;
        for (const Value column : loaded) row.push_back(lane(column, i));
        place.store(top + i, left, pack(row));
      }
    });
  });
};

bool cut_for_gpu(Side& rows, Side& columns, int element_bytes, const Target& target) {
  const int64_t shorter = std::min(rows.size, columns.size);
  const int side = element_bytes < 4 && shorter > kGpuTileSide ? 2 * kGpuTileSide : kGpuTileSide;
  for (Side* it : {&rows, &columns}) {
    it->block = it->tile = side;
    it->blocks = ceil_div(it->size, side);
  }
  return 2 * shorter >= side && group_size_for(target) >= 4 * side;
}

void cut_for_cpu(Side& rows, Side& columns) {
  const auto cut = [](Side& side, int64_t block) {
    side.tile =
        static_cast<int>(std::bit_floor<uint64_t>(std::min<int64_t>(side.size, kCpuTileSide)));
    side.block = round_up(block, kCpuBlockSide);
    side.blocks = std::max<int64_t>(side.size / side.block, 1);
  };
  cut(columns, kCpuBlockElements / std::min(rows.size, kCpuBlockSide));
  cut(rows, kCpuBlockElements / std::min(columns.size, columns.block));
}

// The side along which operand `along` is contiguous, if it is. Its dimensions leave `remaining`.
std::optional<Side> find_side(const Operands& operands, const Dims& shape, size_t along,
                              DimSet& remaining) {
  const Dims order = memory_order(operands, shape, ~DimSet(), operands[along].kind);
  const Axis axis(operands, shape, order);
  if (axis.stride(along) != 1 || axis.stride(1 - along) <= 1) return std::nullopt;
  int64_t size = 1;
  for (size_t i = 0; size < axis.inner_size(); ++i) {
    size *= shape[order[i]];
    remaining.reset(order[i]);
  }
  return Side{size, axis.stride(1 - along)};
}

}  // namespace

bool copy_in_tiles(const Operand& to, const Operand& from) {
  if (product(to.sizes) < kFewestElements) return false;
  Operands operands;
  operands.add(to);
  operands.add(from);
  const Dims shape = operands.broadcast_shape();
  DimSet remaining = ~DimSet();
  std::optional<Side> columns = find_side(operands, shape, 0, remaining);
  std::optional<Side> rows = columns ? find_side(operands, shape, 1, remaining) : std::nullopt;
  if (!columns || !rows) return false;

  launch::Launcher& launcher = launch::launcher(operands.device());
  const Target& target = launcher.target();
  const Axis planes(operands, shape,
                    memory_order(operands, shape, remaining, Operand::Kind::Write));
  const auto run = [&](auto schedule) {
    launcher.run("transpose",
                 {planes.count() * rows->blocks * columns->blocks, group_size_for(target)},
                 launch::with(schedule, operands, planes, *rows, *columns));
  };
  if (target.is_cpu()) {
    cut_for_cpu(*rows, *columns);
    run(kCpuSchedule);
    return true;
  }
  if (!cut_for_gpu(*rows, *columns, byte_size(to.buffer.dtype), target)) return false;
  run(kGpuSchedule);
  return true;
}

}  // namespace ocl::kernels
