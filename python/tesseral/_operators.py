from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, Stream, empty, stream_for, view
from ._errors import error
from ._group import guarded
from ._masks import as_numpy
from ._native import CallKind
from ._transforms import Transform


class SpectralOperators:
    """Operations on the coefficients of a transform, in its layout, normalization and radius.

    The three scalings need no other rank, and `out` may be their input. Construction and the rest are collective.
    Spectra and norms are float64 on the host. Every rank gets them, or those of its own levels if the layout divides
    these. Coefficients are complex, or real with the level last, as `ModelSHT` takes them.
    """

    def __init__(self, transform: Transform) -> None:
        if not isinstance(transform, Transform):
            raise error("dtype_mismatch", f"transform is a {type(transform).__name__}; it must be a tesseral.Transform")
        self._group = transform._group
        self._layout = transform.coefficient_layout
        self._degrees = transform.truncation + 1
        with self._group._together("SpectralOperators"):
            self._native = _native.SpectralOperators.create(transform._native)

    def _leading(self, spectra: _native.Array) -> list[int]:
        dims = len(self._layout._stored)
        if spectra.dtype == self._layout._dtype or len(spectra.shape) <= dims:
            return spectra.shape[:-dims]
        return spectra.shape[: -dims - 1] + spectra.shape[-1:]

    def _scale(self, operation: Callable[..., None], input: Array, out: Array, stream: Stream) -> Array:
        address = stream_for(input, stream)
        source = view("input", input, address)
        if out is None:
            out = empty(input, source.shape, source.dtype, self._group._gpu)
        operation(source, view("out", out, address, True), address)
        return out

    def _reduce(
        self, operation: Callable[..., None], inputs: Sequence[Array], tail: list[int], out: Array, stream: Stream
    ) -> Array:
        first = 0 if inputs[0] is not None else -1
        address = stream_for(inputs[first], stream)
        views = [view("coefficients", array, address) for array in inputs]
        if out is None:
            out = np.empty(self._leading(views[first]) + tail)
        operation(*views, view("out", out, writable=True), address)
        return out

    @guarded(CallKind.local)
    def laplacian(self, input: Array, *, out: Array = None, stream: Stream = None) -> Array:
        """Multiplies degree l by -l (l + 1) / radius^2."""
        return self._scale(self._native.laplacian, input, out, stream)

    @guarded(CallKind.local)
    def inverse_laplacian(self, input: Array, *, out: Array = None, stream: Stream = None) -> Array:
        """Divides degree l by -l (l + 1) / radius^2, and gives a mean of 0."""
        return self._scale(self._native.inverse_laplacian, input, out, stream)

    @guarded(CallKind.local)
    def scale_by_degree(self, factors: Array, input: Array, *, out: Array = None, stream: Stream = None) -> Array:
        """Multiplies degree l by the real number factors[l], for l from 0 to T."""
        return self._scale(partial(self._native.scale_by_degree, _by_degree("factors", factors)), input, out, stream)

    @guarded(CallKind.step)
    def change_truncation(
        self, input: Array, target: "SpectralOperators", *, out: Array = None, stream: Stream = None
    ) -> Array:
        """Cuts the coefficients to the spectrum of `target`, or extends them with zeros.

        Both have the same mesh, dtype, kind of layout, normalization, phase, radius and basis.
        """
        if not isinstance(target, SpectralOperators):
            raise error("dtype_mismatch", f"target is a {type(target).__name__}; it must be a SpectralOperators")
        address = stream_for(input, stream)
        source = view("input", input, address)
        if out is None:
            leading, stored = self._leading(source), target._layout._stored
            shape = (*leading, *stored)
            if source.dtype != self._layout._dtype:
                shape = (*leading[:-1], *stored[:-1], 2 * stored[-1], *leading[-1:])
            out = empty(input, shape, source.dtype, self._group._gpu)
        self._native.change_truncation(source, target._native, view("out", out, address, True), address)
        return out

    @guarded(CallKind.step)
    def power_spectrum(self, coefficients: Array, *, out: Array = None, stream: Stream = None) -> Array:
        """What each degree adds to the mean square over the sphere, as [..., T + 1]."""
        return self._reduce(self._native.power_spectrum, [coefficients], [self._degrees], out, stream)

    @guarded(CallKind.step)
    def cross_spectrum(self, first: Array, second: Array, *, out: Array = None, stream: Stream = None) -> Array:
        """What each degree adds to the mean of the product of two fields, as [..., T + 1]."""
        return self._reduce(self._native.cross_spectrum, [first, second], [self._degrees], out, stream)

    @guarded(CallKind.step)
    def kinetic_energy_spectrum(
        self, vorticity: Array = None, divergence: Array = None, *, out: Array = None, stream: Stream = None
    ) -> Array:
        """What each degree adds to the mean of (u^2 + v^2) / 2. One of the inputs may be left out."""
        return self._reduce(self._native.kinetic_energy_spectrum, [vorticity, divergence], [self._degrees], out, stream)

    @guarded(CallKind.step)
    def norm(self, coefficients: Array, *, out: Array = None, stream: Stream = None) -> Array:
        """The root mean square over the sphere, in the shape of the leading dimensions."""
        return self._reduce(self._native.norm, [coefficients], [], out, stream)

    @guarded(CallKind.step)
    def weighted_norm(self, weights: Array, coefficients: Array, *, out: Array = None, stream: Stream = None) -> Array:
        """Like `norm`, with what degree l adds to the mean square multiplied by weights[l], for l from 0 to T."""
        operation = partial(self._native.weighted_norm, _by_degree("weights", weights))
        return self._reduce(operation, [coefficients], [], out, stream)


def _by_degree(argument: str, numbers: Array) -> Any:
    return as_numpy(argument, numbers).astype(np.float64, casting="same_kind").tolist()
