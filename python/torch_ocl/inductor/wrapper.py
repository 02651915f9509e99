"""The Python function that allocates a compiled graph's buffers and calls its kernels."""

import re
from collections.abc import Sequence
from typing import Any

import torch
from torch._inductor import config, ir
from torch._inductor.codegen.wrapper import PythonWrapperCodegen, SubgraphPythonWrapperCodegen
from torch._inductor.virtualized import V
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from torch_ocl.inductor.replay import hints
from torch_ocl.ocl._source_lines import COMPILED_FROM, describe, is_users
from torch_ocl.triton.compiled import LaunchesUserKernels

# Any other operator may do something on the host, which a replay would leave out.
_REPLAYED_NAMESPACES = {"aten", "prims", "ocl"}

_MOST_SOURCES = 8


def record_sources(wrapper: Any, operations: Sequence[Any]) -> None:
    """Writes the comment by which a tracer finds the user's lines behind the next call."""
    origins = [origin for it in operations for origin in it.get_origins()]
    places = set()
    for origin in origins:
        frames = re.findall(r'File "(.*)", line (\d+)', origin.meta.get("stack_trace") or "")
        places.update([(file, int(line)) for file, line in frames if is_users(file)][-1:])
    if lines := [describe(*place) for place in sorted(places)[:_MOST_SOURCES]]:
        comment = COMPILED_FROM + "; ".join(lines)
        wrapper.writeline("".join(it if it.isprintable() else "?" for it in comment))


class _Buffers(LaunchesUserKernels):
    def make_allocation(
        self, name: str, device: Any, dtype: Any, shape: Any, stride: Any, *more: Any, **named: Any
    ) -> str:
        usual: Any = super().make_allocation
        line: str = usual(name, device, dtype, shape, stride, *more, **named)
        if device.type != "ocl":
            return line
        # Inductor's own call is slower, and forgets the device's index.
        return line.replace("empty_strided(", "empty_strided_ocl(").replace(
            f"device='ocl', dtype={dtype}", f"{dtype}, {device.index}"
        )

    def generate_fallback_kernel(self, node: Any) -> None:
        record_sources(self, [node])
        super().generate_fallback_kernel(node)
        self._give_expected_strides(node, node)

    def codegen_multi_output(self, node: Any) -> None:
        super().codegen_multi_output(node)
        self._give_expected_strides(node, node.inputs[0])

    def _give_expected_strides(self, result: Any, call: Any) -> None:
        """Fake tensors guess an eager operator's strides, and each device has its own habits."""
        layout = result.layout
        if (
            isinstance(layout, ir.Layout)
            and layout.device.type == "ocl"
            and len(layout.stride) > 1
            and not free_unbacked_symbols(layout.stride)
            and isinstance(call, ir.FallbackKernel)
            and not call.get_inputs_that_alias_output()
        ):
            name, strides = result.get_name(), self.codegen_python_shape_tuple(layout.stride)
            self.writeline(f"{name} = with_strides({name}, {strides})")  # type: ignore[no-untyped-call]


class _SubgraphWrapper(_Buffers, SubgraphPythonWrapperCodegen):
    pass


class Wrapper(_Buffers):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._seed_counts: list[int] = []

    @staticmethod
    def create(
        is_subgraph: bool, subgraph_name: Any, parent_wrapper: Any, partition_signatures: Any = None
    ) -> PythonWrapperCodegen:
        if is_subgraph:
            return _SubgraphWrapper(subgraph_name, parent_wrapper, partition_signatures)
        return Wrapper()

    def generate_extern_kernel_out(self, node: Any) -> None:
        layout = node.layout
        if isinstance(node, ir.RandomSeeds) and layout.device.type == "ocl":
            self._seed_counts.append(int(layout.size[0]))
            self.writeline(f"fill_with_seeds({node.get_name()})")  # type: ignore[no-untyped-call]
        else:
            super().generate_extern_kernel_out(node)

    def write_header(self) -> None:
        super().write_header()
        self.imports.writeline(
            "from torch_ocl.inductor.replay import Replayed, ReplayedIfCheap, fill_with_seeds"
        )
        self.imports.writeline("from torch_ocl._C import FusedKernel, with_strides")
        self.imports.writeline("from torch_ocl._C import empty_strided as empty_strided_ocl")

    def generate_end(self, result: Any) -> None:
        super().generate_end(result)
        is_asked = config.triton.cudagraphs
        if is_asked:
            V.graph.disable_cudagraphs_reason = "ocl has a replay of its own"
        if (device := _device_to_replay_on()) is not None:
            kind = "Replayed" if is_asked else "ReplayedIfCheap"
            result.writeline(f"call = {kind}(call, {device.index}, {self._seed_counts})")
        elif is_asked:
            hints.warning("An ocl graph is not replayed: it does more than launch on one device.")


def _only_launches(operation: Any) -> bool:
    if isinstance(operation, ir.MultiOutput) or not isinstance(operation, ir.ExternKernel):
        return True
    operator: Any = operation.op_overload
    if not isinstance(operator, torch._ops.OpOverload):
        return isinstance(operation, ir.UserDefinedTritonKernel | ir.DeviceCopy)
    changes_layout = torch.Tag.inplace_view in operator.tags
    return operator.namespace in _REPLAYED_NAMESPACES and not changes_layout


def _device_to_replay_on() -> torch.device | None:
    operations: list[Any] = [
        node.node for top in V.graph.scheduler.nodes for node in top.get_nodes()
    ]
    devices = {it.get_device() for it in operations}
    if len(devices) != 1 or not all(map(_only_launches, operations)):
        return None
    device: torch.device | None = devices.pop()
    return device if device is not None and device.type == "ocl" else None
