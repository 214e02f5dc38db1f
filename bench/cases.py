"""The problems that are timed, and what every contestant has in common."""

import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

DIRECTIONS = ("analysis", "synthesis")

# Milliseconds, by operation.
Samples = dict[str, list[float]]


@dataclass(frozen=True)
class Case:
    title: str
    fields: int
    kind: str
    nlat: int
    nlon: int
    truncation: int
    max_order: int
    winds: bool = False
    packed: bool = False
    methods: tuple[str, ...] = ("direct",)
    """Those of Tesseral's Legendre sums that are timed."""

    def on_gauss(self) -> "Case":
        """The nearest problem for a peer that lacks this grid."""
        return replace(self, kind="gauss", nlat=self.nlat // 2 * 2, max_order=self.truncation)

    def grid(self) -> str:
        return f"O{self.nlat // 2}" if self.kind == "octahedral" else f"{self.kind} {self.nlat} x {self.nlon}"

    def points(self) -> int:
        return self.nlat * (self.nlat + 18 if self.kind == "octahedral" else self.nlon)

    def needs(self) -> set[str]:
        """What a peer must have, beyond the plain sum of scalars on a full grid."""
        resampling = self.kind == "equiangular" and 2 * self.truncation >= self.nlat
        features = {"winds": self.winds, "reduced grids": self.kind == "octahedral", "exact analysis": resampling}
        return {name for name, needed in features.items() if needed}

    def __str__(self) -> str:
        return f"{self.title}: {self.fields} x {self.grid()}, T{self.truncation}"


BOTH_METHODS = ("direct", "butterfly")
CASES = {
    "reference": Case("Reference", 8, "lobatto", 721, 1440, 719, 720),
    "era5": Case("ERA5", 73, "equiangular", 721, 1440, 359, 359),
    "model": Case("Model step", 64, "gauss", 640, 1280, 639, 639, methods=BOTH_METHODS),
    "operator": Case("Neural operator", 128, "gauss", 256, 512, 255, 255),
    "single": Case("One field", 1, "gauss", 2048, 4096, 2047, 2047),
    "octahedral": Case("Octahedral", 64, "octahedral", 640, 0, 319, 319),
    "exact": Case("Exact analysis", 8, "equiangular", 721, 1440, 719, 719),
    "winds": Case("Wind pairs", 32, "gauss", 640, 1280, 639, 639, winds=True),
    "high": Case("High resolution", 32, "gauss", 1280, 2560, 1279, 1279, packed=True, methods=BOTH_METHODS),
    "ifs": Case("High resolution", 32, "octahedral", 2560, 0, 1279, 1279, packed=True, methods=BOTH_METHODS),
}


class Unavailable(Exception):
    """A peer cannot run a case on this machine."""


@dataclass
class Contestant:
    """One library in one precision, with one choice of its settings."""

    library: str
    dtype: str
    case: Case
    settings: str
    measure: Callable[[int], Samples]
    """Times each operation this many times."""
    samples: Samples = field(default_factory=dict)

    def run_round(self, repeats: int) -> None:
        for operation, times in self.measure(repeats).items():
            self.samples.setdefault(operation, []).extend(times)

    def median(self, operation: str) -> float:
        return statistics.median(self.samples[operation])

    def spread(self, operation: str) -> float:
        """The distance between the quartiles, over the median."""
        low, middle, high = statistics.quantiles(self.samples[operation], n=4)
        return (high - low) / middle


def run_rounds(ours: list[Contestant], peers: list[Contestant], rounds: int, repeats: int) -> None:
    """Interleaves the contestants. A peer that takes twice the fastest one's time even at its best sits out."""

    def is_close(peer: Contestant) -> bool:
        rivals = [rival for rival in peers if peer.dtype == "f32" or rival.dtype == "f64"]
        return any(min(peer.samples[d]) < 2 * min(rival.median(d) for rival in rivals) for d in DIRECTIONS)

    for index in range(rounds):
        for contestant in ours + [peer for peer in peers if index == 0 or is_close(peer)]:
            contestant.run_round(repeats)


def time_calls(call: Callable[[], object], repeats: int, prepare: Callable[[], object] = lambda: None) -> list[float]:
    """Milliseconds of each call. `prepare` is not timed. A first call warms the caches, unless it is long."""
    times: list[float] = []
    is_warm = False
    while len(times) < repeats:
        prepare()
        start = time.perf_counter()
        call()
        milliseconds = 1e3 * (time.perf_counter() - start)
        if is_warm or milliseconds > 100:
            times.append(milliseconds)
        is_warm = True
    return times


def check_round_trip(library: str, dtype: str, error: float, float64_limit: float = 1e-8) -> None:
    """A peer that was called wrongly must not be timed."""
    if not error < (1e-3 if dtype == "f32" else float64_limit):
        raise RuntimeError(f"{library}'s round trip in {dtype} is wrong by {error:.1e}")


def check_features(case: Case, *features: str) -> None:
    if missing := case.needs() - set(features):
        raise Unavailable(f"it is not timed on {', '.join(missing)}")


def check_fits(table_bytes: float) -> None:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if table_bytes > memory / 2:
        raise Unavailable(f"its tables would take {table_bytes / 1e9:.0f} GB")


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    facts = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    return f"{facts.get('model name', os.uname().machine)} (model {facts.get('model', 'unknown')})"
