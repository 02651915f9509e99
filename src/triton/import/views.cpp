#include "triton/import/importer.h"

namespace ocl::mlir::triton {

void Importer::view() {
  Item moved = operand_item(0);
  const Node*& node = moved.parts[0];
  const Shape shape = shape_of(result_type());
  if (op_->name == "tt.trans") {
    node = graph_.transpose(node, integers(*op_, "order"));
  } else if (op_->name == "tt.splat" || op_->name == "tt.broadcast") {
    node = graph_.broadcast(node, shape);
  } else {
    node = graph_.reshape(node, shape);
  }
  bind(op_->results, {moved});
}

// One bit of the index chooses the operand: the lowest for a join, the highest for a concatenation.
void Importer::join() {
  const Shape shape = shape_of(result_type());
  const Node* first = operand(0);
  const Node* second = operand(1);
  const int bits = first->bits();
  require(first->shape == second->shape && bits_of(shape) == bits + 1, "the shapes do not fit");
  const bool joins = op_->name == "tt.join";
  std::vector<int> sources(bits);
  std::iota(sources.begin(), sources.end(), joins ? 1 : 0);
  const Node* side = graph_.view(graph_.index({1}), shape, {joins ? 0 : bits});
  const Node* is_first = graph_.compare("eq", side, graph_.constant(DType::U32, 0));
  const Node* wide_first = graph_.view(first, shape, sources);
  set_result(graph_.select(is_first, wide_first, graph_.view(second, shape, sources)));
}

void Importer::split() {
  const Node* pairs = operand(0);
  const Shape shape = shape_of(result_type());
  require(pairs->bits() == bits_of(shape) + 1, "the shapes do not fit");
  std::vector<int> sources(pairs->bits());
  std::iota(sources.begin() + 1, sources.end(), 0);
  for (size_t i = 0; i < 2; ++i) {
    sources[0] = i == 0 ? Node::kZero : Node::kOne;
    set_result(graph_.view(pairs, shape, sources), i);
  }
}

void Importer::gather() {
  const Node* source = operand(0);
  const Node* indices = operand(1);
  const auto axis = static_cast<size_t>(integer(*op_, "axis"));
  require(axis < source->shape.size() && axis < indices->shape.size(), "there is no such axis");
  Shape expected = source->shape;
  expected[axis] = indices->shape[axis];
  require(indices->shape == expected && is_integer(indices->dtype), "the indices do not fit");
  set_result(graph_.add({.kind = Node::Kind::Gather,
                         .dtype = source->dtype,
                         .shape = indices->shape,
                         .operands = {source, indices},
                         .which = static_cast<int>(axis)}));
}

}  // namespace ocl::mlir::triton
