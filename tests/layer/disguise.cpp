#include <cstring>

#include "layer.h"

namespace layer {
namespace {

cl_icd_dispatch real;

struct Gpu {
  const char* nickname;
  const char* platform;
  const char* name;
  const char* extensions;
  cl_uint compute_units;
  cl_ulong largest_buffer = 1 << 30;
  bool is_integrated = false;
  size_t largest_group_of_a_kernel = 1024;
  const char* language = "OpenCL C 1.2 ";
  cl_uint intel_ip_version = 0;
};

constexpr const char* kIntel = "Intel(R) OpenCL Graphics";
constexpr const char* kRocm = "AMD Accelerated Parallel Processing";
constexpr Gpu kGpus[] = {
    // Its largest buffer is smaller than a real one's, so that a test can afford to pass it.
    {"a770", kIntel, "Intel(R) Arc(TM) A770 Graphics", "cl_khr_fp16 cl_khr_int64_base_atomics", 512,
     64 << 20},
    {"rx580", "rusticl", "AMD Radeon RX 580 Series (radeonsi, polaris10, ACO)", "", 36},
    {.nickname = "clover",
     .platform = "Clover",
     .name = "AMD Radeon RX 580 Series",
     .extensions = "",
     .compute_units = 36,
     .language = "OpenCL C 1.1 "},
    {"rocm", kRocm, "gfx1100", "cl_khr_fp64", 48},
    {"gfx1201", kRocm, "gfx1201", "cl_khr_fp16", 32},
    {"gfx1030", kRocm, "gfx1030", "cl_khr_fp16", 36},
    {"gfx90a", kRocm, "gfx90a", "cl_khr_fp16", 104},
    {"gfx1100", kRocm, "gfx1100", "cl_khr_fp16", 48},
    {.nickname = "battlemage",
     .platform = kIntel,
     .name = "Intel(R) Arc(TM) B580 Graphics",
     .extensions = "cl_khr_fp16 cl_khr_integer_dot_product cl_intel_subgroups "
                   "cl_intel_required_subgroup_size cl_intel_subgroup_local_block_io "
                   "cl_intel_subgroup_matrix_multiply_accumulate",
     .compute_units = 320,
     .intel_ip_version = 20 << 22 | 1 << 14},
    {"iris", "rusticl", "Mesa Intel(R) Xe Graphics (TGL GT2)", "", 6, 1 << 30, true},
    {"zink", "rusticl", "zink Vulkan 1.4(Test)", "", 6},
    {"adreno", "rusticl", "FD740", "", 6, 1 << 30, true, 128},
    // Few compute units, so that small tensors reach the schedules of large ones.
    {"small", "Test", "Small GPU", "cl_khr_fp64 cl_khr_int64_base_atomics", 1},
    {"integrated", "Test", "Integrated GPU", "", 6, 1 << 30, true},
};

constexpr cl_device_info kIpVersionIntel = 0x4250;
constexpr cl_device_info kEusPerSubsliceIntel = 0x4254;
constexpr cl_mem_flags kAllowUnrestrictedSizeIntel = 1 << 23;
constexpr std::string_view kLargeBufferOptionIntel = "-cl-intel-greater-than-4GB-buffer-required";

const Gpu* chosen() {
  for (const Gpu& gpu : kGpus) {
    if (setting("LAYER_DISGUISE") == gpu.nickname) return &gpu;
  }
  return nullptr;
}

struct Answer {
  void* value;
  size_t* written;

  cl_int bytes(const void* source, size_t size) const {
    if (value != nullptr) std::memcpy(value, source, size);
    if (written != nullptr) *written = size;
    return CL_SUCCESS;
  }
  cl_int text(const char* source) const { return bytes(source, std::strlen(source) + 1); }
  template <class T>
  cl_int number(T source) const {
    return bytes(&source, sizeof(source));
  }
};

cl_int platform_info(cl_platform_id platform, cl_platform_info name, size_t size, void* value,
                     size_t* written) {
  if (name == CL_PLATFORM_NAME) return Answer{value, written}.text(chosen()->platform);
  return real.clGetPlatformInfo(platform, name, size, value, written);
}

cl_int device_info(cl_device_id device, cl_device_info name, size_t size, void* value,
                   size_t* written) {
  const Gpu& gpu = *chosen();
  const Answer answer = {value, written};
  switch (name) {
    case CL_DEVICE_TYPE: return answer.number<cl_device_type>(CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
      return answer.number(static_cast<cl_bool>(gpu.is_integrated));
    case CL_DRIVER_VERSION: return answer.text("26.1");
    case CL_DEVICE_NAME: return answer.text(gpu.name);
    case CL_DEVICE_OPENCL_C_VERSION: return answer.text(gpu.language);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return answer.number(gpu.largest_buffer);
    case kIpVersionIntel: return answer.number(gpu.intel_ip_version);
    case kEusPerSubsliceIntel: return answer.number<cl_uint>(16);
    case CL_DEVICE_EXTENSIONS: return answer.text(gpu.extensions);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return answer.number(gpu.compute_units);
    case CL_DEVICE_SINGLE_FP_CONFIG:
      return answer.number<cl_device_fp_config>(CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return answer.number<size_t>(1024);
    case CL_DEVICE_LOCAL_MEM_SIZE: return answer.number<cl_ulong>(64 << 10);
    default: return real.clGetDeviceInfo(device, name, size, value, written);
  }
}

cl_int kernel_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name,
                   size_t size, void* value, size_t* written) {
  if (name == CL_KERNEL_WORK_GROUP_SIZE) {
    return Answer{value, written}.number(chosen()->largest_group_of_a_kernel);
  }
  return real.clGetKernelWorkGroupInfo(kernel, device, name, size, value, written);
}

cl_int launch_if_it_fits(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                         const size_t* offset, const size_t* items, const size_t* group,
                         cl_uint waits, const cl_event* wait_list, cl_event* event) {
  if (group[0] > chosen()->largest_group_of_a_kernel) return CL_INVALID_WORK_GROUP_SIZE;
  return real.clEnqueueNDRangeKernel(queue, kernel, rank, offset, items, group, waits, wait_list,
                                     event);
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void* host,
                     cl_int* error) {
  if (size > chosen()->largest_buffer && (flags & kAllowUnrestrictedSizeIntel) == 0) {
    *error = CL_INVALID_BUFFER_SIZE;
    return nullptr;
  }
  return real.clCreateBuffer(context, flags & ~kAllowUnrestrictedSizeIntel, size, host, error);
}

cl_int build_without_intels_option(cl_program program, cl_uint count, const cl_device_id* devices,
                                   const char* given, void(CL_CALLBACK* notify)(cl_program, void*),
                                   void* data) {
  std::string options = given;
  if (const size_t at = options.find(kLargeBufferOptionIntel); at != options.npos) {
    options.erase(at, kLargeBufferOptionIntel.size());
  }
  return real.clBuildProgram(program, count, devices, options.c_str(), notify, data);
}

}  // namespace

void add_disguise(cl_icd_dispatch& table) {
  if (chosen() == nullptr) return;
  real = table;
  table.clGetPlatformInfo = platform_info;
  table.clGetDeviceInfo = device_info;
  table.clGetKernelWorkGroupInfo = kernel_info;
  table.clEnqueueNDRangeKernel = launch_if_it_fits;
  table.clCreateBuffer = create_buffer;
  table.clBuildProgram = build_without_intels_option;
}

}  // namespace layer
