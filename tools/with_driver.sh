#!/usr/bin/env bash
# with_driver.sh NAME ICD COMMAND...: runs a command with one driver, such as `rusticl`, from the
# folder that tools/setup/drivers.sh has unpacked. The command may begin with VARIABLE=VALUE.
set -euo pipefail
folder=$(cd "$(dirname "$0")/../build/drivers/$1" && pwd)
icd=$folder/etc/OpenCL/vendors/$2.icd
shift 2

# The drivers find their libraries, and Mesa its libclc, at fixed places under /usr.
namespace=(unshare --mount)
((EUID == 0)) || namespace+=(--map-root-user)
exec "${namespace[@]}" bash -c 'mount -t overlay -o "lowerdir=$0/usr:/usr" overlay /usr && exec "$@"' \
  "$folder" env -u OCL_ICD_FILENAMES "OCL_ICD_VENDORS=$icd" "$@"
