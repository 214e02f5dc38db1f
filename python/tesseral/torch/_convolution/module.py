"""The spectral convolution as a module, whose weight is a shard."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from ... import collectives
from ..._errors import error
from ..._group import Group, Mesh
from ..._native import CallKind, Partition, Sharding
from ..._options import integer
from .._collectives import numbers_from_each_rank
from .._sharding.cuts import Cut, Part, ShardPlan
from .._sharding.parameters import SeededOwner, as_shard
from .._sharding.sharded import stored_part
from .._sharding.states import watch_module
from .._sht.any_grid import Analysis, Synthesis
from .._sht.like_harmonics import InverseRealSHT, RealSHT, building_on
from .._sht.operators import as_input
from . import operators
from .operators import ConvolutionPlan


def obstacle(analysis: Any, synthesis: Any) -> str | None:
    """Why a convolution cannot stand for a product between these two modules, if it cannot."""
    for argument, given, kinds in (
        ("analysis", analysis, (Analysis, RealSHT)),
        ("synthesis", synthesis, (Synthesis, InverseRealSHT)),
    ):
        if not isinstance(given, kinds):
            names = " or ".join(kind.__name__ for kind in kinds)
            return f"{argument} is a {type(given).__name__}; it must be Tesseral's {names}"
        if given._plan.drops_orders:
            return f"{argument} has orders past half of its longitudes; lower its mmax"
    if analysis._plan.scale != synthesis._plan.scale:
        return "analysis and synthesis have different norms"
    return None


class SpectralConv(SeededOwner):
    """`analysis`, then b[o, l, m] = sum over i of a[i, l, m] W[l, i, o] within each group, then `synthesis`.

    The two are Tesseral's modules of scalars, with one truncation and mesh, and many convolutions may share them. x is
    [..., in_channels, lat, lon], or [..., in_channels, points], and y has `out_channels`. The weight is real [degrees,
    groups, inputs of a group, outputs of a group], with a last dimension of 2 if it stands for complex numbers. Without
    a `seed`, rank 0 draws one from PyTorch's generator.

    On a mesh, construction and both passes are collective. The weight's degrees are divided as the coefficients' are,
    and its gradient is summed over the ranks that share it. With a `mesh` whose other axes are the transforms', the
    channels are divided over its `channel_axis`. Transforms that do not fit each other, and any other bad argument,
    shape or dtype, raise tesseral.Error.
    """

    _shards: ShardPlan | None = None

    def __init__(
        self,
        analysis: Analysis | RealSHT,
        synthesis: Synthesis | InverseRealSHT,
        in_channels: int,
        out_channels: int,
        *,
        groups: int = 1,
        complex_weights: bool = True,
        mesh: Mesh | None = None,
        channel_axis: str | None = None,
        dtype: torch.dtype | None = None,
        device: Any = None,
        seed: int | None = None,
    ) -> None:
        super().__init__()
        with building_on(mesh or getattr(analysis, "mesh", None), self):
            if problem := obstacle(analysis, synthesis):
                raise error("invalid_argument", problem)
            if (mesh is None) != (channel_axis is None):
                raise error("invalid_argument", "one of mesh and channel_axis is given; give both or neither")
            if not (dtype := dtype or torch.get_default_dtype()).is_floating_point:
                raise error("dtype_mismatch", f"dtype is {dtype}; it must be real, even with complex_weights")
            sizes = integer("in_channels", in_channels), integer("out_channels", out_channels)
            options: dict[str, Any] = {"groups": integer("groups", groups), "complex_weights": bool(complex_weights)}
            channels = None if mesh is None or mesh.size(str(channel_axis)) == 1 else mesh.group(channel_axis)
            if channels is not None:
                options["channel_axis"] = channel_axis
            self._plan = ConvolutionPlan.of(
                analysis._plan.name, synthesis._plan.name, sizes, options, None if channels is None else mesh
            )
        self.analysis, self.synthesis = analysis, synthesis
        self.in_channels, self.out_channels, self.groups = *sizes, groups
        self.input_channels, self.output_channels = self._plan.first.input_channels, self._plan.first.output_channels
        """Those that x and y have on this rank."""
        self._divide(channels)
        shape = [*self._plan.first.weight_block.stored, *[2] * self._plan.is_complex]
        is_meta = torch.empty(0, device=device).is_meta
        if (mesh or analysis.mesh) is not None and not is_meta:
            device = self._group.device
        if self._shards is None:
            weight = torch.empty(shape, dtype=dtype, device=device)
        else:
            stored = torch.empty(self._shards.local_shape(shape, stored=True), dtype=dtype, device=device)
            weight = as_shard(stored, self._shards)
            watch_module(self)
        self.weight = torch.nn.Parameter(weight)
        self._waiting_seed = seed if is_meta else None
        self.reset_parameters(seed)

    @property
    def _group(self) -> Group:
        return self._plan.first._group

    def _divide(self, channels: Group | None) -> None:
        first = self._plan.first
        sphere, block = first.source.mesh, first.weight_block
        degrees = None if first.source.coefficient_layout.is_packed else sphere.group(next(iter(sphere.axes)))
        cuts = []
        for dim, group in ((0, degrees), (1 if self.groups > 1 else 2, channels)):
            if group is not None and group.size > 1:
                rows = numbers_from_each_rank(group, [block.offset[dim], block.count[dim], block.stored[dim]])
                parts = tuple(Part(((offset, count),), stored) for offset, count, stored in rows)
                cuts.append(Cut(dim, group, first.whole_weight_shape[dim], parts))
        self._shards = ShardPlan.of(cuts) if cuts else None

    def _numbers(self, weight: Tensor) -> Tensor:
        """As the products take it."""
        weight = weight.float() if weight.dtype in (torch.float16, torch.bfloat16) else weight
        if not self._plan.is_complex:
            return weight
        return torch.view_as_complex(weight if weight.stride(-1) == 1 else weight.contiguous())

    def _whole(self, used: Tensor) -> Tensor:
        for cut in self._shards.cuts if self._shards else ():
            counts = [part.runs[0][1] for part in cut.used]
            own = used.narrow(cut.dim, 0, counts[cut.group.rank])
            used = collectives.gather(cut.group, own, Sharding(cut.dim, Partition.from_counts(counts)))
        return used

    @torch.no_grad()
    def reset_parameters(self, seed: int | None = None) -> None:
        """Uniform, with the variance of torch.nn.Linear's weight. Any mesh gives the same whole weight. Collective."""
        if self.weight.is_meta:
            return
        first = self._plan.first
        used = torch.empty(
            first.weight_block.stored, dtype=getattr(torch, first.weight_dtype), device=self._group.device
        )
        first.initialize(used, "kaiming_uniform", self._shared_seed(self._group, seed))
        used = torch.view_as_real(used) if self._plan.is_complex else used
        if getattr(self.weight, "_plan", None) is self._shards and self._shards is not None:
            stored_part(self.weight).copy_(self._shards.to_stored(used))
            torch.autograd.graph.increment_version(self.weight)
        else:
            # FSDP divides the weight further.
            self._assign({"weight": self._whole(used)})

    @torch.no_grad()
    def load_full_state_dict(self, state: Mapping[str, Tensor]) -> None:
        """Takes this rank's shard from the state of the serial module. Not collective."""
        shape = *self._plan.first.whole_weight_shape, *[2] * self._plan.is_complex
        with self._group._together("load_full_state_dict", CallKind.local):
            self._load_wholes(state, {"weight": shape})

    @torch.no_grad()
    def full_state_dict(self) -> dict[str, Tensor]:
        """The state of the serial module, on every rank. Collective."""
        weight: Any = self.weight
        if hasattr(weight, "device_mesh"):
            return {"weight": weight.full_tensor().clone()}
        return {"weight": self._whole(stored_part(weight).detach()).clone()}

    def forward(self, x: Tensor) -> Tensor:
        """From this rank's `input_channels` of x to its `output_channels` of y. Collective on a mesh."""
        plan = self._plan
        weight: Tensor = self.weight
        x = as_input(plan, x)
        lines = plan.lines[1 if x.is_cuda else 0]
        spectra = operators.transform(x, plan.name, "analysis", lines)
        if self._shards is not None:
            weight = self._shards.to_used(stored_part(weight))
        spectra = operators.mix(spectra, self._numbers(weight), plan.name, True)
        y: Tensor = operators.transform(spectra, plan.name, "synthesis", lines)
        return y

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}, groups={self.groups}, complex_weights={self._plan.is_complex}"
