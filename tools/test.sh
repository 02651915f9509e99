#!/usr/bin/env bash
# Without arguments, runs the short tests on one driver. `--long` runs what those leave out there,
# and the tests on a second driver beside it. Other arguments go to pytest, on both drivers.
# The drivers are PoCL and rusticl, or else the default device, which OCL_ICD_FILENAMES or
# OCL_ICD_VENDORS may choose.
set -uo pipefail
cd "$(dirname "$0")/.."

# One or two files for each part of the product.
short=(
  compile/test_{fusion,replay}.py distributed models/test_training.py
  device/test_{accelerator,autocast,copies,fallback,kernel_errors,profiler,runtime,streams}.py
  modules/test_{export,operations}.py robustness/test_{bad_compiler,settings}.py
  ops/test_{attention,convolution,fourier,indexing,matmul,normalization,optimizers,packed}.py
  ops/test_{ordering,random,reductions}.py
  triton/test_example_kernels.py test_{docs,user_kernels}.py
)
# These start many processes and hardly depend on the driver, so one run of them is enough.
once=(
  distributed robustness device/test_platforms.py triton/test_plug_in.py
  modules/test_{commands,long_functions}.py device/test_process.py
  test_{conformance_run,demo_data,docs,entry_points,public_names,snippets}.py
)

status=0
run() { "$@" || status=1; }
python_tests() { run .venv/bin/python -m pytest -p no:cacheprovider -n 2 --dist loadfile "$@"; }
conformance() {
  run .venv/bin/python tests/conformance/run.py @tests/conformance/quick.txt \
    --results "build/conformance-$driver.jsonl"
}
core_tests() {
  local filter='*'
  if [[ $driver == pocl ]] && ((${#drivers[@]} > 1)); then
    # PoCL takes minutes to compile these, and rusticl or `make oclgrind` runs them too.
    filter='-GpuSchedules.*:*RegisterSchedules.*:SmallGroupSchedules.*'
    filter+=':*EachMatrixUnit.EveryTile*:*EachMatrixUnit.Triton*'
  fi
  run build/core_tests --gtest_brief=1 --gtest_filter="$filter"
}

short_tests() { core_tests; python_tests "${short[@]/#/tests/python/}"; conformance; }
long_tests() {
  python_tests "${short[@]/#/--ignore=tests/python/}"
  TORCH_OCL_AS_CUDA=1 python_tests tests/as_cuda
}
second_tests() { core_tests; python_tests "${once[@]/#/--ignore=tests/python/}"; conformance; }

on() {
  driver=$1
  export OMP_NUM_THREADS=1
  if [[ $driver != default ]]; then
    export OCL_ICD_VENDORS=/etc/OpenCL/vendors/$driver.icd RUSTICL_ENABLE=llvmpipe
  fi
  "${@:2}"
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
((${#drivers[@]} > 0)) || drivers=(default)

if (($# == 0)); then
  on "${drivers[0]}" short_tests
  exit
fi

trap 'pkill -P $$' INT TERM
parts=(long_tests second_tests)
jobs=()
for i in "${!drivers[@]}"; do
  echo "Testing on ${drivers[i]}; the log is build/test-${drivers[i]}.log"
  work=(python_tests "$@")
  [[ $1 != --long ]] || work=("${parts[i]}")
  on "${drivers[i]}" "${work[@]}" >"build/test-${drivers[i]}.log" 2>&1 &
  jobs+=($!)
done
for i in "${!drivers[@]}"; do
  run wait "${jobs[i]}"
  printf '\n##### %s\n' "${drivers[i]}"
  cat "build/test-${drivers[i]}.log"
done
exit $status
