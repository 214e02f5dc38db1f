"""A parameter on MPI groups. It has its shard's shape, so PyTorch must be kept from taking it for the whole."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..._errors import error
from .callers import caller_in
from .cuts import ShardPlan, describe
from .sharded import USED_PLACE, Sharded, map_tensors, name_of, refusal, stored_part, whole_norm


class LocalShard(Sharded, Tensor):
    """Elementwise operations and fills work on it. Whatever would need other ranks' entries is an error."""

    _local: Tensor
    _plan: ShardPlan

    @staticmethod
    def __new__(cls: Any, local: Tensor, plan: ShardPlan) -> Any:
        made = Tensor._make_wrapper_subclass(cls, local.shape, local.stride(), dtype=local.dtype, device=local.device)
        made._local, made._plan = local, plan
        return made

    @classmethod
    def __torch_dispatch__(cls, operation: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:  # type: ignore[override]
        # Pruning counts a shard's entries by its shape. It restores the module if applying its mask fails.
        if name_of(operation) == "mul" and caller_in("torch.nn.utils.prune"):
            raise refusal("pruning")
        return super().__torch_dispatch__(operation, types, arguments, keywords)

    def to_local(self) -> Any:
        return stored_part(self)

    def _stored(self) -> Tensor:
        return self._local

    def _store(self, stored: Tensor) -> None:
        self._local = stored

    def _like(self, stored: Tensor) -> Any:
        if any(stored.shape[dim:][:1] != self.shape[dim:][:1] for dim in self._plan.dims):
            raise refusal("broadcasting")
        return LocalShard(stored, self._plan)

    def _whole_shape(self) -> list[int]:
        return self._plan.whole_shape(self.shape)

    def _take(self, whole: Tensor) -> Tensor:
        return self._plan.take(whole)

    def _beside(self, other: Tensor) -> Tensor | None:
        if not isinstance(other, LocalShard):
            stated = getattr(other, USED_PLACE, None)
        elif other._plan is self._plan and other.dim() == self.dim():
            return other._local
        else:
            stated, other = other._plan.place(other.shape, stored=True), other._local
        if stated is not None and stated != (own := self._plan.place(self.shape, stored=True)):
            raise error(
                "invalid_argument", f"an operand is the shard {describe(stated)}, and this rank holds {describe(own)}"
            )
        return other if other.dim() <= self.dim() else None

    def _counted(self) -> Tensor:
        return self._plan.counted(self._local)

    def _from_all_ranks(self, number: Tensor) -> Tensor:
        return self._plan.from_all_ranks(number)

    def _ranks_key(self) -> Any:
        return tuple(cut.group for cut in self._plan.cuts)

    def _run_on_whole(self, operation: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        name = name_of(operation)
        if name in ("view_as_real", "view_as_complex"):
            return self._like(operation(self._local))
        # A program's own norms may be meant as this rank's, and summed later. These callers mean the whole tensor's.
        if name == "linalg_vector_norm" and caller_in("torch.nn.utils.clip_grad"):
            return whole_norm(self, arguments[1] if arguments[1:] else 2, keywords.get("dtype"))
        if name == "any" and caller_in("torch.nn.init"):
            return self._from_all_ranks(self._counted().any().long()).any()
        if name in ("equal", "allclose", "is_same_size", "is_pinned") or caller_in("torch.testing"):
            local = map_tensors(lambda x: x._local if isinstance(x, LocalShard) else x, (arguments, keywords))
            return operation(*local[0], **local[1])
        raise refusal(str(operation))

    def size(self, dim: int | None = None) -> Any:
        """torch.nn.init takes a layer's fans from this."""
        shape = torch.Size(self._whole_shape()) if caller_in("torch.nn.init", 2) else self.shape
        return shape if dim is None else shape[dim]

    def numpy(self, *, force: bool = False) -> Any:
        return self.to_local().numpy(force=force)

    def tolist(self) -> Any:
        return self._local.tolist()

    def __create_write_items__(self, key: str, _: Any) -> None:
        """torch.distributed.checkpoint calls this to save, and the next one to load."""
        problem = f"{key} is a rank's own shard on an MPI group, and would be taken for a replica"
        raise error("invalid_argument", f"{problem}; save each rank's state with torch.save, or full_state_dict()")

    def __create_chunk_list__(self) -> None:
        raise refusal("torch.distributed.checkpoint")

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._marked(self._plan).__reduce_ex__(protocol)

    def __repr__(self, *, tensor_contents: Any = None) -> str:  # type: ignore[override]
        return f"LocalShard({describe(self._plan.place(self.shape, stored=True))}, {self._local})"

    def __tensor_flatten__(self) -> tuple[list[str], str]:
        return ["_local"], self._plan.name

    @staticmethod
    def __tensor_unflatten__(inner: dict[str, Tensor], plan: str, *_: Any) -> Any:
        return LocalShard(inner["_local"], ShardPlan.find(plan))
