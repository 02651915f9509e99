#include "graph/indices.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "graph/module/sizes.h"

namespace ocl::graph {
namespace {

// Sizes come first, so that the host multiplies them.
bool comes_before(Expr a, Expr b) {
  return std::tuple(!a->is_size, a->op, a->id) < std::tuple(!b->is_size, b->op, b->id);
}

// The product of two such numbers does not wrap.
constexpr int64_t kLargestCoefficient = int64_t{1} << 30;

// Sums and differences of two such numbers do not wrap.
constexpr int64_t kLargestCompared = int64_t{1} << 61;
// Longer polynomials and terms are not taken apart, as each step would cost more than the last.
constexpr size_t kMostTerms = 64;
constexpr size_t kMostFactors = 32;
// So deep a proof looks into the operands of operands.
constexpr int kDeepestProof = 32;

using Factors = Exprs;
struct TermOrder {
  bool operator()(const Factors& a, const Factors& b) const {
    return std::ranges::lexicographical_compare(a, b, comes_before);
  }
};
// Each term's coefficient, which is not 0.
using Polynomial = std::map<Factors, int64_t, TermOrder>;

Expr verbatim(std::string_view function, Expr a, Expr b) {
  return ExpressionPool::keep({Op::Call, DType::I64, true, function, 0, {a, b}});
}

Polynomial sum(Polynomial a, const Polynomial& b, int64_t factor = 1) {
  for (const auto& [term, coefficient] : b) {
    int64_t& total = a[term];
    total = wrapping_sum(total, wrapping_product(coefficient, factor));
    if (total == 0) a.erase(term);
  }
  return a;
}

Polynomial times(const Polynomial& a, const Polynomial& b) {
  Polynomial result;
  for (const auto& [left, factor] : a) {
    for (const auto& [right, coefficient] : b) {
      Factors term;
      std::ranges::merge(left, right, std::back_inserter(term), comes_before);
      result = sum(std::move(result), {{term, coefficient}}, factor);
    }
  }
  return result;
}

Polynomial expand(Expr x) {
  if (x->op == Op::Constant) return sum({}, {{{}, 1}}, x->number);
  if (x->is_call("add")) return sum(expand(x->operands[0]), expand(x->operands[1]));
  if (x->is_call("multiply")) return times(expand(x->operands[0]), expand(x->operands[1]));
  return {{{x}, 1}};
}

Expr build(const Polynomial& polynomial) {
  Expr total = nullptr;
  for (const auto& [term, coefficient] : polynomial) {
    Expr value = coefficient == 1 && !term.empty() ? nullptr : index(coefficient);
    for (const Expr it : term) value = value == nullptr ? it : verbatim("multiply", value, it);
    total = total == nullptr ? value : verbatim("add", total, value);
  }
  return total == nullptr ? index(0) : total;
}

bool holds_quotient(const Factors& term) {
  return std::ranges::any_of(term,
                             [](Expr it) { return it->is_call("floor_divide") && !it->is_size; });
}

// As one factor, if it has more terms or a long one. The maximum of x and x is never expanded.
// A modulo is a difference, so nested ones have coefficients that grow and cancel, and would wrap.
Polynomial expand_up_to(Expr x, size_t most_terms) {
  Polynomial terms = expand(x);
  const auto is_long = [](const auto& term) {
    return term.first.size() > kMostFactors ||
           (holds_quotient(term.first) &&
            std::abs(static_cast<double>(term.second)) > kLargestCoefficient);
  };
  if (terms.size() <= most_terms && std::ranges::none_of(terms, is_long)) return terms;
  return {{{verbatim("maximum", x, x)}, 1}};
}

bool is_within_limit(const Polynomial& x, int64_t limit) {
  return std::ranges::all_of(
      x, [&](const auto& it) { return it.second <= limit && it.second >= -limit; });
}

bool is_natural(Expr factor) {
  if (factor->op != Op::Call) return factor->name != kSigned;
  if (factor->name == "maximum") return std::ranges::any_of(factor->operands, is_never_negative);
  return std::ranges::all_of(std::span(factor->operands).last(2), is_never_negative);
}

// Null if none is known.
Expr highest(Expr factor) {
  if (factor->op == Op::Axis || factor->op == Op::AsIndex) {
    return subtract(factor->operands.back(), index(1));
  }
  if (factor->is_call("minimum") && factor->operands[1]->is_size) return factor->operands[1];
  return factor->is_size ? factor : nullptr;
}

bool is_quotient(const Factors& term) {
  return term.size() == 1 && term[0]->is_call("floor_divide") && known(term[0]->operands[1]) > 0 &&
         known(term[0]->operands[1]) <= kLargestCoefficient;
}

// The terms that the divisor divides, divided; and the others. A quotient's coefficient may be a
// stride less the period of a modulo, and then it takes borrowing to leave that modulo whole.
std::pair<Polynomial, Polynomial> split(const Polynomial& dividend, const Polynomial& divisor,
                                        bool borrows) {
  if (divisor.size() != 1 || divisor.begin()->second <= 0) return {{}, dividend};
  const auto& [factors, number] = *divisor.begin();
  std::pair<Polynomial, Polynomial> parts;
  for (const auto& [term, coefficient] : dividend) {
    if (coefficient % number == 0 && std::ranges::includes(term, factors, comes_before)) {
      Factors left;
      std::ranges::set_difference(term, factors, std::back_inserter(left), comes_before);
      parts.first[left] = coefficient / number;
    } else if (factors.empty() && (term.empty() || (borrows && is_quotient(term)))) {
      const int64_t whole =
          find_size_function("floor_divide")({coefficient, number}) + std::ssize(term);
      if (whole != 0) parts.first[term] = whole;
      parts.second[term] = coefficient - whole * number;
    } else {
      parts.second[term] = coefficient;
    }
  }
  return parts;
}

Expr divide_down(Expr a, Expr b) {
  for (const bool borrows : {false, true}) {
    const auto [quotient, remainder] = split(expand(a), expand(b), borrows);
    if (remainder.empty() || known(is_within(build(remainder), b)) == 1) return build(quotient);
  }
  const auto [quotient, remainder] = split(expand(a), expand(b), false);
  // Where terms cancel, a part of the sum may wrap though the whole does not.
  if (std::ranges::any_of(remainder, holds_quotient, &Polynomial::value_type::first)) {
    return verbatim("floor_divide", a, b);
  }
  return add(build(quotient), verbatim("floor_divide", build(remainder), b));
}

bool has_natural_bound(const Polynomial& x) {
  Polynomial lowest;
  for (const auto& [term, coefficient] : x) {
    if (!std::ranges::all_of(term, is_natural)) return false;
    if (coefficient > 0) {
      // Positions may be 0. Sizes stay as they are, to cancel the limits of other terms.
      if (std::ranges::all_of(term, &Expression::is_size)) {
        lowest = sum(std::move(lowest), {{term, coefficient}});
      }
      continue;
    }
    Polynomial bound = {{{}, coefficient}};
    for (const Expr factor : term) {
      const Expr limit = highest(factor);
      if (limit == nullptr || bound.size() > kMostTerms) return false;
      bound = times(bound, expand(limit));
    }
    lowest = sum(std::move(lowest), bound);
  }
  return std::ranges::all_of(lowest, [](const auto& term) {
    return term.second > 0 && std::ranges::all_of(term.first, is_natural);
  });
}

// With q = a / b, b * q lies between a - (b - 1) and a. That bounds a modulo, and removes q.
bool is_natural_without_quotients(const Polynomial& x) {
  if (has_natural_bound(x)) return true;
  const auto last =
      std::find_if(x.rbegin(), x.rend(), [](const auto& it) { return is_quotient(it.first); });
  if (last == x.rend()) return false;
  const auto& [term, coefficient] = *last;
  const int64_t divisor = term[0]->operands[1]->number;
  const Polynomial one = {{{}, 1}};
  const Polynomial dividend =
      sum(expand(term[0]->operands[0]), one, coefficient > 0 ? 1 - divisor : 0);
  if (!is_within_limit(x, kLargestCoefficient) || !is_within_limit(dividend, kLargestCoefficient) ||
      x.size() > kMostTerms) {
    return false;
  }
  const Polynomial others = sum(sum({}, sum(x, {*last}, -1), divisor), one, divisor - 1);
  return is_natural_without_quotients(sum(others, dividend, coefficient));
}

}  // namespace

bool is_never_negative(Expr x) {
  thread_local int depth = 0;
  if (x->op == Op::Constant) return x->number >= 0;
  if (!x->is_natural && depth < kDeepestProof) {
    ++depth;
    const Polynomial terms = expand(x);
    x->is_natural =
        is_within_limit(terms, 2 * kLargestCompared) && is_natural_without_quotients(terms);
    --depth;
  }
  return x->is_natural.value_or(false);
}

Expr index_function(std::string_view function, const Exprs& x) {
  if (function == "select") {
    if (!x[0]->is_size || known(x[0]) || (x[1]->is_size && x[2]->is_size)) return nullptr;
    return add(x[2], multiply(select(x[0], index(1), index(0)), subtract(x[1], x[2])));
  }
  if (x.size() != 2 || (known(x[0]) && known(x[1]))) return nullptr;
  const Expr a = x[0];
  const Expr b = x[1];
  if (function == "add" || function == "subtract") {
    return build(
        sum(expand_up_to(a, kMostTerms), expand_up_to(b, kMostTerms), function == "add" ? 1 : -1));
  }
  if (function == "multiply") {
    const Polynomial left = expand_up_to(a, kMostTerms);
    return build(times(left, expand_up_to(b, kMostTerms / std::max<size_t>(left.size(), 1))));
  }
  if (function == "floor_divide") return divide_down(a, b);

  const auto exceeds = [](Expr high, Expr low, int64_t by) {
    return is_within_limit(expand(high), kLargestCompared) &&
           is_within_limit(expand(low), kLargestCompared) &&
           is_never_negative(subtract(subtract(high, low), index(by)));
  };
  if (function == "minimum" || function == "maximum") {
    if (a == b) return a;
    if (exceeds(a, b, 0)) return function == "maximum" ? a : b;
    if (exceeds(b, a, 0)) return function == "maximum" ? b : a;
    return verbatim(function, a, b);
  }
  if (function == "lt" || function == "le") {
    const int64_t gap = function == "lt" ? 1 : 0;
    if (exceeds(b, a, gap)) return truth(true);
    if (exceeds(a, b, 1 - gap)) return truth(false);
  } else if (function == "eq" || function == "ne") {
    if (a == b || exceeds(a, b, 1) || exceeds(b, a, 1))
      return truth((a == b) == (function == "eq"));
  }
  return nullptr;
}

Expr clamped(Expr position, Expr extent) {
  const Expr last = subtract(extent, index(1));
  const Expr inside = call("minimum", {call("maximum", {position, index(0)}), last});
  if (inside->is_index) return inside;
  return ExpressionPool::keep({.op = Op::AsIndex, .is_index = true, .operands = {inside, extent}});
}

Expr count(const Shape& shape) {
  Expr total = index(1);
  for (const Expr size : shape) total = multiply(total, size);
  return total;
}

Exprs axes_of(const Shape& shape) {
  Exprs axes;
  for (const Expr size : shape) axes.push_back(axis(axes.size(), size));
  return axes;
}

Expr flatten(const Exprs& position, const Shape& shape) {
  Expr flat = index(0);
  for (size_t d = 0; d < shape.size(); ++d) flat = add(multiply(flat, shape[d]), position.at(d));
  return flat;
}

Exprs unflatten(Expr position, const Shape& shape) {
  Exprs parts(shape.size(), index(0));
  const auto outermost = std::ranges::find_if(shape, [](Expr it) { return known(it) != 1; });
  const size_t first = outermost - shape.begin();
  for (size_t d = shape.size(); d-- > first;) {
    parts[d] = d == first ? position : modulo(position, shape[d]);
    position = floor_divide(position, shape[d]);
  }
  return parts;
}

}  // namespace ocl::graph
