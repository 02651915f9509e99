// With LAYER_SOURCES_DIR, each program is written there for another compiler to build, and the
// driver gets a kernel with the same parameters that does nothing.

#include <atomic>
#include <fstream>
#include <regex>

#include "layer.h"

namespace layer {
namespace {

cl_icd_dispatch beneath;
std::atomic<int> sources_written = 0;
thread_local int last_written = 0;  // a thread builds the program that it has just made

std::string path_of_last(const char* extension) {
  return setting("LAYER_SOURCES_DIR") + "/" + std::to_string(last_written) + extension;
}

std::string first_match(const std::string& source, const char* start, const char* pattern) {
  const size_t at = source.find(start);
  if (at == source.npos) return "";
  const std::string line = source.substr(at, source.find('\n', at) - at);
  std::smatch match;
  std::regex_search(line, match, std::regex(pattern));
  return match.str();
}

cl_program dump_source(cl_context context, cl_uint /*count*/, const char** parts,
                       const size_t* lengths, cl_int* error) {
  const std::string source = lengths == nullptr ? parts[0] : std::string(parts[0], lengths[0]);
  last_written = ++sources_written;
  std::ofstream(path_of_last(".cl")) << source;
  const std::string idle = first_match(source, "typedef struct { ", R"(.*Scalars;)") + "kernel " +
                           first_match(source, "reqd_work_group_size", R"(void \w+\([^)]*\))") +
                           "{}";
  const char* text = idle.c_str();
  return beneath.clCreateProgramWithSource(context, 1, &text, nullptr, error);
}

cl_int dump_options(cl_program program, cl_uint count, const cl_device_id* devices,
                    const char* options, void(CL_CALLBACK* notify)(cl_program, void*), void* data) {
  std::ofstream(path_of_last(".options")) << options;
  return beneath.clBuildProgram(program, count, devices, "", notify, data);
}

}  // namespace

void add_source_dump(cl_icd_dispatch& table) {
  if (setting("LAYER_SOURCES_DIR").empty()) return;
  beneath = table;
  table.clCreateProgramWithSource = dump_source;
  table.clBuildProgram = dump_options;
}

}  // namespace layer
