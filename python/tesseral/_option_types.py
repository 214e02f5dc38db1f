"""The keyword options. Made by generators/options.py."""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict


class GroupOptions(TypedDict, total=False):
    """The meanings and defaults are in `tesseral::GroupOptions`."""

    device: Any
    timeout: float
    check_calls: bool
    threads: int
    instruction_set: str
    max_message_bytes: int
    workspace_limit: int
    transport: Literal["automatic", "mpi", "nccl", "cuda_aware_mpi", "host"]
    allow_tf32: bool
    lend_arrays: bool


class GridOptions(TypedDict, total=False):
    """The meanings and defaults are in `tesseral::GridOptions`."""

    south_first: bool
    first_longitude: float


class TransformOptions(TypedDict, total=False):
    """The meanings and defaults are in `tesseral::TransformOptions` and `tesseral::SpectrumOptions`."""

    mode: Literal["exact", "quadrature", "interpolant"]
    layout: Literal["rectangular", "packed", "packed_by_level"]
    inner_product: Literal["plain", "both_orders"]
    radius: float
    basis: Literal["vorticity_divergence", "spheroidal_toroidal"]
    split: Literal["padded", "balanced"]
    latitudes: Sequence[int] | None
    longitudes: Sequence[int] | None
    degrees: Sequence[int] | None
    orders: Sequence[int] | None
    points: Sequence[int] | None
    threads: int
    workspace_limit: int | None
    expected_fields: int
    table_limit: int
    ownership: Literal["blocks", "equal_regions"]
    segments: Sequence[Sequence[int]] | None
    short_rings: Literal["fold", "nyquist", "ectrans", "irfft"]
    legendre: Literal["direct", "butterfly"]
    iterations: int
    normalization: Literal["ortho", "four_pi", "schmidt"]
    phase: bool
    max_order: int | None
    preset: Literal["ecmwf"]


class ConvolutionOptions(TypedDict, total=False):
    """The meanings and defaults are in `tesseral::ConvolutionOptions`."""

    groups: int
    complex_weights: bool


class ColumnOptions(TypedDict, total=False):
    """The meanings and defaults are in `tesseral::ColumnOptions`."""

    bias: bool
    feature_dim: int
    gather_output: bool
    layout: Literal["normal", "gate_up", "merged_qkv", "kv"]
    query_heads: int
    kv_heads: int
    head_size: int
    outputs: Sequence[int] | None


class RowOptions(TypedDict, total=False):
    """The meanings and defaults are in `tesseral::RowOptions`."""

    bias: bool
    feature_dim: int
    reduce_output: bool
    inputs: Sequence[int] | None


class LMHeadOptions(TypedDict, total=False):
    """The meanings and defaults are in `tesseral::LMHeadOptions`."""

    bias: bool
    feature_dim: int
    gather_output: bool


class CrossEntropyOptions(TypedDict, total=False):
    """The meanings and defaults are in `tesseral::CrossEntropyOptions`."""

    ignore_index: int
    label_smoothing: float
    reduction: Literal["mean", "sum", "none"]
