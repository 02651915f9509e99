#include "runtime/opencl.h"

namespace ocl::runtime {

std::string describe(const cl::Error& error) {
  switch (error.err()) {
#define NAMED(code) \
  case code: return text("{} returned " #code, error.what());
    NAMED(CL_DEVICE_NOT_AVAILABLE)
    NAMED(CL_COMPILER_NOT_AVAILABLE)
    NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    NAMED(CL_OUT_OF_RESOURCES)
    NAMED(CL_OUT_OF_HOST_MEMORY)
    NAMED(CL_BUILD_PROGRAM_FAILURE)
    NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    NAMED(CL_INVALID_VALUE)
    NAMED(CL_INVALID_COMMAND_QUEUE)
    NAMED(CL_INVALID_BINARY)
    NAMED(CL_INVALID_BUILD_OPTIONS)
    NAMED(CL_INVALID_KERNEL_ARGS)
    NAMED(CL_INVALID_WORK_GROUP_SIZE)
    NAMED(CL_INVALID_BUFFER_SIZE)
#undef NAMED
    default: return text("{} returned error {}", error.what(), error.err());
  }
}

bool is_out_of_memory(const cl::Error& error) {
  return error.err() == CL_MEM_OBJECT_ALLOCATION_FAILURE || error.err() == CL_OUT_OF_HOST_MEMORY;
}

}  // namespace ocl::runtime
