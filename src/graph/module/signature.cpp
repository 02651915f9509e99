#include "graph/module/signature.h"

#include "graph/module/host_array.h"
#include "graph/module/sizes.h"
#include "support/error.h"

namespace ocl::graph {
namespace {

void check_inputs(const Function& function, const DeviceTensors& inputs) {
  const DeviceTensors declared = declared_inputs(function);
  if (inputs.size() != declared.size()) {
    std::vector<std::string> types;
    for (const DeviceTensor& it : declared) types.push_back(it.type());
    fail("{}({}) takes {} input{}, but was given {}", function.name, join(types), declared.size(),
         declared.size() == 1 ? "" : "s", inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool has_type = is_same_type(declared[i].dtype, inputs[i].dtype);
    const auto fits = [](int64_t wanted, int64_t given) { return wanted < 0 || wanted == given; };
    if (has_type && std::ranges::equal(declared[i].shape, inputs[i].shape, fits)) continue;
    fail("input {} of {} has the wrong {}: it is {}, and must be {}", i, function.name,
         has_type ? "shape" : "type", inputs[i].type(), declared[i].type());
  }
}

}  // namespace

int64_t DeviceTensor::bytes() const {
  int64_t total = byte_size(dtype);
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(total, size, &total)) {
      fail("a tensor of {} has a size that is negative or too large", type());
    }
  }
  return total;
}

std::string DeviceTensor::type() const {
  std::string words;
  for (const int64_t size : shape) words += size < 0 ? "?x" : text("{}x", size);
  return words + element_name(dtype);
}

bool is_same_type(DType a, DType b) {
  return a == b || (is_integer(a) && is_integer(b) && byte_size(a) == byte_size(b));
}

std::vector<int64_t> constant_sizes(const Function& function) {
  std::vector<int64_t> constants;
  constants.reserve(function.sizes.size());
  for (const Size& it : function.sizes) {
    constants.push_back(it.function == Size::kConstant ? it.operands[0] : -1);
  }
  return constants;
}

DeviceTensors declared_inputs(const Function& function) {
  const std::vector<int64_t> constants = constant_sizes(function);
  DeviceTensors inputs;
  for (const Buffer& it : function.buffers) {
    if (it.home == Buffer::Home::Input) inputs.push_back(tensor_of(it, constants));
  }
  return inputs;
}

std::vector<int64_t> sizes_for(const Function& function, const DeviceTensors& inputs) {
  check_inputs(function, inputs);
  std::vector<int64_t> sizes(function.sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) {
    const auto& [name, operands] = function.sizes[i];
    if (name == Size::kConstant) sizes[i] = operands[0];
    if (name == Size::kDimension) sizes[i] = inputs.at(operands[0]).shape.at(operands[1]);
  }
  derive_sizes(function, sizes);
  for (const auto& [size, complaint] : function.requirements) {
    if (sizes[size] != 0) continue;
    std::vector<std::string> types;
    for (const DeviceTensor& it : inputs) types.push_back(it.type());
    fail("{} cannot take the shapes {}: {}", function.name, join(types), complaint);
  }
  return sizes;
}

void derive_sizes(const Function& function, std::vector<int64_t>& sizes) {
  for (size_t i = 0; i < sizes.size(); ++i) {
    const Size& it = function.sizes[i];
    if (it.is_given()) continue;
    SizeOperands values = {};
    for (size_t j = 0; j < it.operands.size(); ++j) values[j] = sizes[it.operands[j]];
    sizes[i] = find_size_function(it.function)(values);
  }
}

int64_t bytes_of(const Buffer& buffer, const std::vector<int64_t>& sizes) {
  int64_t total = byte_size(buffer.dtype);
  for (const int64_t id : buffer.shape) {
    if (sizes[id] < 0 || __builtin_mul_overflow(total, sizes[id], &total))
      return tensor_of(buffer, sizes).bytes();  // which throws
  }
  return total;
}

DeviceTensor tensor_of(const Buffer& buffer, const std::vector<int64_t>& sizes) {
  DeviceTensor tensor = {buffer.dtype, buffer.shape};
  for (int64_t& size : tensor.shape) size = sizes[size];
  return tensor;
}

}  // namespace ocl::graph
