#pragma once

#include "graph/module/executable.h"

namespace ocl::graph {

// These two have -1 for a size that depends on the call.
std::vector<int64_t> constant_sizes(const Function& function);
DeviceTensors declared_inputs(const Function& function);

// The value of each size. Throws, and names the cause, unless the function can take these inputs.
std::vector<int64_t> sizes_for(const Function& function, const DeviceTensors& inputs);
// Works out again those that follow from others.
void derive_sizes(const Function& function, std::vector<int64_t>& sizes);

int64_t bytes_of(const Buffer& buffer, const std::vector<int64_t>& sizes);
DeviceTensor tensor_of(const Buffer& buffer, const std::vector<int64_t>& sizes);

// MLIR's integers have no sign, so either kind stands for the other.
bool is_same_type(ir::DType a, ir::DType b);

}  // namespace ocl::graph
