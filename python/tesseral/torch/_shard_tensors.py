"""The values of a state dict that are shards. They say where they belong, so that nothing takes them for replicas."""

import collections
import itertools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from .._errors import error

Place = tuple[tuple[int, tuple[tuple[int, int], ...]], ...]
"""For each dimension, the whole extent and this rank's runs as (first, count). The runs lie end to end, and padding may
follow them. It is plain data, which torch.load accepts with weights_only."""


def describe(place: Place) -> str:
    parts = ["+".join(f"{first}:{first + count}" for first, count in runs) or "none" for _, runs in place]
    return f"[{', '.join(parts)}] of {[extent for extent, _ in place]}"


def place_of(value: Any) -> Place | None:
    return getattr(value, "_tesseral_place", None)


def _boxes(place: Place) -> Iterator[tuple[torch.Size, tuple[slice, ...]]]:
    """Each box's offsets in the whole tensor, and its slices of the shard."""
    by_dim = []
    for _, runs in place:
        ends = itertools.accumulate(count for _, count in runs)
        by_dim.append([(first, slice(end - count, end)) for (first, count), end in zip(runs, ends) if count])
    for box in itertools.product(*by_dim):
        yield torch.Size(first for first, _ in box), tuple(part for _, part in box)


class PlacedShard(Tensor):
    """On torch.distributed groups. Like a DTensor, it has the whole tensor's shape, and `to_local()` is the shard."""

    _local: Tensor
    _tesseral_place: Place

    @staticmethod
    def __new__(cls: Any, local: Tensor, place: Place) -> Any:
        shape = [extent for extent, _ in place]
        made = Tensor._make_wrapper_subclass(cls, shape, dtype=local.dtype, device=local.device)
        made._local, made._tesseral_place = local, place
        return made

    def to_local(self) -> Tensor:
        return self._local

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    @classmethod
    def __torch_dispatch__(cls, operation: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:  # type: ignore[override]
        """Copies and pointwise arithmetic work on shards of one place."""
        aten, first = torch.ops.aten, arguments[0]
        if operation is aten.new_empty.default and list(arguments[1]) == list(first.shape):
            return cls(operation(first._local, first._local.shape, **(keywords or {})), first._tesseral_place)
        tensors = [x for x in tree_leaves((arguments, keywords)) if isinstance(x, Tensor) and x.dim() > 0]
        places = {x._tesseral_place if isinstance(x, cls) else None for x in tensors}
        copies = (aten._to_copy, aten.copy_, aten.detach, aten.empty_like, aten.zeros_like, aten.zero_, aten.fill_)
        if len(places) > 1 or not (torch.Tag.pointwise in operation.tags or operation.overloadpacket in copies):
            problem = f"{operation} cannot take a shard of a tensor that is divided over ranks"
            raise error("invalid_argument", f"{problem}; use its to_local(), or torch.distributed.checkpoint")
        place: Any = places.pop()
        local_arguments, local_keywords = tree_map_only(cls, cls.to_local, (arguments, keywords or {}))
        result = operation(*local_arguments, **local_keywords)
        if operation._schema.is_mutable:
            return (keywords or {}).get("out", first)
        return tree_map_only(Tensor, lambda local: cls(local, place), result)

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A file gets an ordinary tensor that knows its place, so reading it needs no class of Tesseral's."""
        return local_shard(self._local, self._tesseral_place).__reduce_ex__(protocol)

    def __deepcopy__(self, memo: Any) -> Any:
        return self.clone()

    def __repr__(self, *, tensor_contents: Any = None) -> str:  # type: ignore[override]
        return f"PlacedShard({describe(self._tesseral_place)}, {self._local})"

    # The three methods that torch.distributed.checkpoint looks for.

    def __create_chunk_list__(self) -> list[Any]:
        from torch.distributed.checkpoint.metadata import ChunkStorageMetadata

        boxes = _boxes(self._tesseral_place)
        return [ChunkStorageMetadata(offsets, self._local[slices].shape) for offsets, slices in boxes]

    def __create_write_items__(self, key: str, _: Any) -> list[Any]:
        from torch.distributed.checkpoint.metadata import MetadataIndex, TensorProperties
        from torch.distributed.checkpoint.planner import TensorWriteData, WriteItem, WriteItemType

        properties = TensorProperties.create_from_tensor(self._local)
        return [
            WriteItem(
                MetadataIndex(key, chunk.offsets),
                WriteItemType.SHARD,
                tensor_data=TensorWriteData(chunk, properties, self.shape),
            )
            for chunk in self.__create_chunk_list__()
        ]

    def __get_tensor_shard__(self, index: Any) -> Tensor:
        return self._local[dict(_boxes(self._tesseral_place))[index.offset]]


class _RefusalToSave:
    """torch.distributed.checkpoint calls this in place of a method. A file gets plain data for it."""

    def __call__(self, key: str, _: Any) -> None:
        problem = f"{key} is a rank's own shard, as on an MPI group, and would be taken for a replica"
        raise error("invalid_argument", f"{problem}; save each rank's state with torch.save, or full_state_dict()")

    def __deepcopy__(self, memo: Any) -> "_RefusalToSave":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return collections.OrderedDict, ()


def local_shard(local: Tensor, place: Place | None) -> Tensor:
    """On MPI groups, and in files. It is an ordinary tensor, as in release 0.1, with its place in an attribute."""
    marked = local.detach()
    marked.__dict__.update(_tesseral_place=place, __create_write_items__=_RefusalToSave())
    return marked


def take_local(key: str, value: Any, stated: Place | None, own: Place) -> Any:
    """The ordinary tensor of a saved shard. What states no place, as release 0.1's shards do, is taken on trust."""
    stated = place_of(value) or stated
    if stated is not None and stated != own:
        problem = f"{key} is the shard {describe(stated)}, and this rank holds {describe(own)}"
        raise error("invalid_argument", f"{problem}; give each rank its own state")
    if not isinstance(value, PlacedShard):
        return value if place_of(value) is None else value.detach()
    # A checkpoint of the whole tensor has nothing for the padding.
    local = value.to_local()
    for dim, (_, runs) in enumerate(own):
        held = sum(count for _, count in runs)
        local.narrow(dim, held, local.shape[dim] - held).zero_()
    return local
