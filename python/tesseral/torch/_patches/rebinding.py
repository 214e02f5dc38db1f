"""Puts stand-ins in the place of another package's classes, wherever they were imported, and keeps them there."""

import importlib
import inspect
import sys
import types
from collections.abc import Mapping
from typing import Any

from ..._errors import error
from ..._group import Group
from ..._option_types import GroupOptions
from ..._options import settings
from .._sht.plan import serial_options


def import_theirs(name: str, package: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as fault:
        if not (name + ".").startswith(f"{fault.name}."):
            raise
        message = (
            f"{package} is not installed, or lacks {name}; without it, use the classes of tesseral.torch themselves"
        )
        raise error("unavailable", message) from None


def full_name(value: Any) -> str:
    return f"{value.__module__}.{value.__qualname__}" if isinstance(value, type) else repr(value)


def check_constructor(theirs: type, known: list[str]) -> None:
    """Other arguments would mean other conventions, which nobody has compared with ours."""
    found = list(inspect.signature(theirs).parameters)
    if found != known:
        problem = f"{full_name(theirs)} takes ({', '.join(found)}), and Tesseral knows it with ({', '.join(known)})"
        raise error("unavailable", f"{problem}; this version cannot be patched")


def _rebind(replacements: Mapping[type, type]) -> None:
    """In every loaded module but Tesseral's, under whatever name it imported a class."""
    by_identity = {id(old): new for old, new in replacements.items()}
    for name, module in list(sys.modules.items()):
        if not issubclass(type(module), types.ModuleType) or name.startswith("tesseral.torch"):
            continue
        # Any other way to its names would make a lazy module load.
        names = object.__getattribute__(module, "__dict__")
        names.update({name: by_identity[id(value)] for name, value in list(names.items()) if id(value) in by_identity})


class Patch:
    """`stand_ins` has one for each known class, by its full name. `places` has the names that hold them, by module.

    While it is applied, what another package assigns to one of those names is replaced too, or refused.
    """

    def __init__(self, package: str, stand_ins: Mapping[str, type], places: Mapping[str, list[str]]) -> None:
        self._package, self._stand_ins, self._places = package, stand_ins, places
        self._module_types: dict[Any, type] = {}
        self.originals: dict[type, type] = {}
        """By their stand-ins."""
        self.options: dict[str, Any] = {}

    def apply(self, options: GroupOptions) -> None:
        read = settings(options)
        Group(**serial_options(read))  # It refuses bad options now.
        modules = {name: import_theirs(name, self._package) for name in self._places}
        found: dict[type, type] = {}
        for place, module in modules.items():
            for name in self._places[place]:
                found |= self._replacement(f"{place}.{name}", getattr(module, name, None))
        self.options = read
        self._replace(found)
        for module in modules.values():
            if module not in self._module_types:
                self._module_types[module] = type(module)
                module.__class__ = type("module", (type(module),), {"__setattr__": self._guard()})

    def undo(self) -> None:
        for module, kind in self._module_types.items():
            module.__class__ = kind
        self._module_types.clear()
        _rebind(self.originals)
        self.originals.clear()
        self.options = {}

    def _replacement(self, place: str, value: Any) -> dict[type, type]:
        """Empty for a class that computes with Tesseral already."""
        if isinstance(value, type) and any(base.__module__.startswith("tesseral.") for base in value.__mro__):
            return {}
        if (ours := self._stand_ins.get(full_name(value))) is None:
            problem = f"{place} is {full_name(value)}, whose conventions Tesseral does not know"
            raise error("unavailable", f"{problem}, so the patch cannot reach it; use tesseral.torch's classes there")
        check_constructor(value, list(inspect.signature(ours).parameters))
        return {value: ours}

    def _replace(self, found: dict[type, type]) -> None:
        self.originals |= {ours: theirs for theirs, ours in found.items()}
        _rebind(found)

    def _guard(self) -> Any:
        def assign(module: Any, name: str, value: Any) -> None:
            if name in self._places[module.__name__]:
                found = self._replacement(f"{module.__name__}.{name}", value)
                self._replace(found)
                value = found.get(value, value)
            types.ModuleType.__setattr__(module, name, value)

        return assign
