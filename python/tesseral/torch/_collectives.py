"""Collectives with backward passes. `counts` has each rank's entries along a dimension."""

from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor

from .. import collectives as plain
from .._errors import error
from .._group import Group, find_group
from .._native import CallKind, Partition, Sharding
from ._operators.operator import Arguments, Operator, is_plain_tensor, refusal

_UNCHOSEN = "unchosen"


class _Collective(Operator):
    """`dims` and `counts` describe no dimension, one, or for all_to_all the source's and then the target's."""

    name = "collective"
    signature = "(Tensor x, str group, str move, str backward, int[] dims, SymInt[] counts) -> Tensor"
    is_linear = True

    def find(self, plan: str) -> Group:
        return find_group(plan)

    def compute(self, x: Tensor, name: str, move: str, _: str, dims: list[int], counts: list[int]) -> Any:
        group = find_group(name)
        if move == "replicate":
            return x.new_empty(x.shape).copy_(x)
        with group._together(move, CallKind.step):
            along = [Sharding(dim, Partition.from_counts(part)) for dim, part in _by_dim(group, dims, counts)]
            return getattr(plain, move)(group, x.detach(), *along)

    def allocate(self, x: Tensor, name: str, move: str, _: str, dims: list[int], counts: list[int]) -> Any:
        group = find_group(name)
        shape = list(x.shape)
        for index, (dim, part) in enumerate(_by_dim(group, dims, counts)):
            becomes_whole = index == 0 and move in ("gather", "all_to_all")
            shape[dim] = sum(part) if becomes_whole else part[group.rank]
        return x.new_empty(shape)

    def gradients(self, arguments: Arguments, needed: Sequence[bool], *of_outputs: Tensor) -> Sequence[Tensor]:
        _, group, move, backward, dims, counts = arguments
        if backward == _UNCHOSEN:
            choices = '"sum" if the ranks\' losses add up, or "identity" if every rank computes the same loss'
            raise error("invalid_argument", f"the gradient of all_reduce depends on the loss; pass gradient={choices}")
        if move == "all_to_all":
            dims, counts = dims[::-1], [*counts[len(counts) // 2 :], *counts[: len(counts) // 2]]
        return [self(*of_outputs, group, backward, move, dims, counts)]


def _by_dim(group: Group, dims: list[int], counts: list[int]) -> list[tuple[int, list[int]]]:
    if len(counts) != len(dims) * group.size:
        raise error("invalid_argument", f"the counts must have one number for each of the {group.size} ranks")
    return [(dim, counts[index * group.size : (index + 1) * group.size]) for index, dim in enumerate(dims)]


_collective = _Collective()


def _run(group: Group, x: Tensor, move: str, backward: str, dims: list[int], counts: Sequence[int]) -> Tensor:
    if not isinstance(group, Group):
        raise error("dtype_mismatch", f"group is a {type(group).__name__}; it must be a tesseral.Group")
    if not is_plain_tensor(x):
        _refuse(group, move, refusal("the input", x))
    y: Tensor = x.clone() if group.size == 1 else _collective(x, group._name, move, backward, dims, list(counts))
    return y


def _refuse(group: Group, move: str, fault: Exception) -> None:
    group._share(move, CallKind.step, fault)
    raise fault


def _extent(x: Tensor, dim: int) -> int:
    """The call itself refuses what has none, on all ranks."""
    return x.shape[dim] if isinstance(x, Tensor) and -x.dim() <= dim < x.dim() else 0


def _balanced(group: Group, whole: Tensor, dim: int, counts: Sequence[int] | None) -> Sequence[int]:
    size = getattr(group, "size", 0)
    return [(_extent(whole, dim) + size - 1 - rank) // size for rank in range(size)] if counts is None else counts


def _equal(group: Group, part: Tensor, dim: int, counts: Sequence[int] | None) -> Sequence[int]:
    return [_extent(part, dim)] * getattr(group, "size", 0) if counts is None else counts


def _backward_of(group: Group, move: str, gradient: str, choices: dict[str, str]) -> str:
    if gradient not in choices:
        _refuse(group, move, error("invalid_argument", f"gradient is {gradient!r}; it must be {' or '.join(choices)}"))
    return choices[gradient]


def from_each_rank(group: Group, x: Tensor) -> Tensor:
    """The ranks' tensors, stacked, outside any graph."""
    stacked: Tensor = plain.gather(group, x[None], Sharding(0, Partition.balanced(group.size, group.size)))
    return stacked


def numbers_from_each_rank(group: Group, numbers: Any) -> Any:
    """The same for nested lists of integers."""
    return from_each_rank(group, torch.tensor(numbers, dtype=torch.int64, device=group.device)).tolist()


def shard(group: Group, whole: Tensor, dim: int, counts: Sequence[int] | None = None) -> Tensor:
    """This rank's part of a tensor that every rank has. Its backward pass gathers.

    `counts` has each rank's entries along `dim`, which are balanced by default. Collective; counts or shapes that do
    not fit raise tesseral.Error.
    """
    return _run(group, whole, "shard", "gather", [dim], _balanced(group, whole, dim, counts))


def gather(
    group: Group,
    part: Tensor,
    dim: int,
    counts: Sequence[int] | None = None,
    *,
    gradient: Literal["slice", "reduce_scatter"] = "slice",
) -> Tensor:
    """The ranks' parts, joined along `dim`, on every rank.

    `counts` has each rank's entries along `dim`, which are equal by default. `gradient` is "slice" if every rank
    computes the same loss, and "reduce_scatter" if the ranks' losses add up. Collective; counts or shapes that do not
    fit raise tesseral.Error.
    """
    backward = _backward_of(group, "gather", gradient, {"slice": "shard", "reduce_scatter": "reduce_scatter"})
    return _run(group, part, "gather", backward, [dim], _equal(group, part, dim, counts))


def all_reduce(group: Group, x: Tensor, *, gradient: Literal["sum", "identity"] | None = None) -> Tensor:
    """The sum of the ranks' tensors, which have one shape. Collective.

    `gradient` is "sum" if the ranks' losses add up, and "identity" if every rank computes the same loss. Without it, a
    backward pass on several ranks raises tesseral.Error.
    """
    choices = {"sum": "all_reduce", "identity": "replicate"}
    backward = _UNCHOSEN if gradient is None else _backward_of(group, "all_reduce", gradient, choices)
    return _run(group, x, "all_reduce", backward, [], [])


def replicate(group: Group, x: Tensor) -> Tensor:
    """A copy of a tensor that every rank has, and uses on its own part of the data.

    Only the backward pass is collective: it sums the gradient over the ranks.
    """
    return _run(group, x, "replicate", "all_reduce", [], [])


def reduce_scatter(group: Group, whole: Tensor, dim: int, counts: Sequence[int] | None = None) -> Tensor:
    """This rank's part of the sum of the ranks' tensors. Its backward pass gathers.

    `counts` has each rank's entries along `dim`, which are balanced by default. Collective; counts or shapes that do
    not fit raise tesseral.Error.
    """
    return _run(group, whole, "reduce_scatter", "gather", [dim], _balanced(group, whole, dim, counts))


def all_to_all(
    group: Group,
    x: Tensor,
    source_dim: int,
    target_dim: int,
    source_counts: Sequence[int] | None = None,
    target_counts: Sequence[int] | None = None,
) -> Tensor:
    """From this rank's part along `source_dim` to its part along `target_dim`. Its backward pass is the reverse move.

    The counts have each rank's entries: by default equal ones of the source, and balanced ones of the target.
    Collective; counts or shapes that do not fit raise tesseral.Error.
    """
    counts = [*_equal(group, x, source_dim, source_counts), *_balanced(group, x, target_dim, target_counts)]
    return _run(group, x, "all_to_all", "all_to_all", [source_dim, target_dim], counts)
