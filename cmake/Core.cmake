# All layers as one library that knows nothing of PyTorch, and what needs no more than that: the
# probe, the program behind `torch-ocl compile` and `torch-ocl run`, and the C++ interface with its
# CMake package. They are installed side by side.
add_library(core SHARED)
set_target_properties(core PROPERTIES OUTPUT_NAME torch_ocl_core LINKER_LANGUAGE CXX)
foreach(layer IN LISTS layers)
  target_sources(core PRIVATE $<TARGET_OBJECTS:${layer}>)
endforeach()
target_include_directories(core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
target_link_libraries(core PUBLIC "$<BUILD_INTERFACE:fmt_headers;opencl;${CMAKE_DL_LIBS}>")

add_executable(torch-ocl-probe ${PROJECT_SOURCE_DIR}/src/probe/main.cpp)
target_link_libraries(torch-ocl-probe PRIVATE core)

file(GLOB tool_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/tool/*.cpp)
join_by_folder(tool_sources)
add_executable(torch-ocl-mlir ${tool_sources})
target_link_libraries(torch-ocl-mlir PRIVATE core)

add_library(module SHARED ${PROJECT_SOURCE_DIR}/src/library/module.cpp)
set_target_properties(module PROPERTIES OUTPUT_NAME torch_ocl_module)
target_link_libraries(module PRIVATE core)
target_include_directories(module PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

install(TARGETS torch-ocl-mlir torch-ocl-probe DESTINATION torch_ocl)
install(TARGETS core module EXPORT package DESTINATION torch_ocl
        INCLUDES DESTINATION torch_ocl/include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include DESTINATION torch_ocl)
install(EXPORT package NAMESPACE torch_ocl:: FILE torch_oclConfig.cmake DESTINATION torch_ocl/cmake)
