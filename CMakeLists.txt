cmake_minimum_required(VERSION 3.22)
project(torch_ocl LANGUAGES CXX)

option(TORCH_OCL_PYTHON "Build the PyTorch extension" ON)
set(TORCH_OCL_TORCH_ROOTS "" CACHE STRING "Folders of torch to build for; default: the installed one")
option(TORCH_OCL_DEVELOP "Build the C++ tests, and treat GCC 12's warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH $ORIGIN)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# Symbols are visible, so that the core and the extension share their inline variables. Calls within
# either stay direct.
add_compile_options(-fno-semantic-interposition)
add_link_options(LINKER:-Bsymbolic-functions
                 LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/local_symbols.map)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Its garbage collector takes up to a quarter of the time, and frees little of a joined file's.
  add_compile_options("SHELL:--param ggc-min-heapsize=786432")
endif()
# Only with CI's compiler: another's new or false warning must not stop `make demo`.
if(TORCH_OCL_DEVELOP AND CMAKE_CXX_COMPILER_ID STREQUAL GNU
   AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\.")
  add_compile_options(-Werror)
endif()

include(cmake/Ccache.cmake)
if(TORCH_OCL_PYTHON)
  include(cmake/Torch.cmake)
endif()
include(cmake/Dependencies.cmake)
include(cmake/Joined.cmake)
include(cmake/Layers.cmake)

# Each layer may use only those above it.
add_layer(support fmt_headers)
add_layer(ir ocl_support)
add_layer(passes ocl_ir)
add_layer(codegen ocl_ir)
add_layer(runtime ocl_support opencl)
add_layer(launch ocl_passes ocl_codegen ocl_runtime ${CMAKE_DL_LIBS})
add_layer(kernels ocl_launch)
embed_sources(kernels)
# By name: ccache would hand another clone a header that holds this one's path.
target_precompile_headers(ocl_kernels PRIVATE <kernels/view.h>)
add_layer(graph ocl_kernels)
target_include_directories(ocl_graph SYSTEM PRIVATE ${JSON_INCLUDE_DIR})
target_precompile_headers(ocl_graph PRIVATE <algorithm> <map> <ranges> <set> <support/error.h>)
add_layer(mlir ocl_graph)
target_precompile_headers(ocl_mlir PRIVATE <ir/expressions.h> <mlir/text/module.h>)
add_layer(triton ocl_mlir)
target_precompile_headers(ocl_triton REUSE_FROM ocl_mlir)
# These read a model or a kernel once, in far less time than the driver takes to build it.
foreach(layer IN ITEMS ocl_mlir ocl_triton)
  target_compile_options(${layer} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
include(cmake/Core.cmake)

if(TORCH_OCL_PYTHON)
  include(cmake/Extension.cmake)
  foreach(facts IN LISTS torches)
    add_extension("${facts}")
  endforeach()
endif()
if(TORCH_OCL_DEVELOP)
  include(cmake/Tests.cmake)
  add_custom_target(check_includes ALL
    COMMAND ${CMAKE_COMMAND} -P ${PROJECT_SOURCE_DIR}/cmake/CheckIncludes.cmake)
endif()
