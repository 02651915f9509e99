#include <cstring>

#include "layer.h"

namespace layer {
namespace {

cl_int event_info(cl_event event, cl_event_info name, size_t size, void* value, size_t* written) {
  const std::string state = setting("LAYER_DEVICE");
  if (state.empty() || name != CL_EVENT_COMMAND_EXECUTION_STATUS) {
    return driver.clGetEventInfo(event, name, size, value, written);
  }
  *static_cast<cl_int*>(value) = state == "lost" ? CL_OUT_OF_RESOURCES : CL_RUNNING;
  return CL_SUCCESS;
}

// The buffer was created and the command accepted. Only its event tells that there is no memory.
cl_int fill(cl_command_queue queue, cl_mem buffer, const void* pattern, size_t pattern_size,
            size_t offset, size_t bytes, cl_uint waits, const cl_event* wait_list,
            cl_event* event) {
  size_t size = 0;
  driver.clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof(size), &size, nullptr);
  const std::string limit = setting("LAYER_LAZY_BYTES");
  if (limit.empty() || size <= std::stoul(limit)) {
    return driver.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, bytes, waits,
                                      wait_list, event);
  }
  if (event == nullptr) return CL_SUCCESS;
  cl_context context = nullptr;
  driver.clGetMemObjectInfo(buffer, CL_MEM_CONTEXT, sizeof(void*), &context, nullptr);
  *event = driver.clCreateUserEvent(context, nullptr);
  return driver.clSetUserEventStatus(*event, CL_MEM_OBJECT_ALLOCATION_FAILURE);
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t* offset,
              const size_t* items, const size_t* group, cl_uint waits, const cl_event* wait_list,
              cl_event* event) {
  if (!setting("LAYER_SKIPS_KERNELS").empty()) {
    return driver.clEnqueueMarkerWithWaitList(queue, waits, wait_list, event);
  }
  return driver.clEnqueueNDRangeKernel(queue, kernel, rank, offset, items, group, waits, wait_list,
                                       event);
}

cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                   size_t bytes, void* to, cl_uint waits, const cl_event* wait_list,
                   cl_event* event) {
  if (setting("LAYER_READS_ZEROS").empty()) {
    return driver.clEnqueueReadBuffer(queue, buffer, blocks, offset, bytes, to, waits, wait_list,
                                      event);
  }
  std::memset(to, 0, bytes);
  return driver.clEnqueueMarkerWithWaitList(queue, waits, wait_list, event);
}

}  // namespace

void add_bad_device(cl_icd_dispatch& table) {
  table.clGetEventInfo = event_info;
  table.clEnqueueFillBuffer = fill;
  table.clEnqueueNDRangeKernel = launch;
  table.clEnqueueReadBuffer = read_buffer;
}

}  // namespace layer
