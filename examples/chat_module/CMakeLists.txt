# Set CMAKE_PREFIX_PATH to the folder that torch_ocl is installed in, such as site-packages.
cmake_minimum_required(VERSION 3.22)
project(generate LANGUAGES CXX)

find_package(torch_ocl CONFIG REQUIRED)
add_executable(generate generate.cpp)
target_link_libraries(generate PRIVATE torch_ocl::module)
