"""The time of an analysis in float32 near F128, by field count, ring count and alignment, in interleaved rounds."""

import statistics
from collections.abc import Callable

import numpy as np

import tesseral as ts
from cases import time_calls

# Fields, rings, points on a ring, and the elements that the arrays are shifted by.
CASES = [
    *((fields, 256, 512, 0) for fields in (3, 8, 9, 37, 80)),
    (8, 256, 512, 1),
    (8, 255, 512, 0),
    (8, 257, 512, 0),
    (8, 257, 540, 0),
    (8, 257, 514, 0),
]


def prepare(fields: int, nlat: int, nlon: int, shift: int) -> Callable[[], object]:
    sht = ts.RealSHT(ts.Grid.gauss(nlat, nlon), 254, dtype="float32", threads=1)
    arrays = []
    for like in (sht.make_grid(fields), sht.make_coefficients(fields)):
        memory = np.random.default_rng(1).normal(size=like.size + 32).astype(like.dtype)
        first = -memory.ctypes.data % 64 // like.itemsize + shift
        arrays.append(memory[first : first + like.size].reshape(like.shape))
    return lambda: sht.analysis(arrays[0], out=arrays[1])


def main() -> None:
    calls = [prepare(*case) for case in CASES]
    rounds = [[statistics.median(time_calls(call, 3)) for call in calls] for _ in range(15)]
    for (fields, nlat, nlon, shift), times in zip(CASES, zip(*rounds)):
        print(f"{fields} x {nlat} x {nlon}{', unaligned' * shift}: {statistics.median(times) / fields:.2f} ms a field")


if __name__ == "__main__":
    main()
