"""A convolution's stages as operators, and the plan behind them.

The transforms are linear and the product is bilinear, so each derivative is made of the same three operators.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from ... import _native
from ..._arrays import on_huge_pages, stream_for, view
from ..._convolution import SpectralConvolution
from ..._errors import Error, error
from ..._group import ON_RANKS, Mesh
from ..._plans import ADJOINTS, TO_GRID, Plan
from .._operators.operator import Arguments, Operator, TangentSum, allows_tf32
from .._sht.plan import TransformPlan, real_dtype


class ConvolutionPlan(Plan):
    """`source` and `target` are the names of the transforms' plans. A `mesh` divides the channels."""

    def __init__(
        self, source: str, target: str, sizes: Sequence[int], options: dict[str, Any], mesh: Mesh | None = None
    ) -> None:
        self._ends = TransformPlan.find(source), TransformPlan.find(target)
        self._sizes, self._options, self._mesh = sizes, options, mesh
        self._convolutions: dict[tuple[Any, ...], SpectralConvolution] = {}
        self.first = self._convolution(torch.float32, torch.device("cpu"))
        self.is_complex = self.first.weight_dtype.startswith("complex")
        self.lines = self.first._native.spectra_lines(False), self.first._native.spectra_lines(True)
        """The first extent of the spectra, on a CPU and on a GPU."""
        self.channels = len(self.first.input_channels), len(self.first.output_channels)
        self._products_meet = mesh is not None and self.first.whole_weight_shape[1] == 1

    @staticmethod
    def of(
        source: str, target: str, sizes: Sequence[int], options: dict[str, Any], mesh: Mesh | None = None
    ) -> "ConvolutionPlan":
        facts = {"source": source, "target": target, "sizes": list(sizes), "options": options}
        if mesh is None and not source.startswith(ON_RANKS):
            return ConvolutionPlan.serial(**facts)
        # Equal modules share a plan, and so their compiled code.
        kept, key = TransformPlan.find(source).dependents, (repr(facts), mesh)
        if key not in kept:
            kept[key] = ConvolutionPlan.on_ranks(**facts, mesh=mesh)
        plan: ConvolutionPlan = kept[key]
        return plan

    def outline(self) -> str:
        return f"{self.channels} {self.first.weight_dtype} {self._ends[0].outline()} {self._ends[1].outline()}"

    def _convolution(self, dtype: torch.dtype, device: torch.device) -> SpectralConvolution:
        key = self._ends[0].key(dtype, device)
        if key not in self._convolutions:
            with self._on_all_spheres():
                source, target = (end.transform(end.key(dtype, device)) for end in self._ends)
            self._convolutions[key] = SpectralConvolution(
                source, target, *self._sizes, mesh=self._mesh, **self._options
            )
        return self._convolutions[key]

    @contextlib.contextmanager
    def _on_all_spheres(self) -> Iterator[None]:
        """Around what only the ranks with the same channels do together, so that a fault reaches the others too."""
        if self._mesh is None:
            yield
            return
        self._mesh.group().barrier()
        with self._mesh.group()._together("SpectralConv"):
            try:
                yield
            except Error as fault:
                fault._shared = False
                raise

    def allocate_transformed(self, x: Tensor, operation: str, lines: int) -> Tensor:
        end = 0 if operation.endswith("analysis") else 1
        fields = self.channels[end], *self._ends[end].grid_layout._stored
        real = real_dtype(x)
        if operation in TO_GRID:
            return x.new_empty((*x.shape[1:-1], *fields), dtype=real)
        if x.is_complex():
            raise error("dtype_mismatch", f"the input has dtype {x.dtype}; it must be real")
        if x.shape[-len(fields) :] != fields:
            raise error("shape_mismatch", f"the input has shape {list(x.shape)}; it must end in {list(fields)}")
        shape = lines, *x.shape[: -len(fields)], fields[0]
        return x.new_empty(shape, dtype=real.to_complex() if self.is_complex else real)

    def call(self, stage: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor | None], *values: Any) -> None:
        x = inputs[0]
        convolution = self._convolution(real_dtype(x), x.device)
        given = [view("the input", tensor.detach()) for tensor in inputs]
        results = [view("the output", None if tensor is None else on_huge_pages(tensor)) for tensor in outputs]
        with convolution._alone():
            getattr(convolution._native, stage)(*given, *results, *values, stream_for(x, None), allows_tf32(x))

    def share(self, fault: Exception, is_of_product: bool = False) -> None:
        """A product that needs no other rank fails alone. The others hear of it when they come to the synthesis."""
        if is_of_product and not self._products_meet and hasattr(fault, "_shared"):
            fault._shared = False
        self.first._group._share("forward", _native.CallKind.step, fault)


def _dense(spectra: Tensor) -> Tensor:
    return spectra.detach().contiguous().resolve_conj().resolve_neg()


class _ConvolutionOperator(Operator):
    def find(self, plan: str) -> ConvolutionPlan:
        return ConvolutionPlan.find(plan)

    def compute(self, *arguments: Any) -> Any:
        plan = self.find(arguments[self.tensors])
        try:
            results = self.allocate(*arguments)
            self.fill(plan, arguments, results)
        except Exception as fault:
            plan.share(fault, isinstance(self, _Mix))
            raise
        return results

    def fill(self, plan: ConvolutionPlan, arguments: Arguments, results: Any) -> None:
        raise NotImplementedError


class _Transform(_ConvolutionOperator):
    """Between fields and spectra, which are [lines, ..., channels]."""

    name = "convolution_transform"
    signature = "(Tensor x, str plan, str operation, int lines) -> Tensor"
    is_linear = True

    def allocate(self, x: Tensor, plan: str, operation: str, lines: int) -> Any:
        return self.find(plan).allocate_transformed(x, operation, lines)

    def fill(self, plan: ConvolutionPlan, arguments: Arguments, results: Any) -> None:
        x, _, operation, _ = arguments
        given = _dense(x) if operation in TO_GRID else x
        plan.call("transform", [given], [results], _native.ConvolutionTransform[operation])

    def gradients(self, arguments: Arguments, needed: Sequence[bool], *of_outputs: Tensor) -> Sequence[Tensor]:
        _, plan, operation, lines = arguments
        return [self(*of_outputs, plan, ADJOINTS[operation], lines)]

    def batched(self, count: int, dims: Sequence[int | None], arguments: Arguments) -> Any:
        x, plan, operation, lines = arguments
        if operation in TO_GRID:
            return self(x.movedim(dims[0], 1), plan, operation, lines)
        x = x.movedim(dims[0], 0)
        # The new dimension must not stand in for one that a sample lacks.
        self.allocate(x.new_empty(x.shape[1:], device="meta"), plan, operation, lines)
        return self(x, plan, operation, lines).movedim(1, 0)


class _Mix(_ConvolutionOperator):
    """With `sums`, the weight's gradient is summed over the ranks that share it."""

    name = "mix_channels"
    signature = "(Tensor spectra, Tensor weight, str plan, bool sums) -> Tensor"
    tensors = 2

    def allocate(self, spectra: Tensor, weight: Tensor, plan: str, sums: bool) -> Any:
        return spectra.new_empty((*spectra.shape[:-1], self.find(plan).channels[1]))

    def fill(self, plan: ConvolutionPlan, arguments: Arguments, results: Any) -> None:
        spectra, weight = arguments[:2]
        if weight.dtype != spectra.dtype:
            problem = f"x has dtype {real_dtype(spectra)}; it must have the precision of the weight's {weight.dtype}"
            raise error("dtype_mismatch", problem)
        plan.call("mix", [_dense(spectra), weight.resolve_conj().resolve_neg()], [results])

    def gradients(self, arguments: Arguments, needed: Sequence[bool], *of_outputs: Tensor) -> Sequence[Tensor | None]:
        return _wanted(_mix_backward(*arguments[:2], *of_outputs, *arguments[2:], list(needed)), needed)

    def tangents(self, arguments: Arguments, of_inputs: Arguments) -> Any:
        spectra, weight, *values = arguments
        return TangentSum.apply(self(of_inputs[0], weight, *values), self(spectra, of_inputs[1], *values))

    def batched(self, count: int, dims: Sequence[int | None], arguments: Arguments) -> Any:
        if dims[1] is not None:
            return super().batched(count, dims, arguments)
        return self(arguments[0].movedim(dims[0], 1), *arguments[1:]).movedim(1, 0)


class _MixBackward(_ConvolutionOperator):
    """The gradients of the spectra and of the weight. One that is not needed comes back empty."""

    name = "mix_channels_backward"
    signature = (
        "(Tensor spectra, Tensor weight, Tensor gradient, str plan, bool sums, bool[] needed) -> (Tensor, Tensor)"
    )
    tensors = 3

    def allocate(self, *arguments: Any) -> Any:
        spectra, weight, *_, needed = arguments
        # With the weight's own strides, a parameter that was permuted takes its gradient without a copy.
        of_weight = torch.empty_like(weight) if needed[1] else spectra.new_empty(0)
        return spectra.new_empty(spectra.shape if needed[0] else 0), of_weight

    def fill(self, plan: ConvolutionPlan, arguments: Arguments, results: Any) -> None:
        spectra, weight, gradient, _, sums, needed = arguments
        given = _dense(spectra), weight.resolve_conj().resolve_neg(), _dense(gradient)
        plan.call("mix_backward", given, _wanted(results, needed), sums)

    def gradients(self, arguments: Arguments, needed: Sequence[bool], *of_outputs: Tensor) -> Sequence[Tensor | None]:
        spectra, weight, gradient, plan, sums, computed = arguments
        for_spectra, for_weight = (
            given if exists else torch.zeros_like(like)
            for given, exists, like in zip(of_outputs, computed, (spectra, weight))
        )
        of_factors = self(for_spectra, for_weight, gradient, plan, sums, list(needed[:2]))
        of_gradient = mix(for_spectra, weight, plan, sums) + mix(spectra, for_weight, plan, sums) if needed[2] else None
        return *_wanted(of_factors, needed), of_gradient

    def tangents(self, arguments: Arguments, of_inputs: Arguments) -> Any:
        spectra, weight, gradient, *values = arguments
        terms = self(*of_inputs[:2], gradient, *values), self(spectra, weight, of_inputs[2], *values)
        return tuple(map(TangentSum.apply, *terms))


def _wanted(results: Sequence[Tensor], needed: Sequence[bool]) -> list[Tensor | None]:
    return [result if is_needed else None for result, is_needed in zip(results, needed)]


transform = _Transform()
mix = _Mix()
_mix_backward = _MixBackward()
