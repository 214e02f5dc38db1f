"""Puts Tesseral's transforms in the place of torch-harmonics's, with the conventions of its installed version."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from ..._errors import error
from ..._option_types import GroupOptions
from .. import distributed
from .._sht import like_harmonics as serial
from .convolutions import find_convolutions, restore_convolutions, route_convolutions
from .rebinding import Patch, import_theirs

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _theirs(name: str = "") -> Any:
    return import_theirs("torch_harmonics" + name, "torch-harmonics")


class _StandIn(serial._Transform):
    def __init__(
        self,
        nlat: int,
        nlon: int,
        lmax: int | None = None,
        mmax: int | None = None,
        grid: str | None = None,
        norm: str = "ortho",
        csphase: bool = True,
    ) -> None:
        super().__init__(nlat, nlon, lmax, mmax, self._default_grid() if grid is None else grid, norm, csphase)

    def _default_grid(self) -> str:
        """Old versions of torch-harmonics have another."""
        theirs = next((_PATCH.originals[kind] for kind in type(self).__mro__ if kind in _PATCH.originals), None)
        return str(inspect.signature(theirs or _theirs(".sht").RealSHT).parameters["grid"].default)

    def _group_options(self) -> dict[str, Any]:
        return _PATCH.options

    def _mode_counts(self, lmax: int | None, mmax: int | None) -> tuple[int, int]:
        """Up to version 0.8.0, and in ACE, the two counts do not limit each other."""
        return lmax or self.nlat - (self.grid == "lobatto"), mmax or self.nlon // 2 + 1


class _AsInstalled(_StandIn):
    def _mode_counts(self, lmax: int | None, mmax: int | None) -> tuple[int, int]:
        truncate = getattr(_theirs(".sht"), "truncate_sht", None)
        if truncate is None:
            return super()._mode_counts(lmax, mmax)
        degrees, orders = truncate(self.nlat, self.nlon, lmax, mmax, self.grid)
        return degrees, orders

    def _check_names(self) -> None:
        super()._check_names()
        if self._is_vector and self.norm == "schmidt" and not hasattr(_theirs(".sht"), "truncate_sht"):
            message = "before 0.8.1, torch-harmonics scales the two terms of a vector transform unequally for 'schmidt'"
            raise error("invalid_argument", f"{message}; choose another norm, or a later version")


class _DistributedAsInstalled(_AsInstalled, distributed._Distributed):
    def _process_groups(self) -> tuple[Any, Any]:
        module = _theirs(".distributed")
        return module.polar_group(), module.azimuth_group()

    def _shapes(self, size: int, parts: int) -> list[int]:
        return list(_theirs(".distributed").compute_split_shapes(size, parts))


class RealSHT(_AsInstalled, serial.RealSHT):
    pass


class InverseRealSHT(_AsInstalled, serial.InverseRealSHT):
    pass


class RealVectorSHT(_AsInstalled, serial.RealVectorSHT):
    pass


class InverseRealVectorSHT(_AsInstalled, serial.InverseRealVectorSHT):
    pass


class DistributedRealSHT(_DistributedAsInstalled, distributed.DistributedRealSHT):
    pass


class DistributedInverseRealSHT(_DistributedAsInstalled, distributed.DistributedInverseRealSHT):
    pass


class DistributedRealVectorSHT(_DistributedAsInstalled, distributed.DistributedRealVectorSHT):
    pass


class DistributedInverseRealVectorSHT(_DistributedAsInstalled, distributed.DistributedInverseRealVectorSHT):
    pass


class _AsInAce(_StandIn):
    """The climate emulator ACE assigns its own forks to torch-harmonics's names. They compute in float32."""

    def _default_grid(self) -> str:
        return "lobatto"

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.to(torch.complex64 if x.is_complex() else torch.float32))


class AceRealSHT(_AsInAce, serial.RealSHT):
    pass


class AceInverseRealSHT(_AsInAce, serial.InverseRealSHT):
    pass


_SERIAL = RealSHT, InverseRealSHT, RealVectorSHT, InverseRealVectorSHT
_DISTRIBUTED = DistributedRealSHT, DistributedInverseRealSHT, DistributedRealVectorSHT, DistributedInverseRealVectorSHT
# For each of the two kinds, the module that defines them, and the package that exports them.
_MODULES = {
    ("torch_harmonics.sht", "torch_harmonics"): _SERIAL,
    ("torch_harmonics.distributed.distributed_sht", "torch_harmonics.distributed"): _DISTRIBUTED,
}
_PATCH = Patch(
    "torch-harmonics",
    {f"{home}.{ours.__name__}": ours for (home, _), classes in _MODULES.items() for ours in classes}
    | {"fme.sht_fix.RealSHT": AceRealSHT, "fme.sht_fix.InverseRealSHT": AceInverseRealSHT},
    {place: [ours.__name__ for ours in classes] for places, classes in _MODULES.items() for place in places},
)


def patch_torch_harmonics(**options: Unpack[GroupOptions]) -> None:
    """From now on, torch-harmonics's eight transform classes and its spectral convolutions are Tesseral's.

    That holds in modules that have imported them too, and for ACE's forks, before or after its import. Transforms that
    exist already, and subclasses that are defined already, stay torch-harmonics's. The `options` are those of a Group,
    for the transforms that are made from now on.

    Not collective. It raises tesseral.Error if torch-harmonics is missing, if its constructors take other arguments, or
    if an unknown class is in a transform's place.
    """
    convolutions = find_convolutions()
    _PATCH.apply(options)
    route_convolutions(convolutions)


def unpatch_torch_harmonics() -> None:
    """Undoes the patch. Transforms that were made under it stay Tesseral's."""
    _PATCH.undo()
    restore_convolutions()
