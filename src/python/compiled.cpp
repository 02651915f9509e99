#include "python/compiled.h"

#include <torch/csrc/Dtype.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/python_variable.h>
#include <torch/csrc/utils/pybind.h>

#include "kernels/fused/limits.h"
#include "torch/compiled/fused_call.h"
#include "torch/compiled/recording.h"
#include "torch/device/memory.h"
#include "torch/errors.h"
#include "torch/ops/nn/attention_rules.h"

namespace ocl {
namespace {

namespace py = pybind11;
using aten::Recording;
using kernels::fused::Kernel;

// Raises the Python exceptions that an operator would.
template <class Call>
auto as_operator(const Call& call) {
  try {
    return aten::with_torch_errors(call);
  } catch (const c10::Error&) {
    torch::translate_exception_to_python(std::current_exception());
    throw py::error_already_set();
  }
}

struct BoundKernel {
  Kernel& kernel;
  int device;
};

// Past 64 bits, an integer wraps as an integer, and keeps its size as a float.
ir::Number fused_argument(py::handle number, ir::DType wanted) {
  if (!PyLong_Check(number.ptr())) return number.cast<double>();
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (overflow == 0) return value;
  if (is_integer(wanted)) return PyLong_AsUnsignedLongLongMask(number.ptr());
  return number.cast<double>();
}

void call_kernel(const BoundKernel& bound, const py::args& arguments) {
  as_operator([&] {
    aten::FusedCall call(bound.kernel);
    for (const py::handle argument : arguments) {
      if (THPVariable_Check(argument.ptr())) {
        call.add(THPVariable_Unpack(argument.ptr()));
      } else {
        call.add(fused_argument(argument, call.next().dtype));
      }
    }
    const py::gil_scoped_release unlocked;
    call.run(bound.device);
  });
}

at::Tensor empty_strided(const std::vector<int64_t>& sizes, const std::vector<int64_t>& strides,
                         at::ScalarType dtype, int device) {
  return as_operator([&] {
    return aten::allocate(sizes, strides, at::TensorOptions(dtype).device(aten::kOcl, device));
  });
}

at::Tensor with_strides(const at::Tensor& tensor, const std::vector<int64_t>& strides) {
  bool has_them = std::cmp_equal(tensor.dim(), strides.size());
  for (int64_t d = 0; has_them && d < tensor.dim(); ++d) {
    has_them = tensor.size(d) == 1 || tensor.stride(d) == strides[d];
  }
  if (has_them || tensor.numel() == 0) return tensor;
  return as_operator(
      [&] { return aten::allocate(tensor.sizes(), strides, tensor.options()).copy_(tensor); });
}

std::optional<Recording> record(int device, const Recording::Tensors& inputs,
                                const py::function& function) {
  return as_operator([&] {
    return Recording::make(device, inputs, [&] { return function().cast<Recording::Tensors>(); });
  });
}

std::optional<Recording::Tensors> replay(const Recording& recording,
                                         const Recording::Tensors& inputs) {
  if (!as_operator([&] { return recording.fits(inputs); })) return std::nullopt;
  return as_operator([&] {
    const py::gil_scoped_release unlocked;
    return recording.run(inputs);
  });
}

std::pair<int64_t, int64_t> spare_and_reserved_bytes(int device) {
  const runtime::Allocator& allocator = runtime::device(device).allocator();
  const runtime::MemoryStats stats = allocator.stats();
  return {allocator.limit() - stats.allocated_bytes.current, stats.reserved_bytes.current};
}

}  // namespace

void bind_compiled(py::module_& module) {
  py::class_<BoundKernel>(module, "FusedKernel")
      .def(py::init([](const std::string& source, int device) {
        return BoundKernel{Kernel::of(source), device};
      }))
      .def("__call__", call_kernel);
  module.attr("MOST_ACCESSES") = kernels::fused::kMostAccesses;
  module.attr("MOST_CONTRACTION_ACCESSES") = kernels::fused::kMostContractionAccesses;
  module.attr("MOST_REDUCED_WORDS") = kernels::fused::kMostReducedWords;
  module.attr("MOST_SMALL_ELEMENTS") = kernels::fused::kMostSmallElements;
  module.def("empty_strided", empty_strided);
  module.def("with_strides", with_strides);
  module.def("takes_fused_attention", [](const at::Tensor& query, const at::Tensor& key,
                                         const at::Tensor& value,
                                         const std::optional<at::Tensor>& bias, bool enable_gqa) {
    return aten::takes_fused_attention(query, key, value, bias.value_or(at::Tensor()), enable_gqa);
  });
  py::class_<Recording>(module, "Recording")
      .def("replay", replay)
      .def_property_readonly("bytes", &Recording::bytes);
  module.def("spare_and_reserved_bytes", spare_and_reserved_bytes);
  module.def("record", record);
}

}  // namespace ocl
