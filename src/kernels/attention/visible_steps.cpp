#include "kernels/attention/visible_steps.h"

#include "kernels/attention/flash_pass.h"
#include "kernels/loops/map.h"
#include "kernels/reduction/scan.h"

namespace ocl::kernels {
namespace {

using namespace ir;

// How tiles cut one side of the scores, in rows.
struct TiledSide {
  struct Staged {
    Value rows;
    Value tile;
    Divisor block;

    Range blocks_of(Value number) const {
      const Value last = min((number + 1) * tile, rows) - 1;
      return {divmod(number * tile, block).quotient, divmod(last, block).quotient + 1};
    }
  };

  int64_t rows;
  int64_t tile;
  int64_t block;

  bool straddles() const { return block < rows && block % tile != 0; }
  Staged stage(launch::Arguments& arguments) const {
    return {arguments(rows), arguments(tile), arguments(launch::Divisor{block})};
  }
};

constexpr auto kClassify = [](Access entry, Accesses place, const Addressed::Staged& states,
                              const TiledSide::Staged& own, const TiledSide::Staged& other,
                              Value steps, Value heads, bool owns_keys) {
  const Values at = place.load();
  const Value step = steps - at[3];
  const Value first_head = at[1] * heads;
  const Values none = {constant(DType::U8, int{kFullBlock}),
                       constant(DType::U8, int{kHiddenBlock})};
  const Range heads_to_see = {first_head, first_head + select(step < steps, heads, 0)};
  const Values extremes = loop(heads_to_see, none, [&](Value head, const Values& of_heads) {
    return loop(own.blocks_of(at[2]), of_heads, [&](Value i, const Values& of_rows) {
      return loop(other.blocks_of(step), of_rows, [&](Value j, const Values& so_far) {
        const Value state = states.at({at[0], head, owns_keys ? j : i, owns_keys ? i : j});
        return Values{min(so_far[0], state), max(so_far[1], state)};
      });
    });
  });
  entry.store(select(eq(extremes[1], int{kHiddenBlock}), 2 * steps,
                     2 * step + to_index(ne(extremes[0], int{kFullBlock}))));
};

}  // namespace

VisibleSteps::VisibleSteps(Pass pass, const Attention& attention, const AttentionTile& tile) {
  if (attention.scoring == nullptr || !attention.scoring->blocks) return;
  const BlockMask& blocks = *attention.scoring->blocks;
  const View& states = blocks.states;
  const AttentionShape shape = shape_of(pass, attention);
  const Dims& keys = attention.key.sizes;
  const int64_t sharing_heads = attention.query.sizes[1] / keys[1];
  const bool owns_keys = pass == Pass::KeyGradient;
  const int64_t query_rows = blocks.queries * sharing_heads;
  const TiledSide own = {shape.own, tile.own, owns_keys ? blocks.keys : query_rows};
  const TiledSide other = {shape.other, tile.other, owns_keys ? query_rows : blocks.keys};
  const int64_t heads = states.strides[1] == 0 ? 1 : sharing_heads;
  straddles_ = own.straddles() || other.straddles() || heads > 1;

  const int64_t steps = ceil_div(other.rows, other.tile);
  const Dims sizes = {states.strides[0] == 0 ? 1 : keys[0], states.strides[1] == 0 ? 1 : keys[1],
                      ceil_div(own.rows, own.tile), steps + 1};
  View table = memory_.emplace(states.device, DType::I32, sizes).view();
  map<Lanes::Scalar>("attention_steps", kClassify, write(table), last_coordinates(sizes, 4),
                     Addressed{states}, own, other, steps, heads, owns_keys);
  scan("attention_steps", kMin, table, table, 3);
  for (size_t dim = 0; dim < 2; ++dim) {
    if (sizes[dim] == 1) table.strides[dim] = 0;
  }
  view_ = table;
}

}  // namespace ocl::kernels
