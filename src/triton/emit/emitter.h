#pragma once

#include <utility>

#include "ir/statements.h"
#include "triton/plan/plan.h"

namespace ocl::mlir::triton {

using ir::Value;
using ir::Values;
using Positions = std::vector<Position>;

// A printed element is its message, its program's number, its index and its bits. The first
// record's place holds their count.
constexpr int kWordsInRecord = 4;
constexpr int kMostPrintedElements = 1 << 18;
// Memory is reached by absolute addresses from the multiple of this that is before a parameter.
constexpr int kAnchorBytes = 16;

// The kernel's staged parameters. Buffers are of bytes.
struct Bindings {
  Values inputs;   // see Program; a pointer is its address
  Values buffers;  // for each parameter that is a pointer, from where it points
  Values anchors;  // the same from a little earlier
  Value program_number;
  Value scratch;
  Value prints;
  // No buffer is so large that an index into it needs more than 32 bits.
  bool has_short_buffers = false;
};

// Builds a planned program's IR with the active builder.
class Emitter {
 public:
  Emitter(const Plan& plan, Bindings bindings);
  void emit_program() { emit(plan_.program.body); }

 private:
  // Values are remembered only within one block of the IR, so each block starts one of these.
  class Scope {
   public:
    explicit Scope(Emitter& emitter)
        : emitter_(emitter), outer_(std::exchange(emitter.known_, {})) {}
    ~Scope() { emitter_.known_ = std::move(outer_); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Emitter& emitter_;
    std::map<std::pair<const Node*, Position>, Value> outer_;
  };
  struct Storage {
    Value buffer;
    std::optional<Value> offset;  // in global memory
  };
  using Step = std::function<Values(const Position&, const Values& state)>;
  using Access = std::function<Values(Value buffer, Value index)>;

  // values.cpp. A result is a scalar if all its lanes are sure to be equal.
  Value at(const Node* node, const Position& position);
  Values at(const Nodes& nodes, const Position& position);
  Value compute(const Node& node, const Position& position);
  Value gathered(const Node& node, const Position& position);
  // As its placement holds it.
  Value read(const Node* node, const Position& position);
  // `state` is the node's registers, or where in its array it is.
  void write(const Node* node, const Position& position, Value value, Values& state);
  void write(const Node* node, const Position& position, Value value) {
    write(node, position, value, states_[node]);
  }
  Value index_in_array(const Placement& placement, const Position& position,
                       const Values& state) const;
  bool is_aligned(const Placement& placement, int lanes) const;
  Value in_storage(int array, Value index) const;

  // block_loops.cpp
  const BlockLoop& block_loop_of(const Node* output) const;
  // With the work-item's bits and the lanes; all else is 0.
  Position start_of(const BlockLoop& block_loop) const;
  // A work-item's bits that are not lanes.
  static std::vector<int> step_bits(const BlockLoop& block_loop);
  static Positions unrolled(const Position& start, const std::vector<int>& bits);
  static Position numbered(Position start, const std::vector<int>& bits, Value number);
  // Steps through the values of `bits` from `begin` on, in a loop or unrolled.
  Values repeat(const Position& start, const std::vector<int>& bits, bool is_rolled, int begin,
                const Values& state, const Step& step, int unroll = 0);
  // Visits all positions at once, or those of each round of a loop.
  void in_batches(const Position& start, const std::vector<int>& bits, bool is_rolled,
                  const std::function<void(const Positions&)>& visit, int unroll = 0);
  void fill(const Node* node, Values& state, const std::function<Value(const Position&)>& element);
  void each_position(const BlockLoop& block_loop,
                     const std::function<void(const Position&)>& visit);
  // Whether this work-item is the first of those that have the same elements.
  Value is_owner(const LinearLayout& layout) const;

  // statements.cpp
  void emit(const Body& body);
  void emit(const Statement& statement);
  void wait(ProgramPoint point);
  void wait_for_arrays();
  Values call(const Body& function, const Values& arguments);
  Values assigned(const Statement& control, const Nodes& values, bool alternates);
  Values run_body(const Statement& control, const Body& body);
  void bind_variables(const Statement& control, const Values& state);
  void emit_control(const Statement& control);
  void emit_apply(const Statement& apply);
  void emit_assert(const Statement& assertion);

  // accesses.cpp
  Values in_memory(Origin origin, DType dtype, Value index, const Values& otherwise,
                   const Access& access);
  Value holds(const Run& run);
  // A load gives uint32 words if `packed`, the elements in each, is above 1.
  Values access(const Statement& it, const Position& position, int packed = 1);
  Values access_lanes(const Statement& it, const Position& position);
  Values access_run(const Statement& it, const Position& position, const Run& run, int packed);
  void emit_access(const Statement& it);

  // prefetches.cpp
  Positions positions_of(const Statement& load) const;
  int elements_a_word(const Statement& load, const Position& position) const;
  void compute_scalars(const Prefetch& prefetch);
  void advance_variables(const Statement& loop, const Prefetch& prefetch, Value has_next);
  Values fetch(const Statement& loop, const Prefetch& prefetch, Value index,
               const std::function<void()>& advance);
  void fetch_first(const Statement& loop, const Prefetch& prefetch, Value begin, Value end);
  void hand_over_fetched(const Statement& load);
  void emit_prefetching_loop(const Statement& it, Value begin, Value end, Value step, Values state);

  // atomics.cpp
  void emit_atomic(const Statement& atomic);
  void emit_print(const Statement& print);

  // reductions.cpp
  Values combine(const Statement& it, Values earlier, const Values& later);
  Values merge_lanes(const Statement& reduction, const Values& values);
  void merge_items(const BlockLoop& block_loop, std::vector<Values>& partials);
  void emit_reduce(const Statement& reduction);
  void emit_scan(const Statement& scan);

  // dots.cpp
  Value factor_at(const Statement& dot, size_t which, const Position& position);
  Values add_products(const Statement& dot, const Positions& tile, const Values& initial);
  void emit_dot(const Statement& dot);

  // matrix_dots.cpp
  Value fragment(const Statement& dot, size_t which, const Position& corner, int round);
  void emit_matrix_dot(const Statement& dot);

  const Plan& plan_;
  Bindings bindings_;
  Value item_;
  std::vector<Storage> arrays_;
  std::unordered_map<const Node*, Values> states_;
  std::unordered_map<const Node*, size_t> state_sizes_;   // of variables
  std::unordered_map<const Statement*, Values> fetched_;  // by the load
  std::map<std::pair<const Node*, Position>, Value> known_;
};

// The sum of the weights of the bits that are set, as an int32.
Value weighted(const Position& position, const std::vector<int64_t>& weights);
Value index_of(const Position& position);
// Whether the lanes are consecutive in the placement's array.
bool is_run(const Placement& placement, const Position& position);
Values with_equal_lanes(const Values& values);
// A dot's position in one of its factors.
Position factor_position(const Statement& dot, size_t which, const Position& sum,
                         const std::vector<Bit>& depth);

}  // namespace ocl::mlir::triton
