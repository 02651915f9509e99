#include "torch_ocl/module.h"

#include "graph/module/host_array.h"
#include "mlir/linalg/compiler.h"

namespace torch_ocl {

using namespace ocl::graph;

struct Module::State : Executable {
  using Executable::Executable;
};

Module::Module(const std::string& path, int device, const std::string& weights)
    : state_(std::make_shared<State>(ocl::mlir::linalg::open_module(path), device,
                                     weights.empty() ? std::nullopt : std::optional(weights))) {}

std::vector<std::string> Module::functions() const { return state_->file().function_names(); }

void Module::reset() const { state_->reset(); }

std::vector<Array> Module::call(const std::string& function,
                                const std::vector<Array>& inputs) const {
  HostArrays given;
  for (const auto& [type, shape, bytes] : inputs)
    given.push_back({parse_element(type), shape, bytes});
  const OwnedTensors uploaded(state_->device(), given);
  std::vector<Array> results;
  for (HostArray& it :
       ocl::graph::call(*state_, state_->file().function(function), uploaded).download()) {
    results.push_back({element_name(it.dtype), std::move(it.shape), std::move(it.bytes)});
  }
  return results;
}

}  // namespace torch_ocl
