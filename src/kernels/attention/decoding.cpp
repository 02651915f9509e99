#include "kernels/attention/decoding.h"

#include "ir/statements.h"
#include "ir/subgroups.h"
#include "kernels/loops/lanes.h"
#include "kernels/loops/subgroup_width.h"
#include "kernels/schedule_log.h"

namespace ocl::kernels {
namespace {

using namespace ir;
using Pair = FlashPass::Staged::Pair;
using Side = FlashPass::Staged::Side;

// A team of work-items shares the features of its keys, a run at a time. Each team has a running
// softmax of its own, and they meet only at the end. On a CPU the group is one team of one.
class Decoder {
 public:
  Decoder(const FlashPass::Staged& flash, int subgroup_width)
      : flash_(flash),
        tile_(flash.tile),
        subgroup_width_(subgroup_width),
        teams_(tile_.other / tile_.item_other),
        team_size_(tile_.group_size / teams_),
        runs_(tile_.width / (team_size_ * tile_.run)),
        team_(local_id() / team_size_),
        member_(local_id() % team_size_) {
    if (tile_.group_size == 1) return;
    const int most_shared = std::max(tile_.own * tile_.item_other, tile_.run);
    shared_ = allocate_local(flash.scale.dtype(), int64_t{tile_.group_size} * most_shared);
  }

  void run() const {
    std::vector<Values> queries;
    Values state;
    const Value zero = like(flash_.scale, 0);
    for (int row = 0; row < tile_.own; ++row) {
      queries.push_back(load(Side::Own, Pair::Qk, flash_.own_begin() + row));
      state.push_back(like(zero, Number::lowest(zero.dtype())));
      state.push_back(zero);
      for (int run = 0; run < runs_; ++run) state.push_back(splat(zero, tile_.run));
    }
    state =
        loop({flash_.other_begin(), flash_.other_end(), tile_.other}, state,
             [&](Value first, const Values& so_far) {
               const auto take = [&] {
                 return any_step(queries, first + team_ * tile_.item_other, so_far);
               };
               if (!flash_.steps.is_present) return take();
               return branch(eq(flash_.visible_from(first), first), take, [&] { return so_far; });
             });
    for (int row = 0; row < tile_.own; ++row)
      finish(flash_.own_begin() + row, state_of(state, row));
  }

 private:
  // A row's state is its largest logit, the sum of its weights, then its runs of sums.
  static constexpr int kFirstSum = 2;

  Values state_of(const Values& state, int row) const {
    const Value* first = state.begin() + int64_t{row} * (kFirstSum + runs_);
    return {first, first + kFirstSum + runs_};
  }

  Value column(int run) const { return (member_ + run * team_size_) * tile_.run; }

  Values load(Side side, Pair pair, Value row) const {
    Values runs;
    for (int run = 0; run < runs_; ++run) {
      runs.push_back(widen(flash_.load(side, pair, row, column(run), tile_.run)));
    }
    return runs;
  }

  Values load_whole(Pair pair, Value row) const {
    const Value buffer = flash_.input(Side::Other, pair).buffer;
    const Value start = flash_.start(flash_.input(Side::Other, pair), Side::Other, row);
    Values runs;
    for (int run = 0; run < runs_; ++run) {
      runs.push_back(widen(load_run(buffer, start + run * tile_.run, tile_.run)));
    }
    return runs;
  }

  std::vector<Values> load_keys(Pair pair, Value first_key, bool is_whole) const {
    std::vector<Values> rows(tile_.item_other);
    for (int key = 0; key < tile_.item_other; ++key) {
      rows[key] =
          is_whole ? load_whole(pair, first_key + key) : load(Side::Other, pair, first_key + key);
    }
    return rows;
  }

  // Merges each of `values` over `count` work-items that are `stride` apart.
  Values merge(Values values, int count, int stride, Value (*merge_two)(Term, Term)) const {
    for (; count > 1 && stride < subgroup_width_; count /= 2, stride *= 2) {
      for (Value& value : values) value = merge_two(value, shuffle_xor(value, stride));
    }
    if (count == 1) return values;
    const Value first = local_id() & ~((count - 1) * stride);
    const int lanes = values[0].lanes();
    const auto slot = [&](size_t i, Value item) {
      return (item + static_cast<int>(i) * tile_.group_size) * lanes;
    };
    barrier();
    for (size_t i = 0; i < values.size(); ++i)
      store_run(shared_, slot(i, local_id()), values[i], true);
    barrier();
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = load_run(shared_, slot(i, first), lanes, true);
      for (int n = 1; n < count; ++n) {
        values[i] =
            merge_two(values[i], load_run(shared_, slot(i, first + n * stride), lanes, true));
      }
    }
    return values;
  }

  Value merge_teams(Value value, Value (*merge_two)(Term, Term)) const {
    return merge({value}, teams_, team_size_, merge_two)[0];
  }

  // For each query, a vector of its products with the keys.
  Values multiply(const std::vector<Values>& queries, const std::vector<Values>& keys) const {
    Values products;
    for (const Values& query : queries) {
      Values of_query;
      for (const Values& key : keys) {
        Value sum = query[0] * key[0];
        for (int run = 1; run < runs_; ++run) sum = mul_add(query[run], key[run], sum);
        of_query.push_back(sum_of_lanes(sum));
      }
      products.push_back(pack(of_query));
    }
    return merge(products, team_size_, 1, operator+);
  }

  // On a CPU, checking each load against the edges would take most of a step's instructions.
  Values any_step(const std::vector<Values>& queries, Value first_key, const Values& state) const {
    const auto at_an_edge = [&] { return step(queries, first_key, state, false); };
    if (tile_.group_size > 1) return at_an_edge();
    const auto is_full = [&](Pair pair) {
      return eq(flash_.input(Side::Other, pair).width, tile_.width);
    };
    return branch((first_key + tile_.item_other <= flash_.other_end()) & is_full(Pair::Qk) &
                      is_full(Pair::Ov),
                  [&] { return step(queries, first_key, state, true); }, at_an_edge);
  }

  Values step(const std::vector<Values>& queries, Value first_key, const Values& state,
              bool is_whole) const {
    const std::vector<Values> keys = load_keys(Pair::Qk, first_key, is_whole);
    const std::vector<Values> values = load_keys(Pair::Ov, first_key, is_whole);
    const Values products = multiply(queries, keys);
    const Value others = ramp(first_key, tile_.item_other);
    Values next;
    for (int row = 0; row < tile_.own; ++row) {
      const Values before = state_of(state, row);
      const Value own = flash_.own_begin() + row;
      Value logits = flash_.hide(own, others, flash_.logit(own, others, products[row]));
      if (flash_.scoring.may_hide()) {
        logits = select(flash_.is_masked(first_key), flash_.mask(own, others, logits), logits);
      }
      const Value largest = max(before[0], fold_lanes(logits, max));
      const Value kept = exp(before[0] - shift_for(largest));
      const Value weights = exp(logits - shift_for(largest));
      const Value dropped = flash_.drop(own, others, weights);
      next.push_back(largest);
      next.push_back(mul_add(before[1], kept, sum_of_lanes(weights)));
      for (int run = 0; run < runs_; ++run) {
        Value sum = before[kFirstSum + run] * kept;
        for (int key = 0; key < tile_.item_other; ++key)
          sum = mul_add(lane(dropped, key), values[key][run], sum);
        next.push_back(sum);
      }
    }
    return next;
  }

  void finish(Value own, const Values& state) const {
    const Value largest = merge_teams(state[0], max);
    const Value kept = exp(state[0] - shift_for(largest));
    const Value total = merge_teams(state[1] * kept, operator+);
    when(eq(local_id(), 0), [&] { flash_.store_statistics(own, largest, total); });
    for (int run = 0; run < runs_; ++run) {
      const Value sum = merge_teams(state[kFirstSum + run] * kept, operator+);
      when(eq(team_, 0),
           [&] { flash_.store_sums(Pair::Ov, own, column(run), sum * normalizer_for(total)); });
    }
  }

  const FlashPass::Staged& flash_;
  const AttentionTile& tile_;
  int subgroup_width_;
  int teams_;
  int team_size_;
  int runs_;
  Value team_;
  Value member_;
  Value shared_;
};

}  // namespace

void run_decoding_pass(const char* name, const FlashPass& flash) {
  log_schedule("attention for decoding");
  launch::launcher(flash.attention.key.device)
      .run(
          name, flash.grid(),
          launch::with([](Kernel& /*kernel*/, const FlashPass::Staged& staged,
                          int subgroup_width) { Decoder(staged, subgroup_width).run(); },
                       flash, launch::Constant{tested_subgroup_width(flash.attention.key.device)}));
}

}  // namespace ocl::kernels
