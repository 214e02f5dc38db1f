"""Layers in safetensors files."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from . import _native
from ._errors import error
from ._group import Group, guarded
from ._layers import ParallelLinear, Parameters, WeightOrder, settled_views
from ._native import CallKind
from ._options import choice, short_name


class CheckpointEntry(NamedTuple):
    """One layer, this rank's shard of it, and the order of its weight in the file.

    Under the key NAME, its whole tensors are called NAME.weight and NAME.bias.
    """

    layer: ParallelLinear
    parameters: Parameters
    order: WeightOrder = "out_in"


Entries = Mapping[str, CheckpointEntry | tuple[ParallelLinear, Parameters]]


def _listed(entries: Entries, writable: bool) -> list[tuple[str, Any, Any, _native.WeightOrder]]:
    if not isinstance(entries, Mapping):
        raise error("dtype_mismatch", f"entries is a {type(entries).__name__}; give {{name: (layer, parameters)}}")
    listed = []
    for name, given in entries.items():
        layer, parameters, order = CheckpointEntry(*given)
        listed.append(
            (
                name,
                layer._native,
                settled_views(layer.group, parameters, writable),
                choice("order", order, _native.WeightOrder),
            )
        )
    return listed


@guarded(CallKind.setup)
def load_safetensors(group: Group, path: str | os.PathLike[str], entries: Entries) -> None:
    """Reads each rank's shards into the parameters. After an error, none has changed. Collective.

    `entries` maps each name to a `CheckpointEntry`, or to (layer, parameters). A damaged file or a missing tensor has
    the status file, and a tensor of another shape the status shape_mismatch.
    """
    _native.load_safetensors(group._native, _encoded(path), _listed(entries, writable=True))


@guarded(CallKind.setup)
def save_safetensors(
    group: Group,
    path: str | os.PathLike[str],
    entries: Entries,
    *,
    stored_type: Any = None,
) -> None:
    """Writes the whole tensors, by default in each layer's dtype. The file is replaced in one step. Collective.

    `stored_type` is f64, f32, f16 or bf16, under that name, NumPy's or PyTorch's.
    """
    stored = None if stored_type is None else choice("stored_type", short_name(stored_type), _native.StoredType)
    _native.save_safetensors(group._native, _encoded(path), _listed(entries, writable=False), stored)


def _encoded(path: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("the path has a null byte")
    return encoded
