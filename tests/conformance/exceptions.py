"""The cases that are known to fail. Each still runs, and counts against the shares.

An exception covers one way to fail: an error with a known message, or a difference up to a size.
"""

import fnmatch
import math
import re
from typing import NamedTuple


class Known(NamedTuple):
    name: str  # a shell pattern
    dtype: str  # another
    reason: str
    message: str = ""  # a pattern that each of its errors has
    largest_error: float = 0  # as a share of the largest element of a result

    def covers(self, record):
        if not fnmatch.fnmatchcase(record["name"], self.name):
            return False
        if not fnmatch.fnmatchcase(record["dtype"], self.dtype):
            return False
        if record["verdict"] == "error" and self.message:
            return all(re.search(self.message, fault) for fault in record["faults"])
        size = record.get("largest_error", math.inf)
        return record["verdict"] == "wrong" and size <= self.largest_error


CANCELS = "PyTorch's gradient cancels in 16 bits, and magnifies an error in the CPU's `i0e`"
FUSED = "as with FlashAttention, the gradients use the output after its rounding to 16 bits"
BESSEL = "torch 2.11's CPU kernel is off from SciPy by up to 9e-7, and this one by 1e-15"
REFLECTORS = (
    "PyTorch's formula for the gradient cancels: against complex128, one element of size 162 is "
    "off by 5e-3 on NVIDIA, and by 4.5e-3 on the CPU (the median over inputs a rounding step away)"
)
UNTRACEABLE = "torch.export cannot trace its branches on data"
ATTENTION = "*.scaled_dot_product_attention"

EXCEPTIONS = [
    Known(
        "narrow_copy",
        "*",
        "bad arguments get the errors of `narrow`, not the CPU kernel's",
        r"^error input \d+: raised ",
    ),
    Known(ATTENTION, "float16", FUSED, largest_error=2**-5),
    Known(ATTENTION, "bfloat16", FUSED, largest_error=2**-2),
    Known(
        "nn.functional.normalize",
        "float16",
        "a gradient that cancels is a rounding step off",
        largest_error=2**-7,
    ),
    Known("linalg.householder_product", "complex64", REFLECTORS, largest_error=1e-4),
    Known("special.bessel_j0", "float64", BESSEL, largest_error=1e-5),
    Known("special.bessel_y1", "float64", BESSEL, largest_error=1e-5),
    Known("special.i1e", "float16", CANCELS, largest_error=0.02),
    Known("special.i1e", "bfloat16", CANCELS, largest_error=0.15),
    *(
        Known(name, "float32", UNTRACEABLE, "GuardOnDataDependentSymNode")
        for name in ("transformers.encodec", "transformers.longformer", "torchvision.mask_rcnn")
    ),
]
ONLY_COMPILED = [
    Known(
        "nn.functional.grid_sample",
        "*",
        "PyTorch's tracing refuses bicubic volumes here",
        "(?i)bicubic",
    ),
]


def reason_for(record):
    listed = EXCEPTIONS + ONLY_COMPILED * (record.get("suite") == "compiled operator")
    return next((known.reason for known in listed if known.covers(record)), None)
