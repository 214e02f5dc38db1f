"""The transforms of scalars and of winds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from . import _native
from ._arrays import Array, Stream, empty, stream_for, view, zeros
from ._errors import error
from ._grid import Grid
from ._group import Group, Mesh, guarded
from ._layout import Layout
from ._native import CallKind, DType
from ._option_types import TransformOptions
from ._options import integer, real_dtype, settings

if TYPE_CHECKING:
    from typing_extensions import Unpack


class MemoryUse(NamedTuple):
    """The bytes that a transform holds on one rank: its tables from the start, and its workspace from a call on."""

    tables: int
    workspace: int


class Direction(Enum):
    TO_COEFFICIENTS = 0
    TO_GRID = 1


class Transform:
    """What all transforms have in common: a grid and a spectrum, each divided over an H x W mesh.

    Construction and the transforms themselves are collective over `mesh`. Without one the transform is serial, on
    `device`. `truncation` is the highest degree. One that the grid cannot carry has the status limit_exceeded.

    Grid arrays have the transform's dtype, float32 or float64, and coefficients its complex form. They are this rank's
    blocks, after any leading dimensions. Padding and entries with m > l are ignored on input and are 0 on output.
    """

    _native_class: Any

    def __init__(
        self,
        grid: Grid,
        truncation: int,
        *,
        mesh: Mesh | None = None,
        dtype: Any = "float64",
        device: Any = None,
        **options: Unpack[TransformOptions],
    ) -> None:
        if mesh is None:
            mesh, device = Mesh(Group(device=device), h=1, w=1), None
        if not isinstance(mesh, Mesh):
            raise error("dtype_mismatch", f"mesh is a {type(mesh).__name__}; it must be a tesseral.Mesh")
        self._group = mesh.group()
        with self._group._together(type(self).__name__):
            if device is not None:
                raise error("invalid_argument", "device and mesh are both given; give the device to the mesh's Group")
            if not isinstance(grid, Grid):
                raise error("dtype_mismatch", f"grid is a {type(grid).__name__}; it must be a tesseral.Grid")
            real = real_dtype(dtype)
            read = _native.TransformSettings.read(integer("truncation", truncation), real, settings(options))
            self._native = self._native_class.create(mesh._native, grid._native, read)
        self.mesh = mesh
        """The ranks that share it. That of a serial transform is 1 x 1."""
        self.grid = grid
        """The whole grid."""
        self.truncation = int(truncation)
        """The highest degree, T."""
        self.max_order: int = self._native.max_order
        """The highest order."""
        self.dtype = real.name
        """That of grid arrays: "float32" or "float64", as a text."""
        self.grid_layout = Layout(self._native.grid_layout(), mesh, real)
        """Who holds which points."""
        complex_dtype = DType.complex64 if real == DType.float32 else DType.complex128
        self.coefficient_layout = Layout(self._native.coefficient_layout(), mesh, complex_dtype)
        """Who holds which coefficients."""

    @property
    def options(self) -> TransformOptions:
        """Every keyword option, given or not. With the same other arguments they make the same transform."""
        return cast(TransformOptions, self._native.options())

    def make_grid(self, *leading: int | Sequence[int]) -> Array:
        """Zeros in the shape of this rank's block of the grid, after the `leading` dimensions."""
        return self._zeros(self.grid_layout, leading)

    def make_coefficients(self, *leading: int | Sequence[int]) -> Array:
        """Zeros for this rank's coefficients of the fields that `make_grid` gives for the same `leading`."""
        return self._zeros(self.coefficient_layout, leading)

    def _zeros(self, layout: Layout, leading: Sequence[int | Sequence[int]]) -> Array:
        extents = [extent for part in leading for extent in (part if isinstance(part, Sequence) else [part])]
        return zeros(
            layout._shape([integer("an extent", extent) for extent in extents]), layout._dtype, self._group._gpu
        )

    def memory_use(self, fields: int) -> MemoryUse:
        """What this rank holds after a call with `fields` fields, or pairs of wind components."""
        return MemoryUse(*self._native.memory_use(fields))

    def _run(
        self,
        operation: Callable[..., None],
        inputs: dict[str, Array],
        outputs: list[Array],
        direction: Direction,
        stream: Stream,
    ) -> tuple[Array, ...]:
        like = next(iter(inputs.values()))
        address = stream_for(like, stream)
        views = [view(name, array, address) for name, array in inputs.items()]
        source, target = self.grid_layout, self.coefficient_layout
        if direction is Direction.TO_GRID:
            source, target = target, source
        # With divided levels this is collective, so a checked call must not depend on which ranks give `out`.
        if outputs[0] is None or (source._divides_levels and self._group._checks_calls):
            leading = source._leading(views[0])
            if outputs[0] is None:
                outputs = [empty(like, target._shape(leading), target._dtype, self._group._gpu) for _ in outputs]
        operation(*views, *[view("out", array, address, True) for array in outputs], address, False)
        return tuple(outputs)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.grid}, truncation={self.truncation}, {self.mesh}, {self.dtype})"


class RealSHT(Transform):
    """Between real fields, [..., lat, lon] or [..., points], and complex coefficients, [..., l, m] by default.

    It takes the arguments of `Transform`, and its operations are collective.
    """

    _native_class = _native.RealSHT

    @guarded(CallKind.step)
    def analysis(self, grid: Array, *, out: Array = None, stream: Stream = None) -> Array:
        """Projects grid fields onto the harmonics."""
        return self._run(self._native.analysis, {"grid": grid}, [out], Direction.TO_COEFFICIENTS, stream)[0]

    @guarded(CallKind.step)
    def synthesis(self, coefficients: Array, *, out: Array = None, stream: Stream = None) -> Array:
        """Sums the harmonics at the grid's points."""
        return self._run(self._native.synthesis, {"coefficients": coefficients}, [out], Direction.TO_GRID, stream)[0]

    @guarded(CallKind.step)
    def adjoint_analysis(self, coefficients: Array, *, out: Array = None, stream: Stream = None) -> Array:
        """The transpose of analysis."""
        return self._run(
            self._native.adjoint_analysis, {"coefficients": coefficients}, [out], Direction.TO_GRID, stream
        )[0]

    @guarded(CallKind.step)
    def adjoint_synthesis(self, grid: Array, *, out: Array = None, stream: Stream = None) -> Array:
        """The transpose of synthesis."""
        return self._run(self._native.adjoint_synthesis, {"grid": grid}, [out], Direction.TO_COEFFICIENTS, stream)[0]


def _each(out: Sequence[Array] | None) -> list[Array]:
    if out is None:
        return [None, None]
    if not isinstance(out, tuple | list) or len(out) != 2 or any(array is None for array in out):
        raise error("invalid_argument", "out must be a pair of arrays")
    return list(out)


class VectorSHT(Transform):
    """Between eastward and northward winds and the coefficients of their vorticity and divergence.

    It takes the arguments of `Transform`, and its operations are collective. Each array has the shape that it has in a
    `RealSHT`. Degree 0 is ignored on input and is 0 on output.
    """

    _native_class = _native.VectorSHT

    @guarded(CallKind.step)
    def analysis(
        self, u: Array, v: Array, *, out: tuple[Array, Array] | None = None, stream: Stream = None
    ) -> tuple[Array, Array]:
        """Gives the vorticity and the divergence, which are in 1/s for a wind in m/s and a radius in metres."""
        return self._run(self._native.analysis, {"u": u, "v": v}, _each(out), Direction.TO_COEFFICIENTS, stream)

    @guarded(CallKind.step)
    def synthesis(
        self, vorticity: Array, divergence: Array, *, out: tuple[Array, Array] | None = None, stream: Stream = None
    ) -> tuple[Array, Array]:
        """Gives u and v."""
        return self._run(
            self._native.synthesis,
            {"vorticity": vorticity, "divergence": divergence},
            _each(out),
            Direction.TO_GRID,
            stream,
        )

    @guarded(CallKind.step)
    def adjoint_analysis(
        self, vorticity: Array, divergence: Array, *, out: tuple[Array, Array] | None = None, stream: Stream = None
    ) -> tuple[Array, Array]:
        """The transpose of analysis."""
        return self._run(
            self._native.adjoint_analysis,
            {"vorticity": vorticity, "divergence": divergence},
            _each(out),
            Direction.TO_GRID,
            stream,
        )

    @guarded(CallKind.step)
    def adjoint_synthesis(
        self, u: Array, v: Array, *, out: tuple[Array, Array] | None = None, stream: Stream = None
    ) -> tuple[Array, Array]:
        """The transpose of synthesis."""
        return self._run(
            self._native.adjoint_synthesis, {"u": u, "v": v}, _each(out), Direction.TO_COEFFICIENTS, stream
        )

    @guarded(CallKind.step)
    def horizontal_gradient(
        self, coefficients: Array, *, out: tuple[Array, Array] | None = None, stream: Stream = None
    ) -> tuple[Array, Array]:
        """The derivatives of a scalar field towards the east and the north, per unit of the radius's length."""
        return self._run(
            self._native.horizontal_gradient, {"coefficients": coefficients}, _each(out), Direction.TO_GRID, stream
        )

    @guarded(CallKind.step)
    def adjoint_horizontal_gradient(
        self, eastward: Array, northward: Array, *, out: Array = None, stream: Stream = None
    ) -> Array:
        """The transpose of horizontal_gradient."""
        return self._run(
            self._native.adjoint_horizontal_gradient,
            {"eastward": eastward, "northward": northward},
            [out],
            Direction.TO_COEFFICIENTS,
            stream,
        )[0]
