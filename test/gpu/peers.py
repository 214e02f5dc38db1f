"""Usage: peers.py torch-harmonics|anemoi|SHTns cuda|cpu KIND NLAT NLON TRUNCATION MAX_ORDER FIELDS f32

Times a peer in its fastest float32 form, with TF32, and prints one JSON object. With `cpu` it only shows that the
script works.
"""

import ctypes
import json
import statistics
import sys
import time
from collections.abc import Callable
from importlib.metadata import version

import torch

Work = Callable[[], object]

PEER, DEVICE, KIND = sys.argv[1:4]
NLAT, NLON, TRUNCATION, MAX_ORDER, FIELDS = map(int, sys.argv[4:9])


def median_ms(work: Work) -> float:
    def time_of(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            work()
        if DEVICE == "cuda":
            torch.cuda.synchronize()
        return 1000 * (time.perf_counter() - start) / calls

    time_of(2)
    calls = 20 if time_of(1) < 5 else 1
    return statistics.median(time_of(calls) for _ in range(11))


def of_modules(analysis: torch.nn.Module, synthesis: torch.nn.Module, *shape: int) -> tuple[Work, Work]:
    for module in (analysis, synthesis):
        module.to(DEVICE, torch.float32)
    x = torch.randn(FIELDS, *shape, device=DEVICE)
    a = analysis(x)
    return lambda: analysis(x), lambda: synthesis(a)


def torch_harmonics() -> tuple[Work, Work]:
    from torch_harmonics import InverseRealSHT, RealSHT

    options = {"lmax": TRUNCATION + 1, "mmax": MAX_ORDER + 1, "grid": KIND.replace("gauss", "legendre-gauss")}
    return of_modules(RealSHT(NLAT, NLON, **options), InverseRealSHT(NLAT, NLON, **options), NLAT, NLON)


def anemoi() -> tuple[Work, Work]:
    from anemoi.models.layers.spectral_helpers import InverseSphericalHarmonicTransform, SphericalHarmonicTransform

    lengths = [20 + 4 * min(ring, NLAT - 1 - ring) if KIND == "octahedral" else NLON for ring in range(NLAT)]
    kinds = SphericalHarmonicTransform, InverseSphericalHarmonicTransform
    uses_graphs = DEVICE == "cuda"
    return of_modules(*(kind(lengths, TRUNCATION, uses_graphs) for kind in kinds), sum(lengths))


def shtns() -> tuple[Work, Work]:
    """Its Python module has no batches, so this calls the C functions inside it. It must have been built with CUDA."""
    import _shtns

    library = ctypes.CDLL(_shtns.__file__)
    library.shtns_create.restype = ctypes.c_void_p
    plan = ctypes.c_void_p(library.shtns_create(TRUNCATION, min(TRUNCATION, MAX_ORDER), 1, _shtns.sht_orthonormal))
    library.shtns_set_many(plan, FIELDS, ctypes.c_long(0))
    flags = _shtns.sht_quick_init | _shtns.SHT_THETA_CONTIGUOUS | _shtns.SHT_ALLOW_GPU | _shtns.SHT_FP32
    library.shtns_set_grid(plan, flags, ctypes.c_double(1e-7), NLAT, NLON)
    # Both have room for its padding.
    x, a = (torch.randn(FIELDS, NLON + 2, NLAT + 64, device=DEVICE) for _ in range(2))

    def call(function: Callable[..., object], *arrays: torch.Tensor) -> Work:
        return lambda: function(plan, *(ctypes.c_void_p(array.data_ptr()) for array in arrays), TRUNCATION)

    return call(library.cu_spat_to_SH_float, x, a), call(library.cu_SH_to_spat_float, a, x)


PEERS = {
    "torch-harmonics": (torch_harmonics, "torch-harmonics"),
    "anemoi": (anemoi, "anemoi-models"),
    "SHTns": (shtns, "shtns"),
}
torch.set_float32_matmul_precision("high")
with torch.no_grad():
    make, package = PEERS[PEER]
    times = dict(zip(("analysis", "synthesis"), map(median_ms, make())))
print(json.dumps(times | {"version": version(package)}))
