#include "layer.h"

#include <atomic>
#include <cstring>
#include <mutex>
#include <tuple>
#include <utility>

namespace layer {
namespace {

cl_icd_dispatch below;  // with the faults of the other files
cl_icd_dispatch table;
std::atomic<long> references = 0;
std::string doomed_function;
std::atomic<long> calls_until_failure = 0;
cl_int failure_code = CL_SUCCESS;

bool is_doomed(std::string_view function) {
  if (calls_until_failure <= 0 || function != doomed_function) return false;
  return --calls_until_failure == 0;
}

std::mutex log_mutex;
std::string call_log;

template <class Argument>
std::string as_word(Argument argument) {
  if constexpr (std::is_same_v<Argument, const char*>) {
    return argument == nullptr ? "" : argument;
  } else if constexpr (std::is_same_v<Argument, const size_t*>) {
    return argument == nullptr ? "0" : std::to_string(*argument);
  } else if constexpr (std::is_pointer_v<Argument>) {
    return std::to_string(reinterpret_cast<uintptr_t>(argument));
  } else {
    return std::to_string(argument);
  }
}

// A line with the function, its result and its arguments. Of a list of sizes it has the first.
template <class... Words>
void log_call(std::string_view function, Words... words) {
  static const bool is_logged = !setting("LAYER_LOGS_CALLS").empty();
  if (!is_logged) return;
  const std::lock_guard lock(log_mutex);
  call_log += function;
  ((call_log += '\t' + as_word(words)), ...);
  call_log += '\n';
}

void count(cl_event* made) { references += made != nullptr ? 1 : 0; }
template <class Other>
void count(Other /*argument*/) {}

template <auto kMember>
struct Hook;

template <class Result, class... Args, Result (*cl_icd_dispatch::*kMember)(Args...)>
struct Hook<kMember> {
  static inline std::string_view name;

  static Result call(Args... arguments) {
    if (is_doomed(name)) {
      if constexpr (std::is_pointer_v<Result>) {
        cl_int* code = std::get<sizeof...(Args) - 1>(std::tuple(arguments...));
        if (code != nullptr) *code = failure_code;
        return nullptr;
      } else {
        return failure_code;
      }
    }
    const Result result = (below.*kMember)(arguments...);
    log_call(name, result, arguments...);
    if (std::is_pointer_v<Result> ? result == Result{} : result != Result{}) return result;
    (count(arguments), ...);
    if (name.starts_with("clCreate") || name.starts_with("clRetain")) ++references;
    if (name.starts_with("clRelease")) --references;
    return result;
  }
};

void add_hooks() {
#define HOOK(function)                                \
  Hook<&cl_icd_dispatch::function>::name = #function; \
  table.function = Hook<&cl_icd_dispatch::function>::call;
#define HOOKS(kind) HOOK(clRetain##kind) HOOK(clRelease##kind)
  // clang-format off
  HOOKS(Context) HOOKS(CommandQueue) HOOKS(MemObject) HOOKS(Program) HOOKS(Kernel) HOOKS(Event)
  HOOK(clGetPlatformIDs) HOOK(clGetPlatformInfo) HOOK(clGetDeviceIDs) HOOK(clGetDeviceInfo)
  HOOK(clCreateContext) HOOK(clCreateCommandQueue) HOOK(clCreateBuffer) HOOK(clCreateKernel)
  HOOK(clCreateProgramWithSource) HOOK(clCreateProgramWithBinary) HOOK(clBuildProgram)
  HOOK(clGetProgramInfo) HOOK(clGetProgramBuildInfo) HOOK(clSetKernelArg)
  HOOK(clEnqueueNDRangeKernel) HOOK(clEnqueueReadBuffer) HOOK(clEnqueueWriteBuffer)
  HOOK(clEnqueueCopyBuffer) HOOK(clEnqueueFillBuffer) HOOK(clEnqueueMapBuffer)
  HOOK(clEnqueueUnmapMemObject) HOOK(clEnqueueMarkerWithWaitList) HOOK(clEnqueueBarrierWithWaitList)
  HOOK(clFlush) HOOK(clFinish) HOOK(clWaitForEvents) HOOK(clGetEventInfo) HOOK(clSetEventCallback)
  HOOK(clGetEventProfilingInfo) HOOK(clGetKernelWorkGroupInfo)
  // clang-format on
}

}  // namespace
}  // namespace layer

#pragma GCC visibility push(default)
extern "C" {

void fail_call(const char* function, long which, cl_int code) {
  layer::doomed_function = function;
  layer::failure_code = code;
  layer::calls_until_failure = which;
}
long calls_until_failure() { return layer::calls_until_failure; }
const char* take_calls() {
  static std::string taken;
  const std::lock_guard lock(layer::log_mutex);
  taken = std::exchange(layer::call_log, {});
  return taken.c_str();
}
long live_references() { return layer::references; }

__attribute__((visibility("default"))) cl_int clGetLayerInfo(cl_layer_info name, size_t /*size*/,
                                                             void* value, size_t* written) {
  if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (value != nullptr) *static_cast<cl_layer_api_version*>(value) = CL_LAYER_API_VERSION_100;
  if (written != nullptr) *written = sizeof(cl_layer_api_version);
  return CL_SUCCESS;
}

__attribute__((visibility("default"))) cl_int clInitLayer(cl_uint entries,
                                                          const cl_icd_dispatch* target,
                                                          cl_uint* own_entries,
                                                          const cl_icd_dispatch** own) {
  using namespace layer;
  std::memcpy(&driver, target, std::min(sizeof(driver), entries * sizeof(void*)));
  below = driver;
  add_disguise(below);
  add_source_dump(below);
  driver = below;
  add_bad_compiler(below);
  add_bad_device(below);
  table = below;
  add_hooks();
  *own_entries = sizeof(table) / sizeof(void*);
  *own = &table;
  return CL_SUCCESS;
}
}
#pragma GCC visibility pop
