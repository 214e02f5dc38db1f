"""Makes a module's tensors shards, and gives a model the entries that its rank computes with."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor

from ... import collectives
from ..._errors import error
from ..._group import Group
from ..._native import Partition
from .._operators.compiler import undone_later
from .cuts import Cut, Part, ShardPlan
from .dtensors import ShardedTensor, adopted
from .local_shards import LocalShard
from .sharded import Sharded, stored_part
from .states import watch_module


class ShardOwner(torch.nn.Module):
    """FSDP puts ordinary DTensors in place of the parameters. Those of different meshes cannot be clipped together."""

    def __setattr__(self, name: str, value: Any) -> None:
        is_ordinary = type(value) is DTensor and isinstance(value, torch.nn.Parameter)
        super().__setattr__(name, adopted(value, None) if is_ordinary else value)


class SeededOwner(ShardOwner):
    """One of Tesseral's modules, whose parameters are parts of whole tensors that follow from a seed."""

    _waiting_seed: int | None
    """Of a module that was made on the meta device."""

    def _tensors(self) -> dict[str, Tensor]:
        return {name: x for name in ("weight", "bias") if (x := getattr(self, name, None)) is not None}

    def _shared_seed(self, group: Group, seed: int | None) -> int:
        seed, self._waiting_seed = self._waiting_seed if seed is None else seed, None
        drawn = torch.randint(2**62, (), device="cpu") if seed is None else torch.tensor(seed, device="cpu")
        return int(collectives.broadcast(group, drawn.to(group.device)))

    def _assign(self, wholes: Mapping[str, Tensor]) -> None:
        for name, x in self._tensors().items():
            stored_part(x).copy_(x._take(wholes[name]) if isinstance(x, Sharded) else wholes[name])
            torch.autograd.graph.increment_version(x)

    def _load_wholes(self, state: Mapping[str, Tensor], shapes: Mapping[str, tuple[int, ...]]) -> None:
        if sorted(state) != sorted(names := list(self._tensors())):
            raise error("invalid_argument", f"state has the keys {list(state)}; it must have {names}")
        for name in names:
            if state[name].shape != shapes[name]:
                raise error(
                    "shape_mismatch", f"{name} has shape {list(state[name].shape)}; it must have {list(shapes[name])}"
                )
        self._assign(state)


@functools.cache
def _as_shard_owner(kind: type) -> type:
    return type(kind.__name__, (ShardOwner, kind), {"__module__": kind.__module__})


def as_shard(stored: Tensor, plan: ShardPlan) -> Tensor:
    return ShardedTensor.of(stored, plan) if plan.is_of_torch else LocalShard(stored, plan)


def local_part(x: Tensor) -> Tensor:
    """The entries of a sharded parameter, or of its gradient or a moment, that this rank computes with.

    They are a layer's `shard_features()`, or the partition of `declare_shard`. The result has a gradient. It is a
    view, unless the DTensor stores other entries: then it is a copy, and the call is collective.
    """
    plan = x._plan if isinstance(x, Sharded) else None
    return stored_part(x) if plan is None else plan.to_used(stored_part(x))


def from_local_part(like: Tensor, local: Tensor) -> Tensor:
    """The reverse of `local_part`, without a gradient: a tensor that is divided as `like` is.

    `local` has the shape of `local_part(like)`, or tesseral.Error is raised. It is collective where `local_part` is.
    """
    if not isinstance(like, Sharded):
        return local.detach()
    shape = list(like._stored().shape) if like._plan is None else like._plan.local_shape(like.shape, stored=False)
    if list(local.shape) != shape:
        raise error("shape_mismatch", f"local has shape {list(local.shape)}; it must have {shape}")
    shard: Tensor = like._like(local.detach() if like._plan is None else like._plan.to_stored(local.detach()))
    return shard


def _registry(module: Any, name: str) -> dict[str, Any]:
    """A module takes no plain tensor for a parameter by any public way."""
    registry: dict[str, Any] = module._buffers if name in module._buffers else module._parameters
    return registry


def _swap(registry: dict[str, Any], name: str, x: Tensor | None) -> Any:
    former, registry[name] = registry[name], x
    return former


def _show_local_parts(module: Any, _: Any) -> None:
    for name, plan in module._tesseral_plans.items():
        registry = _registry(module, name)
        if name in registry and module._tesseral_hidden[name] is None:
            shard = undone_later(_swap, registry, name, plan.to_used(stored_part(registry[name])))
            undone_later(_swap, module._tesseral_hidden, name, shard)


def _hide_local_parts(module: Any, *_: Any) -> None:
    for name in module._tesseral_plans:
        if (shard := undone_later(_swap, module._tesseral_hidden, name, None)) is None:
            continue
        local = undone_later(_swap, _registry(module, name), name, shard)
        # The forward pass may have replaced a buffer, or changed a copy of it.
        if name in module._buffers and local is not stored_part(shard):
            stored_part(shard).copy_(module._tesseral_plans[name].to_stored(local.detach()))


class _Replaced(torch.nn.Parameter):
    """An optimizer or another module that still holds it would silently train another tensor than the shard."""

    @classmethod
    def __torch_function__(cls, *_: Any, **__: Any) -> Any:
        remedy = "declare it first, in each module that has it, and then make the optimizer"
        raise error("invalid_argument", f"declare_shard has replaced this parameter; {remedy}")


def _cuts(name: str, tensor: Tensor, divisions: Sequence[tuple[int, Group, Partition]]) -> list[Cut]:
    cuts = []
    for dim, group, partition in divisions:
        if partition.parts != group.size:
            raise error("invalid_argument", f"a partition has {partition.parts} parts; it must have {group.size}")
        stored = partition.stored(group.rank)
        if not -tensor.dim() <= dim < tensor.dim() or tensor.shape[dim] != stored:
            raise error("shape_mismatch", f"{name} has shape {list(tensor.shape)}; dimension {dim} must have {stored}")
        parts = (Part(((partition.offset(k), partition.count(k)),), partition.stored(k)) for k in range(group.size))
        cuts.append(Cut(dim % tensor.dim(), group, partition.extent, tuple(parts)))
    if len({cut.dim for cut in cuts}) < len(cuts):
        raise error("invalid_argument", f"a dimension of {name} is divided twice")
    return [cut for cut in cuts if cut.group.size > 1]


def declare_shard(module: torch.nn.Module, name: str, *divisions: tuple[int, Group, Partition]) -> None:
    """Says that a parameter or buffer of `module` is this rank's part of a larger one, and replaces it by a shard.

    Each division is a dimension, the group over which it is divided, and its partition. A tensor that is a shard
    already, such as a tied weight, needs none. While the module's `forward` runs, the attribute is the `local_part`.

    Collective over those groups; call it before the optimizer is made. An unknown name, or a partition that does not
    fit the group or the tensor, raises tesseral.Error.
    """
    tensor = getattr(module, name, None)
    if not isinstance(tensor, Tensor) or "." in name:
        raise error("invalid_argument", f"{type(module).__name__} has no parameter or buffer of its own named {name!r}")
    if isinstance(tensor, _Replaced):
        setattr(module, name, tensor := tensor.__dict__["replacement"])
    if isinstance(tensor, Sharded):
        plan = tensor._plan
    elif cuts := _cuts(name, tensor, divisions):
        plan = ShardPlan.of(cuts)
        shard = as_shard(plan.to_stored(tensor.detach()), plan)
        if isinstance(tensor, torch.nn.Parameter):
            shard = torch.nn.Parameter(shard, tensor.requires_grad)
            tensor.__class__ = _Replaced
            tensor.__dict__["replacement"] = shard
        setattr(module, name, shard)
    else:
        plan = None
    if plan is None:
        return
    owner: Any = module
    if not hasattr(module, "_tesseral_plans"):
        owner._tesseral_plans, owner._tesseral_hidden = {}, {}
        if plan.is_of_torch and not isinstance(module, ShardOwner):
            owner.__class__ = _as_shard_owner(owner.__class__)
        watch_module(module)
        module.register_forward_pre_hook(_show_local_parts)
        module.register_forward_hook(_hide_local_parts, prepend=True, always_call=True)
    owner._tesseral_plans[name], owner._tesseral_hidden[name] = plan, None
