"""The library reads every element of an array, so a masked one would enter a result as its fill value."""

from typing import Any

import numpy as np

from ._errors import error


def refuse_masked(argument: str, array: Any, writable: bool = False) -> None:
    """An output may not have a mask at all, since the mask would not follow what is written."""
    # A wrapper that forwards DLPack lends the bound method of the array inside it.
    for candidate in (array, getattr(getattr(array, "__dlpack__", None), "__self__", None)):
        # Other libraries' masked arrays are subclasses with a `mask` too.
        mask = getattr(candidate, "mask", None) if isinstance(candidate, np.ndarray) else None
        if mask is not None and (writable or np.any(mask)):
            raise error("invalid_argument", f"{argument} is a masked array; fill it first")


def as_numpy(argument: str, values: Any) -> Any:
    """Like `np.asarray`, which would drop the masks of a netCDF4 variable, a Dask array or a list's entries."""
    if isinstance(values, list | tuple):
        return np.asarray([as_numpy(argument, entry) for entry in values])
    if isinstance(getattr(values, "_meta", None), np.ma.MaskedArray):
        values = values.compute()
    refuse_masked(argument, values)
    array = np.asanyarray(values)
    refuse_masked(argument, array)
    return np.asarray(array)
