"""The layers' passes as operators, and the plan behind them."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ... import _layers as plain
from ..._group import Group
from ..._layers import Parameters
from ..._native import CallKind
from ..._options import settings
from ..._plans import Plan
from .._operators.operator import Arguments, Operator, TangentSum, allows_tf32

NARROW = (torch.float16, torch.bfloat16)


class LayerPlan(Plan):
    """A serial plan has the options of a group in place of one."""

    def __init__(self, kind: str, sizes: Sequence[int], options: dict[str, Any], dtype: str, group: Any) -> None:
        self.group = group if isinstance(group, Group) else Group(**group)
        self._arguments = getattr(plain, kind), sizes, options
        self._layers: dict[torch.dtype, Any] = {}
        self.first = self.layer(getattr(torch, dtype))

    @staticmethod
    def of(kind: str, sizes: Sequence[int], options: dict[str, Any], dtype: torch.dtype, group: Group) -> "LayerPlan":
        facts = {
            "kind": kind,
            "sizes": sizes,
            "options": settings(options),
            "dtype": str(dtype).removeprefix("torch."),
        }
        if group.size == 1:
            return LayerPlan.serial(**facts, group=group._serial_options())
        # Equal layers share a plan, and so their compiled code.
        if repr(facts) not in group._kept:
            group._kept[repr(facts)] = LayerPlan.on_ranks(**facts, group=group)
        plan: LayerPlan = group._kept[repr(facts)]
        return plan

    def outline(self) -> str:
        return f"{self.first.output_width} features along {self.first.feature_dim}"

    def layer(self, dtype: torch.dtype) -> Any:
        if dtype not in self._layers:
            kind, sizes, options = self._arguments
            self._layers[dtype] = kind(self.group, *sizes, dtype=dtype, **options)
        return self._layers[dtype]

    def with_features(self, x: Tensor, *features: int) -> list[int]:
        shape: list[int] = self.first._with_features("the input", list(x.shape), list(features))
        return shape


def _detached(*tensors: Tensor | None) -> list[Any]:
    return [None if x is None else x.detach() for x in tensors]


def _parameters_for(x: Tensor, *parameters: Tensor | None) -> Parameters:
    """Under autocast they are wider than x. They are narrowed here, so that the operator sees the module's own."""
    return Parameters(*(p.to(x.dtype) if p is not None and x.dtype in NARROW else p for p in _detached(*parameters)))


class _LayerOperator(Operator):
    def find(self, plan: str) -> LayerPlan:
        return LayerPlan.find(plan)


class _Linear(_LayerOperator):
    name = "linear"
    signature = "(Tensor x, Tensor weight, Tensor? bias, str plan) -> Tensor"
    tensors = 3

    def compute(self, x: Tensor, weight: Tensor, bias: Tensor | None, name: str) -> Any:
        plan = self.find(name)
        parameters = _parameters_for(x, weight, bias)
        return plan.layer(parameters.weight.dtype).forward(x.detach(), parameters, allow_tf32=allows_tf32(x))

    def allocate(self, x: Tensor, weight: Tensor, bias: Tensor | None, name: str) -> Any:
        plan = self.find(name)
        return x.new_empty(plan.with_features(x, plan.first.output_width))

    def gradients(self, arguments: Arguments, needed: Sequence[bool], *of_outputs: Tensor) -> Sequence[Tensor | None]:
        found = _linear_backward(*arguments[:3], *of_outputs, arguments[3], list(needed))
        return [gradient if is_needed else None for gradient, is_needed in zip(found, needed)]

    def tangents(self, arguments: Arguments, of_inputs: Arguments) -> Any:
        (x, weight, bias, plan), (dx, dweight, dbias) = arguments, of_inputs
        no_bias = None if bias is None else torch.zeros_like(bias)
        return TangentSum.apply(self(dx, weight, dbias, plan), self(x, dweight, no_bias, plan))


class _LinearBackward(_LayerOperator):
    """A gradient that is not needed comes back empty."""

    name = "linear_backward"
    signature = (
        "(Tensor x, Tensor weight, Tensor? bias, Tensor dy, str plan, bool[] needed) -> (Tensor, Tensor, Tensor)"
    )
    tensors = 4

    def compute(self, *arguments: Any) -> Any:
        (x, weight, bias, dy), (name, needed) = _detached(*arguments[:4]), arguments[4:]
        plan = self.find(name)
        with plan.group._together("backward", CallKind.step):
            parameters = _parameters_for(x, weight, bias)
            results = self.allocate(x, *parameters, needed)
            dx, *gradients = (result if is_needed else None for result, is_needed in zip(results, needed))
            plan.layer(parameters.weight.dtype).backward(
                x, parameters, dy, out=(Parameters(*gradients), dx), allow_tf32=allows_tf32(x)
            )
        return tuple(y.to(like.dtype) if wanted else y for y, like, wanted in zip(results, arguments, needed))

    def allocate(self, *arguments: Any) -> Any:
        pairs = zip(arguments, arguments[-1])
        return tuple(x.new_empty(x.shape) if wanted else arguments[0].new_empty(0) for x, wanted in pairs)


def _loss_options(ignore_index: int, label_smoothing: float, reduction: str) -> dict[str, Any]:
    return {"ignore_index": ignore_index, "label_smoothing": label_smoothing, "reduction": reduction}


_LOSS_VALUES = "str plan, int ignore_index, float label_smoothing, str reduction"


class _CrossEntropy(_LayerOperator):
    name = "cross_entropy"
    signature = f"(Tensor logits, Tensor targets, {_LOSS_VALUES}) -> Tensor"
    tensors = 2

    def compute(self, logits: Tensor, targets: Tensor, plan: str, *options: Any) -> Any:
        return self.find(plan).layer(logits.dtype).cross_entropy(logits.detach(), targets, **_loss_options(*options))

    def allocate(self, logits: Tensor, targets: Tensor, plan: str, *options: Any) -> Any:
        return logits.new_empty(targets.shape if options[-1] == "none" else ())

    def gradients(self, arguments: Arguments, needed: Sequence[bool], *of_outputs: Tensor) -> Sequence[Tensor | None]:
        return _cross_entropy_backward(*arguments[:2], *of_outputs, *arguments[2:]), None


class _CrossEntropyBackward(_LayerOperator):
    name = "cross_entropy_backward"
    signature = f"(Tensor logits, Tensor targets, Tensor gradient, {_LOSS_VALUES}) -> Tensor"
    tensors = 3

    def compute(self, *arguments: Any) -> Any:
        head = self.find(arguments[3]).layer(arguments[0].dtype)
        return head.cross_entropy_backward(*_detached(*arguments[:3]), **_loss_options(*arguments[4:]))

    def allocate(self, *arguments: Any) -> Any:
        return arguments[0].new_empty(arguments[0].shape)


class _Argmax(_LayerOperator):
    name = "argmax"
    signature = "(Tensor logits, str plan) -> Tensor"

    def compute(self, logits: Tensor, plan: str) -> Any:
        return self.find(plan).layer(logits.dtype).argmax(logits.detach())

    def allocate(self, logits: Tensor, plan: str) -> Any:
        return logits.new_empty(self.find(plan).with_features(logits), dtype=torch.int64)


linear = _Linear()
cross_entropy = _CrossEntropy()
argmax = _Argmax()
_linear_backward = _LinearBackward()
_cross_entropy_backward = _CrossEntropyBackward()
