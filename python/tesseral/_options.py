"""Keyword options. The library reads and checks them, and has the defaults; None stands for the default."""

import numbers
import operator
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, TypeVar

import numpy as np

from . import _native
from ._errors import error
from ._masks import refuse_masked

Setting = int | float | str | list[int]


def integer(argument: str, value: Any) -> int:
    refuse_masked(argument, value)
    try:
        number = operator.index(value)
    except TypeError:
        raise error("dtype_mismatch", f"{argument} is {value!r}; it must be an integer") from None
    if not -(2**63) <= number < 2**63:
        raise error("limit_exceeded", f"{argument} is {number}; it must fit in 64 bits")
    return number


def _setting(key: str, value: Any) -> Setting:
    if isinstance(value, str) or key == "device":
        return str(value)
    if isinstance(value, bool | np.bool_):
        return int(value)
    if key == "segments":
        _native.check_segment_count(len(value))
        if any(np.shape(segment) != (3,) for segment in value):
            raise error("invalid_argument", "each of the segments must be (ring, first point, count)")
        return [integer("a number of a segment", number) for segment in value for number in segment]
    if isinstance(value, Sequence | np.ndarray):
        return [integer(f"a count of {key}", count) for count in value]
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return float(value)
    return integer(key, value)


def settings(options: Mapping[str, Any]) -> dict[str, Setting]:
    return {key: _setting(key, value) for key, value in options.items() if value is not None}


E = TypeVar("E", bound=Enum)


def choice(argument: str, given: str, choices: type[E]) -> E:
    if given not in choices.__members__:
        raise error("invalid_argument", f"{argument} is {given!r}; it must be one of {', '.join(choices.__members__)}")
    return choices[given]


def short_name(dtype: Any) -> str:
    """Such as "f32" or "bf16", from a name, or NumPy's or PyTorch's dtype."""
    name: str = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.").lower()
    return {"float": "f64", "float64": "f64", "float32": "f32", "float16": "f16", "bfloat16": "bf16"}.get(name, name)


def real_dtype(dtype: Any, may_be_narrow: bool = False) -> _native.DType:
    names = {"f32": "float32", "f64": "float64"} | ({"f16": "float16", "bf16": "bfloat16"} if may_be_narrow else {})
    name = names.get(short_name(dtype))
    if name is None:
        accepted = " or ".join(names.values())
        raise error("dtype_mismatch", f"dtype is {getattr(dtype, '__name__', dtype)}; it must be {accepted}")
    return _native.DType[name]
