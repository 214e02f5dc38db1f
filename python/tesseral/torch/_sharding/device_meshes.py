"""The DeviceMesh of a tensor that is divided over some of Tesseral's groups."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh

from ..._errors import error
from ..._group import Group
from ..._hosts import process_groups_by_ranks
from .._collectives import numbers_from_each_rank


def job_ranks(group: Group) -> list[int]:
    """The group's ranks, as torch.distributed numbers them. Collective, the first time."""
    if "job ranks" not in group._kept:
        group._kept["job ranks"] = numbers_from_each_rank(group, dist.get_rank())
    ranks: list[int] = group._kept["job ranks"]
    return ranks


def _process_group(group: Group) -> Any:
    """One of the host's with the same ranks, or else a new one that only they make."""
    ranks, known = sorted(job_ranks(group)), process_groups_by_ranks()
    found = known.get(tuple(ranks))
    backend = str(dist.get_backend(found)) if found is not None else ""
    serves_device = found is not None and (backend != "nccl" or group.device != "cpu")
    if not all(numbers_from_each_rank(group, int(serves_device))):
        backend_name = "gloo" if group.device == "cpu" else None
        found = known[tuple(ranks)] = dist.new_group(ranks, backend=backend_name, use_local_synchronization=True)
    return found


def _slice_of_job(order: Sequence[int], grid: Any, process_groups: list[Any], device: str) -> DeviceMesh | None:
    """The grid as a slice of a mesh of all ranks, which FSDP needs to join it with its own axes, if it is one."""
    places = np.argsort(order)[grid]
    shape, names, groups, span = [], [], [], len(order)
    for dim, size in enumerate(grid.shape):
        stride = int(places.take(1, dim).flat[0] - places.flat[0])
        if stride <= 0 or span % (size * stride) != 0:
            return None
        # The axes between the grid's own are never used, so any process group stands for them.
        shape += [span // (size * stride), size]
        names += [f"tesseral_between_{dim}", f"tesseral_{size}_by_{stride}"]
        groups += [process_groups[dim]] * 2
        span = stride
    whole = np.reshape(order, [*shape, span])
    root = DeviceMesh.from_group([*groups, groups[0]], device, whole.tolist(), mesh_dim_names=(*names, "tesseral_rest"))
    mesh = root[tuple(names[1::2])]
    return mesh if mesh.mesh.tolist() == grid.tolist() else None


def device_mesh(groups: Sequence[Group]) -> tuple[DeviceMesh, list[int]]:
    """A mesh with an axis for each group, and which group each axis is. Ranks ascend along each. Collective."""
    ranks = dist.get_rank()
    for group in reversed(groups):
        ranks = np.take(numbers_from_each_rank(group, ranks), np.argsort(job_ranks(group)), 0).tolist()
    grid = np.array(ranks)
    if len(set(grid.flat)) < math.prod(grid.shape):
        raise error("invalid_argument", "a tensor is divided over groups that share ranks; they must be a mesh's axes")
    axes = sorted(range(grid.ndim), key=lambda dim: -grid.take(1, dim).flat[0])
    grid, device = grid.transpose(axes), groups[0].device.split(":")[0]
    process_groups = [_process_group(groups[axis]) for axis in axes]
    order = groups[0]._host_order or []
    order = order if len(order) == dist.get_world_size() else list(range(dist.get_world_size()))
    if (mesh := _slice_of_job(order, grid, process_groups, device)) is None:
        names = tuple(f"tesseral_{dim}" for dim in range(grid.ndim))
        mesh = DeviceMesh.from_group(process_groups, device, grid.tolist(), mesh_dim_names=names)
    return mesh, axes
