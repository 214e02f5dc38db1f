"""Stands in for the transforms of torch_harmonics.distributed: latitudes and degrees are divided over the polar group,
and longitudes and orders over the azimuth group."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, Any

import numpy as np
import torch.distributed as dist

from .. import collectives
from .._group import Group, Mesh
from .._hosts import TorchRanks
from .._native import Partition, Sharding
from .._option_types import GroupOptions
from .._options import settings
from ._sht.like_harmonics import InverseRealSHT, InverseRealVectorSHT, RealSHT, RealVectorSHT, _Transform

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "DistributedInverseRealSHT",
    "DistributedInverseRealVectorSHT",
    "DistributedRealSHT",
    "DistributedRealVectorSHT",
    "azimuth_group",
    "azimuth_group_rank",
    "azimuth_group_size",
    "compute_split_shapes",
    "finalize",
    "init",
    "is_initialized",
    "polar_group",
    "polar_group_rank",
    "polar_group_size",
]

_groups: dict[str, Any] = {}
_meshes: dict[tuple[int, int, str], Mesh] = {}


def init(polar_process_group: Any, azimuth_process_group: Any, **options: Unpack[GroupOptions]) -> None:
    """Chooses the process groups of the transforms that are made from now on, and the options of a Group for them.

    None leaves an axis whole. Not collective: the ranks first meet when a transform is made.
    """
    _groups.update(polar=polar_process_group, azimuth=azimuth_process_group, options=settings(options))


def finalize() -> None:
    """Forgets the groups, which remain the caller's to destroy. Existing transforms keep working. Not collective."""
    _groups.clear()
    _meshes.clear()


def is_initialized() -> bool:
    """Whether `init` has been called, and `finalize` not since."""
    return bool(_groups)


def polar_group() -> Any:
    """The process group that divides latitudes and degrees, or None."""
    return _groups.get("polar")


def azimuth_group() -> Any:
    """The process group that divides longitudes and orders, or None."""
    return _groups.get("azimuth")


def _size(group: Any) -> int:
    return 1 if group is None else dist.get_world_size(group)


def _rank(group: Any) -> int:
    return 0 if group is None else dist.get_rank(group)


def polar_group_size() -> int:
    """The ranks of the polar group, or 1 without one."""
    return _size(polar_group())


def azimuth_group_size() -> int:
    """The ranks of the azimuth group, or 1 without one."""
    return _size(azimuth_group())


def polar_group_rank() -> int:
    """This rank's number in the polar group, or 0 without one."""
    return _rank(polar_group())


def azimuth_group_rank() -> int:
    """This rank's number in the azimuth group, or 0 without one."""
    return _rank(azimuth_group())


def compute_split_shapes(size: int, num_chunks: int) -> list[int]:
    """Each part's count. The first size % num_chunks parts hold one more than the rest."""
    return list(map(Partition.balanced(size, num_chunks).count, range(num_chunks)))


def _open_mesh(polar: Any, azimuth: Any, options: dict[str, Any]) -> Mesh:
    """Only the ranks of this sphere take part. Each knows its own row, and learns the others' along its column."""
    ranks = np.array([dist.get_rank()] if azimuth is None else dist.get_process_group_ranks(azimuth))
    if _size(polar) > 1:
        column = Group(polar, device="cpu", timeout=options.get("timeout"))  # type: ignore[arg-type]
        ranks = collectives.gather(column, ranks[None], Sharding(0, Partition.balanced(column.size, column.size)))
    groups = tuple(group for group in (polar, azimuth) if group is not None)
    return Mesh(Group(TorchRanks(tuple(ranks.ravel().tolist()), groups), **options), h=_size(polar), w=_size(azimuth))


def _mesh_of(polar: Any, azimuth: Any, options: dict[str, Any]) -> Mesh | None:
    if _size(polar) * _size(azimuth) == 1:
        return None
    key = id(polar), id(azimuth), repr(sorted(options.items()))
    if key not in _meshes:
        _meshes[key] = _open_mesh(polar, azimuth, options)
        for group in {polar, azimuth} - {None}:
            weakref.finalize(group, _meshes.pop, key, None)
    return _meshes[key]


class _Distributed(_Transform):
    """Construction and calls are collective over the ranks that the two groups span."""

    def __init__(
        self,
        nlat: int,
        nlon: int,
        lmax: int | None = None,
        mmax: int | None = None,
        grid: str = "equiangular",
        norm: str = "ortho",
        csphase: bool = True,
    ) -> None:
        super().__init__(nlat, nlon, lmax, mmax, grid, norm, csphase, mesh=self._open())

    def __setstate__(self, state: dict[str, Any]) -> None:
        """One of torch-harmonics's joins the present groups."""
        super().__setstate__(state if "_plan" in state else {**state, "mesh": self._open()})

    def _open(self) -> Mesh | None:
        return _mesh_of(*self._process_groups(), self._group_options())

    def _group_options(self) -> dict[str, Any]:
        return dict(_groups.get("options", {}))

    def _make_plan(self) -> None:
        polar, azimuth = self._process_groups()
        self.comm_size_polar, self.comm_rank_polar = _size(polar), _rank(polar)
        self.comm_size_azimuth, self.comm_rank_azimuth = _size(azimuth), _rank(azimuth)
        super()._make_plan()
        self.lat_offset = self.grid_block.offset[0]
        self.lmax_offset, self.mmax_offset = self.coefficient_block.offset

    def _process_groups(self) -> tuple[Any, Any]:
        return polar_group(), azimuth_group()

    def _shapes(self, size: int, parts: int) -> list[int]:
        return compute_split_shapes(size, parts)

    def _split_options(self) -> dict[str, Any]:
        self.lat_shapes = self._shapes(self.nlat, self.comm_size_polar)
        self.lon_shapes = self._shapes(self.nlon, self.comm_size_azimuth)
        self.l_shapes = self._shapes(self.lmax, self.comm_size_polar)
        self.m_shapes = self._shapes(self.mmax, self.comm_size_azimuth)
        counts = self.lat_shapes, self.lon_shapes, self.l_shapes, self.m_shapes
        return dict(zip(("latitudes", "longitudes", "degrees", "orders"), counts))


class DistributedRealSHT(_Distributed, RealSHT):
    """From real [..., nlat_local, nlon_local] to complex [..., lmax_local, mmax_local].

    Construction and calls are collective over the ranks that the groups of `init` span. `lat_shapes`, `lon_shapes`,
    `l_shapes` and `m_shapes` have each rank's counts. Arguments and errors are as for tesseral.torch.RealSHT.
    """


class DistributedInverseRealSHT(_Distributed, InverseRealSHT):
    """From complex [..., lmax_local, mmax_local] to real [..., nlat_local, nlon_local].

    Collective. Arguments and errors are as for DistributedRealSHT.
    """


class DistributedRealVectorSHT(_Distributed, RealVectorSHT):
    """From real [..., 2, nlat_local, nlon_local] to complex [..., 2, lmax_local, mmax_local].

    Collective. The components are those of tesseral.torch.RealVectorSHT, and all else is as for DistributedRealSHT.
    """


class DistributedInverseRealVectorSHT(_Distributed, InverseRealVectorSHT):
    """From complex [..., 2, lmax_local, mmax_local] to real [..., 2, nlat_local, nlon_local].

    Collective. The components are those of tesseral.torch.RealVectorSHT, and all else is as for DistributedRealSHT.
    """
