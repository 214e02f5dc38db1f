"""The host's sets of ranks that a group can be made from: mpi4py's, and those of torch.distributed."""

import hashlib
import os
import sys
import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

from . import _native
from ._errors import describe, error
from ._options import settings


class TorchRanks(NamedTuple):
    """Ranks of a torch.distributed job that have no process group."""

    ranks: tuple[int, ...]
    process_groups: tuple[Any, ...]
    """Those that span the ranks. They say which device to take, and how long to wait."""


_ByRanks = weakref.WeakValueDictionary[tuple[int, ...], Any]
_KNOWN_PROCESS_GROUPS: weakref.WeakKeyDictionary[Any, _ByRanks] = weakref.WeakKeyDictionary()
"""For a job's default group, the process groups that Tesseral has seen, by their ranks."""


def _is_instance(value: Any, module: str, name: str) -> bool:
    """Without importing the module, since a value of its class would have done so."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _is_device_mesh(value: Any) -> bool:
    return _is_instance(value, "torch.distributed.device_mesh", "DeviceMesh")


def _is_process_group(value: Any) -> bool:
    return _is_instance(value, "torch.distributed", "ProcessGroup")


def is_of_torch(value: Any) -> bool:
    return _is_device_mesh(value) or _is_process_group(value) or isinstance(value, TorchRanks)


def _process_groups_of(comm: Any) -> list[Any]:
    if isinstance(comm, TorchRanks):
        return list(comm.process_groups)
    return list(comm.get_all_groups()) if _is_device_mesh(comm) else [comm]


def process_groups_by_ranks() -> _ByRanks:
    world = sys.modules["torch.distributed"].group.WORLD
    return _KNOWN_PROCESS_GROUPS.setdefault(world, weakref.WeakValueDictionary())


def note_process_groups(comm: Any) -> None:
    """Sharded parameters need a process group, and reuse these."""
    for group in _process_groups_of(comm) if is_of_torch(comm) else []:
        process_groups_by_ranks()[tuple(world_ranks(group))] = group


def is_host_group(value: Any) -> bool:
    return is_of_torch(value) or hasattr(value, "Get_size")


def world_ranks(comm: Any) -> list[int]:
    """Its ranks in order, as the whole job numbers them."""
    if isinstance(comm, TorchRanks):
        return list(comm.ranks)
    if _is_device_mesh(comm):
        return list(comm.mesh.flatten().tolist())
    if is_of_torch(comm):
        return list(sys.modules["torch.distributed"].get_process_group_ranks(comm))
    from mpi4py import MPI

    return list(MPI.Group.Translate_ranks(comm.group, range(comm.size), MPI.COMM_WORLD.group))


def axes_of(comm: Any) -> dict[str, int]:
    """Those of a DeviceMesh. Nothing else has any."""
    if not _is_device_mesh(comm):
        return {}
    return dict(zip(comm.mesh_dim_names or [f"dim_{dim}" for dim in range(comm.ndim)], comm.shape))


def _read(options: Mapping[str, Any]) -> _native.GroupOptions:
    return _native.GroupOptions.read(settings(options))


def _open_on_mpi(comm: Any, options: Mapping[str, Any]) -> _native.Group:
    from mpi4py import MPI

    theirs, ours = (text.split("\0")[0].strip() for text in (MPI.Get_library_version(), _native.mpi_version()))
    if not ours:
        remedy = "give it a torch.distributed group, or install from source, with `pip install '.[mpi]'` in a checkout"
        raise error("unavailable", f"this Tesseral was built without MPI; {remedy}")
    if theirs != ours:
        raise error("unavailable", f"mpi4py uses {theirs.splitlines()[0]}, and Tesseral {ours.splitlines()[0]}")
    if not MPI.Is_initialized() or MPI.Is_finalized():
        raise error("invalid_argument", "MPI is not running; make the group between MPI.Init and MPI.Finalize")
    if MPI.COMM_WORLD.size == 1 and comm != MPI.COMM_SELF and os.environ.get("WORLD_SIZE", "1") not in ("", "1"):
        cause = f"WORLD_SIZE is {os.environ['WORLD_SIZE']}, as under torchrun, but MPI sees only this process"
        remedy = "give Tesseral a torch.distributed group such as torch.distributed.group.WORLD, or start with mpirun"
        raise error("invalid_argument", f"{cause}, so each would compute alone; {remedy}")
    try:
        read = _read(options)
    except Exception as fault:
        _native.Group.fail_from_mpi(comm.py2f(), *describe(fault))
        raise
    return _native.Group.from_mpi(comm.py2f(), read)


def _torch_device(comm: Any, given: Any) -> Any:
    """By default, the device that the host's group serves.

    "cuda" is the GPU that the group is bound to, or else PyTorch's current one. A process that has not chosen one yet
    takes that of its place on the node.
    """
    import torch

    groups = _process_groups_of(comm)
    bound = [group.bound_device_id for group in groups if getattr(group.bound_device_id, "type", "") == "cuda"]
    if given is None and _is_device_mesh(comm):
        given = "cuda" if comm.device_type == "cuda" else None
    elif given is None and (bound or any(group.name().lower() == "nccl" for group in groups)):
        given = "cuda"
    if str(given) != "cuda":
        return given
    if bound:
        return bound[0]
    return f"cuda:{torch.cuda.current_device()}" if torch.cuda.is_initialized() else "cuda"  # type: ignore[no-untyped-call,unused-ignore]


def _torch_timeout(comm: Any) -> float:
    """The shortest of the host's groups'. PyTorch has no public way to ask for it."""
    backends = [group._get_backend(device) for group in _process_groups_of(comm) for device in group._device_types]
    timeouts = [backend.options._timeout.total_seconds() for backend in backends if hasattr(backend, "options")]
    return float(min(timeouts, default=_read({}).timeout))


def _link(comm: Any, timeout: float) -> object:
    import torch.distributed as dist

    from ._gloo import GlooLink

    # Sibling groups can share a name and a store, so only their ranks in the whole job tell them apart.
    ranks = world_ranks(comm)
    name = hashlib.sha256(repr(ranks).encode()).hexdigest()
    world: Any = dist.group.WORLD
    return GlooLink(world.get_group_store(), name, ranks.index(dist.get_rank()), len(ranks), timeout)


def _open_on_torch(comm: Any, options: Mapping[str, Any]) -> _native.Group:
    import torch.distributed as dist

    if not dist.is_initialized():
        raise error("invalid_argument", "torch.distributed is not running; call init_process_group first")
    if dist.get_rank() not in world_ranks(comm):
        raise error("invalid_argument", f"rank {dist.get_rank()} is not in the DeviceMesh")
    note_process_groups(comm)
    usual_timeout = _torch_timeout(comm)
    try:
        given = {key: value for key, value in options.items() if value is not None}
        read = _read({"timeout": usual_timeout, **given, "device": _torch_device(comm, options.get("device"))})
    except Exception as fault:
        _native.Group.fail_from_host(_link(comm, usual_timeout), *describe(fault))
        raise
    return _native.Group.from_host(_link(comm, read.timeout if read.timeout > 0 else usual_timeout), read)


def open_group(comm: Any, options: Mapping[str, Any]) -> _native.Group:
    if comm is None:
        return _native.Group.alone(_read(options))
    if not is_host_group(comm):
        accepted = "an mpi4py communicator, or a torch.distributed process group or DeviceMesh that has this rank"
        raise error("dtype_mismatch", f"comm is a {type(comm).__name__}; it must be {accepted}")
    return _open_on_torch(comm, options) if is_of_torch(comm) else _open_on_mpi(comm, options)
