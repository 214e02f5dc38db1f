"""How a parameter is divided. A rank *uses* the entries that its layer computes with, and *stores* those of its tensor.

On MPI groups the two are the same. A DTensor stores equal chunks, so uneven, fused and padded shards move between them.
"""

import functools
import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ... import _native
from ..._arrays import stream_for, view
from ..._errors import error
from ..._group import Group, guarded
from ..._native import CallKind
from ..._plans import Plan
from .._collectives import from_each_rank
from .._operators.operator import Arguments, Operator
from .device_meshes import device_mesh, job_ranks

Runs = tuple[tuple[int, int], ...]
"""Each is (first, count) in the whole tensor. They lie end to end in a shard, and padding may follow them."""

Place = tuple[tuple[int, Runs], ...]
"""For each dimension, the whole extent and a rank's runs, as plain data that torch.load takes with weights_only."""


def describe(place: Place) -> str:
    parts = ["+".join(f"{first}:{first + count}" for first, count in runs) or "none" for _, runs in place]
    return f"[{', '.join(parts)}] of {[extent for extent, _ in place]}"


class Part(NamedTuple):
    """One rank's entries along a dimension."""

    runs: Runs
    width: int

    def spans(self) -> Iterator[tuple[int, int, int]]:
        """Each run that has entries, with where it starts in the shard."""
        starts = itertools.accumulate((count for _, count in self.runs), initial=0)
        return ((first, count, start) for (first, count), start in zip(self.runs, starts) if count)

    def is_like(self, other: "Part") -> bool:
        return self.width == other.width and list(self.spans()) == list(other.spans())


class _Piece(NamedTuple):
    source: int
    target: int
    length: int


def _pieces(source: Part, target: Part) -> list[_Piece]:
    pieces = []
    for (first, count, start), (other, other_count, other_start) in itertools.product(source.spans(), target.spans()):
        begin, end = max(first, other), min(first + count, other + other_count)
        if begin < end:
            pieces.append(_Piece(start + begin - first, other_start + begin - other, end - begin))
    return pieces


@dataclass(frozen=True)
class Cut:
    """One dimension, divided over a group. `used` has each rank's part."""

    dim: int
    group: Group
    extent: int
    used: tuple[Part, ...]

    @functools.cached_property
    def stored(self) -> tuple[Part, ...]:
        """Collective, the first time."""
        if not self.group._is_of_torch:
            return self.used
        ranks, chunk = job_ranks(self.group), -(-self.extent // self.group.size)
        firsts = [min(self.extent, chunk * sorted(ranks).index(rank)) for rank in ranks]
        counts = [min(chunk, self.extent - first) for first in firsts]
        return tuple(Part(((first, count),), count) for first, count in zip(firsts, counts))

    @functools.cached_property
    def moves(self) -> bool:
        return not all(used.is_like(stored) for used, stored in zip(self.used, self.stored))

    @functools.cached_property
    def leading(self) -> tuple[Part, ...]:
        """`used`, where the runs that a lower rank has a replica of match no entry."""
        parts: list[Part] = []
        seen: set[tuple[int, int]] = set()
        for runs, width in self.used:
            parts.append(Part(tuple((-self.extent, run[1]) if run in seen else run for run in runs), width))
            seen.update(runs)
        return tuple(parts)

    @functools.cached_property
    def routes(self) -> "dict[str, _Route]":
        return {
            "to_used": _Route(self.group, self.stored, self.used),
            "to_stored": _Route(self.group, self.leading, self.stored),
            "summed_to_stored": _Route(self.group, self.used, self.stored, sums=self.leading != self.used),
        }


class _Route:
    """Moves entries along a dimension from one division to another."""

    def __init__(self, group: Group, source: Sequence[Part], target: Sequence[Part], sums: bool = False) -> None:
        self._group, self._sums = group, sums
        self.source_width, self.width = source[group.rank].width, target[group.rank].width
        self._filled = sum(count for _, count in target[group.rank].runs)
        self._own = _pieces(source[group.rank], target[group.rank])
        ranks = range(group.size)
        between = [[_pieces(source[a], target[b]) if a != b else [] for b in ranks] for a in ranks]
        self._counts = [sum(piece.length for piece in pieces) for row in between for pieces in row]
        self._leaving = [piece for pieces in between[group.rank] for piece in pieces]
        self._arriving = [piece for row in between for piece in row[group.rank]]

    @guarded(CallKind.step)
    def move(self, x: Tensor, dim: int) -> Tensor:
        if not -x.dim() <= dim < x.dim() or x.shape[dim] != self.source_width:
            raise error("shape_mismatch", f"x has shape {list(x.shape)}; dimension {dim} must have {self.source_width}")
        result = x.new_empty(with_extent(x.shape, dim, self.width))
        source, target = x.movedim(dim, 0), result.movedim(dim, 0)
        target[0 if self._sums else self._filled :] = 0
        parts = [source[piece.source :][: piece.length] for piece in self._own]
        if any(self._counts):
            sent = torch.cat([source[:0], *(source[piece.source :][: piece.length] for piece in self._leaving)])
            counts = [piece.length for piece in self._arriving]
            received, stream = sent.new_empty(sum(counts), *sent.shape[1:]), stream_for(x, None)
            arrays = view("x", sent, stream), view("x", received, stream, True)
            _native.exchange_entries(self._group._native, *arrays, self._counts, stream)
            parts += received.split(counts)
        for piece, part in zip(self._own + self._arriving, parts):
            (Tensor.add_ if self._sums else Tensor.copy_)(target[piece.target :][: piece.length], part)
        return result


def with_extent(shape: Sequence[int], dim: int, extent: int) -> list[int]:
    changed = list(shape)
    changed[dim] = extent
    return changed


class ShardPlan(Plan):
    """The cuts of a parameter, and of all that has its form: its gradient, its moments and its copies."""

    def __init__(self, cuts: Sequence[Cut]) -> None:
        self.cuts = tuple(cuts)
        self.is_of_torch = all(cut.group._is_of_torch for cut in cuts)
        if not self.is_of_torch and any(cut.group._is_of_torch for cut in cuts):
            raise error("invalid_argument", "a tensor's groups must all be of MPI, or all of torch.distributed")
        self.moving = tuple(index for index, cut in enumerate(cuts) if cut.moves)
        self.dims = tuple(cut.dim for cut in cuts)
        if self.is_of_torch:
            self.mesh, axes = device_mesh([cut.group for cut in cuts])
            self.mesh_dims = [cuts[axis].dim for axis in axes]

    @staticmethod
    def of(cuts: Sequence[Cut]) -> "ShardPlan":
        """Collective, the first time. Equal parameters share a plan, and so their compiled code."""
        kept, key = cuts[0].group._kept, tuple(cuts)
        if key not in kept:
            kept[key] = ShardPlan.on_ranks(cuts=cuts)
        plan: ShardPlan = kept[key]
        return plan

    def outline(self) -> str:
        parts = [(cut.dim, cut.used[cut.group.rank], cut.stored[cut.group.rank]) for cut in self.cuts]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    def _parts(self, stored: bool) -> dict[int, Part]:
        return {cut.dim: (cut.stored if stored else cut.used)[cut.group.rank] for cut in self.cuts}

    def whole_shape(self, shape: Sequence[int]) -> list[int]:
        extents = {cut.dim: cut.extent for cut in self.cuts}
        return [extents.get(dim, extent) for dim, extent in enumerate(shape)]

    def local_shape(self, shape: Sequence[int], *, stored: bool) -> list[int]:
        parts = self._parts(stored)
        return [parts[dim].width if dim in parts else extent for dim, extent in enumerate(shape)]

    def place(self, shape: Sequence[int], *, stored: bool) -> Place:
        parts, whole = self._parts(stored), enumerate(self.whole_shape(shape))
        return tuple((extent, parts[dim].runs if dim in parts else ((0, extent),)) for dim, extent in whole)

    def take(self, whole: Tensor) -> Tensor:
        """What this rank stores of a whole tensor."""
        for dim, part in self._parts(True).items():
            runs = [whole.narrow(dim, first, count) for first, count, _ in part.spans()]
            padding = with_extent(whole.shape, dim, part.width - sum(run.shape[dim] for run in runs))
            whole = torch.cat([*runs, whole.new_zeros(padding)], dim)
        return whole

    def counted(self, used: Tensor) -> Tensor:
        """Without padding, and without what a lower rank has a replica of."""
        for cut in self.cuts:
            part = cut.leading[cut.group.rank]
            runs = [used.narrow(cut.dim, start, count) for first, count, start in part.spans() if first >= 0]
            if sum(run.shape[cut.dim] for run in runs) < part.width:
                used = torch.cat([used.narrow(cut.dim, 0, 0), *runs], cut.dim)
        return used

    def from_all_ranks(self, x: Tensor) -> Tensor:
        """Stacked along one new dimension for each cut. Collective."""
        for cut in self.cuts:
            x = from_each_rank(cut.group, x.to(cut.group.device))
        return x

    def to_used(self, stored: Tensor) -> Tensor:
        """Collective, like the next one. Replicas must get equal gradients, of which one counts."""
        for index in self.moving:
            stored = move(stored, self.name, index, self.dims[index], "to_used", "to_stored")
        return stored

    def to_stored(self, used: Tensor) -> Tensor:
        for index in self.moving:
            used = move(used, self.name, index, self.dims[index], "to_stored", "to_used")
        return used


class _Move(Operator):
    name = "move"
    signature = "(Tensor x, str plan, int cut, int dim, str route, str backward) -> Tensor"
    is_linear = True

    def find(self, plan: str) -> ShardPlan:
        return ShardPlan.find(plan)

    def compute(self, x: Tensor, plan: str, cut: int, dim: int, route: str, _: str) -> Any:
        return self.find(plan).cuts[cut].routes[route].move(x.detach(), dim)

    def allocate(self, x: Tensor, plan: str, cut: int, dim: int, route: str, _: str) -> Any:
        return x.new_empty(with_extent(x.shape, dim, self.find(plan).cuts[cut].routes[route].width))

    def gradients(self, arguments: Arguments, needed: Sequence[bool], *of_outputs: Tensor) -> Sequence[Tensor]:
        return [self(*of_outputs, *arguments[1:4], arguments[5], arguments[4])]


move = _Move()
