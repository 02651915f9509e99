#include "graph/expression.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "graph/indices.h"
#include "graph/module/sizes.h"
#include "support/error.h"
#include "support/interned.h"

namespace ocl::graph {
namespace {

thread_local ExpressionPool* current_pool = nullptr;

bool is_test(std::string_view function) {
  return function == "eq" || function == "ne" || function == "lt" || function == "le" ||
         function == "isnan" || function == "isinf" || function == "isfinite" ||
         function == "signbit";
}

Expr fold(std::string_view function, const Exprs& x, DType dtype, bool is_index) {
  if ((function == "and" || function == "or") && dtype == DType::Bool) {
    const int64_t neutral = function == "and" ? 1 : 0;
    if (known(x[0])) return known(x[0]) == neutral ? x[1] : x[0];
    if (known(x[1]) || x[0] == x[1]) return known(x[1]) == neutral ? x[0] : x[1];
  }
  SizeOperands values = {};
  for (size_t i = 0; i < x.size(); ++i) {
    const std::optional<int64_t> value = known(x[i]);
    if (!value || x[i]->dtype == DType::U64) return nullptr;
    values.at(i) = *value;
  }
  const SizeFunction compute = find_size_function(function);
  if (compute == nullptr) return nullptr;
  return is_index ? index(compute(values)) : literal(dtype, compute(values));
}

Expr rebuild(Expr old, Exprs operands) {
  if (operands == old->operands) return old;
  if (old->op == Op::Call) return call(old->name, std::move(operands));
  if (old->op == Op::Cast) return cast(operands[0], old->dtype);
  if (old->op == Op::Bitcast) return bitcast(operands[0], old->dtype);
  Expression copy = *old;
  copy.operands = std::move(operands);
  return ExpressionPool::keep(std::move(copy));
}

void measure_index(Expression& it) {
  constexpr int64_t kCommonLength = 64;
  const Exprs& x = it.operands;
  if (it.is_size) {
    SizeOperands values = {};
    for (size_t i = 0; i < x.size(); ++i) values.at(i) = x[i]->guess;
    it.guess = it.op == Op::Symbol ? kCommonLength : it.number;
    if (it.op == Op::Call) it.guess = find_size_function(it.name)(values);
    it.magnitude = std::abs(static_cast<double>(it.guess));
  } else if (it.op != Op::Call) {
    it.magnitude = x.back()->magnitude;
  } else {
    it.magnitude = it.name == "multiply" ? x[0]->magnitude * x[1]->magnitude
                                         : x[0]->magnitude + x[1]->magnitude;
  }
}

// Fills in what follows from the operands, so that no question about it walks through them.
void infer(Expression& it) {
  const Exprs& x = it.operands;
  it.axes = it.op == Op::Axis ? bit(it.number) : (it.op == Op::Unknown ? bit(kUnknownAxis) : 0);
  it.is_size =
      (it.is_index || it.dtype == DType::Bool) && std::ranges::all_of(x, &Expression::is_size) &&
      (it.op <= Op::Symbol || (it.op == Op::Call && find_size_function(it.name) != nullptr));
  it.loads = it.node != nullptr;
  it.reduces = it.is_reduction();
  it.depth = 0;
  for (const Expr operand : x) {
    it.axes |= operand->axes;
    it.loads |= operand->loads;
    it.reduces |= operand->reduces;
    if (operand->is_size == it.is_size) it.depth = std::max(it.depth, operand->depth + 1);
  }
  if (it.is_reduction()) it.axes &= ~bit(kInnerAxis);
  it.moves = it.op == Op::Constant || (it.op == Op::Load && !x[0]->loads && !x[1]->loads) ||
             (it.is_call("select") && !x[0]->loads && x[1]->moves && x[2]->moves);
  it.is_natural.reset();
  if (it.is_index || it.is_size) measure_index(it);
}

}  // namespace

ExpressionPool::ExpressionPool() : outer_(std::exchange(current_pool, this)) {}
ExpressionPool::~ExpressionPool() { current_pool = outer_; }

size_t ExpressionPool::Identity::operator()(const Expression& it) const {
  size_t hash = std::hash<std::string_view>()(it.name);
  const auto mix = [&](size_t word) { hash = (hash ^ word) * 0x9e3779b97f4a7c15 + (hash >> 29); };
  mix(static_cast<size_t>(it.op) << 8 | static_cast<size_t>(it.dtype));
  mix(it.number);
  mix(std::hash<Node*>()(it.node));
  for (const Expr operand : it.operands) mix(operand->id);
  return hash;
}

bool ExpressionPool::Identity::operator()(const Expression& a, const Expression& b) const {
  return a.op == b.op && a.number == b.number && a.dtype == b.dtype && a.is_index == b.is_index &&
         a.node == b.node && a.name == b.name && a.operands == b.operands;
}

Expr ExpressionPool::keep(Expression it) {
  auto& kept = current_pool->kept_;
  if (const auto found = kept.find(it); found != kept.end()) return &*found;
  it.id = kept.size();
  infer(it);
  return &*kept.insert(std::move(it)).first;
}

Expr index(int64_t value) { return ExpressionPool::keep({.is_index = true, .number = value}); }

Expr literal(DType dtype, ir::Number value) {
  return ExpressionPool::keep({.dtype = dtype, .number = value.to(dtype).bits()});
}

Expr axis(size_t which, Expr extent) {
  if (known(extent) == 1) return index(0);
  return ExpressionPool::keep({.op = Op::Axis,
                               .is_index = true,
                               .number = static_cast<int64_t>(which),
                               .operands = {extent}});
}

std::optional<int64_t> known(Expr x) {
  return x->op == Op::Constant && !is_float(x->dtype) ? std::optional(x->number) : std::nullopt;
}

Expr call(std::string_view function, Exprs x) {
  require(function != "select" || x[0]->dtype == DType::Bool, "its condition must be of type i1");
  if (function == "select" && (known(x[0]) || x[1] == x[2])) return known(x[0]) == 0 ? x[2] : x[1];
  const std::span values = std::span(x).subspan(function == "select" ? 1 : 0);
  const auto all = [](const auto& list, bool Expression::* holds) {
    return std::ranges::all_of(list, [&](Expr it) { return it->*holds; });
  };
  bool on_indices = all(values, &Expression::is_index);
  if (on_indices) {
    if (const Expr simple = index_function(function, x)) return simple;
    on_indices = is_test(function) ||
                 (all(x, &Expression::is_size) && find_size_function(function) != nullptr);
  }
  for (Expr& value : values) {
    if (!on_indices && value->is_index) value = cast(value, DType::I64);
    require(value->dtype == values[0]->dtype, "its operands are of different types");
  }
  const DType dtype = is_test(function) ? DType::Bool : values[0]->dtype;
  const bool is_index = on_indices && !is_test(function);
  if (const Expr folded = fold(function, x, dtype, is_index)) return folded;
  return ExpressionPool::keep({Op::Call, dtype, is_index, function, 0, std::move(x)});
}

Expr cast(Expr x, DType dtype) {
  if (x->dtype == dtype && !x->is_index) return x;
  const bool is_exact = known(x) ? !is_float(dtype) : is_float(dtype) && !is_narrow_float(dtype);
  if (x->op == Op::Constant && is_exact) return literal(dtype, x->value());
  return ExpressionPool::keep({.op = Op::Cast, .dtype = dtype, .operands = {x}});
}

Expr bitcast(Expr x, DType dtype) {
  if (x->is_index) x = cast(x, DType::I64);
  if (x->op == Op::Bitcast) x = x->operands[0];
  if (x->dtype == dtype) return x;
  require(byte_size(x->dtype) == byte_size(dtype), "its types differ in width");
  if (known(x) && is_integer(dtype)) return literal(dtype, x->value());
  return ExpressionPool::keep({.op = Op::Bitcast, .dtype = dtype, .operands = {x}});
}

Expr converted(std::string_view function, Expr x, DType result) {
  if (x->is_index) x = cast(x, DType::I64);
  return ExpressionPool::keep({Op::Convert, result, false, intern(function), 0, {x}});
}

Expr rounded(Expr x, DType stored) { return cast(cast(x, stored), compute_type(stored)); }

Expr unrounded(Expr x) {
  if (x->op != Op::Cast) return x;
  const Expr narrow = x->operands[0];
  const bool rounds = narrow->op == Op::Cast && is_narrow_float(narrow->dtype) &&
                      narrow->operands[0]->dtype == x->dtype;
  return rounds ? narrow->operands[0] : x;
}

// Without recursion: an unrolled loop makes a long chain.
Exprs subexpressions(Expr root, bool opens_sizes) {
  Exprs all = {root};
  std::unordered_set<Expr> seen = {root};
  for (size_t i = 0; i < all.size(); ++i) {
    if (all[i]->is_size && !opens_sizes) continue;
    for (const Expr operand : all[i]->operands) {
      if (seen.insert(operand).second) all.push_back(operand);
    }
  }
  std::ranges::sort(all, {}, &Expression::id);
  return all;
}

Exprs find(Expr root, const std::function<bool(Expr)>& matches) {
  Exprs found = subexpressions(root);
  std::erase_if(found, [&](Expr it) { return !matches(it); });
  return found;
}

Expr rewrite(Expr root, const std::function<Expr(Expr)>& replace) {
  if (root->is_size) return root;
  std::unordered_map<Expr, Expr> done;
  for (const Expr old : subexpressions(root)) {
    if (old->is_size) continue;
    Exprs operands = old->operands;
    for (Expr& operand : operands) operand = operand->is_size ? operand : done[operand];
    const Expr rebuilt = rebuild(old, std::move(operands));
    // What it was simplified to has been seen already.
    const bool is_same_kind =
        rebuilt->op == old->op && rebuilt->number == old->number && rebuilt->node == old->node;
    const Expr other = is_same_kind ? replace(rebuilt) : nullptr;
    done[old] = other != nullptr ? other : rebuilt;
  }
  return done[root];
}

Expr substitute(Expr root, const Exprs& positions) {
  return rewrite(root, [&](Expr it) {
    return it->op == Op::Axis && it->number != kInnerAxis ? positions.at(it->number) : nullptr;
  });
}

}  // namespace ocl::graph
