#include "graph/module/host_array.h"

#include "launch/launcher.h"

namespace ocl::graph {

std::string element_name(DType dtype) {
  if (dtype == DType::Bool) return "i1";
  const std::string name = name_of(dtype);
  return name[0] == 'u' ? "ui" + name.substr(1) : name;
}

DType parse_element(std::string_view name) {
  if (name == "index") return DType::I64;
  std::vector<std::string> names;
  for (int i = 0; i <= static_cast<int>(DType::F64); ++i) {
    const auto dtype = static_cast<DType>(i);
    names.push_back(element_name(dtype));
    if (name == names.back() || (is_signed_integer(dtype) && name == "s" + names.back()))
      return dtype;
  }
  fail("'{}' is not a type. Valid values: {}.", name, join(names));
}

OwnedTensors::OwnedTensors(int device, const HostArrays& arrays) : device_(device) {
  for (const HostArray& it : arrays) {
    const DeviceTensor layout = it.layout();
    require(layout.bytes() == std::ssize(it.bytes), "an array of {} takes {} bytes, but has {}",
            layout.type(), layout.bytes(), it.bytes.size());
    add(layout);
  }
  upload(arrays);
}

void OwnedTensors::upload(const HostArrays& arrays) const {
  for (size_t i = 0; i < arrays.size(); ++i) {
    const std::string& bytes = arrays[i].bytes;
    if (bytes.empty()) continue;
    runtime::device(device_).queue().upload(tensors_.at(i).address, bytes.data(), bytes.size());
  }
}

runtime::Address OwnedTensors::add(DeviceTensor tensor) {
  tensor.address = *memory_.emplace_back(allocate(device_, tensor.bytes()));
  return tensors_.emplace_back(std::move(tensor)).address;
}

HostArrays OwnedTensors::download() const {
  launch::Launcher& launcher = launch::launcher(device_);
  launcher.synchronize(runtime::current_stream(device_));
  HostArrays arrays;
  for (const DeviceTensor& it : tensors_) {
    std::string bytes(it.bytes(), '\0');
    if (!bytes.empty()) launcher.download(bytes.data(), it.address, bytes.size());
    arrays.push_back({it.dtype, it.shape, std::move(bytes)});
  }
  return arrays;
}

OwnedTensors call(Executable& executable, const Function& function, const OwnedTensors& inputs) {
  OwnedTensors outputs(executable.device());
  executable.run(function, inputs.tensors(),
                 [&](const DeviceTensor& it) { return outputs.add(it); });
  return outputs;
}

}  // namespace ocl::graph
