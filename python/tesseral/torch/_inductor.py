"""Holds Inductor to the program's order of the calls on several ranks.

It reorders a graph to save memory, so ranks with different shapes get different orders. A side effect should forbid
that, but PyTorch 2.11 files those dependencies under a name that its scheduler never looks up.
"""

import functools
from typing import Any

from torch.utils._python_dispatch import _disable_current_modes


@functools.cache
def keep_in_order(operator: Any) -> None:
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
