#include "graph/module_builder.h"

#include "graph/module/file.h"
#include "kernels/fused/program.h"

namespace ocl::graph {

Tensor ModuleBuilder::variable(Graph& graph, const Variable& declared) {
  const auto [entry, is_new] = variable_numbers_.emplace(declared.name, module_.variables.size());
  if (is_new) module_.variables.push_back(declared);
  const Variable& kept = module_.variables[entry->second];
  require(kept.dtype == declared.dtype && kept.shape == declared.shape, "{} has two types",
          declared.name);
  Tensor& tensor = graph.variables[entry->second];
  if (tensor.node == nullptr) {
    Shape shape;
    for (const int64_t size : declared.shape) shape.push_back(index(size));
    tensor = graph.append(
        {.dtype = declared.dtype, .shape = shape, .is_opaque = true, .variable = entry->second});
  }
  return tensor;
}

void ModuleBuilder::add(Graph& graph, const PassOptions& options, bool is_initializer) {
  run_passes(graph, options);
  const Function& function = (is_initializer ? module_.initializers : module_.functions)
                                 .emplace_back(lower(graph, weights_));
  std::set<std::string_view> programs;
  for (const auto* list : {&function.setup, &function.dispatches}) {
    for (const Dispatch& it : *list) {
      if (it.routine == Dispatch::kFused && programs.insert(it.program).second) {
        kernels::fused::parse(it.program);
      }
    }
  }
}

void ModuleBuilder::write(std::FILE* file) const { write_module(file, module_, weights_); }

}  // namespace ocl::graph
