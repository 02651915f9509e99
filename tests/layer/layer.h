#pragma once

// An OpenCL layer that makes any driver misbehave. The loader takes it from OPENCL_LAYERS.
// tests/python/faults.py describes its controls.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_layer.h>

#include <cstdlib>
#include <string>

namespace layer {

inline cl_icd_dispatch driver;

inline std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// Each wraps what is in the table so far.
void add_bad_compiler(cl_icd_dispatch& table);
void add_bad_device(cl_icd_dispatch& table);
void add_source_dump(cl_icd_dispatch& table);
void add_disguise(cl_icd_dispatch& table);

}  // namespace layer
