#pragma once

#include "kernels/attention/attention.h"
#include "kernels/attention/schedule.h"
#include "kernels/attention/visible_steps.h"
#include "kernels/handwritten/callbacks.h"

// All three passes of attention have one form. A work-group owns rows of one side, queries or keys,
// and loops over the other's. It multiplies own by other rows to get logits, turns those into
// weights, and sums weighted other rows:
//
//   pass            own rows   sums "qk"        sums "ov"
//   Output          queries                     output
//   QueryGradient   queries    query gradient
//   KeyGradient     keys       key gradient     value gradient
//
// "qk" are queries and keys; "ov" are the output's gradient and values. The queries of all heads
// that share a key head count as one sequence, position by position.
namespace ocl::kernels {

// A tensor of shape ([split,] batch, head, row, column), if there is one.
struct Lines {
  struct Staged {
    bool is_present = false;
    Value buffer = {};
    Values strides = {};  // with the split's
    Value width = {};
  };

  std::optional<View> view = {};

  Staged stage(launch::Arguments& arguments) const;
};

struct FlashPass {
  struct Staged;

  Pass pass;
  const Attention& attention;
  AttentionSchedule schedule;
  Lines words;
  Lines window;  // see MaskWindow
  VisibleSteps steps;
  // The Output pass writes (a logit near the largest, sum of weights relative to it) for each
  // query. The others read (that logit, logarithm of that sum, the output's product with its
  // gradient, unused).
  Lines statistics = {};
  Lines grad_out = {};
  Lines qk_sums = {};
  Lines ov_sums = {};

  launch::Grid grid() const;
  Staged stage(launch::Arguments& arguments) const;
};

AttentionShape shape_of(Pass pass, const Attention& attention);

// What the backward passes know of a query. See FlashPass::statistics.
struct Summary {
  Value shift;
  Value log_total;
  Value product;

  static Summary of(Value four) { return {lane(four, 0), lane(four, 1), lane(four, 2)}; }
};

// Row numbers may be vectors, and may lie past the end.
struct FlashPass::Staged {
  enum class Side : uint8_t { Own, Other };
  enum class Pair : uint8_t { Qk, Ov };

  Pass pass;
  AttentionTile tile;
  bool may_share_heads;
  Value lookahead;  // how many rows past its own a query sees: none, or all
  Lines::Staged query, key, value, bias, words, window, statistics, grad_out, qk_sums, ov_sums;
  Value scale;
  AttentionDropout::Staged dropout;
  Cut::Staged own_rows, other_rows;
  ir::Divisor own_tiles, slices, splits, key_heads, sharing_heads;
  ScoringArgument::Staged scoring;
  Lines::Staged steps, query_sequences, key_sequences;

  Value own_begin() const;
  Value own_end() const;
  Value other_begin() const;
  Value other_end() const;
  // The same without the rows that the mask's window rules out. These two read memory.
  Value window_begin() const;
  Value window_end() const;
  Value first_column() const;
  // The first step from this one on that a block mask does not hide.
  Value visible_from(Value other) const;

  const Lines::Staged& input(Side side, Pair pair) const;
  const Lines::Staged& sums(Pair pair) const { return pair == Pair::Qk ? qk_sums : ov_sums; }
  Value start(const Lines::Staged& lines, Side side, Value row) const;
  // Where a run starts, or -1 past the edge.
  Value locate(Side side, Pair pair, Value row, Value column) const;
  Value locate_query(const Lines::Staged& lines, Value row) const {
    return start(lines, query_side(), row);
  }
  std::pair<Value, Value> query_and_key(Value own, Value other) const;
  // In the stored type; zeros past the edge.
  Value load(Side side, Pair pair, Value row, Value column, int lanes) const;

  Value logit(Value own, Value other, Value product) const;
  // -infinity where the key is in the query's future, or `other` is past its end.
  Value hide(Value own, Value other, Value logit) const;
  // Whether `hide` changes anything in `count` other rows.
  Value may_hide(Value first_other, int count) const;
  // The same two for a Scoring's mask, in the step that has `other`.
  Value mask(Value own, Value other, Value logit) const;
  Value is_masked(Value other) const;
  // The derivative of a Scoring's score.
  Value slope(Value own, Value other, Value product) const;
  // What dropout knows a key by.
  Value key_position(Value own, Value other) const;
  Value drop(Value own, Value other, Value weight) const;
  // In the backward passes.
  Summary summary(Value own, Value other) const;

  // For one row. These store nothing past the edge.
  void store_sums(Pair pair, Value own, Value column, Value run) const;
  void store_statistics(Value own, Value largest, Value total) const;

 private:
  struct Group;
  Group group() const;
  bool has_queries(Side side) const { return (side == Side::Own) == (pass != Pass::KeyGradient); }
  Side query_side() const { return has_queries(Side::Own) ? Side::Own : Side::Other; }
  Side key_side() const { return has_queries(Side::Own) ? Side::Other : Side::Own; }
  Value mask_window(bool ahead) const;
  Value step_entry(Value other) const;
  Value sequence_entry(Side side, int which) const;
  Value row_count(Side side) const;
  // The head and the position. Past the end, those of the last row.
  std::pair<Value, Value> split_row(Side side, Value row) const;
  Values place_of(Value own, Value other) const;
  Value query_entry(const Lines::Staged& lines, Value row, int width, int which) const;
};

// What to subtract from logits before exp: a query that has seen nothing yet must not get NaN.
Value shift_for(Value largest);
// What to multiply sums by at the end.
Value normalizer_for(Value total);

Value log_weight(Value logit, const Summary& query);
// `weight_gradient` has been through the dropout.
Value logit_gradient(Value weight, Value weight_gradient, const Summary& query);

}  // namespace ocl::kernels
