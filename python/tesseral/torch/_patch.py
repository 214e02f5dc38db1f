"""Puts Tesseral's transforms in the place of torch-harmonics's, with the conventions of its installed version."""

import importlib
import sys
import types
from typing import Any

from .._errors import error
from . import _transforms as serial
from . import distributed


def _theirs(name: str = "") -> Any:
    try:
        return importlib.import_module("torch_harmonics" + name)
    except ModuleNotFoundError as fault:
        if fault.name != "torch_harmonics":
            raise
        message = "torch-harmonics is not installed; without it, use the classes of tesseral.torch themselves"
        raise error("unavailable", message) from None


class _AsInstalled(serial._Transform):
    def _mode_counts(self, lmax: int | None, mmax: int | None) -> tuple[int, int]:
        truncate = getattr(_theirs(".sht"), "truncate_sht", None)
        if truncate is not None:
            degrees, orders = truncate(self.nlat, self.nlon, lmax, mmax, self.grid)
            return degrees, orders
        # Up to version 0.8.0, the two counts do not limit each other.
        return lmax or self.nlat - (self.grid == "lobatto"), mmax or self.nlon // 2 + 1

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


_STAND_INS = {
    ".sht": (RealSHT, InverseRealSHT, RealVectorSHT, InverseRealVectorSHT),
    ".distributed.distributed_sht": (
        DistributedRealSHT,
        DistributedInverseRealSHT,
        DistributedRealVectorSHT,
        DistributedInverseRealVectorSHT,
    ),
}
_originals: dict[type, type] = {}


def _rebind(replacements: dict[type, type]) -> None:
    """In every loaded module but this one, under whatever name it imported a class."""
    by_identity = {id(old): new for old, new in replacements.items()}
    for module in list(sys.modules.values()):
        if not issubclass(type(module), types.ModuleType) or module is sys.modules[__name__]:
            continue
        # Any other way to its names would make a lazy module load.
        names = object.__getattribute__(module, "__dict__")
        names.update({name: by_identity[id(value)] for name, value in list(names.items()) if id(value) in by_identity})


def patch_torch_harmonics() -> None:
    """From now on, torch-harmonics's eight transform classes are Tesseral's, also in modules that have imported them.

    Transforms that exist already, and subclasses that are defined already, stay torch-harmonics's.
    """
    if _originals:
        return
    found = {ours: getattr(_theirs(place), ours.__name__) for place, classes in _STAND_INS.items() for ours in classes}
    _originals.update(found)
    _rebind({theirs: ours for ours, theirs in _originals.items()})


def unpatch_torch_harmonics() -> None:
    """Undoes the patch. Transforms that were made under it stay Tesseral's."""
    _rebind(_originals)
    _originals.clear()
