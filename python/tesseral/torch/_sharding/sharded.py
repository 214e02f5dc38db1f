"""What the two kinds of sharded tensor share. Each operation on one gives the dense model's result, or an error."""

import collections
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from ..._errors import error
from .callers import caller_in
from .cuts import ShardPlan

_COPIES = "_to_copy alias clone copy_ detach fill_ zero_ empty_like full_like ones_like zeros_like masked_fill_ where"
_FILLS = "bernoulli_ cauchy_ exponential_ geometric_ log_normal_ normal_ random_ uniform_"
_COPY_NAMES = frozenset(_COPIES.split())
_RANDOM_NAMES = frozenset([*_FILLS.split(), "rand_like", "randint_like", "randn_like"])
_LIST_REDUCTIONS = ("_foreach_norm", "_foreach_max", "_foreach_powsum", "_foreach_mm")

USED_PLACE, STORED_PLACE = "_tesseral_place", "_tesseral_stored_place"
"""The attributes by which a shard in a file says where it belongs."""


def tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def map_tensors(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, Tensor):
        return change(value)
    if isinstance(value, dict):
        return {key: map_tensors(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map_tensors(change, item) for item in value)
    return value


def name_of(operation: Any) -> str:
    return str(operation.overloadpacket.__name__)


def written_by(operation: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    name = name_of(operation)
    is_in_place = name.startswith("__i") if name.endswith("__") else name.endswith("_")
    return arguments[0] if is_in_place else keywords.get("out")


class Sharded(Tensor if TYPE_CHECKING else object):  # type: ignore[misc]
    """A tensor of which this rank stores a part. `_plan` is that of its parameter, if it still has that form."""

    _plan: ShardPlan | None = None
    _is_gathered_view = False
    """Whether it stands for a view of other ranks' entries, which a write would never reach."""
    on_optimizer: Callable[[Any], None]
    """Called with each optimizer that is given such a tensor."""

    # Each kind has these.

    def _stored(self) -> Tensor:
        """Outside any graph."""
        raise NotImplementedError

    def _store(self, stored: Tensor) -> None:
        raise NotImplementedError

    def _like(self, stored: Tensor) -> Any:
        raise NotImplementedError

    def _whole_shape(self) -> list[int]:
        raise NotImplementedError

    def _take(self, whole: Tensor) -> Tensor:
        """What this rank stores of a whole tensor."""
        raise NotImplementedError

    def _beside(self, other: Tensor) -> Tensor | None:
        """The entries of another operand that meet the stored ones, if this rank has them."""
        raise NotImplementedError

    def _counted(self) -> Tensor:
        """The stored entries, where each of the whole tensor is on just one of the ranks of `_from_all_ranks`."""
        raise NotImplementedError

    def _from_all_ranks(self, number: Tensor) -> Tensor:
        raise NotImplementedError

    def _ranks_key(self) -> Any:
        """Equal for tensors whose `_from_all_ranks` has the same ranks."""
        raise NotImplementedError

    def _run_on_whole(self, operation: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        """For an operation that needs more than the stored entries."""
        raise NotImplementedError

    @classmethod
    def __torch_dispatch__(cls, operation: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords, name = keywords or {}, name_of(operation)
        shards = [x for x in tensors_in((arguments, keywords)) if isinstance(x, Sharded)]
        written = written_by(operation, arguments, keywords)
        if any(isinstance(x, Sharded) and x._is_gathered_view for x in tensors_in(written)):
            raise refusal("writing to a slice along a divided dimension")
        with torch.no_grad():
            result: Any = NotImplemented
            if name == "_amp_foreach_non_finite_check_and_unscale_":
                _unscale(operation, arguments, shards)
                return None
            if name == "_foreach_norm":
                result = [torch.linalg.vector_norm(x, *arguments[1:2], **keywords) for x in arguments[0]]
            elif name.startswith(("_foreach_", "_fused_")) and name not in _LIST_REDUCTIONS:
                result = _run_on_lists(operation, arguments, keywords)
            elif torch.Tag.nondeterministic_seeded in operation.tags:
                result = _draw(operation, arguments, keywords)
            elif name == "index_put_" and _is_masked_fill(*arguments):
                result = _run_on_entries(
                    Tensor.masked_fill_, (arguments[0], *arguments[1], arguments[2]), {}, arguments[0]
                )
            elif operation.is_view and shards[0]._is_gathered_view:
                pass
            elif torch.Tag.pointwise in operation.tags or name in _COPY_NAMES:
                result = _run_on_entries(operation, arguments, keywords, written)
            elif name in ("view", "expand") and list(arguments[1]) == list(shards[0].shape):
                result = shards[0]._like(shards[0]._stored().detach())
            elif name == "new_empty" and list(arguments[1]) == list(shards[0].shape):
                result = shards[0]._like(operation(shards[0]._stored(), shards[0]._stored().shape, **keywords))
            return shards[0]._run_on_whole(operation, arguments, keywords) if result is NotImplemented else result

    @property
    def data(self) -> Any:
        return self.detach()

    @data.setter
    def data(self, value: Tensor) -> None:
        """PyTorch's own setter would leave the stored entries as they are. An earlier `.data` keeps the old ones."""
        has_local_shape = list(self.shape) != self._whole_shape()
        is_alike = (value.dtype, value.device, value.shape) == (self.dtype, self.device, self.shape)
        stored = self._beside(value.detach()) if is_alike else None
        if stored is None or (has_local_shape and caller_in("torch.nn.utils")):
            raise refusal("setting .data")
        self._store(stored.detach().contiguous())

    def storage(self) -> Any:
        """safetensors asks for this, when it finds no memory."""
        remedy = (
            "save whole tensors from each layer's full_state_dict(), or from get_model_state_dict with full_state_dict"
        )
        raise error("invalid_argument", f"this tensor is divided over ranks, and has no storage; {remedy}")

    def __hash__(self) -> int:
        """This is all that these two tools ask of a parameter."""
        if (adding := caller_in("torch.optim.optimizer", 2)) and adding.f_code.co_name == "add_param_group":
            Sharded.on_optimizer(adding.f_locals["self"])
        if (saving := caller_in("torch.distributed.checkpoint.state_dict", 2)) and saving.f_back:
            wants_whole = getattr(saving.f_back.f_locals.get("options"), "full_state_dict", False)
            if wants_whole and saving.f_back.f_code.co_name.startswith("get_") and not hasattr(self, "full_tensor"):
                raise refusal("full_state_dict=True")
        return id(self)

    def _marked(self, plan: ShardPlan) -> Tensor:
        """For a file: an ordinary tensor that knows its place, so that reading it needs no class of Tesseral's."""
        marked = self._stored().detach()
        setattr(marked, STORED_PLACE if plan.moving else USED_PLACE, plan.place(marked.shape, stored=True))
        # torch.distributed.checkpoint fails to call this, and so does not take a loaded shard for a replica.
        marked.__create_write_items__ = collections.OrderedDict()  # type: ignore[attr-defined]
        return marked

    def __deepcopy__(self, memo: Any) -> Any:
        copied = self.detach().clone()
        if isinstance(self, torch.nn.Parameter):
            copied = torch.nn.Parameter(copied)
        return memo.setdefault(id(self), copied.requires_grad_(self.requires_grad))


def refusal(what: str) -> Exception:
    problem = f"{what} would take a rank's shard for the whole tensor"
    ways = "use tesseral.torch.local_part(x) for this rank's entries, or a layer's full_state_dict() for all"
    return error("invalid_argument", f"{problem}; {ways}. On torch.distributed groups, more of PyTorch's tools work")


def whole_norm(x: Sharded, order: float, dtype: torch.dtype | None = None) -> Tensor:
    """The same on all ranks. Collective."""
    counted = x._counted()
    dtype = (dtype or counted.dtype).to_real()
    wide = torch.promote_types(counted.dtype, torch.promote_types(dtype, torch.float32))
    nothing = torch.full((), 0.0 if order >= 0 else torch.inf, dtype=wide.to_real(), device=counted.device)
    norms = x._from_all_ranks(torch.linalg.vector_norm(counted, order, dtype=wide) if counted.numel() else nothing)
    total: Tensor = norms.sum() if order == 0 else torch.linalg.vector_norm(norms, order)
    return total.to(counted.device, dtype)


def _stored_operands(operands: Sequence[Tensor]) -> tuple[Sharded | None, list[Any]]:
    """The first shard among the operands of one elementwise operation, and this rank's entries of each."""
    like = next((x for x in operands if isinstance(x, Sharded)), None)
    return like, [x if like is None else like._beside(x) for x in operands]


def _is_masked_fill(x: Tensor, indices: Sequence[Any], value: Tensor, accumulates: bool = False) -> bool:
    """Whether an index_put_ is `x[mask] = number`."""
    is_mask = len(indices) == 1 and indices[0].dtype == torch.bool and indices[0].shape == x.shape
    return is_mask and value.dim() == 0 and not accumulates


def _run_on_entries(operation: Any, arguments: Any, keywords: dict[str, Any], written: Any) -> Any:
    like, stored = _stored_operands(list(tensors_in((arguments, keywords))))
    if like is None or any(x is None for x in stored) or not isinstance(written, Sharded | None):
        return NotImplemented
    remaining = iter(stored)
    arguments, keywords = map_tensors(lambda _: next(remaining), (arguments, keywords))
    result = operation(*arguments, **keywords)
    return map_tensors(like._like, result) if written is None else written


def _run_on_lists(operation: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
    """The lists' entries with one index belong together, and may be those of a plain parameter."""
    lists = [
        at
        for at, value in enumerate(arguments)
        if isinstance(value, list | tuple) and any(True for _ in tensors_in(value))
    ]
    rows = [_stored_operands(operands) for operands in zip(*(arguments[at] for at in lists))]
    writes_plain = any(like is not None and not isinstance(x, Sharded) for (like, _), x in zip(rows, arguments[0]))
    if any(x is None for _, stored in rows for x in stored) or (writes_plain and name_of(operation).endswith("_")):
        return NotImplemented
    columns = dict(zip(lists, zip(*(stored for _, stored in rows))))
    scalar = next(like for like, _ in rows if like is not None)._beside
    given = [list(columns[at]) if at in columns else map_tensors(scalar, value) for at, value in enumerate(arguments)]
    results = operation(*given, **keywords)
    return results and [x if like is None else like._like(x) for (like, _), x in zip(rows, results)]


def _draw(operation: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
    """Each rank draws the whole tensor. So shards differ, replicas agree, and generators stay in step."""
    x = arguments[0]
    if name_of(operation) not in _RANDOM_NAMES or len(list(tensors_in((arguments, keywords)))) > 1:
        raise refusal(str(operation))
    stored = x._take(operation(x._stored().new_empty(x._whole_shape()), *arguments[1:], **keywords))
    if written_by(operation, arguments, keywords) is None:
        return x._like(stored)
    x._stored().copy_(stored)
    return x


def _unscale(operation: Any, arguments: Any, shards: Sequence[Sharded]) -> None:
    """For GradScaler: all ranks find an overflow if one does."""
    operation(*map_tensors(lambda x: x._stored() if isinstance(x, Sharded) else x, arguments))
    found = arguments[1]
    for shard in {x._ranks_key(): x for x in shards}.values():
        found.copy_(shard._from_all_ranks(found.reshape(())).max())


class _Stored(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Sharded) -> Tensor:
        context.like = x.detach()
        return x._stored().view_as(x._stored())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        return context.like._like(gradient.contiguous())


@torch.compiler.allow_in_graph
def stored_part(x: Tensor) -> Tensor:
    """This rank's entries, with a gradient. A plain tensor is its own."""
    if isinstance(x, Sharded):
        return _Stored.apply(x) if torch.is_grad_enabled() and x.requires_grad else x._stored()
    return x.to_local() if hasattr(x, "to_local") else x
