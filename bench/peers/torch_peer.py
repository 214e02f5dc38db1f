"""torch-harmonics on the CPU, without gradients."""

import copy

import torch
import torch_harmonics

from cases import Case, Contestant, Samples, check_features, check_fits, check_round_trip, time_calls

GRIDS = {"gauss": "legendre-gauss", "lobatto": "lobatto", "equiangular": "equiangular"}


def contestant(case: Case, dtype: str, modules: list["torch.nn.Module"]) -> Contestant:
    real = torch.float32 if dtype == "f32" else torch.float64
    analysis, synthesis = (copy.deepcopy(module).to(real) if dtype == "f32" else module for module in modules)
    given = analysis(torch.randn(case.fields, case.nlat, case.nlon, dtype=real))
    fields = synthesis(given)
    check_round_trip("torch-harmonics", dtype, float((analysis(fields) - given).norm() / given.norm()))

    def measure(repeats: int) -> Samples:
        return {
            "analysis": time_calls(lambda: analysis(fields), repeats),
            "synthesis": time_calls(lambda: synthesis(given), repeats),
        }

    return Contestant(f"torch-harmonics {torch_harmonics.__version__}", dtype, case, "defaults", measure)


def contestants(case: Case) -> list[Contestant]:
    check_features(case)
    # A dense float64 table for each direction, and a float32 copy of each.
    check_fits(24 * (case.truncation + 1) * (case.max_order + 1) * case.nlat)
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    sizes = {"lmax": case.truncation + 1, "mmax": case.max_order + 1, "grid": GRIDS[case.kind]}
    kinds = (torch_harmonics.RealSHT, torch_harmonics.InverseRealSHT)
    modules = [kind(case.nlat, case.nlon, **sizes).to(torch.float64) for kind in kinds]
    return [contestant(case, dtype, modules) for dtype in ("f32", "f64")]
