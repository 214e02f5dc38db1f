"""Tensor-parallel layers whose parameters are shards."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor

from ..._errors import error
from ..._group import Group, group_of
from ..._layers import Parameters
from ..._native import CallKind
from ..._options import integer
from .._collectives import numbers_from_each_rank
from .._operators.operator import is_plain_tensor, refusal
from .._sharding.cuts import Cut, Part, ShardPlan, move
from .._sharding.dtensors import ShardedTensor
from .._sharding.parameters import SeededOwner, as_shard
from .._sharding.sharded import stored_part
from .._sharding.states import watch_module
from . import operators
from .operators import LayerPlan


def _is_autocast(x: Tensor) -> bool:
    """Whether autocast would choose the precision of an operation on this tensor."""
    is_eligible = x.dtype in (torch.float32, *operators.NARROW) and (x.is_cpu or x.is_cuda)
    return is_eligible and torch.is_autocast_enabled(x.device.type)


class _Layer(SeededOwner):
    """What the three layers share. ColumnParallelLinear describes the arguments."""

    _kind: str
    _divided_dim = 0
    bias: torch.nn.Parameter | None
    _shards: ShardPlan | None = None
    _stored_plan: LayerPlan | None = None
    """A layer that is divided as the parameters are stored, where this one is not."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        *,
        group: Group,
        dtype: torch.dtype | None = None,
        device: Any = None,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        self.in_features, self.out_features, self.group = in_features, out_features, group
        self._options = {**options, "bias": bool(bias)}
        dtype = dtype or torch.get_default_dtype()
        with group_of(group)._together(type(self).__name__):
            sizes = integer("in_features", in_features), integer("out_features", out_features)
            is_meta = torch.empty(0, device=device).is_meta
            if not (device is None or is_meta or torch.empty(0, device=device).device == torch.device(group.device)):
                raise error("device_mismatch", f"device is {device}; it must be meta, or the group's {group.device}")
            self._plan = LayerPlan.of(self._kind, sizes, self._options, dtype, group)
        shape = list(self._plan.first.weight_shape)
        if group.size > 1:
            self._divide(sizes, dtype)
            shape = self._shards.local_shape(shape, stored=True) if self._shards else shape
        weight = torch.empty(shape, dtype=dtype, device="meta" if is_meta else group.device)
        self.weight = self._parameter(weight, True)
        self.register_parameter(
            "bias", self._parameter(weight.new_empty(shape[0]), self._divided_dim == 0) if bias else None
        )
        self._waiting_seed = seed if is_meta else None
        self.reset_parameters(seed)

    def _divide(self, sizes: tuple[int, int], dtype: torch.dtype) -> None:
        dim, group = self._divided_dim, self.group
        if self._plan.name not in group._kept:
            own = [
                self._plan.first.weight_shape[dim],
                *(n for run in self.shard_features() for n in (run.start, len(run))),
            ]
            parts = (Part(tuple(zip(row[1::2], row[2::2])), row[0]) for row in numbers_from_each_rank(group, own))
            group._kept[self._plan.name] = ShardPlan.of([Cut(dim, group, sizes[1 - dim], tuple(parts))])
        self._shards = group._kept[self._plan.name]
        watch_module(self)
        cut = group._kept[self._plan.name].cuts[0]
        # A row layer's unsummed terms depend on which features a rank has.
        is_in_order = list(cut.stored) == sorted(cut.stored, key=lambda part: part.runs[0][0])
        if cut.moves and is_in_order and self._options.get("reduce_output", True) in (None, True):
            shared = {key: self._options.get(key) for key in ("bias", "feature_dim", "gather_output")}
            options = {**shared, ("outputs", "inputs")[dim]: [part.width for part in cut.stored]}
            kind = ("ColumnParallelLinear", "RowParallelLinear")[dim]
            self._stored_plan = LayerPlan.of(kind, sizes, options, dtype, group)

    def _parameter(self, stored: Tensor, is_divided: bool) -> torch.nn.Parameter:
        if self._shards is not None and is_divided:
            stored = as_shard(stored, self._shards)
        elif self._shards is not None and self._shards.is_of_torch:
            stored = ShardedTensor.of(stored, self._shards, is_divided=False)
        return torch.nn.Parameter(stored)

    def _layer(self) -> Any:
        return self._plan.layer(self.weight.dtype)

    @torch.no_grad()
    def reset_parameters(self, seed: int | None = None) -> None:
        """Draws the parameters anew, from rank 0's seed. Collective."""
        if self.weight.is_meta:
            return
        shared = self._shared_seed(self.group, seed)
        layer = (self._stored_plan or self._plan).layer(self.weight.dtype)
        stored = Parameters(*map(stored_part, self._tensors().values()))
        # FSDP divides the parameters further.
        is_as_planned = getattr(self.weight, "_plan", None) is self._shards
        if is_as_planned and (self._stored_plan or not isinstance(self.weight, DTensor) or not self._moves()):
            layer.initialize(stored, "kaiming_uniform", shared)
            return
        shape = layer.weight_shape
        own = Parameters(
            stored.weight.new_empty(shape), None if self.bias is None else stored.weight.new_empty(shape[0])
        )
        layer.initialize(own, "kaiming_uniform", shared)
        self._assign(layer.gather(own)._asdict())

    def _moves(self) -> bool:
        return self._shards is not None and len(self._shards.moving) > 0

    def shard_features(self) -> list[range]:
        """The rows of the whole weight that this rank computes with. For a row layer they are columns."""
        features: list[range] = self._plan.first.shard_features()
        return features

    @torch.no_grad()
    def load_full_state_dict(self, state: Mapping[str, Tensor]) -> None:
        """Takes this rank's shard from the state of a torch.nn.Linear of the whole layer's size.

        Not collective. Other keys or shapes raise tesseral.Error.
        """
        shapes = {"weight": (self.out_features, self.in_features), "bias": (self.out_features,)}
        with self.group._together("load_full_state_dict", CallKind.local):
            self._load_wholes(state, shapes)

    @torch.no_grad()
    def full_state_dict(self) -> dict[str, Tensor]:
        """The state of that torch.nn.Linear, with a weight [out_features, in_features], on every rank. Collective."""
        if isinstance(self.weight, DTensor):
            return {name: x.full_tensor().clone() for name, x in self._tensors().items()}  # type: ignore[attr-defined]
        whole = self._layer().gather(Parameters(*map(stored_part, self._tensors().values())))
        return {name: tensor for name, tensor in whole._asdict().items() if tensor is not None}

    def _tensor(self, call: str, argument: str, x: Any) -> Tensor:
        if is_plain_tensor(x):
            return x
        with self.group._together(call, CallKind.step):
            raise refusal(argument, x)

    def forward(self, x: Tensor) -> Tensor:
        """y = x W^T + b, with the shapes that the class describes. Collective."""
        x = self._tensor("forward", "x", x)
        # A parametrization computes the weight anew for each look.
        weight, bias, shards = self.weight, self.bias, self._shards
        dtype = weight.dtype
        if _is_autocast(x) and dtype != torch.float64:
            x = x.to(torch.get_autocast_dtype(x.device.type))
        elif x.dtype in operators.NARROW and x.dtype != dtype:
            with self.group._together("forward", CallKind.step):
                raise error("dtype_mismatch", f"x has dtype {x.dtype}; it must have the parameters' {dtype}")
        if shards is not None:
            weight, bias = stored_part(weight), None if bias is None else stored_part(bias)
        if shards is not None and shards.moving:
            y: Tensor = self._forward_with_moves(x, weight, bias, shards)
        else:
            y = operators.linear(x, weight, bias, self._plan.name)
        return y

    def _forward_with_moves(self, x: Tensor, weight: Tensor, bias: Tensor | None, shards: ShardPlan) -> Any:
        """The ranks store other features than they use. Either the weight moves or the activations do, if fewer."""
        dim, is_column = self._plan.first.feature_dim, self._divided_dim == 0
        samples = math.prod(x.shape[:dim]) * math.prod(x.shape[dim:][1:])
        is_gathered = bool(self._options.get("gather_output"))
        if self._stored_plan is None or (samples > weight.shape[1 - self._divided_dim] and not is_gathered):
            bias = shards.to_used(bias) if bias is not None and is_column else bias
            y = operators.linear(x, shards.to_used(weight), bias, self._plan.name)
        elif is_column:
            y = operators.linear(x, weight, bias, self._stored_plan.name)
            y = y if is_gathered else move(y, shards.name, 0, dim, "to_used", "summed_to_stored")
        else:
            x = move(x, shards.name, 0, dim, "to_stored", "to_used")
            y = operators.linear(x, weight, bias, self._stored_plan.name)
        return y

    def extra_repr(self) -> str:
        options = "".join(f", {key}={value}" for key, value in self._options.items())
        return f"in_features={self.in_features}, out_features={self.out_features}{options}, {self.group}"


class ColumnParallelLinear(_Layer):
    """torch.nn.Linear with its output features divided over `group`, on whose device the parameters live.

    Every rank passes the same x, [..., in_features], and gets its `shard_features()` of y, or all with `gather_output`.
    The parameters start as those of torch.nn.Linear do, and are the same for any group size. Without a `seed`, rank 0
    draws one from PyTorch's generator. Other options, such as `feature_dim`, are those of the NumPy class.

    Construction and both passes are collective. A bad argument, shape, dtype or device raises tesseral.Error.
    """

    _kind = "ColumnParallelLinear"


class RowParallelLinear(_Layer):
    """torch.nn.Linear with its input features divided over `group`.

    Each rank passes its `shard_features()` of x, and gets all of y, [..., out_features], unless `reduce_output` is
    false. It is collective, with arguments and errors as for ColumnParallelLinear.
    """

    _kind = "RowParallelLinear"
    _divided_dim = 1


class ParallelLMHead(_Layer):
    """A column layer onto a vocabulary of `out_features` tokens, with a loss that needs no gathered logits.

    A rank's logits are [..., ceil(out_features / ranks)]: its `valid_range()`, and then padding. With `gather_output`
    they are [..., out_features]. It is collective, with arguments and errors as for ColumnParallelLinear.
    """

    _kind = "ParallelLMHead"

    def valid_range(self) -> range:
        """The tokens that this rank's logits start with."""
        tokens: range = self._plan.first.valid_range()
        return tokens

    def cross_entropy(
        self,
        logits: Tensor,
        targets: Tensor,
        *,
        ignore_index: int = -100,
        label_smoothing: float = 0.0,
        reduction: Literal["mean", "sum", "none"] = "mean",
    ) -> Tensor:
        """torch.nn.functional.cross_entropy over the whole vocabulary, the same on every rank. Collective.

        `logits` are as `forward` returns them. `targets` are int64 tokens, in their shape without the features.
        """
        logits = self._tensor("cross_entropy", "logits", logits)
        tensors = logits.float() if _is_autocast(logits) else logits, self._tensor("cross_entropy", "targets", targets)
        loss: Tensor = operators.cross_entropy(*tensors, self._plan.name, ignore_index, label_smoothing, reduction)
        return loss

    def argmax(self, logits: Tensor) -> Tensor:
        """The token with the largest logit, as int64 in the logits' shape without the features. Collective."""
        indices: Tensor = operators.argmax(self._tensor("argmax", "logits", logits).detach(), self._plan.name)
        return indices
