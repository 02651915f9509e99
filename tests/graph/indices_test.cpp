#include "graph/indices.h"

#include <gtest/gtest.h>

#include <random>

#include "graph/module/sizes.h"

namespace ocl::graph {
namespace {

constexpr size_t kPoints = 24;
using Values = std::array<int64_t, kPoints>;

// An index as it was simplified, and what it is at each point without any simplification.
struct Sampled {
  Expr index;
  Values values;
};

Expr symbol(int64_t number, std::string_view name = {}) {
  return ExpressionPool::keep({Op::Symbol, DType::I64, true, name, number});
}

class RandomIndices {
 public:
  explicit RandomIndices(unsigned seed) : random_(seed) {
    const Sampled rows = leaf(symbol(0), [&](size_t) { return between(1, 12); });
    const Sampled columns = leaf(symbol(1), [&](size_t) { return between(1, 12); });
    leaf(symbol(2), [&](size_t) { return between(0, 12); });
    leaf(symbol(3, kSigned), [&](size_t) { return between(-12, 12); });
    extents_ = {rows, constant(between(2, 9)), apply("minimum", columns, constant(between(2, 9)))};
    for (size_t d = 0; d < extents_.size(); ++d) {
      const Sampled& extent = extents_[d];
      leaf(axis(d, extent.index), [&](size_t at) { return between(0, extent.values[at] - 1); });
    }
  }

  Sampled draw(int depth) {
    constexpr std::array kFunctions = {"add",     "subtract",     "multiply", "minimum",
                                       "maximum", "floor_divide", "modulo"};
    if (depth == 0 || between(0, 5) == 0) {
      return between(0, 2) == 0 ? constant(between(-4, 12)) : one_of(leaves_);
    }
    const std::string_view function = one_of(kFunctions);
    const Sampled first = draw(depth - 1);
    if (function == "floor_divide") return apply(function, first, one_of(extents_));
    if (function != "modulo") return apply(function, first, draw(depth - 1));
    const Sampled period = one_of(extents_);
    return apply("subtract", first,
                 apply("multiply", period, apply("floor_divide", first, period)));
  }

  static Sampled apply(std::string_view function, const Sampled& a, const Sampled& b) {
    return {call(function, {a.index, b.index}), computed(function, {a.values, b.values})};
  }

  Values evaluate(Expr x) const {
    if (x->op == Op::Constant) return constant(x->number).values;
    if (x->op != Op::Call) return std::ranges::find(leaves_, x, &Sampled::index)->values;
    std::vector<Values> operands;
    operands.reserve(x->operands.size());
    for (const Expr it : x->operands) operands.push_back(evaluate(it));
    return computed(x->name, operands);
  }

 private:
  static Values computed(std::string_view function, const std::vector<Values>& x) {
    const SizeFunction compute = find_size_function(function);
    Values result;
    for (size_t at = 0; at < kPoints; ++at) result[at] = compute({x.at(0)[at], x.at(1)[at]});
    return result;
  }

  static Sampled constant(int64_t value) {
    Sampled result = {index(value), {}};
    result.values.fill(value);
    return result;
  }

  Sampled leaf(Expr x, const std::function<int64_t(size_t)>& value_at) {
    Values values;
    for (size_t at = 0; at < kPoints; ++at) values[at] = value_at(at);
    return leaves_.emplace_back(Sampled{x, values});
  }

  int64_t between(int64_t low, int64_t high) {
    return std::uniform_int_distribution(low, high)(random_);
  }

  template <class List>
  List::value_type one_of(const List& list) {
    return list[between(0, std::ssize(list) - 1)];
  }

  std::mt19937 random_;
  std::vector<Sampled> leaves_;
  std::vector<Sampled> extents_;
};

TEST(Indices, KeepTheirValuesWhenSimplified) {
  for (unsigned seed = 0; seed < 4000; ++seed) {
    const ExpressionPool pool;
    RandomIndices indices(seed);
    const Sampled a = indices.draw(3);
    const Sampled b = indices.draw(static_cast<int>(seed % 3));
    ASSERT_EQ(indices.evaluate(a.index), a.values) << "seed " << seed;
    for (const std::string_view test : {"eq", "lt", "le"}) {
      const Sampled result = RandomIndices::apply(test, a, b);
      ASSERT_EQ(indices.evaluate(result.index), result.values) << test << ", seed " << seed;
    }
  }
}

TEST(Indices, ACappedSizeMayBeBelowItsCap) {
  const ExpressionPool pool;
  const Expr capped = call("minimum", {symbol(0), index(255)});
  EXPECT_EQ(known(call("lt", {index(100), capped})), std::nullopt);
  EXPECT_EQ(known(call("le", {capped, index(255)})), 1);
  EXPECT_EQ(known(is_within(axis(0, capped), capped)), 1);
}

}  // namespace
}  // namespace ocl::graph
