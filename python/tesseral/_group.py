"""Groups and meshes, and the rule that ranks fail together."""

from __future__ import annotations

import functools
import itertools
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from . import _hosts, _native, _streams
from ._arrays import stream_for
from ._errors import describe, error
from ._native import CallKind
from ._option_types import GroupOptions
from ._options import integer, settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

P = ParamSpec("P")
R = TypeVar("R")

ON_RANKS = "#"
"""How the name of anything starts that only several ranks together can make."""

_GROUPS: weakref.WeakValueDictionary[str, Group] = weakref.WeakValueDictionary()
_NUMBERS = itertools.count()


def guarded(kind: CallKind) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """For a function whose first argument has a group. Whatever it raises, the group's other ranks raise too."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def call(*arguments: P.args, **keywords: P.kwargs) -> R:
            group = group_of(arguments[0] if arguments else keywords.get("group"))
            with group._lock:
                try:
                    if group._gpu is None:
                        return function(*arguments, **keywords)
                    with _streams.holding(group._native):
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


def find_group(name: str) -> Group:
    if (group := _GROUPS.get(name)) is None:
        raise error("invalid_argument", "this graph has a call on a group that is gone")
    return group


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
    """A set of ranks that compute together, each on one device. Making one is collective.

    `comm` is an mpi4py communicator, or a torch.distributed process group or DeviceMesh. The group's messages never mix
    with those of `comm`. Without one the group is this process alone.
    """

    def __init__(self, comm: Any = None, **options: Unpack[GroupOptions]) -> None:
        if "torch" in sys.modules:
            _native.share_openmp_threads()
        self._adopt(_hosts.open_group(comm, options), comm)
        self._options = settings(options)
        self._is_of_torch = _hosts.is_of_torch(comm)
        # A DeviceMesh may number the job's ranks in an order of its own.
        self._host_order = self._world_ranks
        self._gpu = self._native.gpu
        self._checks_calls = options.get("check_calls") != 0
        # Calls release the GIL, and all that is made from a group shares its buffers or its back end.
        self._shared_lock = _SharedLock()

    def _adopt(self, native: _native.Group, comm: Any) -> None:
        self._native = native
        # Only facts about `comm` are kept. A process group that outlived destroy_process_group would keep its threads,
        # and they can abort the interpreter's exit.
        self._world_ranks = None if comm is None else _hosts.world_ranks(comm)
        self._host_axes = _hosts.axes_of(comm)
        # PyTorch's compiler cannot ask the native group, and its operators find the group by its name.
        self._rank: int = native.rank
        self._size: int = native.size
        self._name = f"{ON_RANKS}{next(_NUMBERS)} rank {native.rank} of {native.size}"
        # What tesseral.torch has made collectively. The group keeps it, so that all ranks have it or none.
        self._kept: dict[Any, Any] = {}
        _GROUPS[self._name] = self

    def _part(self, native: _native.Group) -> Group:
        part = Group.__new__(Group)
        part.__dict__.update(self.__dict__)
        part._adopt(native, None)
        return part

    def _serial_options(self) -> dict[str, Any]:
        """Those of a group of this process alone that computes as this one does."""
        kept = {key: value for key, value in self._options.items() if key != "transport"}
        return {**kept, "device": self.device, "threads": self.threads}

    @property
    def _lock(self) -> threading.RLock:
        return self._shared_lock.lock

    @property
    def _group(self) -> Group:
        return self

    def _share(self, call: str, kind: CallKind, fault: Exception) -> None:
        if not getattr(fault, "_shared", False):
            self._native.fail_call(call, *describe(fault), kind)

    def _ranks_along(self, axis: str, line: Any) -> list[int]:
        """The ranks of one of the host's groups, as this group numbers them."""
        if self._world_ranks is None or not _hosts.is_host_group(line):
            need = "each axis must be one of the host's groups, and the first argument one that holds them"
            raise error("dtype_mismatch", f"{axis} is a {type(line).__name__}; if one axis is a group, {need}")
        numbers = {rank: number for number, rank in enumerate(self._world_ranks)}
        ranks = _hosts.world_ranks(line)
        _hosts.note_process_groups(line)
        if not numbers.keys() >= set(ranks):
            raise error("invalid_argument", f"{axis} has ranks outside the first argument, which must hold them all")
        return [numbers[rank] for rank in ranks]

    @contextmanager
    def _together(self, call: str, kind: CallKind = CallKind.setup) -> Iterator[None]:
        """The same as `guarded`, for a block."""
        with self._lock:
            try:
                yield
            except Exception as fault:
                self._share(call, kind, fault)
                raise

    @contextmanager
    def _calling(self, call: str, kind: CallKind) -> Iterator[None]:
        """The same, for a block that gives a GPU's stream work on the caller's arrays."""
        with self._together(call, kind), nullcontext() if self._gpu is None else _streams.holding(self._native):
            yield

    @property
    def rank(self) -> int:
        """This process's number in the group, from 0."""
        return self._rank

    @property
    def size(self) -> int:
        """The number of ranks."""
        return self._size

    @property
    def device(self) -> str:
        """Where this rank computes, such as "cpu" or "cuda:1"."""
        return "cpu" if self._gpu is None else f"cuda:{self._gpu}"

    @property
    def threads(self) -> int:
        """The CPU threads of this rank."""
        return self._native.threads

    @property
    def instruction_set(self) -> str:
        """The instruction set of the CPU kernels."""
        return self._native.instruction_set

    @property
    def transport(self) -> str:
        """How data moves between ranks: what the option "automatic" became. A group of one rank keeps the option."""
        return self._native.transport

    @guarded(CallKind.setup)
    def barrier(self) -> None:
        """Returns when every rank has called it. Collective."""
        self._native.barrier()

    @guarded(CallKind.setup)
    def split(self, color: int, key: int = 0) -> Group:
        """One new group for each `color`, its ranks ordered by `key` and then by their rank here. Collective."""
        return self._part(self._native.split(color, key))

    @guarded(CallKind.local)
    def synchronize(self, stream: Any = None) -> None:
        """Returns when this rank's work on the stream is done, and raises if any of it failed.

        Without a stream, it waits for PyTorch's current one and for the default one.
        """
        if stream is None and self._gpu is not None and (current := _streams.current_stream(self._gpu)):
            self._native.synchronize(current)
        self._native.synchronize(stream_for(None, stream))
        if self._gpu is not None:
            _streams.release_finished()

    def __copy__(self) -> Group:
        return self

    def __deepcopy__(self, memo: object) -> Group:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if self.size > 1:
            raise error("dtype_mismatch", "a group of several ranks cannot be pickled, nor can what is made from it")
        return functools.partial(Group, **self._serial_options()), ()

    def __repr__(self) -> str:
        return f"Group(rank {self.rank} of {self.size}, {self.device})"


class Mesh:
    """The ranks of a group or communicator, row-major along named axes. Making one is collective.

    One size may be -1. If both h and w are, the mesh is the one whose transforms send least between nodes. `Mesh(world,
    {"h": 2, "w": 3})` and `Mesh(comm, h=2, w=3)` are the same. A DeviceMesh brings its own axes. In place of sizes,
    `Mesh(comm, h=column, w=row)` takes the host's own groups along each axis.
    """

    def __init__(self, group: Any, axes: Mapping[str, Any] | None = None, /, **named_axes: Any) -> None:
        ranks = group if isinstance(group, Group) else Group(group)
        with ranks._together("Mesh"):
            given = [*(axes or {}).items(), *named_axes.items()] or list(ranks._host_axes.items())
            if any(_hosts.is_host_group(line) for _, line in given):
                lines = [(name, ranks._ranks_along(name, line)) for name, line in given]
                native = _native.Mesh.from_ranks(ranks._native, lines)
                self._adopt(native, ranks._part(native.group()))
            else:
                sizes = [(name, integer(name, size)) for name, size in given]
                self._adopt(_native.Mesh.create(ranks._native, sizes), ranks)

    def _adopt(self, native: _native.Mesh, group: Group) -> Mesh:
        self._native = native
        self._group = group
        self._axis_groups = {axis: group._part(native.axis_group(axis)) for axis, _ in native.axes()}
        return self

    @property
    def axes(self) -> dict[str, int]:
        """The size of each axis, in order, with any -1 filled in."""
        return dict(self._native.axes())

    def size(self, axis: str) -> int:
        """The ranks along `axis`."""
        return self.group(axis).size

    def coordinate(self, axis: str) -> int:
        """This rank's position along `axis`, from 0."""
        return self._native.coordinate(axis)

    def coordinates(self, rank: int) -> tuple[int, ...]:
        """The position of any rank, along each axis."""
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
        """The ranks of `joint_group`, as a mesh with those axes. Collective."""
        native = self._native.submesh(axes)
        return Mesh.__new__(Mesh)._adopt(native, self._group._part(native.group()))

    def __copy__(self) -> Mesh:
        return self

    def __deepcopy__(self, memo: object) -> Mesh:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Mesh, (self._group, self.axes)

    def __repr__(self) -> str:
        return f"Mesh({self.axes})"
