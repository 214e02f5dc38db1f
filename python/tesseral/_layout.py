"""Who holds which part of a field."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from . import _native
from ._arrays import Array, Stream, empty, stream_for, view
from ._errors import error
from ._group import Mesh, guarded
from ._native import CallKind, DType


@dataclass(frozen=True)
class Block:
    """One rank's part of a field, with a number for each of the field's dimensions."""

    offset: tuple[int, ...]
    """The global index of the first entry. A packed or segmented block has 0."""
    count: tuple[int, ...]
    """The entries that the rank owns."""
    stored: tuple[int, ...]
    """The shape of its array: its own entries, then padding."""
    _is_one_box: bool = field(default=True, repr=False)

    @property
    def slices(self) -> tuple[slice, ...]:
        """Where its own entries are in a whole field. A packed or segmented block is no slice, and raises."""
        if not self._is_one_box:
            raise error(
                "invalid_argument",
                "a packed or segmented block is no slice of the field; use the layout's segments, orders or scatter",
            )
        return tuple(slice(offset, offset + count) for offset, count in zip(self.offset, self.count))


class OrderRun(NamedTuple):
    """The coefficients of one order in a packed array: degrees `order` to T, at `offset` and on."""

    order: int
    offset: int
    count: int  # type: ignore[assignment]


class Segment(NamedTuple):
    """`count` neighbouring points of one ring, from its point `first` on."""

    ring: int
    first: int
    count: int  # type: ignore[assignment]


class Layout:
    """How one field is divided over a mesh. Transforms give their layouts."""

    def __init__(self, native: _native.Layout, mesh: Mesh, dtype: DType) -> None:
        self._native = native
        self._mesh = mesh
        self._group = mesh.group()
        self._dtype = dtype
        self._has_any_precision = False
        """A PyTorch module's layout serves the transforms of all dtypes."""
        self._stored = self.block().stored
        self._divides_levels = native.divides_levels

    @property
    def global_shape(self) -> tuple[int, ...]:
        """The shape of a whole field. A packed one has (l, m) at m (2T + 1 - m) / 2 + l."""
        return tuple(self._native.global_shape())

    @property
    def is_packed(self) -> bool:
        """Whether a rank's array is the [coefficients] of whole orders."""
        return self._native.is_packed

    @property
    def is_segmented(self) -> bool:
        """Whether a rank's array is the [points] of a list of segments, and not a box of the whole field."""
        return self._native.is_segmented

    @property
    def divides_levels(self) -> bool:
        """Whether it is packed_by_level, which divides the last leading dimension over W."""
        return self._divides_levels

    def block(self, rank: int | None = None) -> Block:
        """The part of a field that a rank holds. Here and below, the default rank is the caller."""
        offset, count, stored = map(tuple, self._native.block(self._group.rank if rank is None else rank))
        is_part_of_triangle = self._native.is_packed and count != self.global_shape
        return Block(offset, count, stored, not is_part_of_triangle and not self._native.is_segmented)

    def segments(self, rank: int | None = None) -> list[Segment]:
        """The points of a grid's block, in the order of its array. Coefficients and nested grids raise."""
        return [Segment(*one) for one in self._native.segments(self._group.rank if rank is None else rank)]

    def orders(self, rank: int | None = None) -> list[OrderRun]:
        """The orders of a packed block, ascending. Other layouts raise."""
        return [OrderRun(*run) for run in self._native.orders(self._group.rank if rank is None else rank)]

    def levels(self, count: int, rank: int | None = None) -> range:
        """Which of `count` levels a rank holds: all, unless the layout divides them."""
        offset, held = self._native.levels(count, self._group.rank if rank is None else rank)
        return range(offset, offset + held)

    def _shape(self, leading: Sequence[int]) -> tuple[int, ...]:
        """This rank's array for fields with these leading dimensions."""
        if self._divides_levels and leading:
            return (*leading[:-1], len(self.levels(leading[-1])), *self._stored)
        return (*leading, *self._stored)

    def _leading(self, block: _native.Array) -> list[int]:
        """The reverse. It is collective if the levels are divided."""
        leading = block.shape[: -len(self._stored)]
        if self._divides_levels:
            row = self._group._native.gather_shapes(block)[: list(self._mesh.axes.values())[1]]
            leading[-1:] = [sum(shape[-2] for shape in row if len(shape) > 1)]
        return leading

    @guarded(CallKind.step)
    def scatter(self, whole: Array, *, root: int = 0, out: Array = None, stream: Stream = None) -> Array:
        """This rank's block of the root's whole fields, [..., global shape]. Other ranks may pass None. Collective."""
        like = out if whole is None else whole
        address = stream_for(like, stream)
        if not 0 <= root < self._group.size:
            raise error("invalid_argument", f"root is {root}; it must be from 0 to {self._group.size - 1}")
        source = view("whole", whole if self._group.rank == root else None, address)
        shape = self._group._native.gather_shapes(source)[root]
        if out is None:
            dtype = view("whole", whole).dtype if self._has_any_precision and whole is not None else self._dtype
            out = empty(like, self._shape(shape[: -len(self.global_shape)]), dtype, self._group._gpu)
        self._native.scatter(self._mesh._native, source, view("out", out, address, True), root, address)
        return out

    @guarded(CallKind.step)
    def gather(self, block: Array, *, root: int = 0, out: Array = None, stream: Stream = None) -> Array:
        """The whole fields, [..., global shape], on the root, and None on the other ranks. Collective."""
        address = stream_for(block, stream)
        source = view("block", block, address)
        shape = (*self._leading(source), *self.global_shape)
        if self._group.rank != root:
            out = None
        elif out is None:
            out = empty(block, shape, source.dtype, self._group._gpu)
        self._native.gather(self._mesh._native, source, view("out", out, address, True), root, address)
        return out
