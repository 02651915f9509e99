"""The name "ocl" means the current device, but a traced graph has that device's index built in."""

from typing import Any

import torch
from torch._dynamo.guards import GuardBuilder, install_guard
from torch._dynamo.output_graph import OutputGraph
from torch._dynamo.source import AttrSource, CallFunctionNoArgsSource
from torch.utils._pytree import tree_leaves


def _uses_device(graph: torch.fx.Graph) -> bool:
    values = tree_leaves([node.meta.get("example_value") for node in graph.nodes])
    return any(isinstance(it, torch.Tensor) and it.device.type == "ocl" for it in values)


def guard_current_device() -> None:
    usual = OutputGraph.call_user_compiler

    def guard_and_compile(self: Any, gm: torch.fx.GraphModule, *more: Any, **named: Any) -> Any:
        if _uses_device(gm.graph):
            query = AttrSource(self.root_tx.import_source("torch_ocl._C"), "current_device")
            install_guard(CallFunctionNoArgsSource(query).make_guard(GuardBuilder.EQUALS_MATCH))
        return usual(self, gm, *more, **named)

    OutputGraph.call_user_compiler = guard_and_compile  # type: ignore[method-assign]
