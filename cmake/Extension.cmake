find_package(pybind11 CONFIG REQUIRED)

file(GLOB_RECURSE torch_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/torch/*.cpp)
if(NOT TORCH_HAS_DISTRIBUTED)
  list(FILTER torch_sources EXCLUDE REGEX "/src/torch/distributed/")
endif()
# It defines a macro that changes PyTorch's headers.
set(profiler_source ${PROJECT_SOURCE_DIR}/src/torch/device/profiler.cpp)
list(REMOVE_ITEM torch_sources ${profiler_source})
join_by_folder(torch_sources)
if(TORCH_HAS_KINETO AND EXISTS ${torch_include}/kineto)
  list(APPEND torch_sources ${profiler_source})
endif()
add_library(ocl_torch OBJECT ${torch_sources})
target_link_libraries(ocl_torch PUBLIC ocl_kernels torch_libraries)
target_include_directories(ocl_torch SYSTEM PRIVATE ${torch_include}/kineto)
target_precompile_headers(ocl_torch PRIVATE ${PROJECT_SOURCE_DIR}/src/torch/aten.h)

file(GLOB binding_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/python/*.cpp)
join_by_folder(binding_sources)
pybind11_add_module(_C NO_EXTRAS ${binding_sources})
target_link_libraries(_C PRIVATE ocl_torch ocl_mlir)
# Objects pass between our bindings and torch's, so its own pybind11 wins if it has one.
target_include_directories(_C SYSTEM BEFORE PRIVATE ${torch_include})
if(TORCH_HAS_DISTRIBUTED)
  target_compile_definitions(_C PRIVATE TORCH_OCL_HAS_DISTRIBUTED)
endif()

# The package reads this before it loads the extension, which only the same torch can load.
file(CONFIGURE OUTPUT _built_for.py CONTENT "TORCH_BUILD = \"${TORCH_BUILD}\"\n")
install(TARGETS _C DESTINATION torch_ocl)
install(FILES ${PROJECT_BINARY_DIR}/_built_for.py DESTINATION torch_ocl)
