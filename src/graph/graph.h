#pragma once

#include <map>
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
  Expr body = nullptr;  // of its axes; null for an input, a constant or a variable
  std::shared_ptr<const Data> data = {};
  std::vector<std::string> origins = {};      // places in the source
  std::optional<std::string> assertion = {};  // all elements are true, or this is the complaint
  bool is_output = false;
  bool is_opaque = false;  // neither fused nor taken for a constant
  bool is_evaluated_once = false;
  // It may be a step from stored integers to weights, which a product takes as it loads.
  bool is_decoded = false;
  bool is_effect = false;                // an assignment, or a step that the host takes
  Node* home = nullptr;                  // the variable whose memory it is stored in
  std::optional<int64_t> variable = {};  // which of the module's it is
  std::string setting = {};              // a routine's
  int block = 0;                         // nodes of one block have no jump or label between them

  // The nodes that its body reads, each once.
  std::vector<Node*> sources() const;
  bool is_result() const { return is_output || assertion || is_effect; }
  // The module's, or a loop's. One that is not opaque never changes, and is as good as a constant.
  bool is_variable() const { return body == nullptr && is_opaque; }
  const Node& storage() const { return home != nullptr ? *home : *this; }
  // The node whose elements it has, all and in order; or null.
  Node* copied() const;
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

// The step that marks where jumps lead.
constexpr std::string_view kLabel = "label";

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
  std::map<int64_t, Tensor> variables = {};  // until the passes run
  int block = 0;
  int64_t labels = 0;
  int64_t symbols = 0;
  bool has_registers = false;
  bool is_fused = false;  // small nodes then share launches too
  // What every path to this place has seen to.
  std::map<Expr, Expr> read_sizes = {};
  std::set<std::pair<Expr, Shape>> checked = {};

  // A body with a long chain of operations is cut into several nodes.
  Tensor add(Node node);
  // This one cuts nothing.
  Tensor append(Node node);
  // One of the host's, which Dispatch names.
  void add_step(std::string_view step, Exprs operands, std::string setting = {});

  Expr new_symbol();
  Expr new_register(bool is_signed);
  // Of sizes. The host sees to it before anything runs if it can, and else here.
  void require_that(Expr holds, const std::string& complaint);
  // Has a kernel check `holds` at each position. With a `reporter`, which is a function of fused
  // kernels that also takes the `shown` values, the complaint is only the kernel's name.
  void check(Expr holds, const Shape& shape, const std::string& complaint,
             const std::string& origin, std::string_view reporter = {}, Exprs shown = {});
  void forget_path();
};

// Constants appear as their sizes.
std::string to_string(const Graph& graph);

}  // namespace ocl::graph
