#pragma once

#include <memory>

#include "graph/indices.h"

// A function on tensors, each of which is defined by what its elements are.
namespace ocl::graph {

// A constant's bytes. They are made only when the module is written, and one constant at a time.
struct Data {
  int64_t bytes;
  std::function<std::string()> make;
};

struct Node {
  size_t id = 0;
  DType dtype = DType::F32;
  Shape shape;
  Expr body = nullptr;  // of its axes; null for an input or a constant
  std::shared_ptr<const Data> data = {};
  std::vector<std::string> origins = {};      // places in the source
  std::optional<std::string> assertion = {};  // all elements are true, or this is the complaint
  bool is_output = false;
  bool is_opaque = false;  // neither fused nor taken for a constant
  bool is_evaluated_once = false;
  // It may be a step from stored integers to weights, which a product takes as it loads.
  bool is_decoded = false;

  // The nodes that its body reads, each once.
  std::vector<Node*> sources() const;
  bool is_result() const { return is_output || assertion; }
  double elements() const { return estimate(count(shape)); }
};

// A node's elements under any shape of as many.
struct Tensor {
  Node* node = nullptr;
  Shape shape;

  Expr at(const Exprs& position, Expr mask = truth(true)) const;
  Expr buffer() const;
};

// Drivers are slow to compile a longer chain, and walking one takes as much stack.
constexpr int kLongestChain = 200;

struct Graph {
  struct Requirement {
    Expr holds;  // of sizes
    std::string complaint;
  };

  std::string name;
  std::vector<std::unique_ptr<Node>> nodes = {};  // each after those that it reads
  std::vector<Node*> inputs = {};                 // a size that is not constant is a new symbol
  std::vector<Node*> outputs = {};                // computed, and read by no other
  std::vector<Requirement> requirements = {};

  // A body with a long chain of operations is cut into several nodes.
  Tensor add(Node node);
  // This one cuts nothing.
  Tensor append(Node node);
};

// Constants appear as their sizes.
std::string to_string(const Graph& graph);

}  // namespace ocl::graph
