from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import error
from ._masks import as_numpy
from ._option_types import GridOptions
from ._options import integer, settings

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Grid:
    """Rings of equally spaced points, from north to south and from longitude 0 unless the options say otherwise.

    Rings count from 0. A size past its limit has the status limit_exceeded: 32,768 rings, or 65,536 points on one.
    """

    def __init__(self, kind: str, nlat: int, nlon: int, **options: Unpack[GridOptions]) -> None:
        """The constructor makes a full grid of [lat, lon], of the kind gauss, lobatto, equiangular or cell_centered."""
        self._native = _native.Grid.full(kind, integer("nlat", nlat), integer("nlon", nlon), settings(options))

    @staticmethod
    def gauss(nlat: int, nlon: int, **options: Unpack[GridOptions]) -> Grid:
        """A full grid on Gauss-Legendre latitudes."""
        return Grid("gauss", nlat, nlon, **options)

    @staticmethod
    def lobatto(nlat: int, nlon: int, **options: Unpack[GridOptions]) -> Grid:
        """A full grid on Gauss-Lobatto latitudes, with both poles."""
        return Grid("lobatto", nlat, nlon, **options)

    @staticmethod
    def equiangular(nlat: int, nlon: int, **options: Unpack[GridOptions]) -> Grid:
        """A full grid on equally spaced latitudes, with both poles."""
        return Grid("equiangular", nlat, nlon, **options)

    @staticmethod
    def cell_centered(nlat: int, nlon: int, **options: Unpack[GridOptions]) -> Grid:
        """A full grid on equally spaced latitudes, half a step from the poles."""
        return Grid("cell_centered", nlat, nlon, **options)

    @staticmethod
    def reduced_gauss(ring_lengths: Sequence[int], **options: Unpack[GridOptions]) -> Grid:
        """A reduced grid, whose fields are [points], ring after ring. The list is the same from both poles."""
        lengths = [integer("a ring length", length) for length in ring_lengths]
        return Grid._of(_native.Grid.reduced_gauss(lengths, settings(options)))

    @staticmethod
    def octahedral(n: int, **options: Unpack[GridOptions]) -> Grid:
        """The reduced grid that ECMWF calls O and `n`, such as O320. It has 2 n rings."""
        return Grid._of(_native.Grid.octahedral(integer("n", n), settings(options)))

    @staticmethod
    def healpix(nside: int, nested: bool = False) -> Grid:
        """HEALPix, whose fields are [12 nside^2 pixels]. nside is at most 8,192, and a power of 2 if nested."""
        if not isinstance(nested, bool | np.bool_ | int):
            raise error("dtype_mismatch", f"nested is {nested!r}; it must be True or False")
        return Grid._of(_native.Grid.healpix(integer("nside", nside), bool(nested)))

    @staticmethod
    def from_rings(
        latitudes: ArrayLike, ring_lengths: ArrayLike, first_longitudes: ArrayLike, weights: ArrayLike | None = None
    ) -> Grid:
        """Any rings, from north to south or the reverse. Angles are degrees, and fields are [points], ring after ring.

        One number can stand for all lengths, or for all first longitudes. The default weights are the rings' areas,
        and sum to 2.
        """
        north = _list("latitudes", latitudes)
        points = [integer("a ring length", length) for length in _list("ring_lengths", ring_lengths, len(north))]
        shares = [] if weights is None else _list("weights", weights)
        if weights is not None and not shares:
            raise error("shape_mismatch", "weights is empty; it must have an entry for each ring, or be None")
        east = _list("first_longitudes", first_longitudes, len(north))
        return Grid._of(_native.Grid.from_rings(north, points, east, shares))

    @staticmethod
    def from_coordinates(latitudes: ArrayLike, longitudes: ArrayLike) -> Grid:
        """The full grid of [lat, lon] arrays that have these coordinates, in degrees. They may be rounded.

        The latitudes may run either way, and the longitudes eastward from any start. The error says why no grid fits.
        """
        north, east = _list("latitudes", latitudes), _list("longitudes", longitudes)
        native, columns, has_half_polar_cells = _native.Grid.recognize(north, east)
        if len(set(columns)) < len(columns):
            raise error("invalid_argument", "one of the longitudes repeats another; drop the cyclic column")
        if columns != sorted(columns):
            raise error("invalid_argument", "the longitudes do not run eastward; sort the array by longitude")
        if has_half_polar_cells:
            warnings.warn(f"the rows at latitudes {north[0]:g} and {north[-1]:g} are taken as the poles", stacklevel=2)
        return Grid._of(native)

    @staticmethod
    def _of(native: _native.Grid) -> Grid:
        grid = Grid.__new__(Grid)
        grid._native = native
        return grid

    @property
    def kind(self) -> str:
        """gauss, lobatto, equiangular, cell_centered, reduced_gauss, octahedral, healpix or custom."""
        return self._native.kind

    @property
    def is_reduced(self) -> bool:
        """Whether fields are [points], and not [lat, lon]."""
        return self._native.is_reduced

    @property
    def is_nested(self) -> bool:
        """Whether it is HEALPix in nested order."""
        return self._native.is_nested

    @property
    def rings(self) -> int:
        """The number of rings."""
        return self._native.rings

    @property
    def points(self) -> int:
        """The points on all rings."""
        return self._native.points

    @property
    def south_first(self) -> bool:
        """Whether the first ring is the southernmost."""
        return self._native.south_first

    @property
    def first_longitude(self) -> float:
        """Degrees east of the rings' first points. HEALPix and custom grids have 0 here, and `first_longitudes`."""
        return self._native.first_longitude

    @property
    def max_exact_degree(self) -> int:
        """The highest degree that exact analysis reaches on these rings."""
        return self._native.max_exact_degree

    @property
    def max_exact_truncation(self) -> int:
        """The highest triangular truncation that exact analysis reaches: the longitudes limit it too."""
        return self._native.max_exact_truncation

    def ring_lengths(self) -> NDArray[np.int64]:
        """The points on each ring."""
        return np.array([self._native.ring_length(ring) for ring in range(self.rings)])

    def latitudes(self) -> NDArray[np.float64]:
        """Degrees north of each ring."""
        return np.array(self._native.latitudes())

    def weights(self) -> NDArray[np.float64]:
        """The quadrature weight of each ring. They sum to 2."""
        return np.array(self._native.weights())

    def first_longitudes(self) -> NDArray[np.float64]:
        """Degrees east of each ring's first point."""
        return np.array(self._native.first_longitudes())

    def longitudes(self, ring: int | None = None) -> NDArray[np.float64]:
        """Degrees east of each point on one ring, which a reduced grid must name."""
        if ring is None and self._native.is_reduced:
            raise error("invalid_argument", "the rings of a reduced grid differ; say which ring")
        return np.array(self._native.longitudes(0 if ring is None else integer("ring", ring)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Grid) and self._native.equals(other._native)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return from_plain, tuple(to_plain(self))

    def __repr__(self) -> str:
        return f"Grid({self._native.describe()})"


def _list(argument: str, given: ArrayLike, repeats: int | None = None) -> list[Any]:
    """With `repeats`, a single number stands for that many."""
    numbers = as_numpy(argument, given)
    if numbers.ndim == 0 and repeats is not None:
        numbers = np.full(repeats, numbers)
    if numbers.ndim != 1:
        raise error("shape_mismatch", f"{argument} has the shape {numbers.shape}; it must have one dimension")
    if numbers.dtype.kind not in "fiu":
        raise error("dtype_mismatch", f"{argument} has the dtype {numbers.dtype}; it must hold real numbers")
    return list(numbers.tolist())


def to_plain(grid: Grid) -> list[Any]:
    """The grid as JSON can hold it. Pickled grids and modules store this."""
    if grid.kind == "healpix":
        return [grid.kind, (grid.rings + 1) // 4, grid.is_nested]
    if grid.kind == "custom":
        by_ring = grid.latitudes(), grid.ring_lengths(), grid.first_longitudes(), grid.weights()
        return [grid.kind, *(numbers.tolist() for numbers in by_ring)]
    lengths = grid.ring_lengths().tolist() if grid.kind == "reduced_gauss" else [grid._native.ring_length(0)]
    return [grid.kind, grid.rings, lengths, grid.south_first, grid.first_longitude]


def from_plain(kind: str, *facts: Any) -> Grid:
    if kind == "healpix":
        return Grid.healpix(*facts)
    if kind == "custom":
        return Grid.from_rings(*facts)
    rings, lengths, south_first, first_longitude = facts
    return _restore(kind, lengths if kind == "reduced_gauss" else lengths * rings, south_first, first_longitude)


def _restore(kind: str, lengths: list[int], south_first: bool, first_longitude: float) -> Grid:
    """Stored pickles name this function."""
    options: GridOptions = {"south_first": south_first, "first_longitude": first_longitude}
    if kind == "octahedral":
        return Grid.octahedral(len(lengths) // 2, **options)
    if kind == "reduced_gauss":
        return Grid.reduced_gauss(lengths, **options)
    return Grid(kind, len(lengths), lengths[0], **options)
