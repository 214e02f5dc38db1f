"""What a compiled function knows of its transform."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _native
from .._errors import error
from .._grid import Grid, from_plain, to_plain
from .._options import integer, real_dtype, settings
from .._plans import TO_GRID, Plan


class XlaPlan(Plan):
    """The handlers keep the transforms. Winds have their two components as the last leading dimension.

    If `transposed`, grids are [lon, lat], and spectra are real [2 m + part, l].
    """

    def __init__(
        self, grid: Sequence[Any], truncation: int, winds: bool, transposed: bool, options: dict[str, Any]
    ) -> None:
        self._grid, self._winds, self._transposed = from_plain(*grid), winds, transposed
        self._truncation, self._options = truncation, options
        self._recipes: dict[np.dtype[Any], str] = {}
        self._shapes: dict[bool, tuple[int, ...]] = {}

    @staticmethod
    def of(grid: Grid, truncation: int, winds: bool, transposed: bool, options: dict[str, Any]) -> "XlaPlan":
        if not isinstance(grid, Grid):
            raise error("dtype_mismatch", f"grid is a {type(grid).__name__}; it must be a tesseral.Grid")
        if options.keys() & {"dtype", "device", "mesh"}:
            raise error("invalid_argument", "a transform for JAX takes no dtype, device or mesh; it follows its input")
        if options.get("inner_product") == "both_orders":
            raise error("invalid_argument", "inner_product is 'both_orders'; JAX's gradients need 'plain'")
        settings(options)
        facts = {"truncation": integer("truncation", truncation), "winds": winds, "transposed": transposed}
        plan = XlaPlan.serial(grid=to_plain(grid), options=options, **facts)
        # This checks all arguments now.
        plan.recipe(np.dtype(np.float32))
        return plan

    def recipe(self, dtype: np.dtype[Any]) -> str:
        """The handlers' name for the plan in the precision of `dtype`. It is the same in every process."""
        real = np.finfo(dtype).dtype
        if real not in self._recipes:
            name = hashlib.sha256(f"{self.name} {real}".encode()).hexdigest()[:32]
            read = _native.TransformSettings.read(self._truncation, real_dtype(real), settings(self._options))
            on_grid, spectra = _native.add_xla_recipe(name, self._grid._native, read, self._winds, self._transposed)
            if self._transposed:
                on_grid, spectra = on_grid[::-1], [2 * spectra[1], spectra[0]]
            self._shapes = {True: tuple(on_grid), False: tuple(spectra)}
            self._recipes[real] = name
        return self._recipes[real]

    def field_shape(self, is_grid: bool) -> tuple[int, ...]:
        return (2, *self._shapes[is_grid]) if self._winds else self._shapes[is_grid]

    def leading(self, operation: str, shape: Sequence[int]) -> tuple[int, ...]:
        is_grid = operation not in TO_GRID
        own = self.field_shape(is_grid)
        if tuple(shape[-len(own) :]) != own:
            raise error("shape_mismatch", f"the input's shape must end in {list(self._shapes[is_grid])}")
        return tuple(shape[: -len(own)])

    def output(self, operation: str, shape: Sequence[int], dtype: np.dtype[Any]) -> tuple[tuple[int, ...], Any]:
        """Its shape and its dtype."""
        to_grid = operation in TO_GRID
        takes_complex = to_grid and not self._transposed
        if dtype.name not in (("complex64", "complex128") if takes_complex else ("float32", "float64")):
            needed = "complex64 or complex128" if takes_complex else "float32 or float64"
            raise error("dtype_mismatch", f"the input has dtype {dtype}; it must be {needed}")
        result = np.finfo(dtype).dtype if to_grid or self._transposed else np.promote_types(dtype, np.complex64)
        return (*self.leading(operation, shape), *self.field_shape(to_grid)), result

    def workspace_bytes(self, fields: int, dtype: np.dtype[Any]) -> int:
        return _native.xla_workspace_bytes(self.recipe(dtype), fields)

    def __repr__(self) -> str:
        return f"T{self._truncation} on {self._grid}"
