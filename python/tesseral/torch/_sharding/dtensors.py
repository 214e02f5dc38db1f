"""A parameter on torch.distributed groups: a DTensor that also serves beside plain parameters."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor

from .callers import caller_in
from .cuts import ShardPlan
from .sharded import Sharded, map_tensors, name_of, refusal, tensors_in, whole_norm, written_by

_RULES = torch.library.Library("aten", "FRAGMENT")
_GRADIENT: Any = Tensor.grad


class ShardedTensor(Sharded, DTensor):  # type: ignore[misc]
    """It adds to a DTensor what models with plain layers, or on CPUs, need.

    A reduction to one number gives a plain tensor. In elementwise operations, a plain tensor of the whole's shape is a
    replica. Random fills give the dense tensor's values. Other operations run on the gathered tensors, since a
    DTensor's own rules lose some writes.
    """

    @staticmethod
    def of(stored: Tensor, plan: ShardPlan, is_divided: bool = True) -> "ShardedTensor":
        """Without `is_divided`, each rank of the plan has all of it."""
        shape = plan.whole_shape(stored.shape) if is_divided else stored.shape
        placements = [Shard(dim) if is_divided else Replicate() for dim in plan.mesh_dims]
        strides = torch.empty(shape, device="meta").stride()
        made = DTensor.from_local(stored, plan.mesh, placements, shape=torch.Size(shape), stride=strides)
        if type(adopted(made, plan if is_divided else None).detach()) is not ShardedTensor:
            _claim_operations()
        return adopted(made, plan if is_divided else None)

    def _stored(self) -> Tensor:
        return self._local_tensor

    def _store(self, stored: Tensor) -> None:
        self._local_tensor = stored

    def _ordinary(self, stored: Tensor | None = None) -> Any:
        """An ordinary DTensor on the same memory, or on other memory of the same form."""
        return DTensor(self._stored() if stored is None else stored, self._spec, requires_grad=False)

    def _like(self, stored: Tensor) -> Any:
        if stored.dtype == self.dtype:
            return adopted(self._ordinary(stored), self._plan)
        # from_local would move the entries to the mesh's device.
        on_meta = torch.empty_like(stored, device="meta")
        form = DTensor.from_local(on_meta, self.device_mesh, self.placements, shape=self.shape, stride=self.stride())
        return adopted(form, self._plan)._like(stored)

    def _whole_shape(self) -> list[int]:
        return list(self.shape)

    def _take(self, whole: Tensor) -> Tensor:
        if self._plan is not None:
            return self._plan.take(whole)
        return distribute_tensor(whole, self.device_mesh, self.placements, src_data_rank=None).to_local()

    def _beside(self, other: Tensor) -> Tensor | None:
        if other is self:
            return self._stored()
        if isinstance(other, DTensor) and other.shape == self.shape and _is_replica(other):
            return self._take(other.to_local())
        if not isinstance(other, DTensor):
            return other if other.dim() == 0 else (self._take(other) if other.shape == self.shape else None)
        if other.dim() == 0:
            return other.full_tensor()
        is_alike = (other.shape, other.placements, other.device_mesh) == (self.shape, self.placements, self.device_mesh)
        return other.to_local() if is_alike else None

    def _counted(self) -> Tensor:
        return self._stored()

    def _dividing_groups(self) -> list[Any]:
        return [self.device_mesh.get_group(dim) for dim, way in enumerate(self.placements) if not way.is_replicate()]

    def _from_all_ranks(self, number: Tensor) -> Tensor:
        numbers = number.to(self.device_mesh.device_type)
        for group in self._dividing_groups():
            parts = [torch.empty_like(numbers) for _ in range(group.size())]
            dist.all_gather(parts, numbers, group)
            numbers = torch.stack(parts)
        return numbers

    def _ranks_key(self) -> Any:
        return tuple(self._dividing_groups())

    def _run_on_whole(self, operation: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        name, written = name_of(operation), written_by(operation, arguments, keywords)
        if name == "linalg_vector_norm" and not any(arguments[2:]) and written is None:
            return whole_norm(self, arguments[1] if arguments[1:] else 2, keywords.get("dtype"))
        if name == "view_as_real":
            shape = torch.Size([*self.shape, 2])
            strides = torch.empty(shape, device="meta").stride()
            parts = operation(self._stored())
            return self._view(DTensor.from_local(parts, self.device_mesh, self.placements, shape=shape, stride=strides))
        if torch.Tag.inplace_view in operation.tags:
            raise refusal(str(operation))
        operands = list(tensors_in((arguments, keywords)))
        # DistributedDataParallel keeps whole tensors in its buckets. It only reads the view that it takes for them.
        is_for_bucket = name == "view" and bool(caller_in("torch.distributed.utils") or caller_in("torch.nn.parallel"))
        gives_plain = is_for_bucket or name in ("equal", "allclose", "_local_scalar_dense")
        has_plain = any(not isinstance(x, DTensor) and x.dim() > 0 for x in operands)
        has_foreign = any(type(x) is DTensor for x in operands)
        # A plain input, as of an embedding, may be a rank's own. A DTensor's rules refuse it.
        if written is None and not gives_plain and (operation.is_view or has_plain or has_foreign or name == "sum"):
            ordinary = map_tensors(_as_ordinary, (arguments, keywords))
            return map_tensors(self._view if operation.is_view else _reduced, operation(*ordinary[0], **ordinary[1]))
        wholes = {id(x): _whole(x) for x in operands}
        whole = map_tensors(lambda x: wholes[id(x)], (arguments, keywords))
        result = operation(*whole[0], **whole[1])
        if written is None:
            return result if gives_plain else map_tensors(self._divided, result)
        for x in tensors_in(written):
            if isinstance(x, DTensor):
                x.to_local().copy_(adopted(_as_ordinary(x).detach(), getattr(x, "_plan", None))._take(wholes[id(x)]))
        return result if result is None else written

    def _divided(self, whole: Tensor) -> Tensor:
        """As this tensor is, if it has that shape."""
        if whole.dim() == 0:
            return whole
        if whole.shape == self.shape:
            return self._like(self._take(whole))  # type: ignore[no-any-return]
        return adopted(DTensor.from_local(whole, self.device_mesh), None)

    def _view(self, x: Any) -> Tensor:
        replicas = [[way.is_replicate() for way in tensor.placements] for tensor in (x, self)]
        view = adopted(x, None)
        view._is_gathered_view = self._is_gathered_view or replicas[0] != replicas[1]
        return view

    def tolist(self) -> Any:
        """A DTensor refuses these two, even where each rank has all entries."""
        return (self._stored() if _is_replica(self) else self._ordinary()).tolist()

    def numpy(self, *, force: bool = False) -> Any:
        return (self.to_local() if _is_replica(self) else self._ordinary()).numpy(force=force)

    def redistribute(self, *arguments: Any, **keywords: Any) -> Any:
        """A gathered uneven tensor has gaps, which safetensors refuses and a broadcast garbles."""
        return DTensor.redistribute(self, *arguments, **keywords).clone()

    @property
    def grad(self) -> Any:
        """FSDP assigns ordinary DTensors, and a compiled graph's have no plan."""
        gradient = _GRADIENT.__get__(self)
        is_alike = isinstance(gradient, DTensor) and gradient.placements == self.placements
        return adopted(gradient, self._plan) if is_alike else gradient

    @grad.setter
    def grad(self, gradient: Any) -> None:
        _GRADIENT.__set__(self, gradient)

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self._plan is not None:
            return self._marked(self._plan).__reduce_ex__(protocol)
        return (self._stored().detach() if _is_replica(self) else self._ordinary()).__reduce_ex__(protocol)

    @staticmethod
    def __tensor_unflatten__(*form: Any) -> "ShardedTensor":
        return adopted(DTensor.__tensor_unflatten__(*form), None)


def _claim_operations() -> None:
    """PyTorch up to 2.11 skips the __torch_dispatch__ of a DTensor's subclass, but follows a rule per operation."""
    # The namespace lists only the operations that have been named so far.
    for name in {*torch.ops.aten, *dir(torch), *dir(Tensor)}:
        packet: Any = getattr(torch.ops.aten, name, None)
        for overload in packet.overloads() if hasattr(packet, "overloads") else []:
            rule = Sharded.__torch_dispatch__.__func__  # type: ignore[attr-defined]
            torch.library.register_torch_dispatch(getattr(packet, overload), ShardedTensor, rule, lib=_RULES)


def adopted(x: Any, plan: ShardPlan | None) -> ShardedTensor:
    """The same object, which must have no partial placement."""
    x.__class__ = ShardedTensor
    x._plan = plan
    made: ShardedTensor = x
    return made


def _as_ordinary(x: Tensor) -> Any:
    return x._ordinary() if isinstance(x, ShardedTensor) else x


def _is_replica(x: DTensor) -> bool:
    return all(way.is_replicate() for way in x.placements)


def _whole(x: Tensor) -> Tensor:
    return _as_ordinary(x).full_tensor().contiguous() if isinstance(x, DTensor) else x


def _reduced(x: Tensor) -> Tensor:
    """Without any partial sums, and plain if it is one number."""
    if not isinstance(x, DTensor):
        return x
    if x.dim() == 0:
        return x.full_tensor()
    return adopted(x.redistribute(placements=[Replicate() if way.is_partial() else way for way in x.placements]), None)
