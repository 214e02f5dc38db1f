"""The transforms as operators. Each one's backward pass is its adjoint, so it has derivatives of every order."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..._plans import ADJOINTS
from .._operators.operator import Arguments, Operator, is_plain_tensor, refusal
from .plan import TransformPlan

_WIDER = {torch.float16: torch.float32, torch.bfloat16: torch.float32, torch.complex32: torch.complex64}


class _Transform(Operator):
    name = "transform"
    signature = "(Tensor x, str plan, str operation) -> Tensor"
    is_linear = True

    def find(self, plan: str) -> TransformPlan:
        return TransformPlan.find(plan)

    def compute(self, x: Tensor, plan: str, operation: str) -> Any:
        return TransformPlan.find(plan).run(operation, x)[0]

    def allocate(self, x: Tensor, plan: str, operation: str) -> Any:
        return TransformPlan.find(plan).allocate(operation, x)

    def gradients(self, arguments: Arguments, needed: Sequence[bool], *of_outputs: Tensor) -> Sequence[Tensor]:
        found = self(*of_outputs, arguments[-2], ADJOINTS[arguments[-1]])
        return [found] if isinstance(found, Tensor) else found

    def batched(self, count: int, dims: Sequence[int | None], arguments: Arguments) -> Any:
        tensors = [x.expand(count, *x.shape) if dim is None else x.movedim(dim, 0) for x, dim in zip(arguments, dims)]
        # The new dimension must not stand in for one that a sample lacks.
        self.find(arguments[-2]).output_shape(arguments[-1], tensors[0].shape[1:])
        return self(*tensors, *arguments[-2:])


class _VectorTransform(_Transform):
    name = "vector_transform"
    signature = "(Tensor first, Tensor second, str plan, str operation) -> (Tensor, Tensor)"
    tensors = 2

    def compute(self, *arguments: Any) -> Any:
        first, second, plan, operation = arguments
        return tuple(TransformPlan.find(plan).run(operation, first, second))

    def allocate(self, *arguments: Any) -> Any:
        *components, plan, operation = arguments
        return tuple(TransformPlan.find(plan).allocate(operation, x) for x in components)


transform = _Transform()
vector_transform = _VectorTransform()


def as_input(plan: Any, x: Any) -> Tensor:
    """Half precision is widened, since the transforms compute in float32. The plan shares a fault with its ranks."""
    if is_plain_tensor(x):
        return x.to(_WIDER[x.dtype]) if x.dtype in _WIDER else x
    fault = refusal("the input", x)
    plan.share(fault)
    raise fault
