#pragma once

#include "triton/program.h"

namespace ocl::mlir::triton {

// After inlining.
constexpr size_t kMaxNodes = 200'000;

// Adds nodes and statements to a program, and checks that their shapes and types fit.
class Graph {
 public:
  explicit Graph(Program& program) : program_(program), open_(&program.body) {}

  Node* add(Node node);
  Node& edit(const Node* node) { return program_.nodes[node->id]; }
  void append(Statement statement) { open_->statements.push_back(std::move(statement)); }
  // Statements go to `body` while `fill` runs.
  void inside(Body& body, const std::function<void()>& fill);

  const Node* constant(DType dtype, ir::Number number, const Shape& shape = {});
  const Node* input(int which, DType dtype);
  const Node* stored(DType dtype, const Shape& shape);
  // Each element's row-major index.
  const Node* index(const Shape& shape);

  const Node* map(const ScalarFunction& function, const Nodes& operands,
                  Algebra algebra = Algebra::None, bool is_signed = false);
  // An operation of arith, with the first operand's type unless another is given.
  const Node* arith(std::string_view name, const Nodes& operands);
  const Node* arith(std::string_view name, const Nodes& operands, DType result);
  const Node* arith(std::string_view name, const Nodes& operands, const ScalarFunction& function);
  const Node* compare(std::string_view predicate, const Node* a, const Node* b);
  const Node* select(const Node* condition, const Node* a, const Node* b);
  const Node* to_64_bits(const Node* integer);

  const Node* view(const Node* node, const Shape& shape, std::vector<int> sources);
  const Node* reshape(const Node* node, const Shape& shape);
  // Dimension d of the result is order[d] of the node.
  const Node* transpose(const Node* node, const std::vector<int64_t>& order);
  // Repeats each element, along every dimension that `shape` has longer. Also takes a scalar.
  const Node* broadcast(const Node* node, const Shape& shape);
  // A vector, lying along one dimension of `shape`.
  const Node* along(const Node* vector, const Shape& shape, size_t dim);
  // The scalar that all its elements are, or null.
  const Node* uniform(const Node* node);

 private:
  Program& program_;
  Body* open_;
};

}  // namespace ocl::mlir::triton
