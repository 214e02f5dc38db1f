"""Holds PyTorch's compiler to what calls on several ranks need: all ranks make each one once, in the same order."""

import itertools
from typing import Any

from torch import Tensor
from torch._dynamo import utils as compiler_helpers
from torch.fx.experimental.proxy_tensor import get_proxy_mode

undone_later: Any = getattr(
    compiler_helpers, "_disable_side_effect_safety_checks_for_current_subtracer", lambda call, *given: call(*given)
)
"""Calls a function whose changes the same forward pass takes back. A compiled checkpoint has no public way to allow
that, and without this one it only breaks the graph."""


def call_in_order(operator: Any, arguments: tuple[Any, ...]) -> Any:
    """Inductor reorders a graph to save memory, so ranks with different shapes would get different orders.

    A side effect should forbid that, and in some versions does not. So a traced call also takes the result of the one
    before it, as its last argument.
    """
    if (tracing := get_proxy_mode()) is None:
        return operator(*arguments)
    tracer: Any = tracing.tracer
    nodes = tracer.graph.nodes
    before = len(nodes)
    result = operator(*arguments, after=getattr(tracer, "tesseral_latest_result", None))
    tracer.tesseral_latest_result = result if isinstance(result, Tensor) else result[0]
    # A compiled checkpoint cannot repeat a side effect. Without its mark on the call, it keeps the result instead.
    for node in itertools.islice(reversed(nodes), len(nodes) - before):
        node.meta.pop("recompute", None)
    return result
