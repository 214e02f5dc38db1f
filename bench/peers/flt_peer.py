"""ecTrans with its fast Legendre transform. Its set-up takes minutes, so it only runs when it is asked for."""

from cases import Case, Contestant, Unavailable
from peers.ectrans_peer import contestant


def contestants(case: Case) -> list[Contestant]:
    if case.kind != "octahedral":
        raise Unavailable("its set-up aborts on full grids")
    return [contestant(case, dtype, 1280, fast=True) for dtype in ("f32", "f64")]
