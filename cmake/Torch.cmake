# Finds the releases of torch to build against. TorchConfig.cmake is not used: for a CUDA build of
# torch it demands the CUDA toolkit.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

# A line of JSON for each.
execute_process(
  COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tools/build/locate_torch.py
          ${TORCH_OCL_TORCH_ROOTS}
  OUTPUT_VARIABLE torches OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" torches "${torches}")

# Sets `result` to the folder with the headers. conda keeps those under the environment's prefix.
function(find_torch_headers result facts)
  string(JSON root GET "${facts}" root)
  string(JSON prefix GET "${facts}" prefix)
  find_path(found ATen/ATen.h PATHS ${root}/include ${prefix}/include
            NO_DEFAULT_PATH NO_CACHE REQUIRED)
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# A torch that is built from source may lack the profiler or torch.distributed.
function(torch_has result library build symbol)
  string(MAKE_C_IDENTIFIER "HAS_${symbol}_IN_${build}" answer)
  if(NOT DEFINED ${answer})
    file(STRINGS ${library} found REGEX "^${symbol}$" LIMIT_COUNT 1)
    set(${answer} "${found}" CACHE INTERNAL "")
  endif()
  set(${result} "${${answer}}" PARENT_SCOPE)
endfunction()

list(GET torches -1 newest_torch)
find_torch_headers(newest_torch_headers "${newest_torch}")
