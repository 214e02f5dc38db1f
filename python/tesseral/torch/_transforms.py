"""The transforms, with the arguments and conventions of torch-harmonics."""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from .. import _native
from .. import _transforms as plain
from .._arrays import stream_for, view
from .._errors import error
from .._grid import Grid
from .._group import Mesh, guarded
from .._layout import Layout
from .._native import CallKind
from .._options import TransformOptions, integer

_GRIDS = {"equiangular": "equiangular", "legendre-gauss": "gauss", "lobatto": "lobatto"}
_NORMS = ("ortho", "schmidt", "unnorm", "four-pi")

Map = Callable[[Tensor], Tensor]


class _Linear(torch.autograd.Function):
    """A linear map. Its backward pass is another, so it has derivatives of every order."""

    @staticmethod
    def forward(context: Any, x: Tensor, operation: Map, adjoint: Map) -> Tensor:
        context.maps = operation, adjoint
        return operation(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _Linear.apply(gradient, *context.maps[::-1]), None, None

    @staticmethod
    def jvp(context: Any, tangent: Tensor, *_: None) -> Any:
        return _Linear.apply(tangent, *context.maps)


class _Operation:
    """One operation of a plan. Winds are one tensor [..., 2, lat, lon], southward and eastward.

    It calls the native transform directly, which leaves room for PyTorch's own cost in a call.
    """

    def __init__(self, sht: plain.Transform, name: str, target: Layout) -> None:
        self._group = sht._group
        self._operation = getattr(sht._native, name)
        self._is_vector = isinstance(sht, plain.VectorSHT)
        self._target = target
        self._dtype = getattr(torch, target._dtype.name)

    @guarded(CallKind.step)
    def forward(self, x: Tensor) -> Tensor:
        x = x.resolve_conj().resolve_neg()
        given = view("x", x)
        leading = given.shape[:-2]
        if self._is_vector and leading[-1:] != [2]:
            raise error("shape_mismatch", f"x has shape {given.shape}; its third last extent must be 2")
        shape = (*leading, *self._target._stored)
        out = x.new_empty(shape, dtype=self._dtype)
        result = _native.Array.at(out.data_ptr(), self._target._dtype, shape, out.stride(), self._group._gpu)
        stream = 0 if self._group._gpu is None else stream_for(x, None)
        if not self._is_vector:
            self._operation(given, result, stream)
            return out
        # Towards the grid, v is negated to be southward. The other way, the components are read as (u, v): that is the
        # wind turned by 90 degrees, which swaps its two parts and negates one. Neither needs a copy.
        self._operation(given.select(-3, 0), given.select(-3, 1), result.select(-3, 1), result.select(-3, 0), stream)
        out.select(-3, 0).neg_()
        return out


class _Plan(NamedTuple):
    operation: Map
    adjoint: Map
    factors: Tensor | None


class _Transform(torch.nn.Module):
    """`lmax` and `mmax` are exclusive. If both are given they are kept, and otherwise both become the smaller one.

    With a `mesh` of two axes, tensors are this rank's block, and calls are collective.
    """

    _is_inverse = False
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
        self._plans: dict[tuple[torch.dtype, torch.device], _Plan] = {}
        if isinstance(mesh, Mesh):
            with mesh.group()._together(type(self).__name__):
                self._choose_sizes(lmax, mmax)
        else:
            self._choose_sizes(lmax, mmax)
        # This checks all arguments now, and on every rank.
        layouts = self._transform(torch.float32, None)
        self.grid_block = layouts.grid_layout.block()
        self.coefficient_block = layouts.coefficient_layout.block()
        self.nlat_local, self.nlon_local = self.grid_block.stored
        self.lmax_local, self.mmax_local = self.coefficient_block.stored

    def _choose_sizes(self, lmax: int | None, mmax: int | None) -> None:
        if self.norm == "four_pi":
            raise error(
                "invalid_argument", "norm is 'four_pi', which torch-harmonics lacks; its 'four-pi' is 4 pi times that"
            )
        for argument, given, known in (("grid", self.grid, _GRIDS), ("norm", self.norm, _NORMS)):
            if given not in known:
                raise error("invalid_argument", f"{argument} is {given!r}; it must be one of {', '.join(known)}")
        self._grid = Grid(_GRIDS[self.grid], self.nlat, self.nlon)
        most_degrees = {"legendre-gauss": self.nlat, "lobatto": self.nlat - 1}.get(self.grid, (self.nlat + 1) // 2)
        self.lmax = integer("lmax", lmax or most_degrees)
        self.mmax = integer("mmax", mmax or self.nlon // 2 + 1)
        if not (lmax and mmax):
            self.lmax = self.mmax = min(self.lmax, self.mmax)

    def _transform(self, dtype: torch.dtype, device: torch.device | None) -> Any:
        options: TransformOptions = {
            "max_order": self.mmax - 1,
            "phase": bool(self.csphase),
            "mode": "quadrature",
            "split": self.split,
            "basis": "spheroidal_toroidal",
            "radius": 1,
        }
        if self.mesh is None:
            options["threads"] = torch.get_num_threads()
        kind = plain.VectorSHT if self._is_vector else plain.RealSHT
        device = device if self.mesh is None else None
        return kind(self._grid, self.lmax - 1, mesh=self.mesh, dtype=dtype, device=device, **options)

    def _factors(self, x: Tensor) -> Tensor | None:
        """What torch-harmonics's coefficients are, over the orthonormal ones. It drops orders past Nyquist's."""
        if self.norm == "ortho" and self.mmax <= self.nlon // 2 + 1:
            return None
        # A plan outlives the mode of its first call.
        with torch.inference_mode(False):
            degrees, orders = (
                torch.arange(first, first + count, dtype=torch.float64, device="cpu")
                for first, count in zip(self.coefficient_block.offset, self.coefficient_block.stored)
            )
            squares = torch.full_like(degrees, 1 if self.norm == "ortho" else 4 * math.pi)
            if self.norm == "schmidt":
                squares /= 2 * degrees + 1
            factors = squares[:, None] ** (-0.5 if self._is_inverse else 0.5) * (orders <= self.nlon // 2)
            return factors.to(x.device, x.dtype.to_real())

    def _plan(self, x: Tensor) -> _Plan:
        sht = self._transform(x.dtype.to_real(), x.device)
        names = ("adjoint_synthesis", "synthesis") if self._is_inverse else ("analysis", "adjoint_analysis")
        maps = [_Operation(sht, *pair).forward for pair in zip(names, (sht.coefficient_layout, sht.grid_layout))]
        return _Plan(maps[self._is_inverse], maps[not self._is_inverse], self._factors(x))

    def _check(self, x: Any) -> None:
        if not isinstance(x, Tensor):
            raise error("dtype_mismatch", f"x is a {type(x).__name__}; it must be a tensor")
        if self._is_inverse and x.shape[-2:] != (stored := self.coefficient_block.stored):
            raise error("shape_mismatch", f"x has shape {list(x.shape)}; it must end in {list(stored)}")

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self._run_outside_graphs(x) if torch.compiler.is_compiling() else self._run(x)
        return y

    @torch.compiler.disable
    def _run_outside_graphs(self, x: Tensor) -> Tensor:
        return self._run(x)

    def _run(self, x: Tensor) -> Tensor:
        try:
            self._check(x)
        except Exception as fault:
            if self.mesh is not None:
                self.mesh.group()._share("forward", CallKind.step if self._plans else CallKind.setup, fault)
            raise
        key = x.dtype, x.device
        plan = self._plans.get(key) or self._plans.setdefault(key, self._plan(x))
        if self._is_inverse and plan.factors is not None:
            x = x * plan.factors
        y: Tensor = _Linear.apply(x, plan.operation, plan.adjoint)
        return y if self._is_inverse or plan.factors is None else y * plan.factors

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_plans": {}}

    def extra_repr(self) -> str:
        names = ("nlat", "nlon", "lmax", "mmax", "grid", "norm", "csphase", "mesh")
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)


class RealSHT(_Transform):
    """From real [..., nlat, nlon] to complex [..., lmax, mmax]."""


class InverseRealSHT(_Transform):
    """From complex [..., lmax, mmax] to real [..., nlat, nlon]."""

    _is_inverse = True


class RealVectorSHT(_Transform):
    """From southward and eastward [..., 2, nlat, nlon] to spheroidal and toroidal [..., 2, lmax, mmax]."""

    _is_vector = True


class InverseRealVectorSHT(_Transform):
    """From spheroidal and toroidal [..., 2, lmax, mmax] to southward and eastward [..., 2, nlat, nlon]."""

    _is_inverse = True
    _is_vector = True
