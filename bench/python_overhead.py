"""What a call from Python costs beyond the library's own work: the whole time of a transform of no fields."""

import timeit
from collections.abc import Callable

import torch

import tesseral as ts
import tesseral.torch


def main() -> None:
    torch.set_num_threads(1)
    grid = ts.Grid.gauss(8, 16)
    sht, wind = ts.RealSHT(grid, 7), ts.VectorSHT(grid, 7)
    scalar = tesseral.torch.RealSHT(8, 16, grid="legendre-gauss")
    vector = tesseral.torch.RealVectorSHT(8, 16, grid="legendre-gauss")
    x, a, tensor = sht.make_grid(0), sht.make_coefficients(0), torch.zeros(0, 2, 8, 16, requires_grad=True)
    calls: dict[str, Callable[[], object]] = {
        "NumPy, with out": lambda: sht.analysis(x, out=a),
        "NumPy": lambda: sht.analysis(x),
        "NumPy, winds": lambda: wind.analysis(x, x),
        "tesseral.torch": lambda: scalar(tensor),
        "tesseral.torch, winds": lambda: vector(tensor),
    }
    for name, call in calls.items():
        times = sorted(timeit.repeat(call, number=1000, repeat=9))
        print(f"{name}: {1e3 * times[4]:.1f} µs")


if __name__ == "__main__":
    main()
