#!/usr/bin/env bash
# Unpacks newer GPU drivers than the system has into build/drivers/NAME, with all that they need.
# Nothing is installed: tools/with_driver.sh lays such a folder over /usr for one command.
set -euo pipefail
cd "$(dirname "$0")/../.."

for name in "$@"; do
  case $name in
    mesa25) suite=trixie packages=(mesa-opencl-icd mesa-drm-shim) ;;
    mesa26) suite=sid packages=(mesa-opencl-icd mesa-drm-shim intel-opencl-icd) ;;
    compilers) suite=sid packages=(clang '?name(^rocm-device-libs-[0-9]+$)' intel-ocloc intel-opencl-icd) ;;
    *) echo "usage: $0 mesa25|mesa26|compilers..." >&2 && exit 2 ;;
  esac
  folder=$PWD/build/drivers/$name
  [[ ! -d $folder ]] || continue
  echo "Unpacking from Debian $suite: ${packages[*]}"

  # An apt of its own, which takes no package for installed.
  apt=$folder.apt
  rm -rf "$apt"
  mkdir -p "$apt"/{lists,archives}/partial "$apt/root"
  touch "$apt/status"
  mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$')}
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$apt/sources.list"
  settings=(-qq -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=1 -o Acquire::Languages=none)
  for setting in Etc::SourceList="$apt/sources.list" Etc::SourceParts=- State="$apt" \
    State::status="$apt/status" Cache="$apt"; do
    settings+=(-o "Dir::$setting")
  done
  apt-get "${settings[@]}" update
  apt-get "${settings[@]}" install --download-only --no-install-recommends "${packages[@]}"
  printf '%s\0' "$apt"/archives/*.deb | xargs -0 -P 2 -I {} dpkg-deb --extract {} "$apt/root"
  mv "$apt/root" "$folder"
  rm -rf "$apt"
done
