"""Models copy each key head for the queries that share it. Fused attention needs no such copy."""

from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

aten = torch.ops.aten

# From the last to the first.
_STEPS = [
    {aten.view.default, aten._unsafe_view.default, aten.reshape.default},
    {aten.clone.default},
    {aten.expand.default},
    {aten.unsqueeze.default},
]


def _unrepeated(node: Any) -> Any:
    """The tensor whose heads `node` holds several times in a row, or None."""
    shapes = []
    for operators in _STEPS:
        if node.target not in operators:
            return None
        shapes.append(tuple(node.meta["val"].shape))
        node = node.args[0]
    joined, _, expanded, unsqueezed = shapes
    if node.meta["val"].dim() != 4 or len(expanded) != 5:
        return None
    batch, heads, *rest = node.meta["val"].shape
    copies = expanded[2]
    wanted = [
        (batch, heads * copies, *rest),
        (batch, heads, copies, *rest),
        (batch, heads, 1, *rest),
    ]
    return node if statically_known_true(sym_eq([joined, expanded, unsqueezed], wanted)) else None


def share(attention: torch.fx.Node) -> None:
    query, *repeated = attention.args[:3]
    key, value = map(_unrepeated, repeated)
    if key is None or value is None:
        return
    if statically_known_true(key.meta["val"].size(1) == value.meta["val"].size(1)):
        attention.args = (query, key, value, *attention.args[3:])
