# Makes src/<name> the library ocl_<name>, which uses the libraries that follow.
function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  add_library(ocl_${name} STATIC ${sources})
  target_include_directories(ocl_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(ocl_${name} PUBLIC ${ARGN})
endfunction()

# Makes the OpenCL C in src/<layer>/<file> a string constant in the header <layer>/<file>.h.
function(embed_source layer file constant)
  set(path ${PROJECT_SOURCE_DIR}/src/${layer}/${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} source)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.h.in
                 ${PROJECT_BINARY_DIR}/embedded/${layer}/${file}.h @ONLY)
  target_include_directories(ocl_${layer} PRIVATE ${PROJECT_BINARY_DIR}/embedded)
endfunction()
