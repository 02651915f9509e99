"""Drivers read the environment as they build, and crash if another thread changes it then."""

import os
from typing import Any

from torch_ocl import _C
from torch_ocl._patching import Function, wrap


def change_environment_between_builds() -> None:
    for name in ("putenv", "unsetenv"):  # which os.environ calls

        @wrap(os, name)
        def _(original: Function, *arguments: Any) -> None:  # noqa: ANN401
            _C.await_builds()
            original(*arguments)
