#include "python/triton.h"

#include <pybind11/stl.h>
#include <torch/csrc/autograd/python_variable.h>

#include "launch/launcher.h"
#include "launch/tracing/tracer.h"
#include "python/addresses.h"
#include "triton/kernel.h"

namespace ocl {
namespace {

namespace py = pybind11;
using TritonKernel = mlir::triton::Kernel;
using mlir::triton::Parameter;

template <class Call>
auto without_gil(const Call& call) {
  try {
    const py::gil_scoped_release released;
    return call();
  } catch (const Unsupported& error) {
    PyErr_SetString(PyExc_NotImplementedError, error.what());
    throw py::error_already_set();
  }
}

// Triton takes whatever has `data_ptr` and `device` for a tensor.
ir::Number address_of(py::handle tensor, py::handle device) {
  if (tensor.is_none()) return 0;
  if (!py::hasattr(tensor, "data_ptr")) throw py::type_error("must be a tensor");
  const py::object own = tensor.attr("device");
  if (!own.equal(device)) {
    throw py::type_error(text("must be on the current device, {}, but is on {}",
                              std::string(py::str(device)), std::string(py::str(own))));
  }
  // triton.reinterpret wraps its tensor.
  const py::object base = THPVariable_Check(tensor.ptr())
                              ? py::reinterpret_borrow<py::object>(tensor)
                              : py::getattr(tensor, "base", py::none());
  if (THPVariable_Check(base.ptr())) checked_address(THPVariable_Unpack(base.ptr()));
  // The kernel may write, and this gives a copy-on-write tensor memory of its own.
  return tensor.attr("data_ptr")().cast<uint64_t>();
}

// To the end of the storage, as a kernel may go beyond a view.
int64_t extent_of(py::handle tensor) {
  if (!py::hasattr(tensor, "untyped_storage")) return 0;
  const py::object storage = tensor.attr("untyped_storage")();
  return storage.attr("data_ptr")().cast<int64_t>() + storage.attr("nbytes")().cast<int64_t>() -
         tensor.attr("data_ptr")().cast<int64_t>();
}

ir::Number number_of(py::handle value, ir::DType dtype) {
  if (is_float(dtype)) {
    if (PyNumber_Check(value.ptr()) == 0) throw py::type_error("must be a number");
    return value.cast<double>();
  }
  if (PyLong_Check(value.ptr()) == 0 && PyIndex_Check(value.ptr()) == 0) {
    throw py::type_error("must be an integer");
  }
  const py::int_ whole(py::reinterpret_borrow<py::object>(value));
  const ir::Number bits = PyLong_AsUnsignedLongLongMask(whole.ptr());
  // The IR's integers have no sign, so either reading may fit.
  const ir::Number as_signed = bits.to(ir::signed_of_size(byte_size(dtype)));
  if (!whole.equal(py::int_(as_signed.bits())) &&
      !whole.equal(py::int_(static_cast<uint64_t>(bits.to(dtype).bits())))) {
    throw py::type_error(text("does not fit in {} bits", 8 * byte_size(dtype)));
  }
  return bits;
}

void launch_kernel(TritonKernel& kernel, py::handle device, mlir::triton::Grid grid, int warps,
                   const py::list& arguments) {
  const std::vector<Parameter>& parameters = kernel.parameters();
  if (arguments.size() != parameters.size()) {
    throw py::type_error(text("{} takes {} arguments, but got {}", kernel.name(), parameters.size(),
                              arguments.size()));
  }
  SmallVector<ir::Number, 32> numbers;
  for (size_t i = 0; i < parameters.size(); ++i) {
    try {
      numbers.push_back(parameters[i].is_pointer ? address_of(arguments[i], device)
                                                 : number_of(arguments[i], parameters[i].dtype));
    } catch (const py::type_error& error) {
      throw py::type_error(text("argument {} of {} {}", i, kernel.name(), error.what()));
    }
  }
  Dims extents;
  if (launch::DispatchTracer::is_active()) {
    for (const py::handle it : arguments) extents.push_back(extent_of(it));
  }
  const int index = device.attr("index").cast<int>();
  without_gil(
      [&] { kernel.launch(index, grid, {numbers.data(), numbers.size()}, warps, extents); });
}

std::vector<std::string> signature(const TritonKernel& kernel) {
  std::vector<std::string> types;
  for (const Parameter& parameter : kernel.parameters()) {
    types.push_back(text("{}{}", parameter.is_pointer ? "*" : "", name_of(parameter.dtype)));
  }
  return types;
}

}  // namespace

void bind_triton(py::module_& module) {
  py::class_<TritonKernel>(module, "TritonKernel")
      .def(py::init([](const std::string& source, const std::string& file) {
        return without_gil([&] { return std::make_unique<TritonKernel>(source, file); });
      }))
      .def_property_readonly("name", &TritonKernel::name)
      .def_property_readonly("signature", signature)
      .def("resources",
           [](TritonKernel& kernel, int device, int warps) {
             const auto [registers, local_bytes] =
                 without_gil([&] { return kernel.resources(device, warps); });
             return std::pair(registers, local_bytes);
           })
      .def("launch", launch_kernel);
  module.def("triton_limits", [](int device) {
    const ir::Target& target = launch::launcher(device).target();
    return std::pair(target.local_memory_bytes, target.max_group_size);
  });
}

}  // namespace ocl
