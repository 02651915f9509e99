#pragma once

#include "graph/graph.h"

// What a graph has besides pure tensors: variables, jumps, and sizes that the host reads from data.
// Other nodes never read a variable, only a snapshot of it. So they stay in SSA form, and can be
// fused without regard to assignments. passes/in_place.cpp later removes most of the copies.
namespace ocl::graph {

Tensor snapshot(Graph& graph, const Tensor& variable);
void assign(Graph& graph, const Tensor& variable, const Tensor& value);

// An integer or a truth as a size. Unless it is one already, the host waits for the device.
Expr as_size(Graph& graph, Expr scalar);

// A place that jumps lead to, and the values that they bring.
class Label {
 public:
  struct Parameter {
    DType dtype;
    Shape shape;  // null for a size that may differ from jump to jump
  };
  struct Arguments {
    std::vector<Tensor> tensors;
    Exprs sizes;
  };

  explicit Label(Graph& graph, const std::vector<Parameter>& tensors = {}, size_t sizes = 0);

  void jump(const Arguments& arguments = {});
  // Goes on to what follows unless the condition holds.
  void jump_if(Expr condition, const Arguments& arguments = {});
  // Puts the label here.
  Arguments place();

 private:
  Graph& graph_;
  Expr number_;
  Arguments variables_;
  std::set<Expr> changing_;
};

// Runs `step` on each position below `steps`, as a loop that is kept. The state keeps its shapes.
std::vector<Tensor> fold(
    Graph& graph, Expr steps, const std::vector<Tensor>& initial,
    const std::function<std::vector<Tensor>(Expr position, const std::vector<Tensor>& state)>&
        step);

}  // namespace ocl::graph
