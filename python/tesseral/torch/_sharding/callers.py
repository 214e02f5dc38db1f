"""Some of PyTorch's tools have no hook, and ask a tensor what any program might. Only the caller tells them apart."""

import inspect
from types import FrameType


def caller_in(module: str, depth: int = 12) -> FrameType | None:
    """The nearest of the last few calls that is in a module whose name starts so."""
    frame = inspect.currentframe()
    for _ in range(depth + 1):
        if frame is None or frame.f_globals.get("__name__", "").startswith(module):
            return frame
        frame = frame.f_back
    return None
