"""SHTns, through its C interface. The Python one has no batches, and copies the input of an analysis."""

import ctypes
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from cases import Case, Contestant, Samples, check_features, check_round_trip, time_calls

TUNED_GAUSS = 0
REGULAR_WITH_POLES = 5
THETA_CONTIGUOUS = 256
SCALAR_ONLY = 256 * 16
ALLOW_PADDING = 256 * 256
POLAR_THRESHOLD = 1e-10  # Its default.


@cache
def load() -> ctypes.CDLL:
    spec = find_spec("_shtns")
    library = ctypes.CDLL(spec.origin if spec else "libshtns.so")
    library.shtns_create.restype = ctypes.c_void_p
    library.shtns_verbose(0)
    library.shtns_use_threads(1)
    return library


def aligned_rows(rows: int, length: int) -> NDArray[np.float64]:
    padded = -(-length // 8) * 8
    memory = np.zeros(rows * padded + 8)
    skip = -memory.ctypes.data % 64 // 8
    return memory[skip : skip + rows * padded].reshape(rows, padded)


@cache
def tuned_plan(case: Case, batch: int, padding: bool) -> tuple[ctypes.c_void_p, int]:
    """The plan, and the numbers in one of its grid arrays."""
    library = load()
    plan = ctypes.c_void_p(library.shtns_create(case.truncation, case.truncation, 1, 0))
    if batch > 1:
        library.shtns_set_many(plan, batch, ctypes.c_long(0))
    grid = TUNED_GAUSS if case.kind == "gauss" else REGULAR_WITH_POLES
    flags = grid | THETA_CONTIGUOUS | (0 if case.winds else SCALAR_ONLY) | (ALLOW_PADDING if padding else 0)
    return plan, library.shtns_set_grid(plan, flags, ctypes.c_double(POLAR_THRESHOLD), case.nlat, case.nlon)


def contestant(library: ctypes.CDLL, case: Case, batch: int, padding: bool) -> Contestant:
    plan, points = tuned_plan(replace(case, title="", fields=0), batch, padding)
    count = (case.truncation + 1) * (case.truncation + 2) // 2
    components = 2 if case.winds else 1
    arrays = components * case.fields // batch
    fields = aligned_rows(arrays, points)
    given, found = aligned_rows(arrays, 2 * count * batch), aligned_rows(arrays, 2 * count * batch)
    random = np.random.default_rng(1).standard_normal((arrays, batch, count, 2))
    random[:, :, : case.truncation + 1, 1] = 0
    random[:, :, 0] = 0
    given[:, : 2 * count * batch] = random.reshape(arrays, -1)
    rows = [[row.ctypes.data_as(ctypes.c_void_p) for row in array] for array in (given, fields, found)]

    def calls(name: str, source: int) -> Callable[[], object]:
        """All that Python can do beforehand is done here, since a small transform takes microseconds."""
        each = [
            partial(getattr(library, name), plan, *rows[source][part], *rows[source + 1][part])
            for part in (slice(first, first + components) for first in range(0, arrays, components))
        ]
        return each[0] if len(each) == 1 else lambda: [call() for call in each]

    synthesis = calls("SHsphtor_to_spat" if case.winds else "SH_to_spat", 0)
    analysis = calls("spat_to_SHsphtor" if case.winds else "spat_to_SH", 1)
    # The first touch of an array's pages is not its work.
    synthesis()
    analysis()

    def measure(repeats: int) -> Samples:
        # Its analysis overwrites the fields.
        samples = {"synthesis": time_calls(synthesis, repeats), "analysis": time_calls(analysis, repeats, synthesis)}
        check_round_trip("SHTns", "f64", float(np.linalg.norm(found - given) / np.linalg.norm(given)))
        return samples

    settings = f"{batch} at a time" + (", padded" if padding else "")
    return Contestant(f"SHTns {version('shtns')}", "f64", case, settings, measure)


def contestants(case: Case) -> list[Contestant]:
    check_features(case, "winds")
    library = load()
    case = case.on_gauss() if case.kind == "lobatto" else case
    # It refuses batches on an odd number of rings.
    batches = {1, case.fields if case.nlat % 2 == 0 else 1, 8 if case.nlat % 2 == case.fields % 8 == 0 else 1}
    return [contestant(library, case, batch, padding) for batch in sorted(batches) for padding in (False, True)]
