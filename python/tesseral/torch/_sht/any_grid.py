"""The transforms on any grid, with the library's own options and conventions."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from ..._errors import error
from ..._grid import Grid
from ..._group import Mesh
from ..._layout import Layout
from ..._option_types import TransformOptions
from ..._options import integer
from .like_harmonics import building_on
from .operators import as_input, transform, vector_transform
from .plan import TransformPlan

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _OnGrid(torch.nn.Module):
    """What the four transforms share. Analysis describes the arguments."""

    _is_vector = False

    def __init__(
        self, grid: Grid, truncation: int, *, mesh: Mesh | None = None, **options: Unpack[TransformOptions]
    ) -> None:
        super().__init__()
        with building_on(mesh, self):
            if not isinstance(grid, Grid):
                raise error("dtype_mismatch", f"grid is a {type(grid).__name__}; it must be a tesseral.Grid")
            if options.keys() & {"dtype", "device"}:
                raise error("invalid_argument", "a module takes no dtype or device; it follows its input")
            if options.get("inner_product") == "both_orders":
                raise error("invalid_argument", "inner_product is 'both_orders'; PyTorch's gradients need 'plain'")
            self.grid, self.truncation, self.mesh, self.options = grid, integer("truncation", truncation), mesh, options
            self._plan = TransformPlan.of(grid, self.truncation, self._is_vector, None, dict(options), mesh)

    @property
    def grid_layout(self) -> Layout:
        """How the ranks divide a field."""
        return self._plan.grid_layout

    @property
    def coefficient_layout(self) -> Layout:
        """How the ranks divide a field's coefficients."""
        return self._plan.coefficient_layout

    def _scalars(self, operation: str, x: Tensor) -> Tensor:
        y: Tensor = transform(as_input(self._plan, x), self._plan.name, operation)
        return y

    def _pairs(self, operation: str, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
        one, other = vector_transform(
            as_input(self._plan, first), as_input(self._plan, second), self._plan.name, operation
        )
        return one, other

    def extra_repr(self) -> str:
        named = {"truncation": self.truncation, **self.options, "mesh": self.mesh}
        return ", ".join([repr(self.grid), *(f"{key}={value}" for key, value in named.items())])


class Analysis(_OnGrid):
    """From real fields, [..., lat, lon] or [..., points], to complex coefficients, [..., l, m] by default.

    The arguments are those of tesseral.RealSHT, so `truncation` is the highest degree. But the dtype and the device
    follow the input, half precision is widened, and inner_product="both_orders" is refused.

    With a `mesh` of two axes, construction and calls are collective, and tensors are this rank's blocks. A bad
    argument, shape or dtype raises tesseral.Error, on all of the mesh's ranks.
    """

    def forward(self, fields: Tensor) -> Tensor:
        """The coefficients. Collective with a mesh."""
        return self._scalars("analysis", fields)


class Synthesis(_OnGrid):
    """From complex coefficients to real fields. Shapes, arguments, errors and ranks are as for Analysis."""

    def forward(self, coefficients: Tensor) -> Tensor:
        """The fields. Collective with a mesh."""
        return self._scalars("synthesis", coefficients)


class VectorAnalysis(_OnGrid):
    """From eastward and northward winds to the coefficients of their vorticity and divergence.

    Those have the winds' unit over that of the option `radius`, which is the Earth's in metres by default. Each
    tensor's shape, the arguments, errors and ranks are as for Analysis.
    """

    _is_vector = True

    def forward(self, u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """The vorticity and the divergence. Collective with a mesh."""
        return self._pairs("analysis", u, v)


class VectorSynthesis(_OnGrid):
    """From the coefficients of vorticity and divergence to eastward and northward winds.

    Units, shapes, arguments, errors and ranks are as for VectorAnalysis.
    """

    _is_vector = True

    def forward(self, vorticity: Tensor, divergence: Tensor) -> tuple[Tensor, Tensor]:
        """The winds u and v. Collective with a mesh."""
        return self._pairs("synthesis", vorticity, divergence)
