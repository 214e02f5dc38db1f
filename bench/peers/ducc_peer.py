"""ducc0. Its analysis is the plain weighted sum where that is exact, since `analysis_2d` is slower."""

import ducc0
import numpy as np

from cases import Case, Contestant, Samples, check_round_trip, time_calls

GEOMETRIES = {"gauss": "GL", "octahedral": "GL", "equiangular": "CC"}


def contestant(case: Case, dtype: str) -> Contestant:
    geometry = GEOMETRIES[case.kind]
    real, complex_type = (np.float32, np.complex64) if dtype == "f32" else (np.float64, np.complex128)
    components = 2 if case.winds else 1
    count = (case.truncation + 1) * (case.truncation + 2) // 2
    random = np.random.default_rng(1).standard_normal((case.fields, components, count, 2))
    random[:, :, : case.truncation + 1, 1] = 0
    random[:, :, 0] = 0
    given = (random[..., 0] + 1j * random[..., 1]).astype(complex_type)
    found = np.empty_like(given)
    from_pole = np.minimum(np.arange(case.nlat), np.arange(case.nlat)[::-1])
    lengths = (20 + 4 * from_pole if case.kind == "octahedral" else np.full(case.nlat, case.nlon)).astype(np.uint64)
    fields = np.empty((case.fields, components, int(lengths.sum())), real)
    weights = ducc0.sht.get_gridweights(geometry, case.nlat) / lengths
    shared = {"spin": components - 1, "lmax": case.truncation, "nthreads": 1}
    rings = {
        "theta": ducc0.misc.GL_thetas(case.nlat) if geometry == "GL" else np.linspace(0, np.pi, case.nlat),
        "nphi": lengths,
        "phi0": np.zeros(case.nlat),
        "ringstart": np.cumsum(lengths) - lengths,
    }

    def synthesis() -> None:
        ducc0.sht.synthesis(alm=given, map=fields, **rings, **shared)

    def analysis() -> None:
        if "exact analysis" not in case.needs():
            ducc0.sht.adjoint_synthesis(map=fields, alm=found, ringfactor=weights, **rings, **shared)
            return
        for source, target in zip(fields.reshape(case.fields, components, case.nlat, -1), found):
            ducc0.sht.analysis_2d(map=source, alm=target, geometry=geometry, **shared)

    # The first touch of an array's pages is not its work.
    fields.fill(0)
    found.fill(0)

    def measure(repeats: int) -> Samples:
        samples = {"synthesis": time_calls(synthesis, repeats), "analysis": time_calls(analysis, repeats)}
        check_round_trip("ducc0", dtype, float(np.linalg.norm(found - given) / np.linalg.norm(given)))
        return samples

    return Contestant(f"ducc0 {ducc0.__version__}", dtype, case, "built for this CPU", measure)


def contestants(case: Case) -> list[Contestant]:
    return [contestant(case if case.kind in GEOMETRIES else case.on_gauss(), dtype) for dtype in ("f32", "f64")]
