"""Clipping by the norm of the whole model's gradient."""

import math

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor

from ..._errors import error
from .dtensors import adopted
from .sharded import Sharded, stored_part, whole_norm


def _norm(parameter: Tensor, order: float) -> Tensor:
    """In float64. A rank without a gradient still takes part in the exchange."""
    gradient = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
    if type(gradient) is DTensor:
        gradient = adopted(gradient.detach(), None)
    if isinstance(gradient, Sharded):
        return whole_norm(gradient, order).double()
    norm: Tensor = torch.linalg.vector_norm(gradient, order) if gradient.numel() else gradient.new_zeros(()).real
    return norm.double()


@torch.no_grad()
def clip_grad_norm_(
    module: torch.nn.Module, max_norm: float, norm_type: float = 2.0, error_if_nonfinite: bool = False
) -> Tensor:
    """torch.nn.utils.clip_grad_norm_ for a module's parameters, of which a rank may lack some gradients.

    It returns the norm of the whole model's gradient before clipping. Collective over the groups of the module's
    shards. Ranks that have replicas must have equal gradients for them. A `norm_type` that is not above 0 raises
    tesseral.Error, as does a norm that is not finite, with `error_if_nonfinite`.
    """
    if not isinstance(module, torch.nn.Module):
        raise error("dtype_mismatch", f"module is a {type(module).__name__}; give the module, not its parameters")
    order = float(norm_type)
    if not order > 0:
        raise error("invalid_argument", f"norm_type is {norm_type}; it must be above 0")
    parameters = [
        parameter for parameter in module.parameters() if parameter.requires_grad or parameter.grad is not None
    ]
    if not parameters:
        return torch.tensor(0.0)
    norms = torch.stack([_norm(parameter, order).to(parameters[0].device) for parameter in parameters])
    total: Tensor = torch.linalg.vector_norm(norms, order)
    total = total.to(torch.promote_types(parameters[0].dtype.to_real(), torch.float32))
    if error_if_nonfinite and not math.isfinite(total):
        raise error("invalid_argument", f"the gradients' norm is {float(total)}, so they cannot be clipped")
    factor = (max_norm / (total + 1e-6)).clamp(max=1.0)
    for parameter in parameters:
        if parameter.grad is not None:
            stored_part(parameter.grad).mul_(factor.to(parameter.device))
    return total
