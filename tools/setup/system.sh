#!/usr/bin/env bash
# Installs the system packages that are missing for one purpose: compile, build (with the tests),
# test, offline, sanitize or lint. Without apt it lists them instead.
set -euo pipefail

needed=()  # without these the purpose cannot be served
wanted=()  # without these it is served less well

need() { local package=$1; shift; "$@" >/dev/null 2>&1 || needed+=("$package"); }
want() { local package=$1; shift; "$@" >/dev/null 2>&1 || wanted+=("$package"); }
has_header() { echo "#include <$1>" | c++ -std=c++20 -E -x c++ -; }
has_driver() { compgen -G "/etc/OpenCL/vendors/${1:-*}.icd"; }
has_any_driver() { [[ -n ${OCL_ICD_FILENAMES:-}${OCL_ICD_VENDORS:-} ]] || has_driver; }
has_python_headers() {
  "$python" -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")'
}
is_packaged() { [[ -n $(apt-cache policy "$1" 2>/dev/null | grep 'Candidate: [0-9]') ]]; }

python=${PYTHON:-python3}
case ${1:-} in
  compile | build)
    need g++ command -v c++
    need cmake command -v cmake
    need ninja-build command -v ninja
    need python3-venv "$python" -c 'import ensurepip'
    need python3-dev has_python_headers
    need opencl-clhpp-headers has_header CL/opencl.hpp
    need nlohmann-json3-dev has_header nlohmann/json_fwd.hpp
    need ocl-icd-opencl-dev bash -c 'echo "int main() {}" | c++ -x c++ - -lOpenCL -o /dev/null'
    ;;&
  compile) ;;
  build)
    need libgtest-dev has_header gtest/gtest.h
    need libgmock-dev has_header gmock/gmock.h
    need pocl-opencl-icd has_any_driver
    want libdrm-dev has_header libdrm/i915_drm.h
    want ccache command -v ccache
    want dataset-fashion-mnist test -d /usr/share/datasets/fashion-mnist
    ;;
  test)
    want pocl-opencl-icd has_driver pocl
    want mesa-opencl-icd has_driver rusticl
    want oclgrind command -v oclgrind
    ;;
  offline)
    need debian-archive-keyring test -f /usr/share/keyrings/debian-archive-keyring.gpg
    ;;
  sanitize)
    need libfmt-dev has_header fmt/format.h
    need pocl-opencl-icd has_driver pocl
    ;;
  lint)
    need clang-format-19 command -v clang-format-19
    need clang-tidy-19 command -v clang-tidy-19
    want clang-tidy-22 command -v clang-tidy-22
    ;;
  *)
    echo "usage: $0 compile|build|test|offline|sanitize|lint" >&2
    exit 2
    ;;
esac

missing=("${needed[@]}" "${wanted[@]}")
((${#missing[@]} > 0)) || exit 0

as_root=()
((EUID == 0)) || as_root=(sudo)
if ! command -v apt-get >/dev/null || ! command -v "${as_root[0]:-true}" >/dev/null; then
  ((${#wanted[@]} == 0)) || echo "Optional, by their Debian names: ${wanted[*]}" >&2
  ((${#needed[@]} > 0)) || exit 0
  echo "Please install these, by their Debian names, and run this again: ${needed[*]}" >&2
  exit 1
fi

echo "Installing system packages with apt-get${as_root[0]:+, through sudo}: ${missing[*]}"
"${as_root[@]}" apt-get update -qq
for package in "${wanted[@]}"; do
  if is_packaged "$package"; then needed+=("$package"); else echo "There is no package $package."; fi
done
((${#needed[@]} > 0)) || exit 0
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${needed[@]}"
