#!/usr/bin/env bash
# Makes .venv, and installs the package into it so that edits to its Python take effect at once.
# After the first time it only rebuilds what changed.
set -euo pipefail
cd "$(dirname "$0")/../.."

python=${PYTHON:-python3}
if [[ ! -x .venv/bin/pip ]]; then
  "$python" -m venv .venv
  # A supported torch that is installed already saves a download of several gigabytes.
  if facts=$("$python" tools/build/locate_torch.py 2>/dev/null); then
    .venv/bin/python tools/setup/borrow_torch.py "$facts"
  fi
fi
touch .venv/constraints.txt
export PATH="$PWD/.venv/bin:$PATH"

if ! cmp -s pyproject.toml .venv/installed-pyproject.toml; then
  echo "Installing Python packages into .venv"
  pip install --quiet --upgrade 'pip>=25.1'
  pip install --quiet --no-compile --constraint .venv/constraints.txt \
    --group build --group examples --group test --group lint
  cp pyproject.toml .venv/installed-pyproject.toml
fi

echo "Building torch-ocl (several minutes the first time)"
pip install --quiet --no-build-isolation --no-deps --editable . \
  --config-settings build-dir=build --config-settings cmake.define.TORCH_OCL_DEVELOP=ON
