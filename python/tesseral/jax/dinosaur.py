"""Tesseral inside dinosaur: `Grid.TL127(spherical_harmonics_impl=SphericalHarmonics)`."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from dinosaur import spherical_harmonic

from .._errors import error
from .._grid import Grid
from ._plan import XlaPlan
from ._primitive import transform

__all__ = ["FastSphericalHarmonics", "SphericalHarmonics"]

_KINDS = {"gauss": "gauss", "equiangular": "cell_centered", "equiangular_with_poles": "equiangular"}


class _Basis:
    """Integrals need only the weights, so dinosaur's tables are not built unless something reads them."""

    def __init__(self, weights: Any, whole: Callable[[], Any]) -> None:
        self.w, self._whole = weights, whole

    @functools.cached_property
    def f(self) -> Any:
        return self._whole().f

    @functools.cached_property
    def p(self) -> Any:
        return self._whole().p


def _padded(x: jax.Array, shape: tuple[int, int]) -> jax.Array:
    return jnp.pad(x, [(0, 0)] * (x.ndim - 2) + [(0, whole - own) for whole, own in zip(shape, x.shape[-2:])])


class _OnTesseral(spherical_harmonic.SphericalHarmonics):  # type: ignore[misc]
    """The library's spectra have two rows for each order, so also one for the imaginary part of order 0."""

    _lacks_row_1: bool

    @functools.cached_property
    def _plan(self) -> XlaPlan:
        grid = Grid(_KINDS[self.latitude_spacing], self.latitude_nodes, self.longitude_nodes, south_first=True)
        options = {"max_order": self.longitude_wavenumbers - 1, "mode": "quadrature"}
        return XlaPlan.of(grid, self.total_wavenumbers - 1, False, True, options)

    @functools.cached_property
    def _row_factors(self) -> Any:
        """From the parts of a complex coefficient to those of a cosine and a sine."""
        return np.array([1, 1] + [math.sqrt(2), -math.sqrt(2)] * (self.longitude_wavenumbers - 1))[:, None]

    @functools.cached_property
    def basis(self) -> _Basis:
        """dinosaur's weights `w` and tables `f` and `p`. The tables are built when they are first read."""
        _, weights = spherical_harmonic.get_latitude_nodes(self.latitude_nodes, self.latitude_spacing)
        weights = np.pad(2 * math.pi / self.longitude_nodes * weights, (0, self.nodal_padding[1]))
        parent: Any = next(kind for kind in type(self).__mro__ if kind.__module__ == spherical_harmonic.__name__)
        return _Basis(weights, functools.cache(lambda: parent.basis.func(self)))

    def _input(self, x: Any, shape: tuple[int, int], padding: tuple[int, int]) -> jax.Array:
        """Without the padding, and in the precision that dinosaur's tables would give it."""
        given = jnp.asarray(x)
        if given.shape[-2:] != shape:
            raise error("shape_mismatch", f"the input has shape {list(given.shape)}; it must end in {list(shape)}")
        wide = given.astype(jnp.promote_types(given.dtype, jnp.result_type(float)))
        return wide[..., : shape[0] - padding[0], : shape[1] - padding[1]]

    def transform(self, x: Any) -> jax.Array:
        """Analysis, from [..., nodal_shape] to [..., modal_shape]."""
        rows = transform(self._input(x, self.nodal_shape, self.nodal_padding), self._plan, "analysis")
        if self._lacks_row_1:
            rows = jnp.where(np.arange(rows.shape[-2] - 1)[:, None] == 0, rows[..., :1, :], rows[..., 1:, :])
        return _padded(rows * self._row_factors[-rows.shape[-2] :], self.modal_shape)

    def inverse_transform(self, x: Any) -> jax.Array:
        """Synthesis, from [..., modal_shape] to [..., nodal_shape]."""
        rows = self._input(x, self.modal_shape, self.modal_padding)
        if self._lacks_row_1:
            # The library ignores row 1.
            rows = jnp.concatenate([rows[..., :1, :], rows], axis=-2)
        return _padded(transform(rows * (1 / self._row_factors), self._plan, "synthesis"), self.nodal_shape)


class SphericalHarmonics(_OnTesseral, spherical_harmonic.RealSphericalHarmonics):  # type: ignore[misc]
    """In place of dinosaur's default, RealSphericalHarmonics, with the same arrays."""

    _lacks_row_1 = True


class FastSphericalHarmonics(_OnTesseral, spherical_harmonic.FastSphericalHarmonics):  # type: ignore[misc]
    """In place of dinosaur's class of this name, with the same arrays."""

    _lacks_row_1 = False
