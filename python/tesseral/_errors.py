"""One exception class, which is also the built-in one that a Python program would expect."""


class Error(RuntimeError):
    """Any failure. A collective call raises the same one on every rank.

    `status` is a text: invalid_argument, shape_mismatch, dtype_mismatch, device_mismatch, overlap, limit_exceeded,
    ranks_disagree, out_of_memory, timeout, communication, unavailable, device_failure, file or internal.

    Where one fits, it is also a built-in error: TypeError for dtype_mismatch, MemoryError, TimeoutError, OSError for
    file, and ValueError for the other faults in arguments.
    """

    status = "internal"

    _shared = False


class BadTypeError(Error, TypeError):
    pass


class BadValueError(Error, ValueError):
    pass


class NoMemoryError(Error, MemoryError):
    pass


class RankTimeoutError(Error, TimeoutError):
    pass


class FileError(Error, OSError):
    pass


_VALUE_STATUSES = ("invalid_argument", "shape_mismatch", "device_mismatch", "overlap", "limit_exceeded")
_CLASSES: dict[str, type[Error]] = {
    **dict.fromkeys((*_VALUE_STATUSES, "ranks_disagree"), BadValueError),
    "dtype_mismatch": BadTypeError,
    "out_of_memory": NoMemoryError,
    "timeout": RankTimeoutError,
    "file": FileError,
}


def error(status: str, message: str) -> Error:
    made = _CLASSES.get(status, Error)(message)
    made.status = status
    return made


def from_library(status: str, message: bytes, shared: bool) -> Error:
    """Called by the native module. `shared` says that no other rank is waiting to hear of it."""
    made = error(status, message.decode(errors="backslashreplace"))
    made._shared = shared
    return made


def describe(fault: Exception) -> tuple[str, str]:
    """The status and message under which the other ranks hear of an exception."""
    message = str(fault).encode(errors="backslashreplace").decode()
    if isinstance(fault, Error):
        return fault.status, message
    if isinstance(fault, MemoryError) or type(fault).__name__ == "OutOfMemoryError":
        return "out_of_memory", message or "out of memory"
    if isinstance(fault, TypeError):
        return "dtype_mismatch", message
    return "invalid_argument", message
