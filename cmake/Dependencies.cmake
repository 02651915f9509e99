find_package(Threads REQUIRED)

set(opencl_hint "On Debian and Ubuntu: apt-get install ocl-icd-opencl-dev opencl-clhpp-headers")
find_path(OPENCL_INCLUDE_DIR CL/opencl.hpp)
find_library(OPENCL_LIBRARY NAMES OpenCL libOpenCL.so.1 PATHS /usr/local/cuda/lib64)
if(NOT OPENCL_INCLUDE_DIR OR NOT OPENCL_LIBRARY)
  message(FATAL_ERROR "torch-ocl needs the OpenCL loader and its C++ headers. ${opencl_hint}")
endif()
add_library(opencl INTERFACE)
target_include_directories(opencl SYSTEM INTERFACE ${OPENCL_INCLUDE_DIR})
target_link_libraries(opencl INTERFACE ${OPENCL_LIBRARY} Threads::Threads)

find_path(JSON_INCLUDE_DIR nlohmann/json.hpp)
if(NOT JSON_INCLUDE_DIR)
  message(FATAL_ERROR "torch-ocl needs nlohmann's JSON headers. On Debian and Ubuntu: apt-get install nlohmann-json3-dev")
endif()

# Every file must see one fmt, so the newest torch's copy wins if it has one. The link shows the core that
# folder and none of torch's other headers.
find_path(fmt_include fmt/format.h HINTS ${newest_torch_headers} NO_CACHE)
if(NOT fmt_include)
  message(FATAL_ERROR "torch-ocl needs fmt's headers. On Debian and Ubuntu: apt-get install libfmt-dev")
endif()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/third_party)
file(CREATE_LINK ${fmt_include}/fmt ${PROJECT_BINARY_DIR}/third_party/fmt SYMBOLIC)
add_library(fmt_headers INTERFACE)
target_include_directories(fmt_headers SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/third_party)
target_compile_definitions(fmt_headers INTERFACE FMT_HEADER_ONLY=1)
