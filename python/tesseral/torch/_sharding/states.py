"""What a module or an optimizer loads for a shard: a whole tensor, a shard, or one from a rank's own file."""

from typing import Any

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor

from ..._errors import error
from .cuts import Place, ShardPlan, describe
from .dtensors import adopted
from .sharded import STORED_PLACE, USED_PLACE, Sharded

_USED_KEY, _STORED_KEY = "place of {}", "stored place of {}"


def _refuse_place(key: str, stated: Place | None, own: Place) -> Exception:
    problem = f"{key} is the shard {describe(stated)}" if stated else f"{key} is neither whole nor this rank's shard"
    return error("invalid_argument", f"{problem}, and this rank holds {describe(own)}; give each rank its own state")


def _moved_to_stored(
    key: str, value: Tensor, like: Sharded, plan: ShardPlan, place: Place | None, is_used: bool
) -> Tensor:
    """For a local tensor, where ranks store other entries than they use. Collective, since one rank cannot tell."""
    used_shape, stored_shape = (plan.local_shape(like.shape, stored=stored) for stored in (False, True))
    own = plan.place(like.shape, stored=False)
    fits = [list(value.shape) == used_shape and place in (None, own), list(value.shape) == stored_shape and not place]
    fits_used, fits_stored = plan.from_all_ranks(torch.tensor(fits, device="cpu").long()).reshape(-1, 2).all(0).tolist()
    if fits_used and fits_stored and not is_used:
        problem = f"{key} is a bare shard, which may have the rows of shard_features() or those of to_local()"
        ways = "tesseral.torch.from_local_part(parameter, x) takes the first, and DTensor.from_local the second"
        raise error("invalid_argument", f"{problem}; {ways}")
    if not (fits_used or fits_stored):
        raise _refuse_place(key, place if place != own else None, own)
    return plan.to_stored(value.to(like.device)) if fits_used else value


def _as_loaded(key: str, value: Any, like: Tensor, name: str = "", metadata: dict[str, Any] | None = None) -> Any:
    """The value in the form of `like`. What fits no form is left for PyTorch to refuse."""
    if not isinstance(like, Sharded) or not isinstance(value, Tensor) or value.dim() != like.dim():
        return value
    if isinstance(value, Sharded | DTensor):
        stored = like._beside(value) if isinstance(value, DTensor) and value.shape == like.shape else None
        return like._like(stored) if stored is not None and hasattr(like, "device_mesh") else value
    plan, metadata = like._plan, metadata or {}
    used_place = getattr(value, USED_PLACE, metadata.get(_USED_KEY.format(name)))
    stored_place = getattr(value, STORED_PLACE, metadata.get(_STORED_KEY.format(name)))
    is_marked, value = hasattr(value, USED_PLACE) or hasattr(value, STORED_PLACE), value.detach()
    if list(value.shape) == like._whole_shape() and not is_marked:
        return like._like(like._take(value))
    if plan is None:
        return value
    if plan.moving and stored_place is None:
        # A state_dict() whose metadata states no place is that of release 0.1.
        return like._like(_moved_to_stored(key, value, like, plan, used_place, bool(metadata)))
    stated, own = stored_place or used_place, plan.place(like.shape, stored=True)
    if stated is not None and _entries(stated) != _entries(own):
        raise _refuse_place(key, stated, own)
    return like._like(value) if value.shape == like._stored().shape else value


def _entries(place: Place) -> Place:
    return tuple((extent, tuple(run for run in runs if run[1])) for extent, runs in place)


def _own_tensors(module: torch.nn.Module) -> dict[str, Tensor]:
    tensors = {**dict(module.named_parameters(recurse=False)), **dict(module.named_buffers(recurse=False))}
    if torch.nn.utils.parametrize.is_parametrized(module):
        tensors.update(module.get_submodule("parametrizations").named_parameters("parametrizations"))
    return tensors


def _note_places(module: torch.nn.Module, state: dict[str, Any], prefix: str, metadata: dict[str, Any]) -> None:
    """A loaded shard loses its own mark when it is copied or cast."""
    for name, x in _own_tensors(module).items():
        if isinstance(x, Sharded) and x._plan is not None:
            metadata[(_STORED_KEY if x._plan.moving else _USED_KEY).format(name)] = x._plan.place(x.shape, stored=True)


def _prepare_module_state(
    module: torch.nn.Module, state: dict[str, Any], prefix: str, metadata: dict[str, Any], *_: Any
) -> None:
    places = {key: value for key, value in metadata.items() if key != "assign_to_params_buffers"}
    for name, x in _own_tensors(module).items():
        if (key := prefix + name) in state:
            state[key] = _as_loaded(
                key, state[key], adopted(x.detach(), None) if type(x) is DTensor else x, name, places
            )


def watch_module(module: torch.nn.Module) -> None:
    module.register_state_dict_post_hook(_note_places)
    module.register_load_state_dict_pre_hook(_prepare_module_state)


def _prepare_optimizer_state(optimizer: torch.optim.Optimizer, state: dict[str, Any]) -> dict[str, Any]:
    numbers = [number for group in state["param_groups"] for number in group["params"]]
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    prepared = dict(state["state"])
    for number, parameter in zip(numbers, parameters):
        if number in prepared:
            moments = prepared[number].items()
            prepared[number] = {key: _as_loaded(f"the optimizer's {key}", x, parameter) for key, x in moments}
    return {**state, "state": prepared}


def _watch_optimizer(optimizer: Any) -> None:
    if not hasattr(optimizer, "_tesseral_hook"):
        optimizer._tesseral_hook = optimizer.register_load_state_dict_pre_hook(_prepare_optimizer_state)


Sharded.on_optimizer = staticmethod(_watch_optimizer)
