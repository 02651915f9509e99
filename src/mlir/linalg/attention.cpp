#include <algorithm>
#include <cmath>
#include <numbers>

#include "mlir/linalg/structured.h"

// Attention with its scores stored, because a region may change them, and a row that sees nothing
// is NaN.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;

// Some of a nest's loops, as the axes of a tensor. The others may be one axis together.
class LoopRoles {
 public:
  LoopRoles(const Shape& extents, const std::function<bool(size_t)>& belongs) {
    for (size_t i = 0; i < extents.size(); ++i) {
      if (!belongs(i)) continue;
      members_.push_back(i);
      shape_.push_back(extents[i]);
    }
  }

  const Shape& shape() const { return shape_; }
  Expr size() const { return count(shape_); }
  void set(Exprs& loops, const Exprs& position) const {
    for (size_t i = 0; i < members_.size(); ++i) loops[members_[i]] = position[i];
  }
  void set_flat(Exprs& loops, Expr position) const { set(loops, unflatten(position, shape_)); }
  Exprs get(const Exprs& loops) const {
    Exprs position;
    for (const size_t i : members_) position.push_back(loops[i]);
    return position;
  }

 private:
  std::vector<size_t> members_;
  Shape shape_;
};

// The operands are the query, the key, the value, perhaps a scale, perhaps a mask, and the result.
// A mask of truths hides where it is false.
void attend(Importer& in, const Structured& nest, Expr scale, std::optional<size_t> mask,
            const std::function<Expr(Expr)>& modify) {
  const Shape extents = extents_of(in, nest);
  const size_t out = nest.maps.size() - 1;
  const DType dtype = compute_type(in.tensor(0).node->dtype);
  require<Unsupported>(is_float(dtype), "it takes floats of 16 bits or more");
  const auto has = [&](size_t operand, size_t i) {
    return std::ranges::count(nest.maps[operand], loop(i)) > 0;
  };
  for (const Exprs& map : nest.maps) {
    require<Unsupported>(std::ranges::all_of(map, [](Expr it) { return it->op == Op::Axis; }),
                         "each dimension must follow one loop");
  }
  const LoopRoles rows(extents, [&](size_t i) {
    return has(out, i) && (has(0, i) || has(1, i) || (mask && has(*mask, i)));
  });
  const LoopRoles features(extents, [&](size_t i) { return !has(out, i) && has(0, i); });
  const LoopRoles keys(extents, [&](size_t i) { return !has(out, i) && !has(0, i); });
  Exprs loops(extents.size(), index(0));
  const auto element = [&](size_t operand) {
    Exprs position = nest.maps[operand];
    for (Expr& it : position) it = loops[it->number];
    return in.tensor(operand).at(position);
  };

  Shape square = rows.shape();
  square.push_back(keys.size());
  rows.set(loops, axes_of(square));
  keys.set_flat(loops, axes_of(square).back());
  features.set_flat(loops, axis(kInnerAxis, features.size()));
  Expr score = product(features.size(), element(0), cast(element(1), dtype));
  score = cast(
      modify(multiply(score, scale != nullptr ? cast(scale, dtype)
                                              : call("rsqrt", {cast(features.size(), dtype)}))),
      dtype);
  if (mask) {
    const Expr given = element(*mask);
    score = is_float(given->dtype)
                ? add(score, cast(given, dtype))
                : select(cast(given, DType::Bool), score, literal(dtype, -HUGE_VAL));
  }
  const Tensor weights =
      in.compute(dtype, square, softmax(in, in.compute(dtype, square, score), square.size() - 1));

  Shape shape;
  for (const Expr it : nest.maps[out]) {
    loops[it->number] = axis(shape.size(), extents[it->number]);
    shape.push_back(extents[it->number]);
  }
  Exprs row = rows.get(loops);
  row.push_back(axis(kInnerAxis, keys.size()));
  keys.set_flat(loops, row.back());
  const Expr sum = product(keys.size(), weights.at(row), cast(element(2), dtype));
  in.give(in.compute(shape, Element(in.result_type()).hold(sum)));
}

// Tensors are (batch..., position, feature).
void import_torch_attention(Importer& in, const Operation& operation) {
  for (const auto& [name, setting] : operation.attributes) {
    require<Unsupported>(name == "operandSegmentSizes", "'{}' is not supported", name);
  }
  const size_t rank = in.tensor(0).shape.size();
  require<Unsupported>(rank >= 2, "its tensors must have 2 dimensions or more");
  enum : uint8_t { Queries, Features, Keys, Outputs };
  const auto map = [&](size_t row, size_t column) {
    Exprs loops = first_loops(rank - 2);
    loops.insert(loops.end(), {loop(rank - 2 + row), loop(rank - 2 + column)});
    return loops;
  };
  Structured nest = {rank + 2, {map(Queries, Features), map(Keys, Features), map(Keys, Outputs)}};
  const bool has_mask = operation.operands.size() == 5;
  if (has_mask) nest.maps.push_back(map(Queries, Keys));
  nest.maps.push_back(map(Queries, Outputs));
  attend(in, nest, nullptr, has_mask ? std::optional<size_t>(3) : std::nullopt, std::identity());
}

void import_iree_attention(Importer& in, const Operation& operation) {
  for (const auto& [name, setting] : operation.attributes) {
    require<Unsupported>(name == "indexing_maps" || name.ends_with("_config") ||
                             name == "compilation_info" || name == "operandSegmentSizes",
                         "'{}' is not supported", name);
  }
  const Structured nest = given_maps(in, operation);
  const size_t operands = operation.operands.size();
  require(nest.maps.size() == operands && (operands == 5 || operands == 6),
          "it takes 5 or 6 operands, each with a map");
  const Element type(in.type_of(operation.regions.at(0).at(0).arguments.at(0)));
  const RegionFunction modify(in, operation, {type.stored});
  // IREE gives its region the scores in base 2, unless it is told not to use exp2.
  const Attribute* settings = operation.find("decomposition_config");
  const bool is_natural = settings != nullptr && settings->entries.contains("use_exp2") &&
                          settings->entries.at("use_exp2")->integer == 0;
  const auto modified = [&](Expr score) {
    if (modify.result()->op == Op::Unknown) return score;
    const Expr base = literal(score->dtype, is_natural ? 1 : std::numbers::log2e);
    const Expr result = modify({cast(multiply(score, base), compute_type(type.stored))});
    return call("divide", {cast(result, score->dtype), base});
  };
  attend(in, nest, in.scalar(3), operands == 6 ? std::optional<size_t>(4) : std::nullopt, modified);
}

}  // namespace

void add_attention_rules(Rules& rules) {
  rules["tm_tensor.attention"] = import_torch_attention;
  rules["iree_linalg_ext.attention"] = import_iree_attention;
}

}  // namespace ocl::mlir::linalg
