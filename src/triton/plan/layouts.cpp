#include <bit>

#include "triton/plan/planner.h"

namespace ocl::mlir::triton {
namespace {

// A work-item with more elements of a block than this loops over them.
constexpr int kMostUnrolledBits = 7;
constexpr int kGpuLaneBits = 2;
constexpr int kMostLaneBits = 4;

// Dots and accesses choose their layouts, and each spreads to the block loops around it, so that
// values can stay in registers.
class LayoutChooser {
 public:
  LayoutChooser(Plan& plan, const Draft& draft) : plan_(plan), draft_(draft) {
    for (const Read& read : draft.reads) {
      if (read.block_loop == nullptr || read.factor || read.sources.empty()) continue;
      if (std::ranges::min(read.sources) < 0) continue;
      neighbours_[read.block_loop].push_back(&read);
      neighbours_[draft.makers.at(read.value)].push_back(&read);
    }
    for (const BlockLoop* block_loop : draft.block_loops) {
      const Statement& it = *block_loop->statement;
      dots_and_reductions_ += it.action == Action::Dot || it.action == Action::Reduce;
      if (!it.is_access()) continue;
      if (const AccessRun found = longest_run(plan, it); found.lane_bits > 0) {
        runs_[block_loop] = found;
        run_bits_ = std::max(run_bits_, aligned_bits(block_loop));
      }
    }
  }

  void choose() {
    std::vector<BlockLoop*> order = draft_.block_loops;
    std::ranges::stable_sort(order, std::greater(), [&](const BlockLoop* block_loop) {
      const Action action = block_loop->statement->action;
      return std::tuple(action == Action::Dot, bits_of(block_loop->shape), aligned_bits(block_loop),
                        runs_.contains(block_loop));
    });
    for (BlockLoop* block_loop : order) {
      if (!done_.insert(block_loop).second) continue;
      lay_out(*block_loop);
      spread_from(block_loop);
    }
    for (BlockLoop* block_loop : order) finish(*block_loop);
  }

 private:
  int aligned_bits(const BlockLoop* block_loop) const {
    const auto found = runs_.find(block_loop);
    if (found == runs_.end()) return 0;
    const int widest = widest_access_bits(plan_, *block_loop->statement);
    return std::clamp(found->second.run.zeros, 0, std::min(found->second.lane_bits, widest));
  }

  void lay_out(BlockLoop& block_loop) {
    const Statement& it = *block_loop.statement;
    if (it.action == Action::Dot) return lay_out_dot(plan_, block_loop, dots_and_reductions_ > 1);
    const int bits = bits_of(block_loop.shape);
    block_loop.layout.items.assign(bits, LinearLayout::kOwn);
    if (it.action == Action::Scan) return lay_out_scan(block_loop);
    int own = aligned_bits(&block_loop);
    // Accesses of wide and of narrow types agree, if each work-item takes the longer run.
    if (own > 0 && own == widest_access_bits(plan_, it)) own = run_bits_;
    if (runs_.contains(&block_loop)) block_loop.layout.first = runs_.at(&block_loop).first;
    if (it.action == Action::Reduce && plan_.item_bits > 0 && bits > 0) {
      // Work-items with lines of their own have nothing to exchange.
      block_loop.layout.first =
          (lowest_bit(block_loop.shape, it.which) + block_loop.shape[it.which]) % bits;
    }
    own = std::min(own, std::max(bits - plan_.item_bits, 0));
    for (int item = 0; item < std::min(plan_.item_bits, bits); ++item) {
      block_loop.layout.items[(block_loop.layout.first + own + item) % bits] = item;
    }
  }

  // Work-items take whole lines. If some are left, lines are cut into about as many pieces as a
  // piece has elements.
  void lay_out_scan(BlockLoop& scan) const {
    const int low = lowest_bit(scan.shape, scan.statement->which);
    const int length = scan.shape[scan.statement->which];
    int item = 0;
    for (int bit = 0; bit < bits_of(scan.shape) && item < plan_.item_bits; ++bit) {
      if (bit < low || bit >= low + length) scan.layout.items[bit] = item++;
    }
    const int pieces = std::min(length / 2, plan_.item_bits - item);
    for (int bit = length - pieces; bit < length; ++bit) scan.layout.items[low + bit] = item++;
  }

  bool accepts(const BlockLoop* block_loop, const LinearLayout& layout, bool is_broadcast) const {
    const Action action = block_loop->statement->action;
    if (done_.contains(block_loop) || action == Action::Dot || action == Action::Scan) return false;
    const auto run = runs_.find(block_loop);
    return run == runs_.end() || is_broadcast || run->second.first == layout.first;
  }

  void spread_from(BlockLoop* start) {
    if (plan_.item_bits == 0 || start->statement->action == Action::Scan) return;
    for (std::deque<BlockLoop*> next = {start}; !next.empty(); next.pop_front()) {
      for (const Read* read : neighbours_[next.front()]) {
        BlockLoop* maker = draft_.makers.at(read->value);
        const bool is_whole = read->value->bits() == bits_of(read->block_loop->shape);
        const bool goes_back = read->block_loop == next.front();
        if (goes_back ? maker->statement->action == Action::Reduce : !is_whole) continue;
        BlockLoop* other = goes_back ? maker : read->block_loop;
        const LinearLayout from = goes_back ? read->block_loop->layout : layout_of_outputs(*maker);
        LinearLayout layout = {std::vector(read->sources.size(), LinearLayout::kOwn)};
        for (int bit = 0; bit < read->value->bits(); ++bit) {
          const int here = goes_back ? read->sources[bit] : bit;
          const int there = goes_back ? bit : read->sources[bit];
          layout.items[there] = from.items[here];
          if (here == from.first) layout.first = there;
        }
        if (!accepts(other, layout, !is_whole)) continue;
        other->layout = std::move(layout);
        done_.insert(other);
        next.push_back(other);
      }
    }
  }

  void finish(BlockLoop& block_loop) const {
    const Statement& it = *block_loop.statement;
    const LinearLayout& layout = block_loop.layout;
    const bool is_cpu = plan_.target.is_cpu();
    const int bits = bits_of(block_loop.shape);
    block_loop.is_rolled =
        bits > 0 && (is_cpu || it.action == Action::Scan || layout.own_bits() > kMostUnrolledBits);
    if (it.action == Action::Atomic || it.action == Action::Print) return;

    int most = is_cpu ? std::countr_zero<unsigned>(plan_.target.vector_lanes) : kGpuLaneBits;
    if (it.is_access()) most = widest_access_bits(plan_, it);
    // Two vectors of sums hide the latency of additions.
    if (is_cpu && (it.action == Action::Reduce || it.action == Action::Dot)) most = kMostLaneBits;
    const bool keeps_to_dim = it.action == Action::Reduce || it.action == Action::Scan;
    int end =
        keeps_to_dim ? layout.first + bits_to_end_of_dim(block_loop.shape, layout.first) : bits;
    if (it.action == Action::Dot) end = block_loop.shape.back();
    if (it.action == Action::Scan) end = std::min(end, lowest_bit(block_loop.shape, it.which));
    int& lanes = block_loop.lane_bits;
    while (lanes < most && layout.first + lanes < end &&
           layout.items[layout.first + lanes] == LinearLayout::kOwn)
      ++lanes;
    if (!it.is_access()) return;
    const int regular = longest_run(plan_, it, layout.first, lanes).lane_bits;
    if (regular > 0 || !is_cpu) lanes = regular;
  }

  Plan& plan_;
  const Draft& draft_;
  std::unordered_map<const BlockLoop*, std::vector<const Read*>> neighbours_;
  std::unordered_map<const BlockLoop*, AccessRun> runs_;
  std::set<const BlockLoop*> done_;
  int run_bits_ = 0;
  int dots_and_reductions_ = 0;
};

}  // namespace

LinearLayout layout_of_outputs(const BlockLoop& block_loop) {
  LinearLayout layout = block_loop.layout;
  if (block_loop.statement->action != Action::Reduce) return layout;
  const int low = lowest_bit(block_loop.shape, block_loop.statement->which);
  const int length = block_loop.shape[block_loop.statement->which];
  layout.items.erase(layout.items.begin() + low, layout.items.begin() + low + length);
  if (layout.first >= low) layout.first = layout.first >= low + length ? layout.first - length : 0;
  return layout;
}

void choose_layouts(Plan& plan, const Draft& draft) { LayoutChooser(plan, draft).choose(); }

}  // namespace ocl::mlir::triton
