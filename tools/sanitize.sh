#!/usr/bin/env bash
# Builds the core with each of the given sanitizers, and runs its tests on PoCL or the chosen driver.
set -euo pipefail
cd "$(dirname "$0")/.."

(($# > 0)) || set -- address,undefined thread
# Intel's GPU driver loads libraries in a way that the sanitizers refuse.
export OCL_ICD_VENDORS=${OCL_ICD_VENDORS:-/etc/OpenCL/vendors/pocl.icd}
export ASAN_OPTIONS=alloc_dealloc_mismatch=0  # cache_hit_test.cpp has an operator new of its own
export LSAN_OPTIONS=suppressions=$PWD/tests/sanitizers/leaks.txt
export TSAN_OPTIONS=ignore_noninstrumented_modules=1  # it cannot see the drivers' own locks
for sanitizers in "$@"; do
  folder=build/sanitize-${sanitizers%%,*}
  cmake -S . -B "$folder" -G Ninja -DTORCH_OCL_PYTHON=OFF -DTORCH_OCL_DEVELOP=ON \
    -DCMAKE_BUILD_TYPE=Sanitized \
    -DCMAKE_CXX_FLAGS="-O0 -g1 -fsanitize=$sanitizers -fno-sanitize-recover=all" >/dev/null
  cmake --build "$folder" --target core_tests
  # GCC 12's sanitizers fail under the address randomisation of recent kernels. And CacheHit
  # counts allocations by their callers, which their interceptors hide.
  setarch --addr-no-randomize "$folder/core_tests" --gtest_brief=1 \
    --gtest_filter="${GTEST_FILTER:-*}-CacheHit.*"
done
