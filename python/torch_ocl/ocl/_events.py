"""Points in a device's queue."""

import torch


class Event(torch.Event):
    """As `torch.cuda.Event`: `record`, `query`, `synchronize`, `wait` and `elapsed_time`."""

    def __new__(cls, enable_timing: bool = False, blocking: bool = False) -> "Event":
        del blocking  # waiting always blocks the thread
        return super().__new__(cls, "ocl", enable_timing=enable_timing)
