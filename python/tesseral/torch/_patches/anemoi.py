"""Puts Tesseral's transforms in the place of anemoi's."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from ..._grid import Grid
from ..._option_types import GroupOptions
from ..._options import integer
from .._sht.operators import as_input, transform
from .._sht.plan import TransformPlan, serial_options
from .rebinding import Patch

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _grid_of(lengths: list[int]) -> Grid:
    """Gauss's latitudes, with these points on each."""
    if len(set(lengths)) == 1:
        return Grid("gauss", len(lengths), lengths[0])
    if lengths == lengths[::-1]:
        return Grid.reduced_gauss(lengths)
    rings = Grid("gauss", len(lengths), 1)
    return Grid.from_rings(rings.latitudes(), lengths, 0, rings.weights())


class _AsAnemoi(torch.nn.Module):
    """Fields are [..., points] on any grid, and coefficients [..., l, m] up to `truncation`."""

    # anemoi's pickles name one of these methods, and come here under the patch.
    rfft_rings_regular = rfft_rings_reduced_naive = rfft_rings_reduced_graphed = None
    irfft_rings_regular = irfft_rings_reduced_naive = irfft_rings_reduced_graphed = None

    def _make_plan(self, lons_per_lat: Sequence[int], truncation: int) -> None:
        lengths = [integer("a ring length", length) for length in lons_per_lat]
        self.lons_per_lat, self.truncation = lons_per_lat, integer("truncation", truncation)
        self.nlat, self.n_grid_points = len(lengths), sum(lengths)
        self.slon = [0, *itertools.accumulate(lengths[:-1])]
        grid = _grid_of(lengths)
        self._is_full = not grid.is_reduced
        options = {"phase": False, "mode": "quadrature", "short_rings": "irfft"}
        self._plan = TransformPlan.of(
            grid, self.truncation, False, "four-pi", options, None, serial_options(_PATCH.options)
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state if "_plan" in state else {**state, "_buffers": {}})
        if "_plan" not in state:
            self._make_plan(self.lons_per_lat, self.truncation)

    def extra_repr(self) -> str:
        return f"nlat={self.nlat}, n_grid_points={self.n_grid_points}, truncation={self.truncation}"


class SphericalHarmonicTransform(_AsAnemoi):
    def __init__(self, lons_per_lat: Sequence[int], truncation: int, use_graphed_rfft: bool = False) -> None:
        super().__init__()
        self._make_plan(lons_per_lat, truncation)

    def forward(self, x: Tensor) -> Tensor:
        x = as_input(self._plan, x)
        if self._is_full and x.shape[-1:] == (self.n_grid_points,):
            x = x.unflatten(-1, (self.nlat, -1))
        y: Tensor = transform(x, self._plan.name, "analysis")
        return y


class InverseSphericalHarmonicTransform(_AsAnemoi):
    def __init__(self, lons_per_lat: Sequence[int], truncation: int, use_graphed_irfft: bool = False) -> None:
        super().__init__()
        self._make_plan(lons_per_lat, truncation)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = transform(as_input(self._plan, x), self._plan.name, "synthesis")
        return y.flatten(-2) if self._is_full else y


_PLACE = "anemoi.models.layers.spectral_helpers"
_CLASSES = SphericalHarmonicTransform, InverseSphericalHarmonicTransform
_PATCH = Patch(
    "anemoi-models",
    {f"{_PLACE}.{ours.__name__}": ours for ours in _CLASSES},
    {_PLACE: [ours.__name__ for ours in _CLASSES]},
)


def patch_anemoi(**options: Unpack[GroupOptions]) -> None:
    """From now on, anemoi's two spherical transforms are Tesseral's, also in modules that have imported them.

    The `options` are those of a Group, for the transforms that are made from now on. Not collective. It raises
    tesseral.Error if anemoi-models is missing, or if its constructors take other arguments.
    """
    _PATCH.apply(options)


def unpatch_anemoi() -> None:
    """Undoes the patch. Transforms that were made under it stay Tesseral's."""
    _PATCH.undo()
