"""Inductor's back end for the device."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch._inductor import metrics
from torch._inductor.codegen.common import BackendFeature
from torch._inductor.scheduler import BaseScheduling, FusedSchedulerNode
from torch._inductor.utils import get_fused_kernel_name, sympy_product
from torch._inductor.virtualized import V
from torch.utils._ordered_set import OrderedSet

from torch_ocl.inductor.fusion import can_share_kernel, can_share_launch
from torch_ocl.inductor.translator import translate
from torch_ocl.inductor.wrapper import record_sources

# The schedules split long rows and order the loops themselves. Left in the order of the stores, a
# reduction's loops stay in the order that an arg-maximum counts in.
_FEATURES = ("REDUCE_TO_SINGLE_ELEMENT", "PREFER_STORE_LOOP_ORDER", "INDIRECT_INDEXING")
_LONGEST_NAME = 80


class Scheduling(BaseScheduling):
    _waiting: Sequence[Any] = ()  # kernels that will share the next one's launch

    @functools.cached_property
    def _successors(self) -> dict[Any, Any]:
        return dict(itertools.pairwise(V.graph.scheduler.nodes))

    @classmethod
    def get_backend_features(cls, device: torch.device) -> OrderedSet[BackendFeature]:
        return OrderedSet(it for it in BackendFeature if it.name in _FEATURES)

    def group_fn(self, sizes: Sequence[Sequence[sympy.Expr]]) -> tuple[Any, ...]:
        return tuple(V.graph.sizevars.simplify(sympy_product(it)) for it in sizes)

    def can_fuse_vertical(self, node1: Any, node2: Any) -> bool:
        return can_share_kernel(node1, node2, is_vertical=True)

    def can_fuse_horizontal(self, node1: Any, node2: Any) -> bool:
        return can_share_kernel(node1, node2, is_vertical=False)

    def fuse(self, node1: Any, node2: Any) -> FusedSchedulerNode:
        return FusedSchedulerNode.fuse(node1, node2)

    def codegen_node(self, node: Any) -> None:
        self._waiting = [*self._waiting, node]
        successor = self._successors.get(node)
        if successor is None or not can_share_launch(self._waiting, successor):
            self.flush()

    def codegen_template(
        self, template_node: Any, epilogue_nodes: Any, prologue_nodes: Any
    ) -> None:
        self._generate([template_node, *epilogue_nodes])

    def codegen_sync(self) -> None:
        V.graph.wrapper_code.writeline("torch.ocl.synchronize()")

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, ()
        if waiting:
            self._generate([node for it in waiting for node in it.get_nodes()])

    def _generate(self, nodes: Sequence[Any]) -> None:
        scheduler = V.graph.scheduler
        names = OrderedSet(node.get_name() for node in nodes)
        unstored = {
            buffer.get_name()
            for node in nodes
            for buffer in node.get_outputs()
            if scheduler.can_buffer_be_removed_through_fusion(buffer.get_name(), names)
            and not buffer.get_aliases()
        }
        program = translate(nodes, unstored)
        V.graph.removed_buffers |= OrderedSet(unstored)
        for node in nodes:
            node.mark_run()

        name = get_fused_kernel_name(nodes, "original_aten")[:_LONGEST_NAME]
        definition = f'FusedKernel("""\n{program.source(name)}\n""", {nodes[0].get_device().index})'
        wrapper = V.graph.wrapper_code
        if definition not in wrapper.src_to_kernel:
            wrapper.src_to_kernel[definition] = f"ocl_{name}_{wrapper.next_kernel_suffix()}"
            wrapper.define_kernel(wrapper.src_to_kernel[definition], definition, gpu=False)
            metrics.generated_kernel_count += 1
        record_sources(wrapper, [node.node for node in nodes])
        wrapper.writeline(f"{wrapper.src_to_kernel[definition]}({', '.join(program.arguments)})")
        scheduler.free_buffers()
