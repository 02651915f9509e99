#include "kernels/fused/loop_nest.h"

#include <cmath>

namespace ocl::kernels::fused {
namespace {

// Beyond this an index may wrap, and its range says nothing.
constexpr double kLargestExact = 0x1p62;
constexpr size_t kMostDimensions = 16;
// Unpacking two weights from a byte must not cut a product's depth into runs too short for vectors.
constexpr int64_t kShortestDepthCut = 16;

int64_t floor_divide(int64_t a, int64_t positive) {
  return a / positive - (a % positive < 0 ? 1 : 0);
}

// a + b * factor
Linear combine(Linear a, const Linear& b, int64_t factor) {
  a.first += b.first * factor;
  for (size_t d = 0; d < a.strides.size(); ++d) a.strides[d] += b.strides[d] * factor;
  return a;
}

}  // namespace

LoopNest::LoopNest(const Program& program, const Dims& indices, const std::optional<Dims>& cuts)
    : program_(program),
      indices_(indices),
      cuts_(cuts),
      shortest_inner_cut_(program.find(Opcode::Product).empty() ? 2 : kShortestDepthCut),
      linear_(program.size()),
      bounds_(program.size()) {
  while (!analyse()) {
  }
}

DimSet LoopNest::inner() const {
  DimSet dims;
  for (size_t d = 0; d < shape_.size(); ++d) dims[d] = program_[dimensions_[d].loop].is_inner;
  return dims;
}

bool LoopNest::has_rows() const {
  const DimSet reduced = inner();
  for (size_t d = 0; d < shape_.size(); ++d) {
    if (shape_[d] == 0 && !reduced[d]) return false;
  }
  return true;
}

int64_t LoopNest::uniform(NodeId id) const {
  const std::optional<Linear>& index = linear_[id];
  if (!index || !index->is_uniform()) fail("{}: a size varies with a loop", program_.name);
  return index->first;
}

LoopNest::Range LoopNest::range(const Linear& index) const {
  Range range = {index.first, index.first};
  for (size_t d = 0; d < shape_.size(); ++d) {
    (index.strides[d] < 0 ? range.lowest : range.highest) +=
        index.strides[d] * std::max<int64_t>(shape_[d] - 1, 0);
  }
  return range;
}

int64_t LoopNest::magnitude(NodeId id) const {
  return static_cast<int64_t>(std::min(bounds_[id], kLargestExact));
}

bool LoopNest::analyse() {
  for (NodeId id = 0; id < program_.size(); ++id) {
    const Node& node = program_[id];
    if (!node.is_index) continue;
    const auto is_own = [&](const Dimension& dimension) { return dimension.loop == id; };
    if (node.is_loop() && std::ranges::none_of(dimensions_, is_own)) {
      const int64_t extent = uniform(node.operands[0]);
      require(extent >= 0, "{}: a loop has {} steps", program_.name, extent);
      const Dims sizes = cuts_ && !node.is_inner ? *cuts_ : Dims{extent};
      require(product(sizes) == extent, "{}: a loop does not have its result's size",
              program_.name);
      const Dims steps = contiguous_strides(sizes);
      shape_.append(sizes.begin(), sizes.end());
      for (const int64_t step : steps) dimensions_.push_back({id, step});
      return false;
    }

    bounds_[id] = bound(node);
    const bool is_given = node.operands.empty();
    linear_[id] = bounds_[id] <= kLargestExact || is_given ? linear_form(id) : std::nullopt;
    if (const std::optional<Linear>& index = linear_[id]) {
      const auto [lowest, highest] = range(*index);
      bounds_[id] = std::max(-static_cast<double>(lowest), static_cast<double>(highest));
    } else if ((node.opcode == Opcode::Divide || node.opcode == Opcode::Modulo) && cut_for(node)) {
      return false;
    }
  }
  return true;
}

double LoopNest::bound(const Node& node) const {
  const auto of = [&](size_t i) { return bounds_[node.operands[i]]; };
  switch (node.opcode) {
    case Opcode::Loop:
    case Opcode::InnerLoop:
    case Opcode::Divide: return of(0);
    case Opcode::Add: return of(0) + of(1);
    case Opcode::Multiply: return std::min(of(0) * of(1), 2 * kLargestExact);
    case Opcode::Modulo:
    case Opcode::AsIndex: return of(1);
    case Opcode::Minimum:
    case Opcode::Maximum: return std::max(of(0), of(1));
    default: return 2 * kLargestExact;
  }
}

std::optional<Linear> LoopNest::linear_form(NodeId id) const {
  const Node& node = program_[id];
  Linear zero = {0, Dims(shape_.size(), 0)};
  if (node.opcode == Opcode::Constant) return Linear{node.number.bits(), zero.strides};
  if (node.opcode == Opcode::Argument) return Linear{indices_[node.which()], zero.strides};
  if (node.is_loop()) {
    for (size_t d = 0; d < shape_.size(); ++d) {
      if (dimensions_[d].loop == id && shape_[d] != 1) zero.strides[d] = dimensions_[d].step;
    }
    return zero;
  }
  if (node.opcode > Opcode::Maximum) return std::nullopt;

  const std::optional<Linear>& a = linear_[node.operands[0]];
  const std::optional<Linear>& b = linear_[node.operands[1]];
  if (!a || !b || std::max(bounds_[node.operands[0]], bounds_[node.operands[1]]) >= kLargestExact) {
    return std::nullopt;
  }
  switch (node.opcode) {
    case Opcode::Add: return combine(*a, *b, 1);
    case Opcode::Multiply:
      if (a->is_uniform()) return combine(zero, *b, a->first);
      return b->is_uniform() ? std::optional(combine(zero, *a, b->first)) : std::nullopt;
    case Opcode::Divide:
    case Opcode::Modulo:
      if (!b->is_uniform() || b->first <= 0) return std::nullopt;
      return divide(*a, b->first, node.opcode == Opcode::Modulo);
    default: {
      const auto [lowest, highest] = range(combine(*a, *b, -1));
      if (lowest < 0 && highest > 0) return std::nullopt;
      return (lowest >= 0) == (node.opcode == Opcode::Maximum) ? a : b;
    }
  }
}

// The terms that the divisor does not divide must stay between two of its multiples.
std::optional<Linear> LoopNest::divide(const Linear& dividend, int64_t divisor,
                                       bool for_remainder) const {
  Linear quotient = dividend;
  Linear remainder = dividend;
  for (size_t d = 0; d < shape_.size(); ++d) {
    const bool divides = dividend.strides[d] % divisor == 0;
    quotient.strides[d] = divides ? dividend.strides[d] / divisor : 0;
    if (divides) remainder.strides[d] = 0;
  }
  const auto [lowest, highest] = range(remainder);
  quotient.first = floor_divide(lowest, divisor);
  if (quotient.first != floor_divide(highest, divisor)) return std::nullopt;
  remainder.first -= quotient.first * divisor;
  return for_remainder ? remainder : quotient;
}

// Cuts a dimension where its term passes the divisor, if that settles the division.
bool LoopNest::cut_for(const Node& division) {
  const std::optional<Linear>& dividend = linear_[division.operands[0]];
  const std::optional<Linear>& divisor = linear_[division.operands[1]];
  if (!dividend || !divisor || !divisor->is_uniform() || divisor->first <= 0) return false;
  if (cuts_ || shape_.size() >= kMostDimensions) return false;
  for (size_t d = 0; d < shape_.size(); ++d) {
    const int64_t stride = dividend->strides[d];
    if (stride == 0 || divisor->first % stride != 0) continue;
    const int64_t period = divisor->first / std::abs(stride);
    const int64_t shortest = program_[dimensions_[d].loop].is_inner ? shortest_inner_cut_ : 2;
    if (period < shortest || period >= shape_[d] || shape_[d] % period != 0) continue;

    const int64_t whole = std::exchange(shape_[d], period);
    if (!divide(*dividend, divisor->first, false)) {
      shape_[d] = whole;
      continue;
    }
    shape_.insert(d, whole / period);
    dimensions_.insert(dimensions_.begin() + static_cast<ptrdiff_t>(d),
                       {dimensions_[d].loop, dimensions_[d].step * period});
    return true;
  }
  return false;
}

}  // namespace ocl::kernels::fused
