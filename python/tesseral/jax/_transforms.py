"""The transforms of scalars and of winds."""

from __future__ import annotations

from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from .._errors import error
from .._grid import Grid
from .._option_types import TransformOptions
from ._plan import XlaPlan
from ._primitive import transform

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Transform:
    """Equal arguments give equal objects, which share a plan."""

    _has_winds = False

    def __init__(self, grid: Grid, truncation: int, **options: Unpack[TransformOptions]) -> None:
        self._plan = XlaPlan.of(grid, truncation, self._has_winds, False, dict(options))
        self.grid, self.truncation = grid, truncation

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Transform) and self._plan is other._plan

    def __hash__(self) -> int:
        return hash(self._plan)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.grid}, truncation={self.truncation})"


class RealSHT(_Transform):
    """Between real fields, [..., lat, lon] or [..., points], and complex coefficients, [..., l, m] by default.

    It takes the arguments of `tesseral.Transform` without a mesh. The dtype and the device follow the input. Equal
    arguments give equal objects, so one can be a static argument of `jax.jit`.
    """

    def analysis(self, grid: ArrayLike) -> jax.Array:
        """Projects grid fields onto the harmonics."""
        return transform(grid, self._plan, "analysis")

    def synthesis(self, coefficients: ArrayLike) -> jax.Array:
        """Sums the harmonics at the grid's points."""
        return transform(coefficients, self._plan, "synthesis")


class VectorSHT(_Transform):
    """Between eastward and northward winds, and the coefficients of their vorticity and divergence.

    Its arguments and the shape of each array are those of `RealSHT`.
    """

    _has_winds = True

    def analysis(self, u: ArrayLike, v: ArrayLike) -> tuple[jax.Array, jax.Array]:
        """Gives the vorticity and the divergence, which are in 1/s for a wind in m/s and a radius in metres."""
        return self._run("analysis", u, v)

    def synthesis(self, vorticity: ArrayLike, divergence: ArrayLike) -> tuple[jax.Array, jax.Array]:
        """Gives u and v."""
        return self._run("synthesis", vorticity, divergence)

    def _run(self, operation: str, *pair: ArrayLike) -> tuple[jax.Array, jax.Array]:
        first, second = (jnp.asarray(x) for x in pair)
        given, found = (len(self._plan.field_shape(is_grid == (operation == "analysis"))) for is_grid in (True, False))
        if first.shape != second.shape or first.ndim < given - 1:
            raise error(
                "shape_mismatch", f"the inputs have shapes {first.shape} and {second.shape}; they must be equal fields"
            )
        one, other = jnp.unstack(transform(jnp.stack([first, second], -given), self._plan, operation), axis=-found)
        return one, other
