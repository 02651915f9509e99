find_package(pybind11 CONFIG REQUIRED)

# The binary that joins the core to one build of torch. `facts` are those of locate_torch.py.
function(add_extension facts)
  string(JSON root GET "${facts}" root)
  string(JSON prefix GET "${facts}" prefix)
  string(JSON build GET "${facts}" build)
  message(STATUS "Building for torch ${build} in ${root}")
  find_torch_headers(headers "${facts}")
  foreach(name c10 torch_cpu torch_python)
    find_library(lib_${name} ${name} PATHS ${root}/lib ${prefix}/lib NO_DEFAULT_PATH NO_CACHE REQUIRED)
  endforeach()
  torch_has(has_kineto ${lib_torch_cpu} ${build} _ZN9libkineto3apiEv)
  torch_has(has_distributed ${lib_torch_cpu} ${build} _ZTIN4c10d7BackendE)

  file(GLOB_RECURSE torch_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/torch/*.cpp)
  if(NOT has_distributed)
    list(FILTER torch_sources EXCLUDE REGEX "/src/torch/distributed/")
  endif()
  # It defines a macro that changes PyTorch's headers.
  set(profiler_source ${PROJECT_SOURCE_DIR}/src/torch/device/profiler.cpp)
  list(REMOVE_ITEM torch_sources ${profiler_source})
  join_by_folder(torch_sources)
  if(has_kineto AND EXISTS ${headers}/kineto)
    list(APPEND torch_sources ${profiler_source})
  endif()
  set(operators ocl_torch-${build})
  add_library(${operators} OBJECT ${torch_sources})
  target_link_libraries(${operators} PUBLIC core ${lib_c10} ${lib_torch_cpu} ${lib_torch_python})
  target_include_directories(${operators} SYSTEM
    PUBLIC ${PROJECT_BINARY_DIR}/third_party ${headers} ${headers}/torch/csrc/api/include
    PRIVATE ${headers}/kineto)
  target_precompile_headers(${operators} PRIVATE ${PROJECT_SOURCE_DIR}/src/torch/aten.h)

  file(GLOB binding_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/python/*.cpp)
  join_by_folder(binding_sources)
  set(extension _C-${build})  # _compatibility.py finds it by this name
  pybind11_add_module(${extension} NO_EXTRAS ${binding_sources})
  set_target_properties(${extension} PROPERTIES CXX_VISIBILITY_PRESET default)
  target_link_libraries(${extension} PRIVATE ${operators})
  # Objects pass between our bindings and torch's, so its own pybind11 wins if it has one.
  target_include_directories(${extension} SYSTEM BEFORE
    PRIVATE ${PROJECT_BINARY_DIR}/third_party ${headers})
  if(has_distributed)
    target_compile_definitions(${extension} PRIVATE TORCH_OCL_HAS_DISTRIBUTED)
  endif()
  install(TARGETS ${extension} DESTINATION torch_ocl)
endfunction()
