"""ducc0. Its analysis is the plain weighted sum, which is faster than `analysis_2d`."""

import ducc0
import numpy as np

from cases import Case, Contestant, Samples, check_round_trip, time_calls

GEOMETRIES = {"gauss": "GL", "equiangular": "CC"}


def contestant(case: Case, dtype: str) -> Contestant:
    geometry = GEOMETRIES[case.kind]
    real, complex_type = (np.float32, np.complex64) if dtype == "f32" else (np.float64, np.complex128)
    count = (case.truncation + 1) * (case.truncation + 2) // 2
    random = np.random.default_rng(1).standard_normal((case.fields, 1, count, 2))
    random[:, :, : case.truncation + 1, 1] = 0
    given = (random[..., 0] + 1j * random[..., 1]).astype(complex_type)
    found = np.empty_like(given)
    fields = np.empty((case.fields, 1, case.nlat, case.nlon), real)
    weights = ducc0.sht.get_gridweights(geometry, case.nlat) / case.nlon
    shared = {"spin": 0, "lmax": case.truncation, "geometry": geometry, "nthreads": 1}

    def synthesis() -> None:
        for source, target in zip(given, fields):
            ducc0.sht.synthesis_2d(alm=source, map=target, **shared)

    def analysis() -> None:
        for source, target in zip(fields, found):
            ducc0.sht.adjoint_synthesis_2d(map=source, alm=target, ringfactor=weights, **shared)

    def measure(repeats: int) -> Samples:
        samples = {"synthesis": time_calls(synthesis, repeats), "analysis": time_calls(analysis, repeats)}
        check_round_trip("ducc0", dtype, float(np.linalg.norm(found - given) / np.linalg.norm(given)))
        return samples

    return Contestant(f"ducc0 {ducc0.__version__}", dtype, case, "built for this CPU", measure)


def contestants(case: Case) -> list[Contestant]:
    return [contestant(case if case.kind in GEOMETRIES else case.on_gauss(), dtype) for dtype in ("f32", "f64")]
