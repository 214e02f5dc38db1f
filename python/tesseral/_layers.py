"""Tensor-parallel linear layers. They hold no parameters, and remember nothing between calls."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from . import _native
from ._arrays import Array, Stream, empty, stream_for, view, zeros
from ._errors import error
from ._group import Group, group_of, guarded
from ._native import CallKind, DType
from ._option_types import ColumnOptions, CrossEntropyOptions, LMHeadOptions, RowOptions
from ._options import choice, integer, real_dtype, settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

Init = Literal["zeros", "kaiming_uniform", "xavier_normal"]
WeightOrder = Literal["out_in", "in_out"]


class Parameters(NamedTuple):
    """A weight [out, in] and a bias, or their gradients: a rank's shard, or whole."""

    weight: Array
    bias: Array = None


def views(parameters: Parameters, stream: int = 0, writable: bool = False) -> tuple[_native.Array, _native.Array]:
    if not isinstance(parameters, tuple | list) or len(parameters) != 2:
        raise error("dtype_mismatch", f"the parameters are a {type(parameters).__name__}; give (weight, bias)")
    return view("weight", parameters[0], stream, writable), view("bias", parameters[1], stream, writable)


def initial_values(init: Init, seed: int | None) -> tuple[_native.Init, int]:
    kind = choice("init", init, _native.Init)
    if seed is None and init != "zeros":
        raise error("invalid_argument", f"{init} needs a seed; layers of one shape and seed get the same weights")
    return kind, seed or 0


def settled_views(group: Group, parameters: Parameters, writable: bool = False) -> tuple[_native.Array, _native.Array]:
    """For the calls that take no stream, and so would not wait for PyTorch's."""
    both = views(parameters, 0, writable)
    if stream := stream_for(parameters[0], None):
        group._native.synchronize(stream)
    return both


class ParallelLinear:
    """y = x W^T + b, with W [out, in] divided over a group. It is what the three layers have in common.

    A layer holds no parameters, so calls take this rank's shard of them. All arrays have its dtype: float32, float64,
    float16 or bfloat16. Construction, forward, backward and gather are collective.
    """

    group: Group
    """The ranks that share the weight."""
    dtype: str
    """That of parameters, activations and gradients."""
    in_features: int
    """The inputs of the whole layer."""
    out_features: int
    """The outputs of the whole layer."""
    has_bias: bool
    """Whether the layer adds b."""
    feature_dim: int
    """Where the features are in x and y."""
    input_width: int
    """The features that x has on this rank."""
    output_width: int
    """The features that y has on this rank."""
    weight_shape: tuple[int, ...]
    """The [rows, columns] of this rank's shard. Its bias is [rows]."""
    _native: Any

    def _create(
        self, create: Any, reader: Any, group: Group, sizes: tuple[int, int], dtype: Any, options: Mapping[str, Any]
    ) -> None:
        self.group = self._group = group_of(group)
        with self._group._together(type(self).__name__):
            self._dtype = real_dtype(dtype, may_be_narrow=True)
            inputs, outputs = (integer("a count of features", size) for size in sizes)
            self._native = create(group._native, inputs, outputs, reader.read(self._dtype, settings(options)))
        self.dtype = self._dtype.name
        self.in_features = self._native.in_features
        self.out_features = outputs
        self.has_bias = self._native.has_bias
        self.feature_dim = -1 if options.get("feature_dim") is None else int(options["feature_dim"])
        self.input_width = self._native.input_width
        self.output_width = self._native.output_width
        self.weight_shape = tuple(self._native.weight_shape())

    def shard_features(self) -> list[range]:
        """The rows of W that this rank's shard holds, in order. For a row layer they are columns."""
        return [range(first, first + count) for first, count in self._native.shard_features()]

    def _empty(self, like: Array, shape: Sequence[int]) -> Array:
        return empty(like, shape, self._dtype, self._group._gpu)

    def make_parameters(self, init: Init = "zeros", seed: int | None = None) -> Parameters:
        """This rank's shard. Any group size gives the same whole matrix, so give each layer a seed of its own."""
        weight = zeros(self.weight_shape, self._dtype, self._group._gpu)
        made = Parameters(
            weight, zeros(self.weight_shape[:1], self._dtype, self._group._gpu) if self.has_bias else None
        )
        self.initialize(made, init, seed)
        return made

    @guarded(CallKind.local)
    def initialize(self, parameters: Parameters, init: Init, seed: int | None = None) -> None:
        """Overwrites this rank's shard with initial values. All but "zeros" need a seed."""
        self._native.initialize(settled_views(self._group, parameters, True), *initial_values(init, seed))

    @guarded(CallKind.local)
    def load(self, whole: Parameters, parameters: Parameters, order: WeightOrder = "out_in") -> None:
        """Takes this rank's shard from a whole weight and bias, on the host or on the group's device."""
        self._native.load(
            settled_views(self._group, whole),
            settled_views(self._group, parameters, True),
            choice("order", order, _native.WeightOrder),
        )

    @guarded(CallKind.setup)
    def gather(
        self, parameters: Parameters, order: WeightOrder = "out_in", *, out: Parameters | None = None
    ) -> Parameters:
        """Joins the shards into a whole weight and bias, on every rank."""
        shards = settled_views(self._group, parameters)
        if out is None:
            shape = [self.out_features, self.in_features]
            weight = self._empty(parameters[0], shape if order == "out_in" else shape[::-1])
            out = Parameters(weight, self._empty(weight, shape[:1]) if self.has_bias else None)
        self._native.gather(shards, settled_views(self._group, out, True), choice("order", order, _native.WeightOrder))
        return out

    def _with_features(self, argument: str, shape: list[int], features: list[int]) -> list[int]:
        if not -len(shape) <= self.feature_dim < len(shape):
            raise error("shape_mismatch", f"{argument} has shape {shape}, and feature_dim is {self.feature_dim}")
        dim = self.feature_dim % len(shape)
        return shape[:dim] + features + shape[dim + 1 :]

    @guarded(CallKind.step)
    def forward(
        self, x: Array, parameters: Parameters, *, out: Array = None, stream: Stream = None, allow_tf32: bool = False
    ) -> Array:
        """Gives y. Along `feature_dim`, x has `input_width` entries and y has `output_width`."""
        address = stream_for(x, stream)
        source = view("x", x, address)
        if out is None:
            out = self._empty(x, self._with_features("x", source.shape, [self.output_width]))
        self._native.forward(
            source, views(parameters, address), view("out", out, address, True), address, bool(allow_tf32)
        )
        return out

    @guarded(CallKind.step)
    def backward(
        self,
        x: Array,
        parameters: Parameters,
        dy: Array,
        *,
        out: tuple[Parameters, Array] | None = None,
        accumulate: bool = False,
        stream: Stream = None,
        allow_tf32: bool = False,
    ) -> tuple[Parameters, Array]:
        """The gradients of the parameters and of x. A None in `out` skips one.

        With `accumulate`, the parameters' gradients are added to those in `out`.
        """
        address = stream_for(x, stream)
        source = view("x", x, address)
        if out is None:
            if accumulate:
                raise error("invalid_argument", "accumulate needs the gradients to add to, in out")
            bias = self._empty(x, self.weight_shape[:1]) if self.has_bias else None
            out = Parameters(self._empty(x, self.weight_shape), bias), self._empty(x, source.shape)
        inputs = source, views(parameters, address), view("dy", dy, address)
        outputs = views(out[0], address, True), view("dx", out[1], address, True)
        self._native.backward(*inputs, *outputs, bool(accumulate), address, bool(allow_tf32))
        return out

    def __deepcopy__(self, memo: object) -> ParallelLinear:
        return self


class ColumnParallelLinear(ParallelLinear):
    """Divides the output features. Every rank passes the same x. The sizes are the whole layer's."""

    def __init__(
        self,
        group: Group,
        in_features: int,
        out_features: int,
        *,
        dtype: Any = "float64",
        **options: Unpack[ColumnOptions],
    ) -> None:
        self._create(
            _native.ColumnParallelLinear.create,
            _native.ColumnOptions,
            group,
            (in_features, out_features),
            dtype,
            options,
        )


class RowParallelLinear(ParallelLinear):
    """Divides the input features. Each rank passes its features of x. The sizes are the whole layer's."""

    def __init__(
        self,
        group: Group,
        in_features: int,
        out_features: int,
        *,
        dtype: Any = "float64",
        **options: Unpack[RowOptions],
    ) -> None:
        self._create(
            _native.RowParallelLinear.create, _native.RowOptions, group, (in_features, out_features), dtype, options
        )

    @staticmethod
    def from_local_width(
        group: Group, input_width: int, out_features: int, *, dtype: Any = "float64", **options: Unpack[RowOptions]
    ) -> RowParallelLinear:
        """Each rank gives the width of its own x, and `in_features` is their sum. Collective."""
        layer = RowParallelLinear.__new__(RowParallelLinear)
        create = _native.RowParallelLinear.from_local_width
        layer._create(create, _native.RowOptions, group, (input_width, out_features), dtype, options)
        return layer


class ParallelLMHead(ParallelLinear):
    """A column layer onto a vocabulary, of which every rank stores ceil(vocabulary / ranks) rows.

    Its functions of logits are collective. Targets and indices are int64, in the logits' shape without the features.
    """

    def __init__(
        self,
        group: Group,
        in_features: int,
        vocabulary: int,
        *,
        dtype: Any = "float64",
        **options: Unpack[LMHeadOptions],
    ) -> None:
        self._create(
            _native.ParallelLMHead.create, _native.LMHeadOptions, group, (in_features, vocabulary), dtype, options
        )

    def valid_range(self) -> range:
        """The tokens that this rank's logits start with. The rest of them is padding."""
        first, count = self._native.valid_range()
        return range(first, first + count)

    @guarded(CallKind.step)
    def cross_entropy(
        self,
        logits: Array,
        targets: Array,
        *,
        out: Array = None,
        stream: Stream = None,
        **options: Unpack[CrossEntropyOptions],
    ) -> Array:
        """The cross entropy of the logits' softmax, in nats: one number, or with reduction "none" one for each target.

        A target that is neither a token nor `ignore_index` has the status invalid_argument.
        """
        address = stream_for(logits, stream)
        inputs = view("logits", logits, address), view("targets", targets, address)
        if out is None:
            out = self._empty(logits, inputs[1].shape if options.get("reduction") == "none" else [])
        read = _native.CrossEntropyOptions.read(settings(options))
        self._native.cross_entropy(*inputs, view("out", out, address, True), read, address)
        return out

    @guarded(CallKind.step)
    def cross_entropy_backward(
        self,
        logits: Array,
        targets: Array,
        loss_gradient: Array = None,
        *,
        out: Array = None,
        stream: Stream = None,
        **options: Unpack[CrossEntropyOptions],
    ) -> Array:
        """The gradient of the logits. Without `loss_gradient`, that of the loss is 1."""
        address = stream_for(logits, stream)
        named = {"logits": logits, "targets": targets, "loss_gradient": loss_gradient}
        inputs = [view(name, array, address) for name, array in named.items()]
        if out is None:
            out = self._empty(logits, inputs[0].shape)
        read = _native.CrossEntropyOptions.read(settings(options))
        self._native.cross_entropy_backward(*inputs, view("out", out, address, True), read, address)
        return out

    @guarded(CallKind.step)
    def argmax(self, logits: Array, *, out: Array = None, stream: Stream = None) -> Array:
        """The token with the largest logit, or the first of several."""
        address = stream_for(logits, stream)
        source = view("logits", logits, address)
        if out is None:
            out = empty(logits, self._with_features("logits", source.shape, []), DType.int64, self._group._gpu)
        self._native.argmax(source, view("out", out, address, True), address)
        return out
