#include "kernels/attention/scoring.h"

#include "kernels/loops/map.h"

namespace ocl::kernels {

using namespace ir;

void mark_blocks(const View& states, const View& counts, const View& indices, BlockState state) {
  map<Lanes::Scalar>(
      "mark_blocks",
      [](Value index, Value count, Value turn, Value start, Value states, Value width,
         Value state) {
        // A mask may have been made for more keys than there are.
        when((turn < to_index(count)) & (index >= 0) & (to_index(index) < width),
             [&] { store(states, start + to_index(index), cast_like(state, states)); });
      },
      read(indices), read(counts), coordinate(indices.sizes, 3), line_starts(states, 3),
      states.buffer(), states.sizes[3], int64_t{state});
}

ScoringArgument::Staged ScoringArgument::stage(launch::Arguments& arguments) const {
  if (!arguments(scoring != nullptr)) return {};
  Staged staged = {arguments(scoring->compute), arguments(scoring->changes_scores),
                   arguments(scoring->has_slope), arguments(scoring->masks)};
  const std::optional<BlockMask>& blocks = scoring->blocks;
  arguments(blocks && looks_up_blocks);
  if (blocks && looks_up_blocks) {
    staged.states = arguments(Addressed{blocks->states});
    staged.block_queries = arguments(launch::Divisor{blocks->queries});
    staged.block_keys = arguments(launch::Divisor{blocks->keys});
  }
  return staged;
}

Value ScoringArgument::Staged::call(Scoring::Result result, Value score,
                                    const Values& place) const {
  Values values = {score};
  values.append(place.begin(), place.end());
  compute(result, values);
  return splat(values.back(), score.lanes());
}

Value ScoringArgument::Staged::is_visible(Value score, const Values& place) const {
  const Value passes = call(Scoring::Result::IsVisible, score, place);
  if (!states) return passes;
  const Value state = states->at({place[0], place[1], divmod(place[2], block_queries).quotient,
                                  divmod(place[3], block_keys).quotient});
  return eq(state, int{kFullBlock}) | (eq(state, int{kPartialBlock}) & passes);
}

void rescore(const Scoring& scoring, const View& scores, const std::optional<View>& slopes) {
  map<Lanes::Scalar>(
      "attention_scores",
      [](Access score, Access slope, Accesses coordinates, const ScoringArgument::Staged& scoring) {
        const Values place = {coordinates[0], coordinates[1], coordinates[2], coordinates[3]};
        const Value given = score.load();
        const Value is_visible = scoring.is_visible(given, place);
        slope.store(select(is_visible, scoring.call(Scoring::Result::Slope, given, place), 0));
        score.store(select(is_visible, scoring.call(Scoring::Result::Score, given, place),
                           Number::lowest(given.dtype())));
      },
      write(scores), write_if(slopes), last_coordinates(scores.sizes, 4),
      ScoringArgument{&scoring});
}

}  // namespace ocl::kernels
