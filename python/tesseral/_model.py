"""A model's whole step in one call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from . import _native
from ._arrays import Array, Stream, stream_for, view
from ._errors import error
from ._group import guarded
from ._native import CallKind
from ._options import integer
from ._transforms import Direction, Transform


@dataclass(eq=False)
class Scalars:
    """Scalar fields. All arrays have the same leading dimensions, whose last is the level.

    Grid arrays are [..., block's shape], or [blocks, ..., block length] if `blocked`. Spectra are complex [..., levels,
    block's shape], or real with the level last: [..., 2 x coefficients, levels] if they are packed. In the layout
    packed_by_level, `owners` names the column of the mesh that holds each level's coefficients. With `accumulates`, a
    call that writes the spectra adds to them instead.

    The derivatives `eastward` and `northward` come together, and are per unit of the radius's length. Only synthesis
    and its adjoint take them.
    """

    coefficients: Array
    values: Array
    eastward: Array = None
    northward: Array = None
    _: KW_ONLY
    blocked: bool = False
    owners: Sequence[int] | None = None
    accumulates: bool = False

    _spectra: ClassVar = ("coefficients",)
    _grid_arrays: ClassVar = ("values", "eastward", "northward")


@dataclass(eq=False)
class Winds:
    """Winds, in the arrays that `Scalars` describes. `u` is eastward and `v` northward.

    Only synthesis and its adjoint take the optional arrays. `u_eastward` and `v_eastward` come together, and a grid
    with poles refuses them.
    """

    vorticity: Array
    divergence: Array
    u: Array
    v: Array
    grid_vorticity: Array = None
    grid_divergence: Array = None
    u_eastward: Array = None
    v_eastward: Array = None
    _: KW_ONLY
    blocked: bool = False
    owners: Sequence[int] | None = None
    accumulates: bool = False

    _spectra: ClassVar = ("vorticity", "divergence")
    _grid_arrays: ClassVar = ("u", "v", "grid_vorticity", "grid_divergence", "u_eastward", "v_eastward")


Sets = Sequence[Scalars | Winds]


class ModelSHT(Transform):
    """Winds and scalars from any arrays, with their derivatives, in one call. It writes into the sets' arrays.

    It takes the arguments of `Transform`, and its operations are collective. `sets` lists up to 1,024 `Scalars` and
    `Winds`. All ranks list the same kinds, with the same optional arrays, leading dimensions and owners.
    """

    _native_class = _native.ModelSHT

    def _step(self, operation: Callable[..., None], sets: Sets, direction: Direction, stream: Stream) -> None:
        if not isinstance(sets, Sequence) or not all(isinstance(one, Scalars | Winds) for one in sets):
            raise error("dtype_mismatch", "sets must be a list of tesseral.Scalars and tesseral.Winds")
        address = stream_for(getattr(sets[0], sets[0]._grid_arrays[0]) if sets else None, stream)
        parts = []
        for number, one in enumerate(sets):
            written = one._grid_arrays if direction is Direction.TO_GRID else one._spectra
            views = [
                view(f"set {number}: {name}", getattr(one, name), address, name in written)
                for name in (*one._spectra, *one._grid_arrays)
            ]
            owners = [] if one.owners is None else [integer("an owner", owner) for owner in one.owners]
            parts.append((views, bool(one.blocked), owners, bool(one.accumulates)))
        operation(parts, address)

    @guarded(CallKind.step)
    def analysis(self, sets: Sets, *, stream: Stream = None) -> None:
        """From values and winds to their spectra."""
        self._step(self._native.analysis, sets, Direction.TO_COEFFICIENTS, stream)

    @guarded(CallKind.step)
    def synthesis(self, sets: Sets, *, stream: Stream = None) -> None:
        """From the spectra to every grid array that the sets have."""
        self._step(self._native.synthesis, sets, Direction.TO_GRID, stream)

    @guarded(CallKind.step)
    def adjoint_analysis(self, sets: Sets, *, stream: Stream = None) -> None:
        """The transpose of analysis."""
        self._step(self._native.adjoint_analysis, sets, Direction.TO_GRID, stream)

    @guarded(CallKind.step)
    def adjoint_synthesis(self, sets: Sets, *, stream: Stream = None) -> None:
        """The transpose of synthesis. Each spectrum gets the sum of what its grid arrays give."""
        self._step(self._native.adjoint_synthesis, sets, Direction.TO_COEFFICIENTS, stream)
