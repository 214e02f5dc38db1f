"""Which parameters are shards, for the state dicts of their modules and optimizers, and for clipping."""

import functools
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.optim.optimizer import register_optimizer_step_pre_hook

from .._errors import error
from .._group import Group
from .._native import Partition
from ._collectives import from_each_rank
from ._shard_tensors import Place, PlacedShard, local_shard, take_local


@dataclass(frozen=True)
class Cut:
    """One dimension of a parameter, divided over a group. This rank's runs are each (first, count)."""

    dim: int
    group: Group
    extent: int
    runs: tuple[tuple[int, int], ...]

    @functools.cached_property
    def counted(self) -> Tensor:
        """The indices of this rank's entries that no lower rank has a replica of. Collective, the first time."""
        device = self.group.device
        entries = [at for first, count in self.runs for at in range(first, first + count)]
        own = torch.tensor(entries, dtype=torch.int64, device=device)
        held = torch.zeros(self.extent, dtype=torch.int64, device=device).index_fill_(0, own, 1)
        is_taken: Tensor = from_each_rank(self.group, held)[: self.group.rank].any(0)
        return (~is_taken[own]).nonzero().flatten()


def _place(cuts: Sequence[Cut], shape: Sequence[int]) -> Place:
    divided = {cut.dim: (cut.extent, cut.runs) for cut in cuts}
    return tuple(divided.get(dim, (extent, ((0, extent),))) for dim, extent in enumerate(shape))


def _as_shard(cuts: Sequence[Cut], local: Tensor) -> Tensor:
    kind = PlacedShard if all(cut.group._is_of_torch for cut in cuts) else local_shard
    shard: Tensor = kind(local, _place(cuts, local.shape))
    return shard


class _Shards:
    """The cuts of one module's parameters, by name. It lives in the module, and is copied with it."""

    all: "weakref.WeakSet[_Shards]" = weakref.WeakSet()

    def __init__(self, module: torch.nn.Module, cuts: dict[str, Sequence[Cut]]) -> None:
        self.module = weakref.ref(module)
        self.cuts = cuts
        self.all.add(self)
        _install_hooks()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Shards, (self.module(), self.cuts)

    def parameters(self) -> Iterator[tuple[str, Tensor, Sequence[Cut]]]:
        for name, cuts in self.cuts.items():
            if (parameter := self._stored().get(name)) is not None:
                yield name, parameter, cuts

    def parametrized(self) -> list[str]:
        """The shards that are now computed from other parameters, whose cuts are unknown."""
        return [name for name in self.cuts if name not in self._stored()]

    def _stored(self) -> Mapping[str, Any]:
        module: Any = self.module()
        return {} if module is None else {**module._buffers, **module._parameters}


def _mark_module_state(module: Any, state: dict[str, Any], prefix: str, metadata: dict[str, Any]) -> None:
    for name, parameter, cuts in module._tesseral_shards.parameters():
        # With keep_vars, the caller wants the parameters themselves.
        if prefix + name in state and state[prefix + name] is not parameter:
            state[prefix + name] = _as_shard(cuts, state[prefix + name])
            metadata[f"place of {name}"] = _place(cuts, parameter.shape)
    for name in module._tesseral_shards.parametrized():
        for key, value in state.items():
            if key.startswith((f"{prefix}parametrizations.{name}.", f"{prefix}{name}_")) and not value.requires_grad:
                state[key] = local_shard(value, None)


def _check_module_state(module: Any, state: dict[str, Any], prefix: str, metadata: dict[str, Any], *_: Any) -> None:
    for name, parameter, cuts in module._tesseral_shards.parameters():
        if (key := prefix + name) in state:
            state[key] = take_local(key, state[key], metadata.get(f"place of {name}"), _place(cuts, parameter.shape))


def add_cuts(module: Any, name: str, cuts: Sequence[Cut]) -> None:
    if not (cuts := [cut for cut in cuts if cut.group.size > 1]):
        return
    if not hasattr(module, "_tesseral_shards"):
        module._tesseral_shards = _Shards(module, {})
        module._register_state_dict_hook(_mark_module_state)
        module._register_load_state_dict_pre_hook(_check_module_state, with_module=True)
    module._tesseral_shards.cuts[name] = cuts


def declare_shard(module: torch.nn.Module, name: str, *divisions: tuple[int, Group, Partition]) -> None:
    """Says that a parameter or buffer of `module` is this rank's part of a larger one, as the layers do of theirs.

    Each division is a dimension, the group over which it is divided, and its partition. Not collective.
    """
    tensor = getattr(module, name, None)
    if not isinstance(tensor, Tensor) or "." in name:
        raise error("invalid_argument", f"{type(module).__name__} has no parameter or buffer of its own named {name!r}")
    cuts = []
    for dim, group, partition in divisions:
        if partition.parts != group.size:
            raise error("invalid_argument", f"a partition has {partition.parts} parts; it must have {group.size}")
        stored = partition.stored(group.rank)
        if not -tensor.dim() <= dim < tensor.dim() or tensor.shape[dim] != stored:
            raise error("shape_mismatch", f"{name} has shape {list(tensor.shape)}; dimension {dim} must have {stored}")
        run = partition.offset(group.rank), partition.count(group.rank)
        cuts.append(Cut(dim % tensor.dim(), group, partition.extent, (run,)))
    if len({cut.dim for cut in cuts}) < len(cuts):
        raise error("invalid_argument", f"a dimension of {name} is divided twice")
    add_cuts(module, name, cuts)


def cuts_by_identity() -> dict[int, Sequence[Cut]]:
    """For the `id` of every parameter that is a shard."""
    return {id(parameter): cuts for shards in list(_Shards.all) for _, parameter, cuts in shards.parameters()}


def _convert_moments(optimizer: Any, state: dict[str, Any], convert: Any) -> dict[str, Any]:
    """An optimizer's state dict with `convert(key, value, parameter, cuts)` for what it holds of a shard."""
    cuts = cuts_by_identity()
    numbers = [number for group in state["param_groups"] for number in group["params"]]
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    converted = dict(state["state"])
    for number, parameter in zip(numbers, parameters):
        if id(parameter) in cuts and number in converted:
            moments = converted[number].items()
            converted[number] = {key: convert(key, value, parameter, cuts[id(parameter)]) for key, value in moments}
    return {**state, "state": converted}


def _mark_moment(key: str, value: Any, parameter: Tensor, cuts: Sequence[Cut]) -> Any:
    if not isinstance(value, Tensor) or value.dim() == 0:
        return value
    if value.shape == parameter.shape:
        return _as_shard(cuts, value)
    # Such as Adafactor's sums over a shard's rows, which are no part of any whole tensor.
    return local_shard(value, _place(cuts, parameter.shape))


def _check_moment(key: str, value: Any, parameter: Tensor, cuts: Sequence[Cut]) -> Any:
    return take_local(f"the optimizer's {key}", value, None, _place(cuts, parameter.shape))


_WATCHED: "weakref.WeakSet[torch.optim.Optimizer]" = weakref.WeakSet()


@torch.compiler.disable
def _adopt(optimizer: Any, *_: Any) -> None:
    """An optimizer has no state before its first step, unless it has loaded some. So this is early enough."""
    if optimizer in _WATCHED:
        return
    cuts = cuts_by_identity()
    for parameter, moments in optimizer.state.items():
        if id(parameter) in cuts:
            moments.update({key: _check_moment(key, x, parameter, cuts[id(parameter)]) for key, x in moments.items()})
    _WATCHED.add(optimizer)
    optimizer.register_state_dict_post_hook(functools.partial(_convert_moments, convert=_mark_moment))
    optimizer.register_load_state_dict_pre_hook(functools.partial(_convert_moments, convert=_check_moment))


def _follow_tie(module: torch.nn.Module, name: str, parameter: Tensor | None) -> None:
    """A module that is given another's shard has a shard too."""
    if parameter is not None and (cuts := cuts_by_identity().get(id(parameter))):
        add_cuts(module, name, cuts)


@functools.cache
def _install_hooks() -> None:
    register_optimizer_step_pre_hook(_adopt)
    register_module_parameter_registration_hook(_follow_tie)
