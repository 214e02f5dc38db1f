"""Collectives on arrays, each with its backward pass. All are collective over `group`.

A *whole* array has `along.partition.extent` entries along `along.dim`, and a rank's *part* has its stored entries.
A backward function takes the gradient of the forward function's output, and gives the gradient of its input.
"""

from collections.abc import Callable
from typing import Any, Literal

from . import _native
from ._arrays import Array, Stream, empty, stream_for, view
from ._errors import error
from ._group import Group, guarded
from ._native import CallKind, Sharding
from ._options import choice
from ._streams import holding

__all__ = [
    "Request",
    "all_gather",
    "all_gather_async",
    "all_gather_backward",
    "all_reduce",
    "all_reduce_backward",
    "all_to_all",
    "all_to_all_backward",
    "broadcast",
    "broadcast_backward",
    "gather",
    "gather_backward",
    "reduce_scatter",
    "reduce_scatter_backward",
    "ring_shift",
    "ring_shift_backward",
    "shard",
    "shard_backward",
]

_Extent = tuple[int, int]
"""A dimension, and the entries that the output has along it."""


def _part(group: Group, along: Sharding) -> _Extent:
    if along.partition.parts != group.size:
        raise error("invalid_argument", f"the partition has {along.partition.parts} parts; it must have {group.size}")
    return along.dim, along.partition.stored(group.rank)


def _whole(along: Sharding) -> _Extent:
    return along.dim, along.partition.extent


def _joined(along: Sharding) -> _Extent:
    return along.dim, sum(map(along.partition.stored, range(along.partition.parts)))


def _run(
    collective: Callable[..., Any],
    group: Group,
    x: Array,
    out: Array,
    stream: Stream,
    extents: list[_Extent],
    *rest: Any,
) -> tuple[Array, Any]:
    address = stream_for(x, stream)
    source = view("the input", x, address)
    if out is None:
        shape = source.shape
        for dim, extent in extents:
            if not -len(shape) <= dim < len(shape):
                raise error("invalid_argument", f"dim is {dim}, and the input has shape {shape}")
            shape[dim] = extent
        out = empty(x, shape, source.dtype, group._gpu)
    return out, (source, collective(group._native, source, view("out", out, address, True), *rest, address))


def _arriving(group: Group, x: Array, out: Array, shift: int) -> Array:
    source = view("the input", x)
    shape = group._native.gather_shapes(source)[(group.rank - shift) % group.size]
    return empty(x, shape, source.dtype, group._gpu) if out is None else out


class Request:
    """A collective that has been started. Its input must stay unchanged until `wait`."""

    def __init__(
        self, group: Group, part: Array, result: Array, stream: int, source: _native.Array, native: _native.Request
    ) -> None:
        self._group, self._stream = group, stream
        # A native request waits when it is destroyed, and a tuple lets go of its last entry first.
        self._state = (result, part, source, native)

    def wait(self) -> Array:
        """Completes the collective and gives its result."""
        with self._group._lock, holding(self._group._native, [(kept, self._stream) for kept in self._state[:-1]]):
            self._state[-1].wait()
        return self._state[0]


@guarded(CallKind.step)
def shard(group: Group, whole: Array, along: Sharding, *, out: Array = None, stream: Stream = None) -> Array:
    """This rank's part of an array that every rank has."""
    return _run(_native.shard, group, whole, out, stream, [_part(group, along)], along)[0]


@guarded(CallKind.step)
def shard_backward(
    group: Group, gradient: Array, along: Sharding, *, out: Array = None, stream: Stream = None
) -> Array:
    """Gathers the parts' gradients on every rank."""
    return _run(_native.shard_backward, group, gradient, out, stream, [_whole(along)], along)[0]


@guarded(CallKind.step)
def gather(group: Group, part: Array, along: Sharding, *, out: Array = None, stream: Stream = None) -> Array:
    """The whole array, without the padding, on every rank."""
    return _run(_native.gather, group, part, out, stream, [_whole(along)], along)[0]


@guarded(CallKind.step)
def gather_backward(
    group: Group,
    gradient: Array,
    along: Sharding,
    mode: Literal["slice", "scaled_slice", "reduce_scatter"] = "slice",
    *,
    out: Array = None,
    stream: Stream = None,
) -> Array:
    """This rank's part of its own gradient, the same times the group's size, or its part of the ranks' sum."""
    return _run(
        _native.gather_backward,
        group,
        gradient,
        out,
        stream,
        [_part(group, along)],
        along,
        choice("mode", mode, _native.GatherGradient),
    )[0]


@guarded(CallKind.step)
def all_gather(group: Group, part: Array, along: Sharding, *, out: Array = None, stream: Stream = None) -> Array:
    """All parts end to end, each with its padding, on every rank."""
    return _run(_native.all_gather, group, part, out, stream, [_joined(along)], along)[0]


@guarded(CallKind.step)
def all_gather_async(
    group: Group, part: Array, along: Sharding, *, out: Array = None, stream: Stream = None
) -> Request:
    """Starts all_gather."""
    out, started = _run(_native.all_gather_async, group, part, out, stream, [_joined(along)], along)
    return Request(group, part, out, stream_for(part, stream), *started)


@guarded(CallKind.step)
def all_gather_backward(
    group: Group, gradient: Array, along: Sharding, *, out: Array = None, stream: Stream = None
) -> Array:
    """This rank's part of the sum of the ranks' gradients."""
    return _run(_native.all_gather_backward, group, gradient, out, stream, [_part(group, along)], along)[0]


@guarded(CallKind.step)
def all_reduce(group: Group, x: Array, *, out: Array = None, stream: Stream = None) -> Array:
    """The sum of the ranks' arrays, taken in rank order. `out` may be `x`."""
    return _run(_native.all_reduce, group, x, out, stream, [])[0]


@guarded(CallKind.step)
def all_reduce_backward(
    group: Group, gradient: Array, mode: Literal["sum", "identity"] = "sum", *, out: Array = None, stream: Stream = None
) -> Array:
    """The sum of the ranks' gradients, or this rank's own."""
    return _run(
        _native.all_reduce_backward, group, gradient, out, stream, [], choice("mode", mode, _native.ReduceGradient)
    )[0]


@guarded(CallKind.step)
def reduce_scatter(group: Group, whole: Array, along: Sharding, *, out: Array = None, stream: Stream = None) -> Array:
    """This rank's part of the sum of the ranks' whole arrays."""
    return _run(_native.reduce_scatter, group, whole, out, stream, [_part(group, along)], along)[0]


@guarded(CallKind.step)
def reduce_scatter_backward(
    group: Group, gradient: Array, along: Sharding, *, out: Array = None, stream: Stream = None
) -> Array:
    """Gathers the parts' gradients on every rank."""
    return _run(_native.reduce_scatter_backward, group, gradient, out, stream, [_whole(along)], along)[0]


@guarded(CallKind.step)
def broadcast(group: Group, x: Array, root: int = 0, *, out: Array = None, stream: Stream = None) -> Array:
    """The root's `x`. On the other ranks, `x` gives the shape and dtype. `out` may be `x`."""
    return _run(_native.broadcast, group, x, out, stream, [], root)[0]


@guarded(CallKind.step)
def broadcast_backward(
    group: Group, gradient: Array, root: int = 0, *, out: Array = None, stream: Stream = None
) -> Array:
    """The sum of the gradients on the root, and zeros on the other ranks."""
    return _run(_native.broadcast_backward, group, gradient, out, stream, [], root)[0]


@guarded(CallKind.step)
def all_to_all(
    group: Group, x: Array, source: Sharding, target: Sharding, *, out: Array = None, stream: Stream = None
) -> Array:
    """From a part along `source` and whole along `target`, to the reverse."""
    return _run(_native.all_to_all, group, x, out, stream, [_whole(source), _part(group, target)], source, target)[0]


@guarded(CallKind.step)
def all_to_all_backward(
    group: Group, gradient: Array, source: Sharding, target: Sharding, *, out: Array = None, stream: Stream = None
) -> Array:
    """Moves the sharding back, from `target` to `source`."""
    return _run(
        _native.all_to_all_backward,
        group,
        gradient,
        out,
        stream,
        [_whole(target), _part(group, source)],
        source,
        target,
    )[0]


@guarded(CallKind.step)
def ring_shift(group: Group, x: Array, shift: int = 1, *, out: Array = None, stream: Stream = None) -> Array:
    """Sends `x` to the rank `shift` places on, and gives what arrives. Shapes may differ between ranks."""
    return _run(_native.ring_shift, group, x, _arriving(group, x, out, shift), stream, [], shift)[0]


@guarded(CallKind.step)
def ring_shift_backward(
    group: Group, gradient: Array, shift: int = 1, *, out: Array = None, stream: Stream = None
) -> Array:
    """Sends the gradient to the rank `shift` places back."""
    return _run(
        _native.ring_shift_backward, group, gradient, _arriving(group, gradient, out, -shift), stream, [], shift
    )[0]
