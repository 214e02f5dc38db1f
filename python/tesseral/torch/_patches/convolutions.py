"""Routes torch-harmonics's own spectral convolutions through Tesseral's, with their parameters as they are."""

import importlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor

from .._convolution import operators
from .._convolution.module import obstacle
from .._convolution.operators import ConvolutionPlan
from .._sht.plan import TransformPlan
from .rebinding import check_constructor

Forward = Callable[..., Any]

_OF_SHAPES = ["in_shape", "out_shape", "in_channels", "out_channels", "num_groups", "grid_in", "grid_out", "bias"]
_OF_TRANSFORMS = ["forward_transform", "inverse_transform", "in_channels", "out_channels"]
_OF_TRANSFORMS += ["gain", "operator_type", "lr_scale_exponent", "bias"]
_STAND_INS = f"{__package__}.harmonics"
_their_forwards: dict[Any, Forward] = {}


@torch.compiler.assume_constant_result
def _plan_of(source: str, target: str, groups: int, inputs: int, outputs: int, on_gpu: bool) -> tuple[str, int]:
    """Its name, and the lines of its spectra. The modules are not ours, so the transform's plan keeps it."""
    kept, key = TransformPlan.find(source).dependents, (target, groups, inputs, outputs)
    if key not in kept:
        kept[key] = ConvolutionPlan.of(source, target, (groups * inputs, groups * outputs), {"groups": groups})
    return kept[key].name, kept[key].lines[on_gpu]


def _can_route(analysis: Any, synthesis: Any, weight: Tensor) -> bool:
    """A subclass of a transform may compute anything."""
    if any(type(end).__module__ != _STAND_INS for end in (analysis, synthesis)) or obstacle(analysis, synthesis):
        return False
    is_one_spectrum = (analysis.lmax, analysis.mmax) == (synthesis.lmax, synthesis.mmax)
    is_usual = weight.dtype == torch.complex64 and not isinstance(weight, DTensor)
    return is_one_spectrum and analysis.mesh is synthesis.mesh and is_usual


def _convolve(analysis: Any, synthesis: Any, x: Tensor, weight: Tensor, resamples: bool) -> tuple[Tensor, Tensor]:
    """The weight is [degrees, groups, inputs, outputs]. The second result is x, on the output's grid if it `resamples`.

    Like torch-harmonics, it leaves the sum of the weight's gradient over the ranks to the host.
    """
    plan, lines = _plan_of(analysis._plan.name, synthesis._plan.name, *map(int, weight.shape[1:]), x.is_cuda)
    spectra = operators.transform(x, plan, "analysis", lines)
    y = operators.transform(operators.mix(spectra, weight, plan, False), plan, "synthesis", lines)
    if not resamples:
        return y, x
    unmixed, _ = _plan_of(analysis._plan.name, synthesis._plan.name, int(spectra.shape[-1]), 1, 1, x.is_cuda)
    return y, operators.transform(spectra, unmixed, "synthesis", lines)


def _routed_of_shapes(theirs: Forward) -> Forward:
    def forward(module: Any, x: Tensor) -> Any:
        # A bias for each degree and order is no part of a convolution.
        if hasattr(module, "spectral_bias") or not _can_route(module.sht, module.isht, module.weight):
            return theirs(module, x)
        return _convolve(module.sht, module.isht, x.float(), module.weight.permute(3, 0, 1, 2), False)[0].to(x.dtype)

    return forward


def _routed_of_transforms(theirs: Forward) -> Forward:
    def forward(module: Any, x: Tensor) -> Any:
        ends = module.forward_transform, module.inverse_transform
        if module.operator_type != "driscoll-healy" or not _can_route(*ends, module.weight):
            return theirs(module, x)
        y, residual = _convolve(*ends, x.float(), module.weight.permute(2, 1, 0).unsqueeze(1), module.scale_residual)
        return (y + module.bias if hasattr(module, "bias") else y).to(x.dtype), residual

    return forward


_CONVOLUTIONS = (
    ("spectral_convolution", "SpectralConvS2", _OF_SHAPES, _routed_of_shapes),
    ("distributed.distributed_spectral_convolution", "DistributedSpectralConvS2", _OF_SHAPES, _routed_of_shapes),
    ("examples.models._layers", "SpectralConvS2", _OF_TRANSFORMS, _routed_of_transforms),
)


def find_convolutions() -> dict[Any, Callable[[Forward], Forward]]:
    """Those of the installed version that are not routed yet."""
    found: dict[Any, Callable[[Forward], Forward]] = {}
    for place, name, arguments, route in _CONVOLUTIONS:
        try:
            kind = getattr(importlib.import_module(f"torch_harmonics.{place}"), name)
        except ImportError:
            continue  # Then no model can have it either.
        check_constructor(kind, arguments)
        if kind not in _their_forwards:
            found[kind] = route
    return found


def route_convolutions(found: dict[Any, Callable[[Forward], Forward]]) -> None:
    for kind, route in found.items():
        _their_forwards[kind] = kind.forward
        kind.forward = route(kind.forward)


def restore_convolutions() -> None:
    while _their_forwards:
        kind, forward = _their_forwards.popitem()
        kind.forward = forward
