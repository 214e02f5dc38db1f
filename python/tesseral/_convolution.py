"""The spectral convolution. Like the linear layers, it holds no parameters."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from . import _native
from ._arrays import Array, Stream, empty, stream_for, view, zeros
from ._errors import error
from ._group import Mesh, guarded
from ._layers import Init, initial_values
from ._layout import Block
from ._native import CallKind
from ._option_types import ConvolutionOptions
from ._options import integer, settings
from ._transforms import RealSHT

if TYPE_CHECKING:
    from typing_extensions import Unpack


class SpectralConvolution:
    """Analysis by `source`, b[o, l, m] = sum over i of a[i, l, m] W[l, i, o], and synthesis by `target`.

    x and y are [..., channels, lat, lon]. The whole weight is [degrees, groups, inputs of a group, outputs of a group],
    and this rank holds its `weight_block`. With a `mesh` whose other axes are the transforms', the channels are divided
    over its `channel_axis`. Construction and the passes are collective.
    """

    def __init__(
        self,
        source: RealSHT,
        target: RealSHT,
        in_channels: int,
        out_channels: int,
        *,
        mesh: Mesh | None = None,
        channel_axis: str | None = None,
        **options: Unpack[ConvolutionOptions],
    ) -> None:
        if not isinstance(mesh, Mesh | None):
            raise error("dtype_mismatch", f"mesh is a {type(mesh).__name__}; it must be a tesseral.Mesh")
        _check_transform("source", source)
        self._group = source._group if mesh is None else mesh.group()
        with self._group._together(type(self).__name__):
            _check_transform("target", target)
            if (mesh is None) != (channel_axis is None):
                raise error("invalid_argument", "one of mesh and channel_axis is given; give both or neither")
            sizes = integer("in_channels", in_channels), integer("out_channels", out_channels)
            arguments = source._native, target._native, *sizes, _native.ConvolutionOptions.read(settings(options))
            if mesh is None:
                self._native = _native.SpectralConvolution.create(*arguments)
            else:
                self._native = _native.SpectralConvolution.create_divided(mesh._native, str(channel_axis), *arguments)
        self.source, self.target = source, target
        inputs, outputs = (range(at, at + count) for at, count in self._native.channels())
        self.input_channels = inputs
        """Those that x has on this rank."""
        self.output_channels = outputs
        """Those that y has on this rank."""
        self.whole_weight_shape = tuple(self._native.whole_weight_shape())
        """[T + 1, groups, inputs of a group, outputs of a group]."""
        offset, count, stored = map(tuple, self._native.weight_block())
        self.weight_block = Block(offset, count, stored)
        """This rank's part of the whole weight."""
        self._dtype = self._native.weight_dtype
        self.weight_dtype = self._dtype.name
        """The transforms' dtype, or with `complex_weights` its complex form."""
        # Serial transforms each have a lock of their own, which all threads must take in one order.
        self._locks = sorted({group._shared_lock for group in (self._group, source._group, target._group)}, key=id)

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for shared in self._locks:
                stack.enter_context(shared.lock)
            yield

    def make_weight(self, init: Init = "zeros", seed: int | None = None) -> Array:
        """This rank's part. Any mesh gives the same whole weight, so give each convolution a seed of its own."""
        weight = zeros(self.weight_block.stored, self._dtype, self._group._gpu)
        self.initialize(weight, init, seed)
        return weight

    @guarded(CallKind.local)
    def initialize(self, weight: Array, init: Init, seed: int | None = None) -> None:
        """Overwrites this rank's part of the weight with initial values. All but "zeros" need a seed."""
        if stream := stream_for(weight, None):
            self._group._native.synchronize(stream)
        self._native.initialize(view("weight", weight, 0, True), *initial_values(init, seed))

    def make_saved(self, *leading: int) -> Array:
        """Room for what forward keeps for the weight's gradient, for an x with these dimensions before its channels."""
        gpu = self._group._gpu
        shape = self._native.spectra_lines(gpu is not None), *(integer("an extent", extent) for extent in leading)
        return zeros((*shape, len(self.input_channels)), self._dtype, gpu)

    def forward(
        self,
        x: Array,
        weight: Array,
        *,
        saved: Array = None,
        out: Array = None,
        stream: Stream = None,
        allow_tf32: bool = False,
    ) -> Array:
        """Gives y. `saved` comes from `make_saved`, and is written. Without it, nothing is kept."""
        with self._alone(), self._group._calling("forward", CallKind.step):
            address = stream_for(x, stream)
            given = view("x", x, address), view("weight", weight, address)
            if out is None:
                out = self._fields_like(x, given[0], self.source, self.target, self.output_channels)
            results = view("out", out, address, True), view("saved", saved, address, True)
            self._native.forward(*given, *results, address, bool(allow_tf32))
        return out

    def backward(
        self,
        saved: Array,
        weight: Array,
        dy: Array,
        *,
        out: tuple[Array, Array] | None = None,
        accumulate: bool = False,
        stream: Stream = None,
        allow_tf32: bool = False,
    ) -> tuple[Array, Array]:
        """The gradients of the weight, summed over the ranks that share it, and of x. A None in `out` skips one.

        With `accumulate`, the weight's gradient is added to that in `out`.
        """
        with self._alone(), self._group._calling("backward", CallKind.step):
            address = stream_for(dy, stream)
            given = view("saved", saved, address), view("weight", weight, address), view("dy", dy, address)
            if out is None:
                if accumulate:
                    raise error("invalid_argument", "accumulate needs the gradient to add to, in out")
                dx = self._fields_like(dy, given[2], self.target, self.source, self.input_channels)
                out = empty(dy, self.weight_block.stored, self._dtype, self._group._gpu), dx
            weight_gradient, dx = out
            results = view("weight_gradient", weight_gradient, address, True), view("dx", dx, address, True)
            self._native.backward(*given, *results, bool(accumulate), address, bool(allow_tf32))
        return out

    def _fields_like(self, like: Array, given: _native.Array, start: RealSHT, end: RealSHT, channels: range) -> Array:
        leading = given.shape[: -len(start.grid_layout._stored) - 1]
        shape = *leading, len(channels), *end.grid_layout._stored
        return empty(like, shape, end.grid_layout._dtype, self._group._gpu)

    def __deepcopy__(self, memo: object) -> SpectralConvolution:
        return self


def _check_transform(argument: str, transform: object) -> None:
    if not isinstance(transform, RealSHT):
        raise error("dtype_mismatch", f"{argument} is a {type(transform).__name__}; it must be a tesseral.RealSHT")
