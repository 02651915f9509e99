#include "python/cuda_alias.h"

#include <ATen/autocast_mode.h>
#include <torch/csrc/Device.h>
#include <torch/csrc/autograd/python_variable.h>

#include "python/rebinding.h"

namespace ocl {
namespace {

namespace py = pybind11;

// Stands for a constructor, whose first argument is the object.
void parse_device(c10::Device* device, const std::string& name) {
  const c10::Device named(name);
  new (device) c10::Device(named.is_cuda() ? c10::kPrivateUse1 : named.type(), named.index());
}

// Without a device, Python's autocast functions mean CUDA.
template <auto kFunction, class... Arguments>
auto with_ocl_for_cuda(c10::DeviceType type, Arguments... arguments) {
  return kFunction(type == c10::kCUDA ? c10::kPrivateUse1 : type, arguments...);
}

void rebind_torch() {
  namespace autocast = at::autocast;
  const auto rebind = [](const char* library, const char* symbol, auto* replacement) {
    rebind_import(library, symbol, reinterpret_cast<void*>(replacement));
  };
  constexpr const char* kBindings = "/libtorch_python.so";
  for (const char* library : {kBindings, "/libtorch_cpu.so"}) {
    rebind(library, "_ZN3c106DeviceC1ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE",
           parse_device);
  }
  rebind(kBindings, "_ZN2at8autocast19is_autocast_enabledEN3c1010DeviceTypeE",
         &with_ocl_for_cuda<autocast::is_autocast_enabled>);
  rebind(kBindings, "_ZN2at8autocast20set_autocast_enabledEN3c1010DeviceTypeEb",
         &with_ocl_for_cuda<autocast::set_autocast_enabled, bool>);
  rebind(kBindings, "_ZN2at8autocast18get_autocast_dtypeEN3c1010DeviceTypeE",
         &with_ocl_for_cuda<autocast::get_autocast_dtype>);
  rebind(kBindings, "_ZN2at8autocast18set_autocast_dtypeEN3c1010DeviceTypeENS1_10ScalarTypeE",
         &with_ocl_for_cuda<autocast::set_autocast_dtype, c10::ScalarType>);
}

// Of the code with these globals. PyTorch's generated code has no module name.
bool sees_cuda(PyObject* globals) {
  PyObject* name = globals != nullptr ? PyDict_GetItemString(globals, "__name__") : nullptr;
  if (name == nullptr || PyUnicode_Check(name) == 0) return false;
  const auto module = py::handle(name).cast<std::string_view>();
  const std::string_view package = module.substr(0, module.find('.'));
  return package != "torch" && package != "torch_ocl" && package != "_torch_ocl_entry";
}

PyObject* as_caller_sees(PyObject* device, PyObject* text) {
  const bool is_ocl = reinterpret_cast<THPDevice*>(device)->device.is_privateuseone();
  if (text == nullptr || !is_ocl || !sees_cuda(PyEval_GetGlobals())) return text;
  return PyObject_CallMethod(py::reinterpret_steal<py::object>(text).ptr(), "replace", "ss", "ocl",
                             "cuda");
}

// These are not written in Python, because Dynamo would compile their frames.
template <reprfunc PyTypeObject::* kSlot>
void disguise_text() {
  static const reprfunc plain = THPDeviceType.*kSlot;
  THPDeviceType.*kSlot = [](PyObject* device) { return as_caller_sees(device, plain(device)); };
}

PyObject* read_attribute(void* descriptor, PyObject* self) {
  auto* plain = static_cast<PyObject*>(descriptor);
  return Py_TYPE(plain)->tp_descr_get(plain, self, reinterpret_cast<PyObject*>(Py_TYPE(self)));
}

PyObject* device_type(PyObject* device, void* plain) {
  return as_caller_sees(device, read_attribute(plain, device));
}

PyObject* is_cuda(PyObject* tensor, void* plain) {
  if (THPVariable_Unpack(tensor).is_privateuseone() && sees_cuda(PyEval_GetGlobals())) {
    Py_RETURN_TRUE;
  }
  return read_attribute(plain, tensor);
}

// `get` is given the descriptor that it replaces.
void replace_attribute(PyObject* owner, const char* name, getter get) {
  auto* type = reinterpret_cast<PyTypeObject*>(owner);
  PyObject* plain = py::getattr(owner, name).release().ptr();
  auto* definition = new PyGetSetDef{name, get, nullptr, nullptr, plain};  // lives with the type
  py::handle(type->tp_dict)[name] =
      py::reinterpret_steal<py::object>(PyDescr_NewGetSet(type, definition));
  PyType_Modified(type);
}

void alias_cuda() {
  rebind_torch();
  disguise_text<&PyTypeObject::tp_str>();
  disguise_text<&PyTypeObject::tp_repr>();
  replace_attribute(reinterpret_cast<PyObject*>(&THPDeviceType), "type", device_type);
  replace_attribute(THPVariableClass, "is_cuda", is_cuda);
}

}  // namespace

void bind_cuda_alias(py::module_& module) {
  module.def("alias_cuda", alias_cuda);
  module.def("sees_cuda", [](const py::dict& globals) { return sees_cuda(globals.ptr()); });
}

}  // namespace ocl
