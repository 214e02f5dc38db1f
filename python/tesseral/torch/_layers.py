"""Tensor-parallel layers whose parameters are this rank's shards."""

from collections.abc import Mapping
from typing import Any, Literal

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .. import _layers as plain
from .. import collectives
from .._errors import error
from .._group import Group
from .._layers import Parameters
from .._native import CallKind


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, layer: plain.ParallelLinear, x: Tensor, weight: Tensor, bias: Tensor | None) -> Any:
        y = layer.forward(x, Parameters(weight, bias))
        context.layer = layer
        context.save_for_backward(x, weight, bias)
        return y

    @staticmethod
    @once_differentiable
    def backward(context: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, bias = saved = context.saved_tensors
        dx, *gradients = (
            torch.empty_like(tensor) if needed else None for tensor, needed in zip(saved, context.needs_input_grad[1:])
        )
        context.layer.backward(x, Parameters(weight, bias), dy.resolve_neg(), out=(Parameters(*gradients), dx))
        return None, dx, *gradients


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, head: plain.ParallelLMHead, logits: Tensor, targets: Tensor, options: Any) -> Any:
        loss = head.cross_entropy(logits, targets, **options)
        context.head, context.options = head, options
        context.save_for_backward(logits, targets)
        return loss

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return (
            None,
            context.head.cross_entropy_backward(*context.saved_tensors, gradient, **context.options),
            None,
            None,
        )


class _Layer(torch.nn.Module):
    """Construction and the passes are collective over `group`, on whose device the parameters live.

    They start as those of torch.nn.Linear do. Without a `seed`, rank 0 draws one from PyTorch's generator.
    Other options are those of the NumPy class of the same name.
    """

    _plain: Any
    bias: torch.nn.Parameter | None

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        *,
        group: Group,
        dtype: torch.dtype | None = None,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        self.in_features, self.out_features, self.group = in_features, out_features, group
        self._options = {**options, "bias": bool(bias)}
        self._layers: dict[torch.dtype, Any] = {}
        dtype = dtype or torch.get_default_dtype()
        shape = self._layer(dtype).weight_shape
        self.weight = torch.nn.Parameter(torch.empty(shape, dtype=dtype, device=group.device))
        self.register_parameter("bias", torch.nn.Parameter(self.weight.new_empty(shape[0])) if bias else None)
        self.reset_parameters(seed)

    def _layer(self, dtype: torch.dtype | None = None) -> Any:
        dtype = dtype or self.weight.dtype
        if dtype not in self._layers:
            sizes = self.in_features, self.out_features
            self._layers[dtype] = self._plain(self.group, *sizes, dtype=dtype, **self._options)
        return self._layers[dtype]

    def _shard(self) -> Parameters:
        return Parameters(self.weight, self.bias)

    @torch.no_grad()
    def reset_parameters(self, seed: int | None = None) -> None:
        drawn = torch.randint(2**62, ()) if seed is None else torch.tensor(seed)
        shared = int(collectives.broadcast(self.group, drawn.to(self.group.device)))
        self._layer().initialize(self._shard(), "kaiming_uniform", shared)

    def shard_features(self) -> list[range]:
        """The rows of the whole weight that this rank holds. For a row layer they are columns."""
        features: list[range] = self._layer().shard_features()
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

    @torch.compiler.disable
    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = _Product.apply(self._layer(), x, self.weight, self.bias)
        return y

    def extra_repr(self) -> str:
        options = "".join(f", {key}={value}" for key, value in self._options.items())
        return f"in_features={self.in_features}, out_features={self.out_features}{options}, {self.group}"


class ColumnParallelLinear(_Layer):
    """Divides the output features. Every rank passes the same x. With `gather_output`, each gets all of y."""

    _plain = plain.ColumnParallelLinear


class RowParallelLinear(_Layer):
    """Divides the input features. Each rank passes its features of x, and gets all of y."""

    _plain = plain.RowParallelLinear


class ParallelLMHead(_Layer):
    """A column layer onto a vocabulary. Unless `gather_output` is set, a rank's logits may end in padding."""

    _plain = plain.ParallelLMHead

    def valid_range(self) -> range:
        """The tokens that this rank's logits start with."""
        tokens: range = self._layer().valid_range()
        return tokens

    @torch.compiler.disable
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
        options = {"ignore_index": ignore_index, "label_smoothing": label_smoothing, "reduction": reduction}
        loss: Tensor = _CrossEntropy.apply(self._layer(), logits, targets, options)
        return loss

    @torch.no_grad()
    def argmax(self, logits: Tensor) -> Tensor:
        indices: Tensor = self._layer().argmax(logits)
        return indices
