#include "graph/control.h"

#include "graph/module/module.h"
#include "support/error.h"

namespace ocl::graph {

Tensor snapshot(Graph& graph, const Tensor& variable) {
  return graph.append({.dtype = variable.node->dtype,
                       .shape = variable.shape,
                       .body = variable.at(axes_of(variable.shape)),
                       .is_opaque = true});
}

void assign(Graph& graph, const Tensor& variable, const Tensor& value) {
  require(variable.node->dtype == value.node->dtype && variable.shape.size() == value.shape.size(),
          "a value does not have the type of what it is assigned to");
  graph.append({.dtype = value.node->dtype,
                .shape = value.shape,
                .body = value.at(axes_of(value.shape)),
                .origins = value.node->origins,
                .is_opaque = true,
                .is_effect = true,
                .home = variable.node});
}

Expr as_size(Graph& graph, Expr scalar) {
  if (scalar->is_size && (scalar->is_index || scalar->dtype == DType::Bool)) return scalar;
  require(!is_float(scalar->dtype), "a size must be an integer");
  require<Unsupported>(scalar->axes == 0, "a size cannot differ from element to element");
  if (known(scalar)) return index(scalar->number);
  Expr& size = graph.read_sizes[scalar];
  if (size == nullptr) {
    const Tensor stored = graph.add({.dtype = DType::I64, .body = cast(scalar, DType::I64)});
    size = graph.new_register(true);
    graph.add_step(Dispatch::kRead, {stored.buffer(), size});
  }
  return scalar->dtype == DType::Bool ? call("ne", {size, index(0)}) : size;
}

Label::Label(Graph& graph, const std::vector<Parameter>& tensors, size_t sizes)
    : graph_(graph), number_(index(graph.labels++)) {
  for (auto [dtype, shape] : tensors) {
    for (Expr& size : shape) {
      if (size == nullptr) changing_.insert(size = graph.new_register(false));
    }
    variables_.tensors.push_back(graph.append({.dtype = dtype, .shape = shape, .is_opaque = true}));
  }
  while (variables_.sizes.size() < sizes) variables_.sizes.push_back(graph.new_register(true));
}

void Label::jump(const Arguments& arguments) {
  require(arguments.tensors.size() == variables_.tensors.size(), "it takes {} values, and not {}",
          variables_.tensors.size(), arguments.tensors.size());
  Exprs pairs;
  for (size_t i = 0; i < arguments.tensors.size(); ++i) {
    const Tensor& variable = variables_.tensors[i];
    const Shape& given = arguments.tensors[i].shape;
    for (size_t d = 0; d < variable.shape.size(); ++d) {
      if (changing_.contains(variable.shape[d])) {
        pairs.insert(pairs.end(), {variable.shape[d], given.at(d)});
      } else {
        graph_.require_that(call("eq", {variable.shape[d], given.at(d)}),
                            "a value that a jump carries has the wrong size");
      }
    }
    assign(graph_, variable, arguments.tensors[i]);
  }
  for (size_t i = 0; i < variables_.sizes.size(); ++i) {
    pairs.insert(pairs.end(), {variables_.sizes[i], arguments.sizes.at(i)});
  }
  if (!pairs.empty()) graph_.add_step(Dispatch::kSet, pairs);
  graph_.add_step(Dispatch::kJump, {truth(true), number_});
  ++graph_.block;
}

void Label::jump_if(Expr condition, const Arguments& arguments) {
  require(condition->dtype == DType::Bool, "its condition must be of type i1");
  condition = as_size(graph_, condition);
  if (variables_.tensors.empty() && variables_.sizes.empty()) {
    graph_.add_step(Dispatch::kJump, {condition, number_});
    ++graph_.block;
    return;
  }
  Label otherwise(graph_);
  otherwise.jump_if(call("eq", {condition, truth(false)}));
  jump(arguments);
  otherwise.place();
}

Label::Arguments Label::place() {
  ++graph_.block;
  graph_.forget_path();
  graph_.add_step(kLabel, {number_});
  Arguments arrived = variables_;
  for (Tensor& it : arrived.tensors) it = snapshot(graph_, it);
  return arrived;
}

std::vector<Tensor> fold(
    Graph& graph, Expr steps, const std::vector<Tensor>& initial,
    const std::function<std::vector<Tensor>(Expr, const std::vector<Tensor>&)>& step) {
  std::vector<Label::Parameter> parameters;
  parameters.reserve(initial.size());
  for (const Tensor& it : initial) parameters.push_back({it.node->dtype, it.shape});
  Label again(graph, parameters, 1);
  Label done(graph);
  again.jump({initial, {index(0)}});
  const auto [state, counter] = again.place();
  done.jump_if(call("le", {steps, counter[0]}));
  again.jump({step(call("maximum", {counter[0], index(0)}), state), {add(counter[0], index(1))}});
  done.place();
  return state;
}

}  // namespace ocl::graph
