"""Loads the manylinux wheel's own OpenBLAS, before the library needs it. Other installs have none."""

import ctypes
import os
from pathlib import Path

_THREADS = "OPENBLAS_NUM_THREADS"


def _load_without_threads(library: Path) -> None:
    """It would start a pool of its own as it loads. The library calls it from OpenMP's threads instead."""
    given = os.environ.get(_THREADS)
    os.environ[_THREADS] = "1"
    try:
        ctypes.CDLL(str(library))
    finally:
        if given is None:
            del os.environ[_THREADS]
        else:
            os.environ[_THREADS] = given


if (_blas := Path(__file__).with_name("libtesseral_openblas.so")).exists():
    _load_without_threads(_blas)
