#pragma once

#include "graph/graph.h"

// Builds a graph from calls of PyTorch's functional operators, as torch.export records them. It
// knows them by name, and so needs none of PyTorch. Their results' types and shapes are given.
namespace ocl::graph::aten {

// None, unless one of its fields is set.
struct Argument {
  Tensor tensor = {};
  Expr scalar = nullptr;  // an integer is a size, and a float that is constant has 64 bits
  std::string text = {};
  std::vector<Argument> items = {};
};

struct Call {
  struct Result {
    DType dtype;
    std::optional<Shape> shape;  // not if it follows from this call's data
  };

  std::string name;  // such as "aten.add.Tensor"
  std::map<std::string, Argument, std::less<>> arguments;
  std::vector<Result> results;
  std::string origin;
};

class Importer;
using Tensors = std::vector<Tensor>;
using Rule = std::function<Tensors(Importer&)>;

class Rules {
 public:
  // The names have blanks between them, and lack the "aten." that most have.
  void add_several(std::string_view names, const Rule& rule);
  void add(std::string_view names, const std::function<Tensor(Importer&)>& rule);
  // Null if there is none.
  const Rule* find(std::string_view name) const;

 private:
  std::map<std::string, Rule, std::less<>> table_;
};

const Rules& rules();
void add_pointwise_rules(Rules& rules);
void add_view_rules(Rules& rules);
void add_reduction_rules(Rules& rules);
void add_indexing_rules(Rules& rules);
void add_layer_rules(Rules& rules);
void add_packed_rules(Rules& rules);

class Importer {
 public:
  explicit Importer(Graph& graph) : graph_(graph) {}

  Graph& graph() { return graph_; }
  // A negative size is dynamic.
  Tensor add_input(DType dtype, const std::vector<int64_t>& sizes);
  void add_output(const Tensor& tensor);
  Tensors run(const Call& call);

  // Of the call at hand.
  bool has(std::string_view name) const;
  const Argument& argument(std::string_view name) const;
  Tensor tensor(std::string_view name = "self") const;
  Expr size(std::string_view name) const;
  int64_t integer(std::string_view name) const;
  double real(std::string_view name) const;
  // One item stands for `length` of them.
  Exprs sizes(std::string_view name, size_t length = 1) const;
  // Not negative.
  size_t dim(size_t rank, std::string_view name = "dim") const;
  DType dtype(size_t result = 0) const { return call_->results.at(result).dtype; }
  const Shape& shape(size_t result = 0) const;

  // Equal tensors are one node, so layers share their masks and positions.
  Tensor compute(DType dtype, const Shape& shape, Expr body, const std::string& setting = {});
  // The first result, whose elements are converted to its type.
  Tensor result(Expr body);
  // The source's elements at a position that follows from the shape's axes.
  Tensor view(const Tensor& source, const Shape& shape, const Exprs& position);
  Tensor permuted(const Tensor& source, const std::vector<size_t>& order);
  Tensor expanded(const Tensor& source, const Shape& shape);
  // Where a tensor that broadcasts to the shape is read.
  Exprs broadcast(const Shape& own, const Shape& shape);
  // Of a tensor or a scalar, at each position of the shape.
  Expr element(std::string_view name, const Shape& shape);

  void require_equal(Expr a, Expr b);
  void check(Expr holds, const Shape& shape, const std::string& complaint);
  void check_divisor(Expr divisor, const Shape& shape);
  // An index from data. One outside the extent is reported as in eager mode.
  Expr checked_index(Expr position, Expr extent, const Shape& shape, bool wraps = false);

 private:
  Graph& graph_;
  const Call* call_ = nullptr;
  std::map<std::tuple<Expr, DType, Shape, std::string>, Node*> computed_;
};

// As a tensor of that type would hold it, in the type that it is computed in.
Expr held_as(Expr x, DType stored);
size_t wrapped_dim(int64_t dim, size_t rank);
// A tensor of no dimensions is treated as one of a single element.
Tensor at_least_1d(Tensor tensor);

}  // namespace ocl::graph::aten
