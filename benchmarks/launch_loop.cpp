// The least that a program can do to launch a kernel. plain.py builds and calls it.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

extern "C" cl_int launch_loop(cl_command_queue queue, cl_kernel kernel, size_t items,
                              size_t group_size, int launches, int launches_per_flush) {
  for (int launch = 1; launch <= launches; ++launch) {
    cl_int status =
        clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, &group_size, 0, nullptr, nullptr);
    if (status == CL_SUCCESS && launch % launches_per_flush == 0) status = clFlush(queue);
    if (status != CL_SUCCESS) return status;
  }
  return clFinish(queue);
}
