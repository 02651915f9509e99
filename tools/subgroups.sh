#!/usr/bin/env bash
# Runs the C++ tests of GPU schedules on Intel's CPU runtime, which has subgroups of each width and
# float16, and compiles the imitated matrix instructions quickly. Arguments are widths.
set -euo pipefail
cd "$(dirname "$0")/.."

folder=$PWD/build/drivers/intel-cpu
if [[ ! -f $folder/intel.icd ]]; then
  .venv/bin/pip install --quiet --ignore-installed --prefix "$folder" intel-opencl-rt intel-cmplr-lib-rt
  find "$folder" -name libintelocl.so >"$folder/intel.icd"
fi
unset OCL_ICD_FILENAMES
export OCL_ICD_VENDORS=$folder/ LD_LIBRARY_PATH=$folder/lib

(($# > 0)) || set -- 8 16 32 64
filter='*Schedules*:EachMatrixUnit*'
for width in "$@"; do
  echo "Subgroups of $width"
  TEST_SUBGROUP_WIDTH=$width build/core_tests --gtest_brief=1 --gtest_filter="$filter"
  filter='GpuSchedules*:PackedSchedules*'  # the imitation has its own width
done
