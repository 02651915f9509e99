find_package(pybind11 CONFIG REQUIRED)

file(GLOB_RECURSE torch_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/torch/*.cpp)
add_library(ocl_torch OBJECT ${torch_sources})
target_link_libraries(ocl_torch PUBLIC ocl_kernels torch_libraries)
target_precompile_headers(ocl_torch PRIVATE ${PROJECT_SOURCE_DIR}/src/torch/aten.h)

file(GLOB binding_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/python/*.cpp)
pybind11_add_module(_C NO_EXTRAS ${binding_sources})
target_link_libraries(_C PRIVATE ocl_torch)

# The package reads this before it loads the extension, which only the same torch can load.
file(CONFIGURE OUTPUT _built_for.py CONTENT "TORCH_BUILD = \"${TORCH_BUILD}\"\n")
install(TARGETS _C LIBRARY DESTINATION torch_ocl)
install(FILES ${PROJECT_BINARY_DIR}/_built_for.py DESTINATION torch_ocl)
