#include <utility>

#include "triton/import/importer.h"

namespace ocl::mlir::triton {
namespace {

using ir::Value;
using X = const ir::Values&;

void check_same_shapes(const Nodes& inputs) {
  require(!inputs.empty(), "it has too few operands");
  for (const Node* input : inputs) {
    require(input->shape == inputs[0]->shape, "the operands' shapes differ");
  }
}

}  // namespace

// The operation's region, whose arguments are single elements of the types of `like`.
Body Importer::scalar_body(const Nodes& like) {
  const Region& blocks = region(0);
  require(blocks[0].arguments.size() == like.size(), "its region has the wrong arguments");
  const bool outer = std::exchange(is_in_scalar_body_, true);
  const size_t first_node = program_.nodes.size();
  Body body;
  graph_.inside(body, [&] {
    Items arguments;
    for (size_t i = 0; i < like.size(); ++i) {
      const Node* element = body.arguments.emplace_back(graph_.stored(like[i]->dtype, {}));

      arguments.push_back(item_of(element, module_.type_of(blocks[0].arguments[i])));
    }
    for (const Item& result : import_region(blocks, arguments)) {
      body.yields.push_back(result.origin ? address_of(result) : result.parts[0]);
    }
  });
  is_in_scalar_body_ = outer;
  for (size_t id = first_node; id < program_.nodes.size(); ++id) {
    const Node& node = program_.nodes[id];
    require<Unsupported>(node.bits() == 0 && node.sources.empty(),
                         "a function on single elements cannot use blocks");
  }
  return body;
}

void Importer::append_with_results(Statement statement) {
  const Nodes outputs = statement.outputs;
  require(!outputs.empty(), "it has no results");
  append(std::move(statement));
  for (size_t i = 0; i < outputs.size(); ++i) set_result(outputs[i], i);
}

void Importer::reduce_or_scan() {
  const bool reduces = op_->name == "tt.reduce";
  Statement statement = {reduces ? Action::Reduce : Action::Scan, operands()};
  const Nodes& inputs = statement.inputs;
  check_same_shapes(inputs);
  Shape shape = inputs[0]->shape;
  const auto axis = static_cast<size_t>(integer(*op_, "axis"));
  require(axis < shape.size(), "there is no such axis");
  statement.which = static_cast<int>(axis);
  statement.is_reversed = op_->find("reverse") != nullptr && integer(*op_, "reverse") != 0;
  Nodes both = inputs;
  both.insert(both.end(), inputs.begin(), inputs.end());
  const Nodes yields = statement.bodies.emplace_back(scalar_body(both)).yields;
  require(yields.size() == inputs.size(), "its region must give a value for each operand");
  if (reduces) shape.erase(axis);
  for (size_t i = 0; i < inputs.size(); ++i) {
    require(yields[i]->dtype == inputs[i]->dtype && yields[i]->bits() == 0,
            "its region gives the wrong type");
    statement.outputs.push_back(graph_.stored(inputs[i]->dtype, shape));
  }
  append_with_results(std::move(statement));
}

// Triton does not say which elements make a pack, so each element fills one by itself.
void Importer::apply() {
  const auto pack = static_cast<size_t>(integer(*op_, "pack"));
  require(pack >= 1 && pack <= region(0)[0].arguments.size(), "its region does not take a pack");
  Statement statement = {Action::Apply};
  for (const Node* input : operands()) statement.inputs.insert(statement.inputs.end(), pack, input);
  check_same_shapes(statement.inputs);
  Body& body = statement.bodies.emplace_back(scalar_body(statement.inputs));
  const Nodes packs = std::exchange(body.yields, {});
  for (size_t i = 0; i < packs.size(); i += pack) {
    require(packs[i]->bits() == 0, "its region must give single elements");
    body.yields.push_back(packs[i]);
    statement.outputs.push_back(graph_.stored(packs[i]->dtype, statement.inputs[0]->shape));
  }
  append_with_results(std::move(statement));
}

// Each bin counts its own elements, which needs no atomics.
void Importer::histogram() {
  const Node* values = operand(0);
  const Shape bins = shape_of(result_type());
  const Shape pairs = {bits_of(bins), values->bits()};
  const Node* bin = graph_.along(graph_.index(bins), pairs, 0);
  const Node* value = graph_.along(values, pairs, 1);
  Nodes x = {bin, value};
  if (op_->operands.size() > 1) x.push_back(graph_.along(operand(1), pairs, 1));
  const auto counts = [](X x) {
    const bool is_wide = byte_size(x[1].dtype()) > 4;
    const Value hit = is_wide ? eq(cast_like(x[0], x[1]), x[1]) : eq(x[0], cast_like(x[1], x[0]));
    return cast(x.size() > 2 ? hit & x[2] : hit, DType::U32);
  };
  Statement sum = {.action = Action::Reduce,
                   .inputs = {graph_.map(counts, x)},
                   .outputs = {graph_.stored(DType::U32, {pairs[0]})},
                   .bodies = {{{graph_.stored(DType::U32, {}), graph_.stored(DType::U32, {})}}},
                   .which = 1};
  Body& add = sum.bodies[0];
  graph_.inside(add, [&] { add.yields = {graph_.arith("arith.addi", add.arguments)}; });
  append_with_results(std::move(sum));
}

}  // namespace ocl::mlir::triton
