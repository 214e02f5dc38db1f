"""Orders a GPU's arrays across streams, since a call returns before its kernels have run."""

import collections
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from . import _native

Use = tuple[Any, int]
"""An object, and the address of a stream whose pending work needs it."""

# DLPack's numbers for the default stream, and for a consumer that wants no ordering.
DEFAULT_STREAM = 1
_NO_STREAM = -1

_call = threading.local()
_held: collections.deque[tuple[_native.StreamMark, list[Any]]] = collections.deque()


class DeviceArray:
    """A result on a GPU, for `torch.from_dlpack`, `cupy.from_dlpack` and the like."""

    def __init__(self, array: Any) -> None:
        self._array = array
        self._last_use: _native.StreamMark | None = None

    def __dlpack_device__(self) -> Any:
        return self._array.__dlpack_device__()

    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> Any:
        if self._last_use is not None and stream != _NO_STREAM:
            self._last_use.precede(0 if stream is None or stream == DEFAULT_STREAM else stream)
        return self._array.__dlpack__(**options)


def current_stream(gpu: int) -> int:
    """PyTorch's, or the default one where PyTorch has not used a GPU."""
    torch = sys.modules.get("torch")
    return int(torch.cuda.current_stream(gpu).cuda_stream) if torch is not None and torch.cuda.is_initialized() else 0


def lend_tensor(tensor: Any, stream: int) -> None:
    """PyTorch orders a tensor's work, and the reuse of its memory, on its current stream alone."""
    cuda = sys.modules["torch"].cuda
    current = cuda.current_stream(tensor.device)
    if current.cuda_stream == stream:
        return
    other = cuda.ExternalStream(stream, tensor.device) if stream else cuda.default_stream(tensor.device)
    other.wait_stream(current)
    tensor.record_stream(other)


def note_use(kept: Any, stream: int) -> None:
    if (uses := getattr(_call, "uses", None)) is not None:
        uses.append((kept, stream))


@contextmanager
def holding(group: _native.Group, earlier: Sequence[Use] = ()) -> Iterator[None]:
    """Around a call on a GPU. What it uses stays alive until its kernels have run."""
    outer, uses = getattr(_call, "uses", None), list(earlier)
    _call.uses = uses
    try:
        yield
    finally:
        _call.uses = outer
        for stream in {stream for _, stream in uses}:
            _hold(group, [kept for kept, on in uses if on == stream], stream)


def _hold(group: _native.Group, objects: list[Any], stream: int) -> None:
    # A graph's replays come later, so its maker must keep the arrays.
    if (mark := group.mark(stream)) is None:
        return
    release_finished()
    for kept in objects:
        if isinstance(kept, DeviceArray):
            kept._last_use = mark
    _held.append((mark, objects))


def release_finished() -> None:
    for _ in range(len(_held)):
        try:
            entry = _held.popleft()
        except IndexError:  # Another thread was faster.
            return
        if not entry[0].is_passed():
            _held.append(entry)
