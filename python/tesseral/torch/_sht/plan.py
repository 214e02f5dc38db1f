"""A transform's plan, which runs its four operations on tensors."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ... import _native
from ... import _transforms as plain
from ..._arrays import on_huge_pages, stream_for, view
from ..._errors import error
from ..._grid import Grid, from_plain, to_plain
from ..._group import Group, Mesh
from ..._layout import Layout
from ..._native import CallKind
from ..._options import settings
from ..._plans import ADJOINTS, TO_GRID, Plan
from .._operators.operator import allows_tf32

_REAL = {torch.complex64: torch.float32, torch.complex128: torch.float64}
_REAL |= {real: real for real in _REAL.values()}


def real_dtype(x: Tensor) -> torch.dtype:
    if (real := _REAL.get(x.dtype)) is None:
        raise error("dtype_mismatch", f"the input has dtype {x.dtype}, which Tesseral does not compute in")
    return real


def serial_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those for a module of one rank, which follows its input's device."""
    return {key: value for key, value in options.items() if key not in ("device", "transport")}


class _Route(NamedTuple):
    """One operation in one dtype on one device. It calls the native transform directly, to keep a call short."""

    transform: Any
    call: Any
    group: Any
    to_grid: bool
    dtype: torch.dtype
    native_dtype: _native.DType
    factors: Tensor | None


class TransformPlan(Plan):
    """With a `norm`, coefficients and winds are torch-harmonics's, and the two components share a tensor.

    A mesh of one rank comes as its group's options and its axes, so that the plan is a serial one. Without a
    mesh, `group` has the options of the one that is opened on each input's device.
    """

    def __init__(
        self,
        grid: Sequence[Any],
        truncation: int,
        winds: bool,
        norm: str | None,
        options: dict[str, Any],
        mesh: Any,
        group: dict[str, Any] | None = None,
    ) -> None:
        if isinstance(mesh, list):
            mesh = Mesh(Group(**mesh[0]), mesh[1])
        self._grid = from_plain(*grid)
        self._kind = plain.VectorSHT if winds else plain.RealSHT
        self._truncation, self._options, self._mesh = truncation, options, mesh
        self._group_options = group or {}
        self.dependents: dict[Any, Any] = {}
        """Plans that are built on this one, which it keeps alive."""
        self._stacks_winds = winds and norm is not None
        self._routes: dict[tuple[Any, ...], dict[str, _Route]] = {}
        # This checks all arguments now, and on every rank. It also serves the first call, if that fits.
        key = self.key(torch.float32, torch.device("cpu"))
        self._spare: dict[tuple[Any, ...], Any] = {}
        sht = self.transform(key)
        self._nyquist = int(self._grid.ring_lengths().max()) // 2
        self.drops_orders = norm is not None and sht.max_order > self._nyquist
        """Like torch-harmonics, it then takes the orders past Nyquist's as zeros."""
        self.scale = "ortho" if norm is None else norm if norm in ("ortho", "schmidt") else "four-pi"
        self.grid_layout: Layout = sht.grid_layout
        self.coefficient_layout: Layout = sht.coefficient_layout
        self.grid_layout._has_any_precision = self.coefficient_layout._has_any_precision = True
        if mesh is not None and self.coefficient_layout._divides_levels and list(mesh.axes.values())[1] > 1:
            raise error("invalid_argument", "a module cannot divide levels over W; choose layout='packed'")
        self._grid_shape, self._coefficient_shape = self.grid_layout._stored, self.coefficient_layout._stored

    @staticmethod
    def of(
        grid: Grid,
        truncation: int,
        winds: bool,
        norm: str | None,
        options: dict[str, Any],
        mesh: Mesh | None,
        group: dict[str, Any] | None = None,
    ) -> "TransformPlan":
        settings(options)
        facts = {"grid": to_plain(grid), "truncation": truncation, "winds": winds, "norm": norm, "options": options}
        if mesh is not None and mesh.group().size > 1:
            return TransformPlan.on_ranks(**facts, mesh=mesh)
        if group and mesh is None:
            facts["group"] = group
        return TransformPlan.serial(**facts, mesh=mesh and [mesh.group()._serial_options(), mesh.axes])

    def outline(self) -> str:
        return f"{self._grid_shape} {self._coefficient_shape}"

    def output_shape(self, operation: str, shape: Sequence[int]) -> tuple[int, ...]:
        source, target = self._grid_shape, self._coefficient_shape
        if operation in TO_GRID:
            source, target = target, source
        if self._stacks_winds:
            source, target = (2, *source), (2, *target)
        if shape[-len(source) :] != source:
            raise error("shape_mismatch", f"the input has shape {list(shape)}; it must end in {list(source)}")
        return *shape[: -len(source)], *target

    def allocate(self, operation: str, x: Tensor) -> Tensor:
        real = real_dtype(x)
        if x.is_complex() != (operation in TO_GRID):
            needed = "real" if x.is_complex() else "complex"
            raise error("dtype_mismatch", f"the input has dtype {x.dtype}; it must be {needed}")
        return x.new_empty(self.output_shape(operation, x.shape), dtype=real if x.is_complex() else real.to_complex())

    def run(self, operation: str, *inputs: Tensor) -> list[Tensor]:
        try:
            x = inputs[0]
            key = self.key(real_dtype(x), x.device)
            route = (self._routes.get(key) or self._add_routes(key))[operation]
            shape = self.output_shape(operation, x.shape)
            if route.factors is not None and route.to_grid:
                inputs = (x * route.factors,)
            outputs = [on_huge_pages(x.new_empty(shape, dtype=route.dtype)) for _ in inputs]
            self._call(route, inputs, outputs)
        except Exception as fault:
            self.share(fault)
            raise
        if route.factors is not None and not route.to_grid:
            outputs[0].mul_(route.factors)
        return outputs

    def share(self, fault: Exception) -> None:
        if self._mesh is not None:
            self._mesh.group()._share("forward", CallKind.step, fault)

    def _call(self, route: _Route, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        gpu = route.group._gpu
        given = [view("the input", x.detach() if x.requires_grad and torch.is_grad_enabled() else x) for x in inputs]
        results = [_native.Array.at(y.data_ptr(), route.native_dtype, y.shape, y.stride(), gpu) for y in outputs]
        if self._stacks_winds:
            # Towards the grid, v is negated to be southward. The other way, the components are read as (u, v): that is
            # the wind turned by 90 degrees, which swaps its two parts and negates one. Neither needs a copy.
            given = [given[0].select(-3, 0), given[0].select(-3, 1)]
            results = [results[0].select(-3, 1), results[0].select(-3, 0)]
        with route.group._lock:
            route.call(*given, *results, 0 if gpu is None else stream_for(inputs[0], None), allows_tf32(inputs[0]))
        if self._stacks_winds and outputs[0].numel():
            outputs[0].select(-3, 0).neg_()

    def key(self, dtype: torch.dtype, device: torch.device) -> tuple[Any, ...]:
        """A mesh has its own device and threads."""
        return (dtype, device, torch.get_num_threads()) if self._mesh is None else (dtype, None, None)

    def transform(self, key: tuple[Any, ...]) -> Any:
        if key in self._routes:
            return self._routes[key]["analysis"].transform
        if key not in self._spare:
            dtype, device, threads = key
            options: Any = {"threads": None if "threads" in self._group_options else threads, **self._options}
            mesh = self._mesh or Mesh(Group(device=device, **self._group_options), h=1, w=1)
            self._spare = {key: self._kind(self._grid, self._truncation, mesh=mesh, dtype=dtype, **options)}
        return self._spare[key]

    def _add_routes(self, key: tuple[Any, ...]) -> dict[str, _Route]:
        sht = self.transform(key)
        self._spare.clear()
        routes = {}
        for operation in ADJOINTS:
            to_grid = operation in TO_GRID
            dtype = (sht.grid_layout if to_grid else sht.coefficient_layout)._dtype
            factors = self._factors(sht, key[0], 0.5 if operation.endswith("analysis") else -0.5)
            call = getattr(sht._native, operation)
            routes[operation] = _Route(sht, call, sht._group, to_grid, getattr(torch, dtype.name), dtype, factors)
        return self._routes.setdefault(key, routes)

    def _factors(self, sht: Any, dtype: torch.dtype, power: float) -> Tensor | None:
        """What torch-harmonics's coefficients are, over the orthonormal ones."""
        if self.scale == "ortho" and not self.drops_orders:
            return None
        block = self.coefficient_layout.block()
        degrees, orders = (
            torch.arange(first, first + count, dtype=torch.float64, device="cpu")
            for first, count in zip(block.offset, block.stored)
        )
        squares = torch.full_like(degrees, 1 if self.scale == "ortho" else 4 * math.pi)
        if self.scale == "schmidt":
            squares /= 2 * degrees + 1
        return (squares[:, None] ** power * (orders <= self._nyquist)).to(sht._group.device, dtype)
