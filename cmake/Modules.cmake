# What runs MLIR modules without PyTorch: the program behind `torch-ocl compile` and `torch-ocl run`,
# and a library with its CMake package. Both lie beside torch-ocl-probe, which they start.
file(GLOB tool_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/tool/*.cpp)
join_by_folder(tool_sources)
add_executable(torch-ocl-mlir ${tool_sources})
target_link_libraries(torch-ocl-mlir PRIVATE ocl_mlir)

add_library(module SHARED ${PROJECT_SOURCE_DIR}/src/library/module.cpp)
set_target_properties(module PROPERTIES OUTPUT_NAME torch_ocl_module)
target_link_libraries(module PRIVATE ocl_mlir)
target_include_directories(module PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

install(TARGETS torch-ocl-mlir torch-ocl-probe DESTINATION torch_ocl)
install(TARGETS module EXPORT package DESTINATION torch_ocl INCLUDES DESTINATION torch_ocl/include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include DESTINATION torch_ocl)
install(EXPORT package NAMESPACE torch_ocl:: FILE torch_oclConfig.cmake DESTINATION torch_ocl/cmake)
