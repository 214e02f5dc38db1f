"""Groups and meshes, and the rule that ranks fail together."""

from __future__ import annotations

import copy
import functools
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from . import _native
from ._arrays import stream_for
from ._errors import describe, error
from ._native import CallKind
from ._options import GroupOptions, integer, settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

P = ParamSpec("P")
R = TypeVar("R")


def guarded(kind: CallKind) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """For a function whose first argument has a group. Whatever it raises, the group's other ranks raise too."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def call(*arguments: P.args, **keywords: P.kwargs) -> R:
            group = group_of(arguments[0] if arguments else keywords.get("group"))
            with group._lock:
                try:
                    return function(*arguments, **keywords)
                except Exception as fault:
                    group._share(function.__name__, kind, fault)
                    raise

        return call

    return decorate


def group_of(owner: Any) -> Group:
    group = getattr(owner, "_group", None)
    if not isinstance(group, Group):
        raise error("dtype_mismatch", f"group is a {type(owner).__name__}; it must be a tesseral.Group")
    return group


def _fortran_handle(communicator: Any) -> int:
    if not hasattr(communicator, "Get_size"):
        raise error("dtype_mismatch", f"comm is a {type(communicator).__name__}; it must be an mpi4py communicator")
    from mpi4py import MPI

    theirs, ours = (text.split("\0")[0].strip() for text in (MPI.Get_library_version(), _native.mpi_version()))
    if theirs != ours:
        raise error("unavailable", f"mpi4py uses {theirs.splitlines()[0]}, and Tesseral {ours.splitlines()[0]}")
    if not MPI.Is_initialized() or MPI.Is_finalized():
        raise error("invalid_argument", "MPI is not running; make the group between MPI.Init and MPI.Finalize")
    return int(communicator.py2f())


def _open_group(comm: Any, options: Mapping[str, Any]) -> _native.Group:
    if comm is None:
        return _native.Group.alone(_native.GroupOptions.read(settings(options)))
    handle = _fortran_handle(comm)
    try:
        read = _native.GroupOptions.read(settings(options))
    except Exception as fault:
        _native.Group.fail_from_mpi(handle, *describe(fault))
        raise
    return _native.Group.from_mpi(handle, read)


class _SharedLock:
    """A forked child gets a new lock, since the thread that held its parent's does not exist there."""

    all: weakref.WeakSet[_SharedLock] = weakref.WeakSet()

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.all.add(self)

    @classmethod
    def renew_all(cls) -> None:
        for shared in cls.all:
            shared.lock = threading.RLock()


os.register_at_fork(after_in_child=_SharedLock.renew_all)


class Group:
    """A set of ranks that compute together, each on one device. Collective.

    `comm` is an mpi4py communicator, which is duplicated. Without one the group is this process alone.
    """

    def __init__(self, comm: Any = None, **options: Unpack[GroupOptions]) -> None:
        self._native = _open_group(comm, options)
        self._gpu = self._native.gpu
        self._checks_calls = options.get("check_calls") != 0
        # Calls release the GIL, and all that is made from a group shares its buffers or its back end.
        self._shared_lock = _SharedLock()

    def _part(self, native: _native.Group) -> Group:
        part = copy.copy(self)
        part._native = native
        return part

    @property
    def _lock(self) -> threading.RLock:
        return self._shared_lock.lock

    @property
    def _group(self) -> Group:
        return self

    def _share(self, call: str, kind: CallKind, fault: Exception) -> None:
        if not getattr(fault, "_shared", False):
            self._native.fail_call(call, *describe(fault), kind)

    @contextmanager
    def _together(self, call: str, kind: CallKind = CallKind.setup) -> Iterator[None]:
        """The same as `guarded`, for a block."""
        with self._lock:
            try:
                yield
            except Exception as fault:
                self._share(call, kind, fault)
                raise

    @property
    def rank(self) -> int:
        return self._native.rank

    @property
    def size(self) -> int:
        return self._native.size

    @property
    def device(self) -> str:
        """Such as "cpu" or "cuda:1"."""
        return "cpu" if self._gpu is None else f"cuda:{self._gpu}"

    @property
    def threads(self) -> int:
        return self._native.threads

    @property
    def instruction_set(self) -> str:
        return self._native.instruction_set

    @property
    def transport(self) -> str:
        return self._native.transport

    @guarded(CallKind.setup)
    def barrier(self) -> None:
        self._native.barrier()

    @guarded(CallKind.setup)
    def split(self, color: int, key: int = 0) -> Group:
        """One new group for each `color`, its ranks ordered by `key` and then by their rank here. Collective."""
        return self._part(self._native.split(color, key))

    @guarded(CallKind.local)
    def synchronize(self, stream: Any = None) -> None:
        """Returns when this rank's work on the stream is done, and raises if any of it failed."""
        self._native.synchronize(stream_for(None, stream))

    def __deepcopy__(self, memo: object) -> Group:
        return self

    def __repr__(self) -> str:
        return f"Group(rank {self.rank} of {self.size}, {self.device})"


class Mesh:
    """The ranks of a group or communicator, row-major along named axes. One size may be -1. Collective.

    `Mesh(world, {"h": 2, "w": 3})` and `Mesh(comm, h=2, w=3)` are the same.
    """

    def __init__(self, group: Any, axes: Mapping[str, int] | None = None, /, **named_axes: int) -> None:
        ranks = group if isinstance(group, Group) else Group(group)
        with ranks._together("Mesh"):
            sizes = [(name, integer(name, size)) for name, size in [*(axes or {}).items(), *named_axes.items()]]
            self._adopt(_native.Mesh.create(ranks._native, sizes), ranks)

    def _adopt(self, native: _native.Mesh, group: Group) -> Mesh:
        self._native = native
        self._group = group
        self._axis_groups = {axis: group._part(native.axis_group(axis)) for axis, _ in native.axes()}
        return self

    @property
    def axes(self) -> dict[str, int]:
        return dict(self._native.axes())

    def size(self, axis: str) -> int:
        return self.group(axis).size

    def coordinate(self, axis: str) -> int:
        """This rank's position along `axis`."""
        return self._native.coordinate(axis)

    def coordinates(self, rank: int) -> tuple[int, ...]:
        return tuple(self._native.coordinates(rank))

    def is_first(self, *axes: str) -> bool:
        """Whether this rank is the first of its group along `axes`."""
        return not any([self.coordinate(axis) for axis in axes])

    def group(self, axis: str | None = None) -> Group:
        """The ranks that differ from this one only along `axis`, or all ranks."""
        if axis is None:
            return self._group
        self._native.coordinate(axis)
        return self._axis_groups[axis]

    @guarded(CallKind.setup)
    def joint_group(self, *axes: str) -> Group:
        """The ranks that differ from this one only along `axes`. Collective."""
        return self._group._part(self._native.joint_group(axes))

    @guarded(CallKind.setup)
    def submesh(self, *axes: str) -> Mesh:
        """Those ranks as a mesh with those axes. Collective."""
        native = self._native.submesh(axes)
        return Mesh.__new__(Mesh)._adopt(native, self._group._part(native.group()))

    def __deepcopy__(self, memo: object) -> Mesh:
        return self

    def __repr__(self) -> str:
        return f"Mesh({self.axes})"
