#pragma once

#include <optional>

#include "kernels/loops/addressed.h"

// Flex attention: a program's own functions change and hide the scores, and a coarse table tells
// which blocks of them are hidden altogether, and which need no test.
namespace ocl::kernels {

enum BlockState : uint8_t { kHiddenBlock, kPartialBlock, kFullBlock };

struct BlockMask {
  View states;  // (batch, head, query's block, key's block); the first two may have strides of 0
  int64_t queries;
  int64_t keys;
};

// Gives `state` to the first counts[..., 0] blocks that each line of `indices` names.
void mark_blocks(const View& states, const View& counts, const View& indices, BlockState state);

struct Scoring {
  enum class Result : uint8_t { Score, Slope, IsVisible };

  // Gets a score, and its batch, head, query and key. Appends the result.
  launch::Closure<Result, Values&> compute;
  bool changes_scores;
  bool has_slope;  // the new score's derivative is not 1
  bool masks;
  std::optional<BlockMask> blocks = {};  // without it, all blocks are partial
};

// A kernel's argument, for a Scoring or none.
struct ScoringArgument {
  struct Staged {
    std::function<void(Scoring::Result, Values&)> compute = {};
    bool changes_scores = false;
    bool has_slope = false;
    bool masks = false;
    std::optional<Addressed::Staged> states = {};
    ir::Divisor block_queries = {};
    ir::Divisor block_keys = {};

    // `place` is (batch, head, query, key), and lies inside the scores.
    Value call(Scoring::Result result, Value score, const Values& place) const;
    Value is_visible(Value score, const Values& place) const;
    bool may_hide() const { return masks || states.has_value(); }
  };

  const Scoring* scoring;
  bool looks_up_blocks = true;  // for each score

  Staged stage(launch::Arguments& arguments) const;
};

// For scores that are stored. Hidden ones become -infinity, and get a slope of 0.
void rescore(const Scoring& scoring, const View& scores, const std::optional<View>& slopes);

}  // namespace ocl::kernels
