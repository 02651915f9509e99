"""Some drivers crash if the process ends while they still work, and so does autograd."""

import contextlib
import os
import signal
import sys

from torch_ocl import _C


def finish_devices() -> None:
    # After Ctrl-C, Python ends a script with that signal, and no driver's destructor runs.
    is_interrupted = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)
    if is_interrupted and not hasattr(sys, "ps1"):
        return
    try:
        _C.finish_all()
        _C.fail_for_unseen_errors()
    except KeyboardInterrupt:
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError, ValueError):
                stream.flush()
        os._exit(128 + signal.SIGINT)
