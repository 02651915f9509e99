"""Decides, before Inductor lowers a graph, which operators take a way of ours."""

import functools
import hashlib
from pathlib import Path
from typing import Any

import torch
from torch._inductor.custom_graph_pass import CustomGraphModulePass
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._pytree import tree_leaves

from torch_ocl import _C, ocl
from torch_ocl.inductor import (
    attention,
    casts,
    convolutions,
    division,
    packed_products,
    products,
    repeated_heads,
)
from torch_ocl.inductor.program import TYPE_NAMES

aten = torch.ops.aten

_EAGER = {
    # These work on a float's bits, or pick their kernel by an argument.
    aten.frexp,
    aten.nextafter,
    aten.polygamma,
    torch.ops.prims.nextafter,
    # Inductor's divide by a whole window where `ceil_mode` lets it hang over the edge.
    aten.avg_pool2d_backward,
    aten.avg_pool3d_backward,
}
# Eager mode has ways to add that do not slow down where many values meet.
_ACCUMULATING = {aten.index_put, aten.index_put_, aten._unsafe_index_put}
# Inductor makes atomic additions of these, which need 32 bits.
_ADDING = {
    aten.scatter,
    aten.scatter_add,
    aten.scatter_reduce,
    aten._unsafe_masked_index_put_accumulate,
}


def _tensors(node: torch.fx.Node) -> list[torch.Tensor]:
    values = tree_leaves([it.meta.get("val") for it in (node, *node.all_input_nodes)])
    return [it for it in values if isinstance(it, torch.Tensor) and it.device.type == "ocl"]


def _is_empty(tensor: torch.Tensor) -> bool:
    return statically_known_true(tensor.numel() == 0)


def _has_kernels(tensor: torch.Tensor) -> bool:
    """Without float64, only eager operators can tell which need the fallback."""
    if tensor.dtype == torch.float64:
        return ocl.get_device_properties(tensor.device).has_fp64
    return tensor.dtype in TYPE_NAMES


def _stays_eager(node: Any, tensors: list[torch.Tensor]) -> bool:
    if node.target.is_view or node.target.namespace not in ("aten", "prims"):
        return False
    packet = node.target.overloadpacket
    accumulates = packet in _ACCUMULATING and len(node.args) > 3 and node.args[3]
    accumulates = accumulates or (packet in _ADDING and tensors[0].element_size() < 4)
    # Inductor's mean of nothing is 0 here, not NaN.
    averages_nothing = packet is aten.var_mean and any(map(_is_empty, tensors))
    return (
        packet in _EAGER or accumulates or averages_nothing or not all(map(_has_kernels, tensors))
    )


def _route(node: Any, tensors: list[torch.Tensor]) -> None:
    if node.kwargs.get("device") == torch.device("ocl"):
        # A backward graph is lowered and run when another device may be the current one.
        node.update_kwarg("device", tensors[0].device)
    is_eager = _stays_eager(node, tensors)
    can_fuse = not is_eager and all(
        it.is_floating_point() and it.dtype == tensors[0].dtype and not _is_empty(it)
        for it in tensors
    )
    if node.target in convolutions.OPERATORS:
        convolutions.redirect(node, can_fuse)
    elif is_eager:
        node.meta["should_fallback"] = True
    elif can_fuse and node.target in products.TWINS:
        node.target = products.TWINS[node.target]
    elif node.target is aten.div.Tensor_mode:
        division.redirect(node)
    elif node.target in casts.COMPARISONS:
        casts.round_compared_number(node)
    elif node.target is attention.FORWARD:
        repeated_heads.share(node)


@functools.cache
def _source_digest() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class GraphPass(CustomGraphModulePass):
    def __call__(self, gm: torch.fx.GraphModule) -> None:
        packed_products.fuse(gm.graph)
        for node in gm.graph.nodes:
            if isinstance(node.target, torch._ops.OpOverload) and (tensors := _tensors(node)):
                _route(node, tensors)

    def uuid(self) -> Any:
        """All that the generated code depends on, for the key of Inductor's cache."""
        lacking = [i for i in _C.opened_devices() if not ocl.get_device_properties(i).has_fp64]
        return _source_digest(), lacking, _C.current_device()
