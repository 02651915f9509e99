"""Puts a trial's arguments on a device, with their strides, offsets and shared memory."""

import torch
from torch.utils._pytree import tree_map

WIDEST = {
    torch.float16: torch.float64,
    torch.bfloat16: torch.float64,
    torch.float32: torch.float64,
    torch.complex64: torch.complex128,
}


class Place:
    """With `widens`, floats become float64: that run is the reference for rounding errors."""

    def __init__(self, device, widens=False):
        self.device = device
        self.widens = widens

    def dtype(self, dtype):
        return WIDEST.get(dtype, dtype) if self.widens else dtype

    def __call__(self, arguments):
        storages = {}
        return tree_map(lambda value: self._move(value, storages), arguments, is_leaf=_is_size)

    def _move(self, value, storages):
        if isinstance(value, torch.Tensor):
            return self._move_tensor(value, storages).requires_grad_(value.requires_grad)
        if isinstance(value, torch.dtype):
            return self.dtype(value)
        names_host = isinstance(value, str | torch.device) and str(value) == "cpu"
        return type(value)(self.device) if names_host else value

    def _move_tensor(self, tensor, storages):
        dtype = self.dtype(tensor.dtype)
        if tensor.layout != torch.strided or tensor.is_neg():
            return tensor.detach().to(self.device, dtype, copy=True)
        key = tensor.untyped_storage()._cdata, tensor.dtype
        if key not in storages:
            whole = torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage())
            storages[key] = whole.to(dtype).to(self.device, copy=True)
        layout = tensor.shape, tensor.stride(), tensor.storage_offset()
        moved = storages[key].as_strided(*layout)
        return (moved.conj() if tensor.is_conj() else moved).detach()


def _is_size(value):
    return isinstance(value, torch.Size)
