# Fails if a file of src/ includes one from a folder that comes later in this list.
cmake_minimum_required(VERSION 3.22)

set(families
  handwritten hardware tuning loops pointwise reduction random sorting indexing fourier contraction
  convolution attention quantized packed linalg nn spatial fused tuner)
list(TRANSFORM families PREPEND kernels/)
set(order
  support ir passes codegen runtime launch probe kernels ${families} graph mlir triton library tool
  torch python)

function(find_place place path)
  string(REGEX MATCH "^(kernels/[^/]+|[^/]+)/" folder ${path})
  list(FIND order "${CMAKE_MATCH_1}" found)
  set(${place} ${found} PARENT_SCOPE)
endfunction()

set(src ${CMAKE_CURRENT_LIST_DIR}/../src)
file(GLOB_RECURSE files RELATIVE ${src} ${src}/*.h ${src}/*.cpp)
foreach(file IN LISTS files)
  find_place(own ${file})
  if(own EQUAL -1)
    message(SEND_ERROR "src/${file} is in a folder that this list lacks.")
  endif()
  file(STRINGS ${src}/${file} includes REGEX "^#include \"")
  list(TRANSFORM includes REPLACE "^#include \"([^\"]+)\".*" "\\1")
  foreach(included IN LISTS includes)
    find_place(other ${included})
    if(other GREATER own)
      message(SEND_ERROR "src/${file} includes ${included}, whose folder comes after its own.")
    endif()
  endforeach()
endforeach()
