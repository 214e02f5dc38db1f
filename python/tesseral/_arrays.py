"""Between the caller's arrays and the library's views. Nothing is copied or converted."""

import functools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._errors import error
from ._masks import as_numpy, refuse_masked
from ._native import DType
from ._streams import DEFAULT_STREAM, DeviceArray, lend_tensor, note_use

Array = Any
"""A NumPy array, a PyTorch tensor, or anything with `__dlpack__`."""

Stream = Any
"""A CUDA stream of PyTorch or CuPy, or its address."""

_ABSENT = _native.Array()
_NUMPY_DTYPES: dict[DType, np.dtype[Any]] = {dtype: np.dtype(dtype.name) for dtype in DType if dtype != DType.bfloat16}
_DLPACK_CPU = 1
_DLPACK_CUDA = (2, 13)


@functools.cache
def _dtype_of_tensor(dtype: object) -> DType | None:
    return DType.__members__.get(str(dtype).removeprefix("torch."))


def _is_tensor(array: Array) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(array, torch.Tensor)


def stream_for(array: Array, stream: Stream) -> int:
    """The address of `stream`. The default for a PyTorch tensor is the current one."""
    if stream is None:
        if not _is_tensor(array) or not array.is_cuda:
            return 0
        stream = sys.modules["torch"].cuda.current_stream(array.device)
    return int(next((getattr(stream, name) for name in ("cuda_stream", "ptr") if hasattr(stream, name)), stream))


def _unwrapped(argument: str, tensor: Array) -> Array:
    """A tensor that has memory of its own. Some subclasses only wrap one, and their `data_ptr()` points nowhere."""
    torch = sys.modules["torch"]
    kind = type(tensor)
    if hasattr(tensor, "get_mask"):
        raise error("invalid_argument", f"{argument} is a masked tensor; fill it first")
    if kind.__torch_dispatch__ is torch.Tensor.__torch_dispatch__:
        return tensor
    if kind.__name__ == "AsyncCollectiveTensor":
        return tensor.wait()
    if kind.__module__.startswith("tesseral."):
        return tensor.to_local()
    remedy = "give its to_local() or its full_tensor()" if hasattr(tensor, "to_local") else "give a plain tensor"
    raise error("dtype_mismatch", f"{argument} is a {kind.__name__}, which has no memory of its own; {remedy}")


def _tensor_view(argument: str, tensor: Array, stream: int | None, writable: bool) -> _native.Array:
    torch = sys.modules["torch"]
    if type(tensor) is not torch.Tensor:
        tensor = _unwrapped(argument, tensor)
    if tensor.layout is not torch.strided or tensor.is_nested:
        raise error("dtype_mismatch", f"{argument} is a sparse or nested tensor; it must be a dense one")
    dtype = _dtype_of_tensor(tensor.dtype)
    if dtype is None:
        raise error("dtype_mismatch", f"{argument} has dtype {tensor.dtype}, which Tesseral does not compute in")
    if not (tensor.is_cpu or tensor.is_cuda):
        raise error("device_mismatch", f"{argument} is on {tensor.device}; it must be on cpu or cuda")
    if tensor.requires_grad and torch.is_grad_enabled():
        raise error("invalid_argument", f"{argument} requires a gradient; use tesseral.torch, or detach it")
    if tensor.is_conj() or tensor.is_neg():
        raise error("invalid_argument", f"{argument} is a lazy conjugate or negation; call resolve_conj or resolve_neg")
    if writable:
        torch.autograd.graph.increment_version(tensor)
    gpu = tensor.get_device() if tensor.is_cuda else None
    if gpu is not None and stream is not None:
        lend_tensor(tensor, stream)
    return _native.Array.at(tensor.data_ptr(), dtype, tensor.shape, tensor.stride(), gpu)


def _wraps_host_array(array: Array) -> bool:
    return hasattr(array, "__dlpack__") and array.__dlpack_device__()[0] == _DLPACK_CPU


def view(argument: str, array: Array, stream: int | None = None, writable: bool = False) -> _native.Array:
    """None gives a view that is left out. `stream` is the one that will use it. The caller keeps `array` alive."""
    if array is None:
        return _ABSENT
    source, is_on_gpu = array, False
    if type(array) is not np.ndarray:
        if _is_tensor(array):
            return _tensor_view(argument, array, stream, writable)
        refuse_masked(argument, array, writable)
        if hasattr(array, "__array__") and not isinstance(array, np.ndarray) and _wraps_host_array(array):
            refuse_masked(argument, array.__array__(), writable)
        if not hasattr(array, "__dlpack__"):
            source = as_numpy(argument, array) if hasattr(array, "__array__") and not writable else None
        elif array.__dlpack_device__()[0] in _DLPACK_CUDA:
            # The producer orders its pending work before this stream.
            source, is_on_gpu = array.__dlpack__(stream=stream or DEFAULT_STREAM), True
        elif not hasattr(type(array), "__dlpack__"):
            source = array.__dlpack__()
    try:
        made = _native.Array.writable(source) if writable else _native.Array.readable(source)
    except TypeError:
        raise _refusal(argument, array, writable) from None
    if is_on_gpu and stream is not None:
        note_use(array, stream)
        note_use(made, stream)
    return made


def _refusal(argument: str, array: Array, writable: bool) -> Exception:
    if not hasattr(array, "dtype"):
        return error("dtype_mismatch", f"{argument} is a {type(array).__name__}; it must be a NumPy or DLPack array")
    if not any(str(array.dtype) == dtype.name for dtype in DType):
        return error("dtype_mismatch", f"{argument} has dtype {array.dtype}, which Tesseral does not compute in")
    if isinstance(array, np.ndarray) and str(array.dtype) == "bfloat16":
        return error(
            "dtype_mismatch", f"{argument} is a NumPy array of bfloat16, which NumPy cannot lend; use a tensor"
        )
    needed = "a writable array" if writable else "an array"
    return error("invalid_argument", f"{argument} must be {needed} whose strides are whole elements")


def zeros(shape: Sequence[int], dtype: DType, gpu: int | None) -> Array:
    if gpu is not None:
        return DeviceArray(_native.dlpack_zeros(shape, dtype, gpu))
    return np.zeros(shape, _NUMPY_DTYPES[dtype]) if dtype in _NUMPY_DTYPES else _native.dlpack_zeros(shape, dtype, None)


def on_huge_pages(tensor: Array) -> Array:
    """For a new tensor. As NumPy does for its own arrays, which saves most page faults of a large result."""
    if tensor.nbytes >= 4 << 20 and tensor.is_cpu:
        _native.ask_for_huge_pages(tensor.data_ptr(), tensor.nbytes)
    return tensor


def empty(like: Array, shape: Sequence[int], dtype: DType, gpu: int | None) -> Array:
    """A tensor for a tensor. Otherwise it is a NumPy array, or on a GPU and in bfloat16 a plain DLPack array."""
    if _is_tensor(like):
        return on_huge_pages(
            _unwrapped("the input", like).new_empty(shape, dtype=getattr(sys.modules["torch"], dtype.name))
        )
    return np.empty(shape, _NUMPY_DTYPES[dtype]) if gpu is None and dtype in _NUMPY_DTYPES else zeros(shape, dtype, gpu)


def copy(source: Array, target: Array, *, stream: Stream = None) -> None:
    """Copies between arrays of one shape and dtype, on any devices, and returns when the copy is complete."""
    address = stream_for(source, stream) or stream_for(target, stream)
    _native.copy(view("source", source, address), view("target", target, address, writable=True), address)
