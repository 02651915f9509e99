"""A checkpointed region keeps its random seeds, as PyTorch cannot rewind our generator."""

import operator

import torch
from torch._functorch import partitioners
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import CheckpointPolicy


def _draws_on_device(node: torch.fx.Node) -> bool:
    return torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()) and any(
        isinstance(it, torch.Tensor) and it.device.type == "ocl"
        for it in tree_leaves(node.meta.get("val"))
    )


def save_random_draws() -> None:
    needs_rewinding = partitioners.has_recomputable_rng_ops

    def still_needs_rewinding(fx_g: torch.fx.GraphModule) -> bool:
        for node in filter(_draws_on_device, fx_g.graph.nodes):
            if partitioners.must_recompute(node):
                for it in (node, *(it for it in node.users if it.target is operator.getitem)):
                    it.meta["recompute"] = CheckpointPolicy.MUST_SAVE
        return needs_rewinding(fx_g)

    partitioners.has_recomputable_rng_ops = still_needs_rewinding
