"""Tesseral through its C interface, so that a call of microseconds pays the same for Python as SHTns's does."""

import ctypes
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cases import Case, Contestant, Samples, check_round_trip, time_calls
from program import BUILD

DTYPES: dict[str, tuple[int, Any, Any]] = {"f32": (0, np.float32, np.complex64), "f64": (1, np.float64, np.complex128)}
COMPLEX = 2  # What a complex dtype's number adds to the real one's.
GAUSS = 0


class View(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("dtype", ctypes.c_int32),
        ("device", ctypes.c_int32),
        ("ndim", ctypes.c_int64),
        ("shape", ctypes.c_int64 * 8),
        ("strides", ctypes.c_int64 * 8),
    ]


@cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(BUILD / "src/libtesseral.so"))
    loaded.tesseral_error_text.restype = ctypes.c_char_p
    return loaded


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(library().tesseral_error_text().decode())


def create(name: str, *arguments: object) -> ctypes.c_void_p:
    handle = ctypes.c_void_p()
    check(getattr(library(), f"tesseral_{name}")(*arguments, ctypes.byref(handle)))
    return handle


def aligned_copy(array: NDArray[Any]) -> NDArray[Any]:
    """On a cache line, as the library's own arrays and SHTns's are."""
    memory = np.empty(array.nbytes + 64, np.uint8)
    copy: NDArray[Any] = memory[-memory.ctypes.data % 64 :][: array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def view_of(array: NDArray[Any], dtype: int) -> object:
    eight = ctypes.c_int64 * 8
    strides = (stride // array.itemsize for stride in array.strides)
    return ctypes.byref(View(array.ctypes.data, dtype, 0, array.ndim, eight(*array.shape), eight(*strides)))


class Plan:
    """A serial transform with the default options, on a Gauss or an octahedral grid."""

    def __init__(self, case: Case, dtype: int) -> None:
        group, size = create("group_self", None), ctypes.c_int64
        mesh = create("mesh_create", group, 2, (ctypes.c_char_p * 2)(b"h", b"w"), (ctypes.c_int * 2)(1, 1))
        if case.kind == "octahedral":
            grid = create("grid_octahedral", size(case.nlat // 2), None)
        else:
            grid = create("grid_create", GAUSS, size(case.nlat), size(case.nlon), None)
        self.handle = create("real_sht_create", mesh, grid, size(case.truncation), dtype, None)
        for name, handle in (("grid", grid), ("mesh", mesh), ("group", group)):
            getattr(library(), f"tesseral_{name}_destroy")(handle)

    def __del__(self) -> None:
        library().tesseral_transform_destroy(self.handle)


def contestant(case: Case, dtype: str) -> Contestant:
    number, real, complex_type = DTYPES[dtype]
    plan = Plan(case, number)
    degrees = case.truncation + 1
    random = np.random.default_rng(1).random((case.fields, degrees, degrees, 2), real)
    random[:, :, 0, 1] = 0
    given = aligned_copy(np.tril(random.view(complex_type)[..., 0]))
    found = aligned_copy(np.zeros_like(given))
    shape = (case.points(),) if case.kind == "octahedral" else (case.nlat, case.nlon)
    fields = aligned_copy(np.zeros((case.fields, *shape), real))
    on_grid = view_of(fields, number)
    synthesis = partial(library().tesseral_synthesis, plan.handle, view_of(given, number + COMPLEX), on_grid, None)
    analysis = partial(library().tesseral_analysis, plan.handle, on_grid, view_of(found, number + COMPLEX), None)
    check(synthesis())
    check(analysis())

    def measure(repeats: int, alive: object = (plan, fields)) -> Samples:
        samples = {"synthesis": time_calls(synthesis, repeats), "analysis": time_calls(analysis, repeats)}
        check_round_trip("Tesseral", dtype, float(np.linalg.norm(found - given) / np.linalg.norm(given)))
        return samples

    return Contestant("Tesseral", dtype, case, "defaults", measure)
