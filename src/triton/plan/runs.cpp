#include "triton/plan/runs.h"

#include <bit>

namespace ocl::mlir::triton {
namespace {

using Kind = Node::Kind;
using enum Pattern;

constexpr int kAllZeros = 64;
constexpr int kMaxDepth = 200;
constexpr const char* kScattered = "neighbouring elements are not neighbours in memory";

Run irregular(const char* obstacle) { return {.obstacle = obstacle}; }

int zeros_of_constant(const Node& node) {
  return is_integer(node.dtype) ? std::countr_zero<uint64_t>(node.number.bits()) : 0;
}

// Null unless it is a positive constant.
const Node* known_divisor(const Node& node) {
  const Node* divisor = node.operands[1];
  const int width = 8 * byte_size(divisor->dtype);
  const auto value = static_cast<uint64_t>(divisor->number.bits());
  return divisor->kind == Kind::Constant && value > 0 && value >> (width - 1) == 0 ? divisor
                                                                                   : nullptr;
}

int zeros_of_map(const Node& node, const std::vector<int>& x) {
  if (!is_integer(node.dtype)) return 0;
  switch (node.algebra) {
    case Algebra::Copy:
    case Algebra::Resize: return x[0];
    case Algebra::Add:
    case Algebra::Subtract:
    case Algebra::Remainder:
    case Algebra::Extreme: return std::min(x[0], x[1]);
    case Algebra::Select: return std::min(x[1], x[2]);
    case Algebra::Multiply: return std::min(x[0] + x[1], kAllZeros);
    case Algebra::Divide: {
      const Node* divisor = known_divisor(node);
      const bool is_shift =
          divisor != nullptr && std::has_single_bit<uint64_t>(divisor->number.bits());
      return is_shift ? std::max(x[0] - x[1], 0) : 0;
    }
    default: return 0;
  }
}

Run run_of_index(const Position& position) {
  Run run = {Consecutive};
  for (const Bit bit : position.lane(0).bits) {
    if (bit != Bit{}) break;
    ++run.zeros;
  }
  if (!position.has_lanes()) return {Same, run.zeros};
  for (int i = 0; i < position.lane_bits; ++i) {
    if (static_cast<size_t>(i) >= position.bits.size() || position.bits[i] != Bit{Bit::kLane, i}) {
      return irregular(kScattered);
    }
  }
  return run;
}

// The rules for a Map whose operands are all regular, and not all Same.
class Rules {
 public:
  Rules(const Node& node, const Position& position, const std::vector<Run>& x)
      : node_(node), position_(position), x_(x) {}

  Run apply() const {
    const int64_t step = std::ranges::max(x_, {}, &Run::step).step;
    if (step > 1) {
      const bool is_shifted = node_.algebra == Algebra::Add && x_[0].pattern != x_[1].pattern;
      return is_shifted ? Run{.pattern = Consecutive, .step = step} : irregular(kScattered);
    }
    switch (node_.algebra) {
      case Algebra::Copy: return {Consecutive};
      case Algebra::Resize: return resize();
      case Algebra::Add:
        if (x_[0].pattern != x_[1].pattern) return {Consecutive};
        break;
      case Algebra::Subtract:
        if (x_[1].pattern == Same) return {Consecutive};
        break;
      case Algebra::Multiply:
        for (const int64_t factor : {1, 2, 4, 8}) {
          if (node_.operands[0]->is_constant(factor) || node_.operands[1]->is_constant(factor)) {
            return {.pattern = Consecutive, .step = factor};
          }
        }
        return irregular("its stride is not known to be 1");
      case Algebra::Select:
        if (x_[1].pattern == x_[2].pattern) return {Consecutive};
        break;
      case Algebra::Divide:
      case Algebra::Remainder: return division();
      case Algebra::Below:
      case Algebra::Above: return comparison();
      default: return irregular("an operation on its indices does not keep their order");
    }
    return irregular(kScattered);
  }

 private:
  bool is_aligned(size_t i) const { return x_[i].zeros >= position_.lane_bits; }
  Check on_operand(Check::Kind kind, size_t i) const {
    return {kind, node_.operands[i], position_, node_.is_signed};
  }
  // The function is monotonic, so its ends tell of all lanes, unless the operand wraps.
  Run by_its_ends(Pattern pattern, size_t rising) const {
    const auto ends = pattern == Same ? Check::Kind::EndsAreEqual : Check::Kind::EndsAreConsecutive;
    Run run = {pattern, 0, {{ends, &node_, position_}}};
    if (!is_aligned(rising)) run.checks.insert(on_operand(Check::Kind::DoesNotWrap, rising));
    return run;
  }

  Run resize() const {
    if (!is_integer(node_.dtype)) return irregular("it depends on a truncated index");
    if (is_aligned(0) || byte_size(node_.dtype) <= byte_size(node_.operands[0]->dtype)) {
      return {Consecutive};
    }
    return {Consecutive, 0, {on_operand(Check::Kind::DoesNotWrap, 0)}};
  }

  Run division() const {
    if (x_[1].pattern != Same) return irregular("its divisor changes from element to element");
    const Pattern pattern = node_.algebra == Algebra::Divide ? Same : Consecutive;
    const Node* divisor = known_divisor(node_);
    if (is_aligned(0) && is_aligned(1) && divisor != nullptr) {
      // Signed division rounds toward zero, so below zero its steps fall inside the runs.
      if (!node_.is_signed) return {pattern};
      return {pattern, 0, {on_operand(Check::Kind::NotNegative, 0)}};
    }
    if (divisor != nullptr && divisor->number.bits() < int64_t{2} * position_.lanes()) {
      return irregular("it divides by a number that is smaller than a run");
    }
    return by_its_ends(pattern, 0);
  }

  Run comparison() const {
    if (x_[0].pattern == x_[1].pattern) return irregular("it compares two indices");
    const size_t rising = x_[0].pattern == Consecutive ? 0 : 1;
    const bool changes_at_the_bound = (node_.algebra == Algebra::Below) == (rising == 0);
    if (is_aligned(0) && is_aligned(1) && changes_at_the_bound) return {Same};
    return by_its_ends(Same, rising);
  }

  const Node& node_;
  const Position& position_;
  const std::vector<Run>& x_;
};

}  // namespace

Runs::Runs(const Program& program, const std::vector<int>& parameter_zeros)
    : parameter_zeros_(parameter_zeros), zeros_(program.nodes.size(), kAllZeros) {
  // A loop's variable is taken for a multiple of everything until one of its values says otherwise.
  for (bool changed = true; changed;) {
    changed = false;
    for (const Node& node : program.nodes) {
      if (node.bits() > 0) continue;
      const int zeros = std::max(scalar_zeros(node), node.promised_zeros);
      if (zeros >= zeros_[node.id]) continue;
      zeros_[node.id] = zeros;
      changed = true;
    }
  }
}

int Runs::scalar_zeros(const Node& node) const {
  std::vector<int> x;
  for (const Node* operand : node.operands)
    x.push_back(operand->bits() > 0 ? 0 : zeros_[operand->id]);
  switch (node.kind) {
    case Kind::Constant: return zeros_of_constant(node);
    case Kind::Input:
      return node.which < Program::kParameters
                 ? 0
                 : parameter_zeros_[node.which - Program::kParameters];
    case Kind::Map: return zeros_of_map(node, x);
    default: return x.empty() ? 0 : std::ranges::min(x);
  }
}

Run Runs::of(const Node* node, const Position& position) const {
  Known known;
  return find(node, position, known, 0);
}

Run Runs::of_pointer(const Statement& access, const Position& position) const {
  Run run = of(access.inputs[0], position);
  const int bytes = byte_size(access.outputs[0]->dtype);
  const int in_element = std::countr_zero<unsigned>(bytes);
  const auto [parameter, is_absolute] = access.origin;
  if (run.pattern == Consecutive && run.step != (is_absolute ? bytes : 1))
    return irregular(kScattered);
  run.zeros = is_absolute ? run.zeros - in_element
                          : std::min(run.zeros, parameter_zeros_[parameter] - in_element);
  return run;
}

Run Runs::find(const Node* node, const Position& position, Known& known, int depth) const {
  if (node->bits() == 0) return {Same, zeros_[node->id]};
  if (node->kind == Kind::Constant) return {Same, zeros_of_constant(*node)};
  if (node->kind == Kind::Index) return run_of_index(position);
  if (node->kind == Kind::Stored || node->kind == Kind::Gather || depth == kMaxDepth) {
    if (!position.has_lanes()) return {Same};
    return irregular(depth == kMaxDepth ? "its formula is too long" : "it depends on data");
  }
  if (node->kind == Kind::View) {
    return find(node->operands[0], position.in_operand(*node), known, depth + 1);
  }
  if (const auto found = known.find({node, position}); found != known.end()) return found->second;

  std::vector<Run> x;
  std::vector<int> zeros;
  for (size_t i = 0; i < node->operands.size(); ++i) {
    x.push_back(find(node->operands[i], position.in_operand(*node, i), known, depth + 1));
    zeros.push_back(x.back().zeros);
  }
  const Run& worst = *std::ranges::max_element(x, {}, &Run::pattern);
  Run run = worst.pattern == Consecutive ? Rules(*node, position, x).apply() : worst;
  if (run.pattern != Irregular) {
    run.zeros = zeros_of_map(*node, zeros);
    for (const Run& operand : x) run.checks.insert(operand.checks.begin(), operand.checks.end());
  }
  return known[{node, position}] = run;
}

}  // namespace ocl::mlir::triton
