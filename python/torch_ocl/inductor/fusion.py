"""Which scheduler nodes can share a kernel."""

from collections.abc import Sequence
from typing import Any

import sympy
from torch._inductor import ir
from torch._inductor.scheduler import SchedulerNode
from torch._inductor.virtualized import V
from torch.utils._ordered_set import OrderedSet

from torch_ocl import _C

_CHECKED_OPERATIONS = {"indirect_indexing", "check_bounds", "device_assert_async"}
INTEGER_DIVISIONS = {"floordiv", "truncdiv", "mod", "remainder"}


def _uses(node: Any, operations: set[str]) -> bool:
    return not node.is_template() and any(node._body.op_counts.get(it) for it in operations)


def _is_contraction(node: Any) -> bool:
    return bool(node.is_template()) or _uses(node, {"dot"})


def _can_report(node: Any) -> bool:
    return _uses(node, _CHECKED_OPERATIONS | INTEGER_DIVISIONS)


def _mutates(node: Any) -> bool:
    return any(buffer.get_mutations() for buffer in node.get_outputs())


def _reduced_words(node: Any) -> int:
    data = node.node.data
    index_words = 2 if data.reduction_type.startswith("arg") else 0
    return index_words + (2 if data.src_dtype.itemsize == 8 or data.dtype.itemsize == 8 else 1)


def _count_buffers(nodes: Sequence[Any]) -> int:
    written = {name for node in nodes for name in node.get_buffer_names()}
    read = {(dep.name, str(dep)) for node in nodes for dep in node.read_writes.reads}
    names = OrderedSet(node.get_name() for node in nodes)
    scheduler = V.graph.scheduler
    stored = [it for it in written if not scheduler.can_buffer_be_removed_through_fusion(it, names)]
    return len(stored) + sum(name not in written for name, _ in read)


def _fits_contraction(contraction: Any, nodes: Sequence[Any]) -> bool:
    return _count_buffers(nodes) <= _C.MOST_CONTRACTION_ACCESSES and all(
        node.group[1] == (contraction.group[1][0], 1)
        and not (
            node.is_reduction() or _is_contraction(node) or _can_report(node) or _mutates(node)
        )
        and not isinstance(node.node.data, ir.Scatter)
        for node in nodes
        if node is not contraction
    )


def _fits_rows(reductions: Sequence[Any], nodes: Sequence[Any]) -> bool:
    rows, length = reductions[0].group[1]
    if any(node.group[1] != (rows, length) for node in reductions):
        return False
    others = [node for node in nodes if not node.is_reduction()]
    per_row = [node for node in others if node.group[1][0] == rows]
    elements = V.graph.sizevars.simplify(rows * length)
    per_element = [node for node in others if node.group[1][0] == elements]
    reduced = {node.get_name() for node in reductions}
    return (
        len(per_row) + len(per_element) == len(others)
        and sum(map(_reduced_words, reductions)) <= _C.MOST_REDUCED_WORDS
        # Several work-items read a row's own values, while one would be changing them.
        and not (per_element and any(map(_mutates, per_row)))
        and not any(_can_report(node) and not reduced.isdisjoint(node.ancestors) for node in nodes)
    )


def can_share_kernel(first: Any, second: Any, is_vertical: bool) -> bool:
    nodes = [*first.get_nodes(), *second.get_nodes()]
    if any(map(_is_contraction, second.get_nodes())):
        return False
    if contraction := next(filter(_is_contraction, nodes), None):
        return is_vertical and _fits_contraction(contraction, nodes)
    if _count_buffers(nodes) > _C.MOST_ACCESSES:
        return False
    if reductions := [node for node in nodes if node.is_reduction()]:
        return _fits_rows(reductions, nodes)
    return bool(first.group[1] == second.group[1])


def _is_small(node: Any) -> bool:
    if type(node) is not SchedulerNode or node.is_template() or node.is_reduction():
        return False
    elements = sympy.sympify(node.group[1][0])
    return elements.is_Integer and bool(0 < elements <= _C.MOST_SMALL_ELEMENTS)


def can_share_launch(earlier: Sequence[Any], later: Any) -> bool:
    """Whether small pointwise kernels of any sizes can run side by side, as one."""
    nodes = [node for it in (*earlier, later) for node in it.get_nodes()]
    streams = getattr(V.graph.scheduler, "node_to_stream", {})
    return (
        all(map(_is_small, nodes))
        and len({(it.get_device(), streams.get(it)) for it in (*earlier, later)}) == 1
        and all(later.ancestors.isdisjoint(it.get_operation_names()) for it in earlier)
        and _count_buffers(nodes) <= _C.MOST_ACCESSES
    )
