#include "kernels/hardware/matrix_source.h"
#include "support/numeric.h"
#include "triton/plan/planner.h"

namespace ocl::mlir::triton {
namespace {

// Between a GPU's rows, to keep them out of each other's memory banks.
constexpr int kPaddingBytes = 16;
constexpr int kArrayAlignment = 128;

// In steps of the program's text.
struct Span {
  int begin = 0;
  int end = 0;
};

struct Timeline {
  std::unordered_map<ProgramPoint, Span> spans;
  std::vector<Span> loops;
  int now = 0;

  void add(const Body& body) {
    for (const Statement& it : body.statements) {
      const int begin = ++now;
      if (it.is_control()) std::ranges::for_each(it.bodies, [&](const Body& inner) { add(inner); });
      spans[&it] = {begin, now};
      if (it.is_loop()) loops.push_back({begin + 1, now});
    }
    ++now;
    spans[&body] = {now, now};
  }

  // What is made before a loop and read in it must last through all of it.
  void extend(Span& life, ProgramPoint read) const {
    const int time = spans.at(read).begin;
    life.end = std::max(life.end, time);
    for (const Span loop : loops) {
      if (life.begin < loop.begin && loop.begin <= time && time <= loop.end) {
        life.end = std::max(life.end, loop.end);
      }
    }
  }
};

bool finds_in_registers(const Plan& plan, const Read& read, const LinearLayout& placement) {
  if (read.sources.empty()) return true;
  if (read.block_loop == nullptr || read.block_loop->is_rolled) return false;
  std::vector<int> items = read.block_loop->layout.items;
  if (read.factor) {
    if (read.factor != 0 || !read.block_loop->uses_matrix_unit) return false;
    items = first_factor_items(plan, *read.block_loop);
  }
  for (size_t bit = 0; bit < read.sources.size(); ++bit) {
    const int source = read.sources[bit];
    if (source == Read::kAnywhere) return false;
    if (placement.items[bit] != (source == Read::kFixed ? LinearLayout::kOwn : items[source]))
      return false;
  }
  return true;
}

class PlacementChooser {
 public:
  PlacementChooser(Plan& plan, Draft& draft) : plan_(plan), draft_(draft) {
    timeline_.add(plan.program.body);
    local_bytes_ = plan.target.local_memory_bytes;
    if (plan.matrix_instruction != nullptr && plan.target.emulates_matrix) {
      local_bytes_ -= int64_t{kernels::kEmulatorBytes} * plan.group_size() /
                      plan.matrix_instruction->subgroup_width;
    }
  }

  void choose() {
    std::unordered_map<const Node*, std::vector<const Read*>> reads;
    for (const Read& read : draft_.reads) reads[read.value].push_back(&read);
    for (BlockLoop* block_loop : draft_.block_loops) {
      for (const Node* output : block_loop->outputs) settle(*block_loop, output, reads[output]);
      if (block_loop->statement->action == Action::Reduce) add_exchanges(*block_loop);
    }
    int64_t words = 0;
    for (const auto& [time, change] : register_changes_)
      plan_.registers = std::max(plan_.registers, words += change);
  }

 private:
  bool needs_array(const BlockLoop& block_loop, const Node* value, const LinearLayout& layout,
                   const std::vector<const Read*>& reads) const {
    const Action action = block_loop.statement->action;
    if (action == Action::Store || action == Action::Assert || action == Action::Print)
      return false;
    if (action == Action::Atomic) {
      if (reads.empty()) return false;
      // Only one of the work-items that share an element performs the operation.
      if (value->bits() - layout.own_bits() < plan_.item_bits) return true;
    }
    return (block_loop.is_rolled && value->bits() > 0) ||
           std::ranges::any_of(
               reads, [&](const Read* read) { return !finds_in_registers(plan_, *read, layout); });
  }

  void settle(const BlockLoop& block_loop, const Node* value,
              const std::vector<const Read*>& reads) {
    const Statement& maker = *block_loop.statement;
    Placement& placement = plan_.placements[value] = {layout_of_outputs(block_loop), value->dtype};
    Span life = timeline_.spans.at(&maker);
    for (const Read* read : reads) timeline_.extend(life, read->point);
    if (!needs_array(block_loop, value, placement.layout, reads)) {
      const int64_t words =
          ceil_div(int64_t{byte_size(placement.dtype)} << placement.layout.own_bits(), kWordBytes);
      register_changes_[life.begin] += reads.empty() ? 0 : words;
      register_changes_[life.end + 1] -= reads.empty() ? 0 : words;
      return;
    }
    if (value->algebra == Algebra::Copy && plan_.target.is_cpu())
      placement.dtype = compute_type(placement.dtype);
    arrange(placement, value->shape);
    const int array = reserve(placement.dtype, placement.size * (maker.is_loop() ? 2 : 1), life);
    placement.array = array;
    for (const Read* read : reads) draft_.arrays_read[read->point].insert(array);
    draft_.arrays_written[&maker].insert(array);
    if (!maker.is_control()) return;
    for (const Body& body : maker.bodies) draft_.arrays_written[&body].insert(array);
  }

  // The maker's vectors are consecutive in the array.
  void arrange(Placement& placement, const Shape& shape) const {
    const int bits = bits_of(shape);
    const int row_bits = bits_to_end_of_dim(shape, placement.layout.first);
    const int padding = kPaddingBytes / byte_size(placement.dtype);
    placement.weights.resize(bits);
    placement.size = 1;
    for (int i = 0; i < bits; ++i) {
      if (i == row_bits && placement.size > padding && !plan_.target.is_cpu())
        placement.size += padding;
      placement.weights[(placement.layout.first + i) % bits] = placement.size;
      placement.size *= 2;
    }
  }

  void add_exchanges(BlockLoop& reduction) {
    const LinearLayout results = layout_of_outputs(reduction);
    const auto past_subgroup = [&](const LinearLayout& layout) {
      return std::ranges::count_if(layout.items,
                                   [&](int item) { return item >= plan_.shuffle_bits(); });
    };
    if (past_subgroup(reduction.layout) == past_subgroup(results)) return;
    const int own_bits = reduction.is_rolled ? std::min(results.own_bits(), reduction.lane_bits)
                                             : results.own_bits();
    for (const Node* output : reduction.outputs) {
      const ProgramPoint point = reduction.statement;
      const int array = reserve(output->dtype, int64_t{plan_.group_size()} << own_bits,
                                timeline_.spans.at(point));
      reduction.exchanges.push_back(array);
      draft_.arrays_written[point].insert(array);
    }
  }

  // Types never share an array, which would break C's rules on aliasing.
  int reserve(DType dtype, int64_t count, Span life) {
    std::vector<Array>& arrays = plan_.arrays;
    std::optional<size_t> best;
    for (size_t i = 0; i < arrays.size(); ++i) {
      if (arrays[i].dtype != dtype || arrays[i].count < count || taken_until_[i] >= life.begin)
        continue;
      if (!best || arrays[i].count < arrays[*best].count) best = i;
    }
    if (!best) {
      best = arrays.size();
      Array& array = arrays.emplace_back(Array{dtype, count});
      taken_until_.push_back(0);
      const int64_t bytes = round_up(count * byte_size(dtype), kArrayAlignment);
      if (bytes + kArrayAlignment <= local_bytes_) {
        local_bytes_ -= bytes;
        plan_.local_bytes += bytes;
      } else {
        array.scratch_offset = plan_.scratch_bytes;
        plan_.scratch_bytes += bytes;
      }
    }
    taken_until_[*best] = life.end;
    return static_cast<int>(*best);
  }

  Plan& plan_;
  Draft& draft_;
  Timeline timeline_;
  std::vector<int> taken_until_;
  std::map<int, int64_t> register_changes_;  // by their time
  int64_t local_bytes_;                      // still free
};

}  // namespace

void choose_placements(Plan& plan, Draft& draft) { PlacementChooser(plan, draft).choose(); }

}  // namespace ocl::mlir::triton
