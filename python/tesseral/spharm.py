"""A stand-in for pyspharm: `sys.modules["spharm"] = tesseral.spharm` puts programs such as windspharm on Tesseral.

Fields are [lat, lon] or [lat, lon, field], from the north and eastward from longitude 0. Coefficients are [index] or
[index, field], order after order, as `getspecindx` lists them. Results are float32 and complex64, and are computed in
float64. Bad arguments raise ValueError.
"""

import math
import threading
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import error
from ._grid import Grid
from ._masks import as_numpy
from ._operators import SpectralOperators
from ._options import integer
from ._transforms import RealSHT, VectorSHT

__all__ = ["Spharmt", "gaussian_lats_wts", "getspecindx", "regrid"]

Fields = NDArray[np.float32]
Coefficients = NDArray[np.complex64]

# pyspharm's Legendre functions have the integral of their square 1, where those of `four_pi` have 2.
_SCALE = math.sqrt(2)
_KINDS = {"regular": "equiangular", "gaussian": "gauss"}


def _refuse(message: str) -> NoReturn:
    raise error("invalid_argument", message)


class _Coding:
    """Between pyspharm's coefficients and those of one transform, both as [field, index]."""

    def __init__(self, transform: RealSHT | VectorSHT, lacking_parity: int | None) -> None:
        orders, degrees = getspecindx(transform.truncation)
        self._held = transform.coefficient_layout.global_shape[0]
        is_kept = (degrees < transform.grid.rings - 1) | (orders % 2 != lacking_parity)
        # pyspharm's synthesis counts the order nlon / 2 twice, like any other, and Tesseral's counts it once.
        is_shortest_wave = 2 * orders == transform.grid.points // transform.grid.rings
        scales = np.where(is_shortest_wave, _SCALE / 2, _SCALE)
        self._inward, self._outward = is_kept / scales, is_kept * scales

    def read(self, coefficients: NDArray[Any]) -> NDArray[Any]:
        held: NDArray[Any] = (coefficients * self._inward)[:, : self._held]
        return held

    def written(self, analyzed: NDArray[Any]) -> NDArray[Any]:
        whole: NDArray[Any] = np.pad(analyzed, ((0, 0), (0, len(self._outward) - self._held))) * self._outward
        return whole


class _Transforms:
    """Those of one grid and truncation, on pyspharm's coefficients and arrays that have the fields first."""

    def __init__(self, grid: Grid, truncation: int, radius: float) -> None:
        nlon = grid.points // grid.rings
        options: dict[str, Any] = {"preset": "ecmwf", "mode": "interpolant", "layout": "packed", "radius": radius}
        # pyspharm leaves out the orders that a ring has no room for. At the degree nlat - 1 it also lacks the even
        # orders of winds, and on a regular grid the odd orders of scalars.
        self.scalars = RealSHT(grid, truncation, max_order=min(truncation, nlon // 2), **options)
        self.winds = VectorSHT(grid, truncation, max_order=min(truncation, (nlon - 1) // 2), **options)
        self.of_scalars = _Coding(self.scalars, 1 if grid.kind == "equiangular" else None)
        self.of_winds = _Coding(self.winds, 0)
        self.operators = SpectralOperators(self.scalars)

    def analysis(self, fields: NDArray[Any]) -> NDArray[Any]:
        return self.of_scalars.written(self.scalars.analysis(fields))

    def wind_analysis(self, u: NDArray[Any], v: NDArray[Any]) -> list[NDArray[Any]]:
        return [self.of_winds.written(one) for one in self.winds.analysis(u, v)]


def _fields_first(array: NDArray[Any], field_ndim: int) -> NDArray[Any]:
    return np.moveaxis(array, -1, 0) if array.ndim > field_ndim else array[np.newaxis]


def _fields_last(array: NDArray[Any], like_one_field: bool) -> NDArray[Any]:
    single = np.complex64 if np.iscomplexobj(array) else np.float32
    return (array[0] if like_one_field else np.moveaxis(array, 0, -1)).astype(single)


class Spharmt:
    """Transforms on a `regular` grid, which has both poles, or on a `gaussian` one.

    `rsphere` is the radius in metres. `legfunc` is accepted and has no effect. `ntrunc` is the highest degree, by
    default and at most nlat - 1.
    """

    nlon: int
    nlat: int
    rsphere: float
    gridtype: str
    legfunc: str
    _grid: Grid

    def __init__(
        self, nlon: int, nlat: int, rsphere: float = 6.3712e6, gridtype: str = "regular", legfunc: str = "stored"
    ) -> None:
        if nlon < 4 or nlat < 3:
            _refuse(f"nlon is {nlon} and nlat {nlat}; they must be at least 4 and 3")
        if not 0 < rsphere < math.inf:
            _refuse(f"rsphere is {rsphere}; it must be positive and finite")
        if gridtype not in _KINDS:
            _refuse(f"gridtype is {gridtype!r}; it must be 'regular' or 'gaussian'")
        if legfunc not in ("stored", "computed"):
            _refuse(f"legfunc is {legfunc!r}; it must be 'stored' or 'computed'")
        grid = Grid(_KINDS[gridtype], nlat, nlon)
        vars(self).update(nlon=nlon, nlat=nlat, rsphere=rsphere, gridtype=gridtype, legfunc=legfunc, _grid=grid)

    def __setattr__(self, name: str, value: Any) -> None:
        self._refuse_change(name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        self._refuse_change(name)
        super().__delattr__(name)

    def _refuse_change(self, name: str) -> None:
        if name in Spharmt.__annotations__:
            raise AttributeError(f"{name} cannot change; make another Spharmt")

    def _at(self, ntrunc: int | None) -> _Transforms:
        truncation = self.nlat - 1 if ntrunc is None else integer("ntrunc", ntrunc)
        if not 0 <= truncation < self.nlat:
            _refuse(f"the truncation is {truncation}; on {self.nlat} latitudes it must be from 0 to {self.nlat - 1}")
        return _transforms(self._grid, truncation, float(self.rsphere), threading.get_ident())

    def _read_fields(self, **given: ArrayLike) -> tuple[list[NDArray[Any]], bool]:
        """The arrays with the fields first, and whether they were single fields."""
        arrays = _of_one_shape(given)
        if arrays[0].ndim > 3 or arrays[0].shape[:2] != (self.nlat, self.nlon):
            _refuse(
                f"{next(iter(given))} has the shape {arrays[0].shape}; "
                f"it must be ({self.nlat}, {self.nlon}) or ({self.nlat}, {self.nlon}, fields)"
            )
        return [_fields_first(array, 2).astype(np.float64, order="C") for array in arrays], arrays[0].ndim == 2

    def _read_coefficients(self, **given: ArrayLike) -> tuple[list[NDArray[Any]], bool, _Transforms]:
        """The same, and the transforms at the arrays' truncation."""
        arrays = _of_one_shape(given)
        count = len(arrays[0]) if arrays[0].ndim in (1, 2) else 0
        truncation = (math.isqrt(8 * count + 1) - 3) // 2
        if count == 0 or (truncation + 1) * (truncation + 2) != 2 * count:
            _refuse(
                f"{next(iter(given))} has the shape {arrays[0].shape}; "
                "it must be (n,) or (n, fields), where n is (ntrunc + 1) (ntrunc + 2) / 2"
            )
        firsts = [_fields_first(array, 1).astype(np.complex128, order="C") for array in arrays]
        return firsts, arrays[0].ndim == 1, self._at(truncation)

    def grdtospec(self, datagrid: ArrayLike, ntrunc: int | None = None) -> Coefficients:
        """Analysis: the coefficients of scalar fields."""
        (fields,), is_one = self._read_fields(datagrid=datagrid)
        return _fields_last(self._at(ntrunc).analysis(fields), is_one)

    def spectogrd(self, dataspec: ArrayLike) -> Fields:
        """Synthesis: the scalar fields that have these coefficients."""
        (coefficients,), is_one, transforms = self._read_coefficients(dataspec=dataspec)
        return _fields_last(transforms.scalars.synthesis(transforms.of_scalars.read(coefficients)), is_one)

    def getvrtdivspec(
        self, ugrid: ArrayLike, vgrid: ArrayLike, ntrunc: int | None = None
    ) -> tuple[Coefficients, Coefficients]:
        """The coefficients of a wind's vorticity and divergence."""
        (u, v), is_one = self._read_fields(ugrid=ugrid, vgrid=vgrid)
        vorticity, divergence = self._at(ntrunc).wind_analysis(u, v)
        return _fields_last(vorticity, is_one), _fields_last(divergence, is_one)

    def getuv(self, vrtspec: ArrayLike, divspec: ArrayLike) -> tuple[Fields, Fields]:
        """The wind that has this vorticity and divergence."""
        spectra, is_one, transforms = self._read_coefficients(vrtspec=vrtspec, divspec=divspec)
        u, v = transforms.winds.synthesis(*map(transforms.of_winds.read, spectra))
        return _fields_last(u, is_one), _fields_last(v, is_one)

    def getpsichi(self, ugrid: ArrayLike, vgrid: ArrayLike, ntrunc: int | None = None) -> tuple[Fields, Fields]:
        """A wind's streamfunction and velocity potential."""
        (u, v), is_one = self._read_fields(ugrid=ugrid, vgrid=vgrid)
        transforms = self._at(ntrunc)
        spectra = transforms.of_scalars.read(np.concatenate(transforms.wind_analysis(u, v)))
        potentials = transforms.operators.inverse_laplacian(spectra)
        psi, chi = np.split(transforms.scalars.synthesis(potentials), 2)
        return _fields_last(psi, is_one), _fields_last(chi, is_one)

    def getgrad(self, chispec: ArrayLike) -> tuple[Fields, Fields]:
        """The derivatives of a scalar towards the east and the north."""
        (coefficients,), is_one, transforms = self._read_coefficients(chispec=chispec)
        east, north = transforms.winds.horizontal_gradient(transforms.of_winds.read(coefficients))
        return _fields_last(east, is_one), _fields_last(north, is_one)

    def specsmooth(self, datagrid: ArrayLike, smooth: ArrayLike) -> Fields:
        """Multiplies each degree by its factor in `smooth`, which has nlat of them. The result has three dimensions."""
        return regrid(self, self, datagrid, smooth=smooth)


@lru_cache(maxsize=8)
def _transforms(grid: Grid, truncation: int, radius: float, thread: int) -> _Transforms:
    """Each thread gets its own, since a transform serves one at a time."""
    return _Transforms(grid, truncation, radius)


def _of_one_shape(given: dict[str, ArrayLike]) -> list[NDArray[Any]]:
    arrays = [as_numpy(argument, array) for argument, array in given.items()]
    if arrays[0].shape != arrays[-1].shape:
        _refuse(f"{' and '.join(given)} have the shapes {arrays[0].shape} and {arrays[-1].shape}; they must be equal")
    return arrays


def regrid(
    grdin: Spharmt, grdout: Spharmt, datagrid: ArrayLike, ntrunc: int | None = None, smooth: ArrayLike | None = None
) -> Fields:
    """Moves fields to another grid, by default at the lower of the two truncations.

    `smooth` has a factor for each degree, grdout.nlat in all. With it, as in pyspharm, even one field comes back as
    [lat, lon, 1].
    """
    (fields,), is_one = grdin._read_fields(datagrid=datagrid)
    truncation = min(grdin.nlat, grdout.nlat) - 1 if ntrunc is None else ntrunc
    back = grdout._at(truncation)
    coefficients = back.of_scalars.read(grdin._at(truncation).analysis(fields))
    if smooth is not None:
        factors = as_numpy("smooth", smooth)
        if factors.shape != (grdout.nlat,):
            _refuse(f"smooth has the shape {factors.shape}; it must be ({grdout.nlat},)")
        coefficients = back.operators.scale_by_degree(factors[: truncation + 1], coefficients)
    return _fields_last(back.scalars.synthesis(coefficients), is_one and smooth is None)


def gaussian_lats_wts(nlat: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The Gaussian latitudes in degrees, from the north, and their weights."""
    grid = Grid.gauss(nlat, 1)
    return grid.latitudes(), grid.weights()


def getspecindx(ntrunc: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The order and the degree of each coefficient."""
    orders, degrees = np.triu_indices(ntrunc + 1)
    return orders, degrees
