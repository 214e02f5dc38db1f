"""Holds PyTorch's compiler to what calls on several ranks need: all ranks make each one once, in the same order."""

import functools
import itertools
from typing import Any

from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.utils._python_dispatch import _disable_current_modes


def call_once(operator: Any, arguments: tuple[Any, ...]) -> Any:
    """A compiled checkpoint cannot repeat a side effect. Without its mark on the call, it keeps the result instead."""
    if (tracing := get_proxy_mode()) is None:
        return operator(*arguments)
    nodes = tracing.tracer.graph.nodes
    before = len(nodes)
    result = operator(*arguments)
    for node in itertools.islice(reversed(nodes), len(nodes) - before):
        node.meta.pop("recompute", None)
    return result


@functools.cache
def keep_in_order(operator: Any) -> None:
    """Inductor reorders a graph to save memory, so ranks with different shapes would get different orders.

    A side effect should forbid that, but PyTorch 2.11 files those dependencies under a name that it never looks up.
    """
    # The import takes seconds, so it waits until a call is traced. It must not be traced itself.
    with _disable_current_modes():
        from torch._inductor import lowering
        from torch._inductor.virtualized import V

    call = lowering.fallback_handler(operator, add_to_fallback_set=False)

    def lower(*arguments: Any) -> Any:
        graph: Any = V.graph
        first = len(graph.operations)
        result = call(*arguments)
        if (previous := getattr(graph, "last_tesseral_call", None)) is not None:
            for operation in graph.operations[first:]:
                graph.additional_star_deps[operation.get_operation_name()].add(previous.get_name())
        graph.last_tesseral_call = graph.operations[-1]
        return result

    lowering.lowerings[operator] = lower
