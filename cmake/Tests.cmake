find_package(GTest REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/*.cpp)
list(FILTER test_sources EXCLUDE REGEX "/tests/(layer|offline)/")
join_by_folder(test_sources)
add_executable(core_tests ${test_sources})
add_dependencies(core_tests torch-ocl-probe)
target_include_directories(core_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(core_tests PRIVATE TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests")
target_compile_options(core_tests PRIVATE -O0)  # they wait on drivers, not on themselves
target_link_libraries(core_tests PRIVATE ocl_triton GTest::gtest_main GTest::gmock)
target_precompile_headers(core_tests PRIVATE <gmock/gmock.h> <fmt/format.h> <filesystem> <random>)

file(GLOB layer_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/layer/*.cpp)
add_library(fault_layer MODULE ${layer_sources})
target_include_directories(fault_layer SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})

find_path(DRM_INCLUDE_DIR i915_drm.h PATH_SUFFIXES libdrm)
if(DRM_INCLUDE_DIR)
  add_library(fake_intel_gpu MODULE ${PROJECT_SOURCE_DIR}/tests/offline/fake_intel_gpu.cpp)
  set_target_properties(fake_intel_gpu PROPERTIES CXX_VISIBILITY_PRESET default)
  target_include_directories(fake_intel_gpu SYSTEM PRIVATE ${DRM_INCLUDE_DIR})
endif()
