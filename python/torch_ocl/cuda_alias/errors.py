"""What no OpenCL device can do."""

from collections.abc import Callable
from typing import NoReturn


def refusal(what: str) -> Callable[..., NoReturn]:
    def refuse(*_arguments: object, **_named: object) -> NoReturn:
        raise RuntimeError(
            f'{what} needs NVIDIA\'s CUDA, but with TORCH_OCL_AS_CUDA "cuda" is an OpenCL device.'
        )

    return refuse
