"""Tensor-parallel layers whose parameters are this rank's shards."""

from collections.abc import Mapping
from typing import Any, Literal

import torch
from torch import Tensor

from .. import collectives
from .._errors import error
from .._group import Group, group_of
from .._layers import Parameters
from .._native import CallKind
from .._options import integer
from . import _layer_operators as operators
from ._layer_operators import LayerPlan
from ._operator import is_plain_tensor, refusal
from ._shards import Cut, add_cuts


def _is_autocast(x: Tensor) -> bool:
    """Whether autocast would choose the precision of an operation on this tensor."""
    is_eligible = x.dtype in (torch.float32, *operators.NARROW) and (x.is_cpu or x.is_cuda)
    return is_eligible and torch.is_autocast_enabled(x.device.type)


class _Layer(torch.nn.Module):
    """Construction and the passes are collective over `group`, on whose device the parameters live.

    They start as those of torch.nn.Linear do. Without a `seed`, rank 0 draws one from PyTorch's generator.
    Other options are those of the NumPy class of the same name.
    """

    _kind: str
    _divided_dim = 0
    bias: torch.nn.Parameter | None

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
        shape = self._plan.first.weight_shape
        self.weight = torch.nn.Parameter(torch.empty(shape, dtype=dtype, device="meta" if is_meta else group.device))
        self.register_parameter("bias", torch.nn.Parameter(self.weight.new_empty(shape[0])) if bias else None)
        runs = tuple((run.start, len(run)) for run in self.shard_features())
        cut = Cut(self._divided_dim, group, sizes[1 - self._divided_dim], runs)
        for name in ["weight", "bias"] if self._divided_dim == 0 else ["weight"]:
            add_cuts(self, name, [cut])
        self._waiting_seed = seed if is_meta else None
        self.reset_parameters(seed)

    def _layer(self) -> Any:
        return self._plan.layer(self.weight.dtype)

    def _shard(self) -> Parameters:
        return Parameters(self.weight, self.bias)

    @torch.no_grad()
    def reset_parameters(self, seed: int | None = None) -> None:
        if self.weight.is_meta:
            return
        seed, self._waiting_seed = self._waiting_seed if seed is None else seed, None
        drawn = torch.randint(2**62, (), device="cpu") if seed is None else torch.tensor(seed, device="cpu")
        shared = int(collectives.broadcast(self.group, drawn.to(self.group.device)))
        self._layer().initialize(self._shard(), "kaiming_uniform", shared)

    def shard_features(self) -> list[range]:
        """The rows of the whole weight that this rank holds. For a row layer they are columns."""
        features: list[range] = self._plan.first.shard_features()
        return features

    @torch.no_grad()
    def load_full_state_dict(self, state: Mapping[str, Tensor]) -> None:
        """Takes this rank's shard from the state of a torch.nn.Linear of the whole layer's size. Not collective."""
        layer = self._layer()
        names = [name for name, _ in self.named_parameters()]
        with self.group._together("load_full_state_dict", CallKind.local):
            if sorted(state) != sorted(names):
                raise error("invalid_argument", f"state has the keys {list(state)}; it must have {names}")
            layer.load(Parameters(*(state[name].to(self.weight.dtype) for name in names)), self._shard())

    @torch.no_grad()
    def full_state_dict(self) -> dict[str, Tensor]:
        """The reverse, on every rank. Collective."""
        whole = self._layer().gather(self._shard())
        return {name: tensor for name, tensor in whole._asdict().items() if tensor is not None}

    def _tensor(self, call: str, argument: str, x: Any) -> Tensor:
        if is_plain_tensor(x):
            return x
        with self.group._together(call, CallKind.step):
            raise refusal(argument, x)

    def forward(self, x: Tensor) -> Tensor:
        x = self._tensor("forward", "x", x)
        dtype = self.weight.dtype
        if _is_autocast(x) and dtype != torch.float64:
            x = x.to(torch.get_autocast_dtype(x.device.type))
        elif x.dtype in operators.NARROW and x.dtype != dtype:
            with self.group._together("forward", CallKind.step):
                raise error("dtype_mismatch", f"x has dtype {x.dtype}; it must have the parameters' {dtype}")
        y: Tensor = operators.linear(x, self.weight, self.bias, self._plan.name)
        return y

    def extra_repr(self) -> str:
        options = "".join(f", {key}={value}" for key, value in self._options.items())
        return f"in_features={self.in_features}, out_features={self.out_features}{options}, {self.group}"


class ColumnParallelLinear(_Layer):
    """Divides the output features. Every rank passes the same x. With `gather_output`, each gets all of y."""

    _kind = "ColumnParallelLinear"


class RowParallelLinear(_Layer):
    """Divides the input features. Each rank passes its features of x, and gets all of y."""

    _kind = "RowParallelLinear"
    _divided_dim = 1


class ParallelLMHead(_Layer):
    """A column layer onto a vocabulary. Unless `gather_output` is set, a rank's logits may end in padding."""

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
        """The loss over the whole vocabulary, without gathering the logits."""
        logits = self._tensor("cross_entropy", "logits", logits)
        tensors = logits.float() if _is_autocast(logits) else logits, self._tensor("cross_entropy", "targets", targets)
        loss: Tensor = operators.cross_entropy(*tensors, self._plan.name, ignore_index, label_smoothing, reduction)
        return loss

    def argmax(self, logits: Tensor) -> Tensor:
        indices: Tensor = operators.argmax(self._tensor("argmax", "logits", logits).detach(), self._plan.name)
        return indices
