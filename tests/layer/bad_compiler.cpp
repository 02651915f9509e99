#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <regex>

#include "layer.h"

namespace layer {
namespace {

std::string source_of(cl_program program) {
  size_t size = 0;
  driver.clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, nullptr, &size);
  std::string source(size, ' ');
  driver.clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, source.data(), nullptr);
  return source;
}

bool has_setting_in(const std::string& text, const char* name) {
  const std::string part = setting(name);
  return !part.empty() && text.find(part) != std::string::npos;
}

bool is_refused(const std::string& entry) {
  const std::string pattern = setting("LAYER_REFUSED_KERNELS");
  return !pattern.empty() && std::regex_match(entry, std::regex("(" + pattern + ")_kernel"));
}

// Empty for a program that was made from a binary.
std::string entry_of(const std::string& source) {
  std::string entry;
  const size_t type = source.find(" void ", source.find("reqd_work_group_size"));
  if (type != source.npos) entry = source.substr(type + std::strlen(" void "));
  return entry.substr(0, entry.find('('));
}

// This also refuses what comes from a cache.
cl_kernel create_kernel(cl_program program, const char* entry, cl_int* error) {
  if (!is_refused(entry)) return driver.clCreateKernel(program, entry, error);
  if (error != nullptr) *error = CL_INVALID_PROGRAM_EXECUTABLE;
  return nullptr;
}

cl_int build(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
             void(CL_CALLBACK* notify)(cl_program, void*), void* data) {
  const std::string text = source_of(program) + options;
  if (is_refused(entry_of(text))) return CL_BUILD_PROGRAM_FAILURE;
  if (has_setting_in(text, "LAYER_BAD_SOURCE") && !has_setting_in(text, "LAYER_GOOD_SOURCE")) {
    const std::string how = setting("LAYER_COMPILER");
    if (how == "fails") return CL_BUILD_PROGRAM_FAILURE;
    while (how == "hangs") pause();
    while (setting("LAYER_COMPILER") == "waits") usleep(1000);
    if (how == "dawdles") {
      sleep(3);
    } else if (how != "waits") {
      std::fputs("LLVM ERROR: Cannot select\n", stderr);
      std::abort();
    }
  }
  return driver.clBuildProgram(program, count, devices, options, notify, data);
}

cl_program create(cl_context context, cl_uint count, const char** parts, const size_t* lengths,
                  cl_int* error) {
  static bool has_erred = false;
  std::string source = lengths == nullptr ? parts[0] : std::string(parts[0], lengths[0]);
  const size_t sine = source.find("sin(");
  if (setting("LAYER_COMPILER") != "errs" || has_erred || count != 1 || sine == source.npos) {
    return driver.clCreateProgramWithSource(context, count, parts, lengths, error);
  }
  has_erred = true;
  const char* wrong = source.replace(sine, 3, "cos").c_str();
  return driver.clCreateProgramWithSource(context, 1, &wrong, nullptr, error);
}

}  // namespace

void add_bad_compiler(cl_icd_dispatch& table) {
  table.clBuildProgram = build;
  table.clCreateKernel = create_kernel;
  table.clCreateProgramWithSource = create;
}

}  // namespace layer
