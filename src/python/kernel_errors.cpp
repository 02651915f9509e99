#include "python/kernel_errors.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "launch/launcher.h"
#include "runtime/per_device.h"
#include "support/log.h"
#include "torch/device/threads.h"

namespace ocl {
namespace {

namespace py = pybind11;
using launch::CallerPointer;
using launch::KernelError;
using Whose = launch::Reports::Whose;

// Thread.join() returns before the thread's C++ variables are destroyed, but after Python's are.
void end_with_python_thread(const CallerPointer& caller) {
  if (Py_IsInitialized() == 0 || PyGILState_GetThisThreadState() == nullptr) return;
  const py::gil_scoped_acquire lock;
  const py::handle state = PyThreadState_GetDict();
  if (!state) return;
  state["torch_ocl.caller"] = py::capsule(new CallerPointer(caller), [](void* kept) {
    const std::unique_ptr<CallerPointer> ending(static_cast<CallerPointer*>(kept));
    (*ending)->has_ended = true;
  });
}

void raise_pending(Whose whose) {
  if (runtime::opened_devices().empty()) return;
  const py::gil_scoped_release unlocked;
  for (int index = 0; index < runtime::kMaxDevices; ++index) {
    if (runtime::opened_device(index) != nullptr)
      launch::launcher(index).reports().check_all(whose);
  }
}

// The arguments of the audit event "open" are a path or a descriptor, a mode, and flags.
bool would_lose_contents(const py::tuple& arguments) {
  if (arguments.size() != 3 || !py::isinstance<py::int_>(arguments[2])) return false;
  if ((arguments[2].cast<int>() & O_TRUNC) == 0) return false;
  PyObject* encoded = nullptr;
  if (PyUnicode_FSConverter(arguments[0].ptr(), static_cast<void*>(&encoded)) == 0) {
    PyErr_Clear();
    return false;
  }
  const std::string path = py::reinterpret_steal<py::bytes>(encoded);
  struct stat facts = {};
  return stat(path.c_str(), &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_size > 0;
}

// pickle, NumPy and others open their file first and read the tensors afterwards, when an error
// would leave neither the old contents nor the new.
int raise_before_truncation(const char* event, PyObject* arguments, void* /*data*/) {
  if (std::strcmp(event, "open") != 0 || Py_IsInitialized() == 0) return 0;
  try {
    if (would_lose_contents(py::reinterpret_borrow<py::tuple>(arguments)))
      raise_pending(Whose::Own);
  } catch (const KernelError& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
    return -1;
  } catch (py::error_already_set& interruption) {
    interruption.restore();
    return -1;
  } catch (const std::exception&) {
    return 0;  // a program must be able to write its log when the device is lost
  }
  return 0;
}

void fail_for_unseen_errors() {
  bool has_failed = false;
  for (bool has_more = true; has_more;) {
    try {
      raise_pending(Whose::Anyones);
      has_more = false;
    } catch (const KernelError& error) {
      log_line("The program ended without seeing a kernel's error: {}", error.what());
      has_failed = true;
    }
  }
  if (!has_failed) return;
  // Python's exit handlers cannot change the status, and this one runs after all of them.
  on_exit(
      [](int status, void* /*data*/) {
        std::fflush(nullptr);
        if (status == EXIT_SUCCESS) _exit(EXIT_FAILURE);
      },
      nullptr);
}

}  // namespace

void bind_kernel_errors(py::module_& module) {
  aten::follow_callers(end_with_python_thread);
  if (PySys_AddAuditHook(raise_before_truncation, nullptr) != 0) throw py::error_already_set();
  module.def("raise_pending_errors", [] { raise_pending(Whose::Anyones); });
  module.def("fail_for_unseen_errors", fail_for_unseen_errors);
}

}  // namespace ocl
