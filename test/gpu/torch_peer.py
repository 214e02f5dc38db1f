"""Usage: torch_peer.py KIND NLAT NLON TRUNCATION MAX_ORDER FIELDS f32|f64

Times torch-harmonics on the GPU as gpu_transform times Tesseral, and prints one JSON object.
"""

import json
import statistics
import sys

import torch
import torch_harmonics

CALLS = 10


def median_ms(work):
    times = []
    for _ in range(21):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        for _ in range(CALLS):
            work()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) / CALLS)
    return statistics.median(times)


kind, *sizes, precision = sys.argv[1:]
nlat, nlon, truncation, max_order, fields = map(int, sizes)
dtype = torch.float32 if precision == "f32" else torch.float64
arguments = {
    "lmax": truncation + 1,
    "mmax": max_order + 1,
    "grid": "lobatto" if kind == "lobatto" else "legendre-gauss",
}
analysis = torch_harmonics.RealSHT(nlat, nlon, **arguments).to("cuda", dtype)
synthesis = torch_harmonics.InverseRealSHT(nlat, nlon, **arguments).to("cuda", dtype)
with torch.no_grad():
    x = torch.randn(fields, nlat, nlon, device="cuda", dtype=dtype)
    a = analysis(x)
    times = {"analysis": median_ms(lambda: analysis(x)), "synthesis": median_ms(lambda: synthesis(a))}
print(json.dumps(times | {"version": torch_harmonics.__version__}))
