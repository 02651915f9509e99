#!/usr/bin/env bash
# Runs the C++ and the Python tests on PoCL and on rusticl, side by side. If OCL_ICD_FILENAMES or
# OCL_ICD_VENDORS chooses a driver, or neither of the two is installed, it tests the default device.
# Arguments go to pytest; without any, programs for CUDA and a slice of the conformance run follow.
set -uo pipefail
cd "$(dirname "$0")/.."

run_tests() {
  local status=0
  build/core_tests --gtest_brief=1 --gtest_filter="${core_filter:-*}" || status=1
  .venv/bin/python -m pytest -p no:cacheprovider "$@" || status=1
  if (($# == 0)); then
    if [[ ${driver:-} == "${drivers[0]:-}" || ${#drivers[@]} == 0 ]]; then
      TORCH_OCL_AS_CUDA=1 .venv/bin/python -m pytest -p no:cacheprovider tests/as_cuda || status=1
    fi
    .venv/bin/python tests/conformance/run.py @tests/conformance/quick.txt \
      --results "build/conformance-${driver:-default}.jsonl" || status=1
  fi
  return $status
}

drivers=()
if [[ -z ${OCL_ICD_FILENAMES:-}${OCL_ICD_VENDORS:-} ]]; then
  for driver in pocl rusticl; do
    if [[ -f /etc/OpenCL/vendors/$driver.icd ]]; then
      drivers+=("$driver")
    elif [[ -n ${CI:-} ]]; then
      echo "$driver is not installed, and CI must test on it." >&2
      exit 1
    fi
  done
fi
if ((${#drivers[@]} == 0)); then
  run_tests "$@"
  exit
fi

trap 'pkill -P $$' INT TERM
jobs=()
# Two workers each, so that no core is idle once the quicker driver has finished.
for driver in "${drivers[@]}"; do
  echo "Testing on $driver; the log is build/test-$driver.log"
  options="-n 2 --dist loadfile"
  if [[ $driver != "${drivers[0]}" ]] && (($# == 0)); then
    # These start many processes and hardly depend on the driver, so one run of them is enough.
    options+=" --ignore tests/python/test_entry_points.py --ignore tests/python/distributed"
    options+=" --ignore tests/python/robustness --ignore tests/python/device/test_platforms.py"
    options+=" --ignore tests/python/test_conformance_run.py --ignore tests/python/test_public_names.py"
    options+=" --ignore tests/python/test_demo_data.py --ignore tests/python/triton/test_plug_in.py"
  fi
  core_filter='*'
  if [[ $driver == pocl ]] && ((${#drivers[@]} > 1)); then
    # PoCL takes minutes to compile these, and rusticl or `make oclgrind` runs them too.
    core_filter='-GpuSchedules.*:*RegisterSchedules.*:SmallGroupSchedules.*'
    core_filter+=':*EachMatrixUnit.EveryTile*:*EachMatrixUnit.Triton*'
  fi
  OCL_ICD_VENDORS=/etc/OpenCL/vendors/$driver.icd RUSTICL_ENABLE=llvmpipe OMP_NUM_THREADS=1 \
    PYTEST_ADDOPTS="$options ${PYTEST_ADDOPTS:-}" \
    run_tests "$@" >"build/test-$driver.log" 2>&1 &
  jobs+=($!)
done

status=0
for i in "${!drivers[@]}"; do
  wait "${jobs[i]}" || status=1
  printf '\n##### %s\n' "${drivers[i]}"
  cat "build/test-${drivers[i]}.log"
done
exit $status
