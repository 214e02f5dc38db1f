"""The transforms, with the arguments and conventions of torch-harmonics."""

import contextlib
from typing import Any, Literal

import torch
from torch import Tensor

from ..._errors import error
from ..._grid import Grid
from ..._group import Mesh
from ..._options import integer
from .operators import as_input, transform
from .plan import TransformPlan, serial_options

_GRIDS = {"equiangular": "equiangular", "legendre-gauss": "gauss", "lobatto": "lobatto"}
_NORMS = ("ortho", "schmidt", "unnorm", "four-pi", "backward")
_TABLES_OF_TORCH_HARMONICS = ("weights", "pct", "dpct")


def building_on(mesh: Mesh | None, module: torch.nn.Module) -> contextlib.AbstractContextManager[None]:
    """Whatever one rank raises inside, all raise."""
    if mesh is None:
        return contextlib.nullcontext()
    if not isinstance(mesh, Mesh):
        raise error("dtype_mismatch", f"mesh is a {type(mesh).__name__}; it must be a tesseral.Mesh")
    return mesh.group()._together(type(module).__name__)


class _Transform(torch.nn.Module):
    """What the four transforms share. RealSHT describes the arguments."""

    _operation = "analysis"
    _is_vector = False

    def __init__(
        self,
        nlat: int,
        nlon: int,
        lmax: int | None = None,
        mmax: int | None = None,
        grid: str = "equiangular",
        norm: str = "ortho",
        csphase: bool = True,
        *,
        mesh: Mesh | None = None,
        split: Literal["padded", "balanced"] = "balanced",
    ) -> None:
        super().__init__()
        self.nlat, self.nlon, self.grid, self.norm, self.csphase = nlat, nlon, grid, norm, csphase
        self.mesh, self.split = mesh, split
        with building_on(mesh, self):
            self._check_names()
            degrees, orders = self._mode_counts(lmax, mmax)
            self.lmax, self.mmax = integer("lmax", degrees), integer("mmax", orders)
            self._make_plan()

    def _check_names(self) -> None:
        if self.norm == "four_pi":
            raise error(
                "invalid_argument", "norm is 'four_pi', which torch-harmonics lacks; its 'four-pi' is 4 pi times that"
            )
        for argument, given, known in (("grid", self.grid, _GRIDS), ("norm", self.norm, _NORMS)):
            if given not in known:
                raise error("invalid_argument", f"{argument} is {given!r}; it must be one of {', '.join(known)}")

    def _mode_counts(self, lmax: int | None, mmax: int | None) -> tuple[int, int]:
        if lmax and mmax:
            return lmax, mmax
        nlat, nlon = integer("nlat", self.nlat), integer("nlon", self.nlon)
        most_degrees = {"legendre-gauss": nlat, "lobatto": nlat - 1}.get(self.grid, (nlat + 1) // 2)
        both = min(integer("lmax", lmax or most_degrees), integer("mmax", mmax or nlon // 2 + 1))
        return both, both

    def _split_options(self) -> dict[str, Any]:
        return {"split": self.split}

    def _group_options(self) -> dict[str, Any]:
        """For the groups that the module opens itself."""
        return {}

    def _make_plan(self) -> None:
        options = {
            "max_order": self.mmax - 1,
            "phase": bool(self.csphase),
            "mode": "quadrature",
            "basis": "spheroidal_toroidal",
            "radius": 1,
            **self._split_options(),
        }
        grid = Grid(_GRIDS[self.grid], self.nlat, self.nlon)
        self._plan = TransformPlan.of(
            grid, self.lmax - 1, self._is_vector, self.norm, options, self.mesh, serial_options(self._group_options())
        )
        self.grid_block = self._plan.grid_layout.block()
        self.coefficient_block = self._plan.coefficient_layout.block()
        self.nlat_local, self.nlon_local = self.grid_block.stored
        self.lmax_local, self.mmax_local = self.coefficient_block.stored

    def forward(self, x: Tensor) -> Tensor:
        """The transform of each field, with a gradient. Collective with a mesh."""
        y: Tensor = transform(as_input(self._plan, x), self._plan.name, self._operation)
        return y

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Release 0.1's pickles have no plan, nor do those of torch-harmonics, which come here under the patch."""
        super().__setstate__({"mesh": None, "split": "balanced", **state, "_buffers": dict(state["_buffers"])})
        if "_plan" not in state:
            for name in _TABLES_OF_TORCH_HARMONICS:
                self._buffers.pop(name, None)
                self.__dict__.pop(name, None)
            self._check_names()
            self._make_plan()

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any, **named: Any) -> None:  # type: ignore[override]
        # Old versions of torch-harmonics saved their tables.
        for name in _TABLES_OF_TORCH_HARMONICS:
            state.pop(prefix + name, None)
        super()._load_from_state_dict(state, prefix, *rest, **named)

    def extra_repr(self) -> str:
        names = ("nlat", "nlon", "lmax", "mmax", "grid", "norm", "csphase", "mesh")
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)


class RealSHT(_Transform):
    """From real fields [..., nlat, nlon] to complex coefficients [..., lmax, mmax], as torch-harmonics's class does.

    `grid` is "equiangular", "legendre-gauss" or "lobatto", from north to south. `norm` is "ortho", "schmidt" or
    "unnorm", which "four-pi" and "backward" mean too. `lmax` and `mmax` count the degrees and orders. If both are given
    they are kept, and otherwise both become the smaller one. The dtype and the device follow the input, and half
    precision is widened.

    With a `mesh` of two axes, construction and calls are collective, and tensors are this rank's `grid_block` and
    `coefficient_block`. A bad argument, shape or dtype raises tesseral.Error, on all of the mesh's ranks.
    """


class InverseRealSHT(_Transform):
    """From complex coefficients [..., lmax, mmax] to real fields [..., nlat, nlon].

    Arguments, errors and ranks are as for RealSHT.
    """

    _operation = "synthesis"


class RealVectorSHT(_Transform):
    """From southward and eastward [..., 2, nlat, nlon] to spheroidal and toroidal [..., 2, lmax, mmax].

    The sphere's radius is 1. Arguments, errors and ranks are as for RealSHT.
    """

    _is_vector = True


class InverseRealVectorSHT(_Transform):
    """From spheroidal and toroidal [..., 2, lmax, mmax] to southward and eastward [..., 2, nlat, nlon].

    The sphere's radius is 1. Arguments, errors and ranks are as for RealSHT.
    """

    _operation = "synthesis"
    _is_vector = True
