#include "ir/subgroups.h"
#include "kernels/loops/team.h"
#include "triton/emit/emitter.h"

namespace ocl::mlir::triton {
namespace {

using namespace ir;

// In one round, a work-item reads the partial results of up to 16.
constexpr size_t kMostBitsInRound = 4;

struct Axis {
  int low;
  int end;

  Axis(const Statement& it, const Shape& shape)
      : low(lowest_bit(shape, it.which)), end(low + shape[it.which]) {}
  bool has(int bit) const { return bit >= low && bit < end; }
  std::vector<int> only(std::vector<int> bits, bool inside) const {
    std::erase_if(bits, [&](int bit) { return has(bit) != inside; });
    return bits;
  }
  // The bits of a work-item's number that lie along it.
  std::vector<int> items(const LinearLayout& layout) const {
    std::vector<int> found(layout.items.begin() + low, layout.items.begin() + end);
    std::erase(found, LinearLayout::kOwn);
    return found;
  }
};

Values some_lanes(Values vectors, int first, int count) {
  for (Value& vector : vectors) {
    Values lanes;
    for (int i = 0; i < count; ++i) lanes.push_back(lane(vector, first + i));
    vector = pack(lanes);
  }
  return vectors;
}

}  // namespace

Values Emitter::combine(const Statement& it, Values earlier, const Values& later) {
  earlier.append(later.begin(), later.end());
  return call(it.bodies[0], earlier);
}

Values Emitter::merge_lanes(const Statement& it, const Values& values) {
  const int half = values[0].lanes() / 2;
  if (half == 0) return values;
  const Values low = some_lanes(values, 0, half);
  return merge_lanes(it, combine(it, low, some_lanes(values, half, half)));
}

// All that share a result combine in one order, and so end with the same bits.
void Emitter::merge_items(const BlockLoop& block_loop, std::vector<Values>& partials) {
  std::vector<int> left = Axis(*block_loop.statement, block_loop.shape).items(block_loop.layout);
  for (const int item : left) {
    if (item >= plan_.shuffle_bits()) continue;
    for (Values& partial : partials) {
      partial = combine_with_partner(partial, 1 << item, [&](const Values& a, const Values& b) {
        return combine(*block_loop.statement, a, b);
      });
    }
  }
  std::erase_if(left, [&](int item) { return item < plan_.shuffle_bits(); });
  const int lanes = partials[0][0].lanes();
  const auto place = [&](size_t output, size_t partial, Value item) {
    return in_storage(block_loop.exchanges[output], (item + partial * plan_.group_size()) * lanes);
  };
  for (bool has_been_read = block_loop.is_rolled; !left.empty(); has_been_read = true) {
    const size_t rounds = (left.size() + kMostBitsInRound - 1) / kMostBitsInRound;
    const size_t count = (left.size() + rounds - 1) / rounds;
    int mask = 0;
    for (size_t i = 0; i < count; ++i, left.pop_back()) mask |= 1 << left.back();
    if (has_been_read) wait_for_arrays();
    for (size_t p = 0; p < partials.size(); ++p) {
      for (size_t i = 0; i < partials[p].size(); ++i) {
        store_run(arrays_[block_loop.exchanges[i]].buffer, place(i, p, item_), partials[p][i],
                  true);
      }
    }
    wait_for_arrays();
    for (size_t p = 0; p < partials.size(); ++p) {
      const auto read_of = [&](int partner) {
        Values theirs;
        for (size_t i = 0; i < block_loop.exchanges.size(); ++i) {
          theirs.push_back(load_run(arrays_[block_loop.exchanges[i]].buffer,
                                    place(i, p, (item_ & ~mask) + partner), lanes, true));
        }
        return theirs;
      };
      partials[p] = read_of(0);
      // Through all numbers that are made of the mask's bits.
      for (int partner = -mask & mask; partner != 0; partner = (partner - mask) & mask) {
        partials[p] = combine(*block_loop.statement, partials[p], read_of(partner));
      }
    }
  }
}

void Emitter::emit_reduce(const Statement& it) {
  const BlockLoop& block_loop = block_loop_of(it.outputs[0]);
  const Axis axis(it, block_loop.shape);
  const std::vector<int> along = axis.only(step_bits(block_loop), true);
  const bool has_lanes_along = axis.has(block_loop.layout.first);
  const auto elements = [&](const Position& where) {
    return kernels::stretch(at(it.inputs, where), where.lanes());
  };
  in_batches(start_of(block_loop), axis.only(step_bits(block_loop), false), block_loop.is_rolled,
             [&](const Positions& lines) {
               std::vector<Values> partials;
               for (const Position& line : lines) {
                 const Values own = repeat(line, along, block_loop.is_rolled, 1, elements(line),
                                           [&](const Position& where, const Values& so_far) {
                                             return combine(it, so_far, elements(where));
                                           });
                 partials.push_back(has_lanes_along ? merge_lanes(it, own) : own);
               }
               merge_items(block_loop, partials);
               for (size_t p = 0; p < lines.size(); ++p) {
                 Position result = has_lanes_along ? lines[p].lane(0) : lines[p];
                 result.bits.erase(result.bits.begin() + axis.low, result.bits.begin() + axis.end);
                 for (size_t i = 0; i < it.outputs.size(); ++i)
                   write(it.outputs[i], result, partials[p][i]);
               }
             });
}

// Each work-item scans a piece of a line. Then it combines the totals of the pieces before its own,
// and puts that in front of each of its results.
void Emitter::emit_scan(const Statement& it) {
  const BlockLoop& block_loop = block_loop_of(it.outputs[0]);
  const Axis axis(it, block_loop.shape);
  const std::vector<int> along = axis.only(step_bits(block_loop), true);
  const int piece_bits = static_cast<int>(along.size());
  std::vector<int> whole(axis.end - axis.low);
  std::iota(whole.begin(), whole.end(), axis.low);
  const auto results_at = [&](const Position& where) {
    Values values;
    for (const Node* output : it.outputs) values.push_back(read(output, where));
    return values;
  };
  const auto keep = [&](const Position& where, const Values& values) {
    for (size_t i = 0; i < values.size(); ++i) write(it.outputs[i], where, values[i]);
    return values;
  };
  in_batches(
      start_of(block_loop), axis.only(step_bits(block_loop), false), block_loop.is_rolled,
      [&](const Positions& lines) {
        const Position& line = lines[0];
        const auto nth = [&](Value n) { return numbered(line, whole, it.is_reversed ? ~n : n); };
        const auto elements = [&](const Position& where) {
          return kernels::stretch(at(it.inputs, where), line.lanes());
        };
        const Value first =
            index_of({{line.bits.begin() + axis.low, line.bits.begin() + axis.end}});
        const Value end = first + (1 << piece_bits);
        const Values head = keep(nth(first), elements(nth(first)));
        if (piece_bits == 0) return;
        loop({first + 1, end}, head, [&](Value n, const Values& so_far) {
          const Scope scope(*this);
          const Position where = nth(n);
          return keep(where, combine(it, so_far, elements(where)));
        });
        if (axis.items(block_loop.layout).empty()) return;

        wait_for_arrays();
        const Value first_total = constant(DType::I32, (1 << piece_bits) - 1);
        const Values before = loop(
            {first_total + (1 << piece_bits), first, 1 << piece_bits}, results_at(nth(first_total)),
            [&](Value n, const Values& so_far) { return combine(it, so_far, results_at(nth(n))); });
        wait_for_arrays();
        loop({first, select((first > 0) & is_owner(block_loop.layout), end, first)}, [&](Value n) {
          const Position where = nth(n);
          keep(where, combine(it, before, results_at(where)));
        });
      });
}

}  // namespace ocl::mlir::triton
