"""Clipping by the norm of the whole model's gradient."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._errors import error
from .._group import Group
from ._collectives import from_each_rank
from ._shards import cuts_by_identity


def _norm(values: Sequence[Tensor], order: float, device: torch.device) -> Tensor:
    """In float64. A leading zero gives an empty list the norm 0."""
    norms = [torch.linalg.vector_norm(x, order).to(device, torch.float64) for x in values if x.numel()]
    total: Tensor = torch.linalg.vector_norm(torch.stack([torch.zeros((), device=device).double(), *norms]), order)
    return total


@torch.no_grad()
def clip_grad_norm_(
    module: torch.nn.Module, max_norm: float, norm_type: float = 2.0, error_if_nonfinite: bool = False
) -> Tensor:
    """Scales the gradients as torch.nn.utils.clip_grad_norm_ would scale the dense model's, and returns their norm.

    Collective over the groups of the module's shards. Ranks that have replicas must have equal gradients for them.
    """
    if not isinstance(module, torch.nn.Module):
        raise error("dtype_mismatch", f"module is a {type(module).__name__}; give the module, not its parameters")
    order = float(norm_type)
    if not order > 0:
        raise error("invalid_argument", f"norm_type is {norm_type}; it must be above 0")
    for path, part in module.named_modules():
        shards: Any = getattr(part, "_tesseral_shards", None)
        if shards is not None and (names := shards.parametrized()):
            raise error("invalid_argument", f"{path}.{names[0]} is a parametrized shard, whose norm is unknown")
    parameters = list(module.parameters())
    if not parameters:
        return torch.tensor(0.0)
    cuts, device = cuts_by_identity(), parameters[0].device
    by_groups: dict[tuple[Group, ...], list[Tensor]] = {}
    for parameter in parameters:
        # A rank without a gradient still takes part in every exchange.
        counted = parameter.grad
        own = cuts.get(id(parameter), ())
        for cut in own:
            if len(cut.counted) < parameter.shape[cut.dim] and counted is not None:
                counted = counted.index_select(cut.dim, cut.counted)
        by_groups.setdefault(tuple(cut.group for cut in own), []).extend([] if counted is None else [counted])
    norms = []
    for groups, gradients in by_groups.items():
        norm = _norm(gradients, order, device)
        for group in groups:
            norm = _norm([from_each_rank(group, norm.to(group.device))], order, device)
        norms.append(norm)
    total = _norm(norms, order, device).to(torch.promote_types(parameters[0].dtype.to_real(), torch.float32))
    if error_if_nonfinite and not math.isfinite(total):
        raise error("invalid_argument", f"the gradients' norm is {float(total)}, so they cannot be clipped")
    factor = (max_norm / (total + 1e-6)).clamp(max=1.0)
    for parameter in parameters:
        if parameter.grad is not None:
            parameter.grad.mul_(factor.to(parameter.device))
    return total
