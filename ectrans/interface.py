"""ecTrans's routines and their arguments, in order. That order is the binary interface.

An argument is written NAME, then (RANK) for an array, then ! if it is required, then > if it is written or <> if it is
read too. As in ecTrans, its first letter gives the type: K an integer, L a logical, C a text and P a real.
"""

import re
from dataclasses import dataclass

VERSIONS = {"1.1": "1.1.0", "current": "1.7.0"}

SPECTRA = "PSPVOR(2){0} PSPDIV(2){0} PSPSCALAR(2){0} PSPSC3A(3){0} PSPSC3B(3){0} PSPSC2(2){0}"
GRIDS = "PGP(3){0} PGPUV(4){0} PGP3A(4){0} PGP3B(4){0} PGP2(3){0}"
OWNERS = "KPROMA KVSETUV(1) KVSETSC(1) KRESOL KVSETSC3A(1) KVSETSC3B(1) KVSETSC2(1)"
SWITCHES = "FSPGL_PROC LDSCDERS LDVORGP LDDIVGP LDUVDER"
INQUIRIES = """KSPEC KSPEC2 KSPEC2G KSPEC2MX KNUMP KGPTOT KGPTOTG KGPTOTMX KGPTOTL(2) KMYMS(1) KASM0(1) KUMPP(1)
    KPOSSP(1) KPTRMS(1) KALLMS(1) KDIM0G(1) KFRSTLAT(1) KLSTLAT(1) KFRSTLOFF KPTRLAT(1) KPTRFRSTLAT(1) KPTRLSTLAT(1)
    KPTRFLOFF KSTA(2) KONL(2) KULTPP(1) KPTRLS(1) KNMENG(1) KPRTRW KMYSETW KMYSETV KMY_REGION_NS KMY_REGION_EW
    LDSPLITLAT(1) KSMAX PLAPIN(1) KNVALUE(1) KDEF_RESOL LDLAM PMU(1) PGW(1) PRPNM(2) KLEI3 KSPOLEGL KPMS(1) KDGLU(1)"""

ROUTINES = {
    "SETUP_TRANS0": """KOUT KERR KPRINTLEV KMAX_RESOL KPROMATR KPRGPNS KPRGPEW KPRTRW KCOMBFLEN LDMPOFF LDSYNC_TRANS
        KTRANS_SYNC_LEVEL LDEQ_REGIONS K_REGIONS_NS> K_REGIONS_EW> K_REGIONS(1)> PRAD LDALLOPERM""",
    "SETUP_TRANS": """KSMAX! KDGL! KDLON KLOEN(1) LDSPLIT PSTRET KTMAX KRESOL> PWEIGHT(1) LDGRIDONLY LDUSERPNM
        LDKEEPRPNM LDUSEFLT LDSPSETUPONLY LDPNMONLY LDUSEFFTW LDLL LDSHIFTLL CDIO_LEGPOL CDLEGPOLFNAME KLEGPOLPTR
        KLEGPOLPTR_LEN""",
    "TRANS_INQ": " ".join(["KRESOL", *(f"{inquiry}>" for inquiry in INQUIRIES.split())]),
    "INV_TRANS": f"{SPECTRA.format('')} {SWITCHES} LDLATLON {OWNERS} {GRIDS.format('>')}",
    "DIR_TRANS": f"{SPECTRA.format('>')} LDLATLON {OWNERS} {GRIDS.format('')}",
    "INV_TRANSAD": f"{SPECTRA.format('<>')} {SWITCHES} {OWNERS} {GRIDS.format('')}",
    "DIR_TRANSAD": f"{SPECTRA.format('<>')} {OWNERS} {GRIDS.format('>')}",
    "DIST_GRID": "PGPG(2) KPROMA KFDISTG! KFROM(1)! KRESOL PGP(3)!> KSORT(1)",
    "GATH_GRID": "PGPG(2)> KPROMA KFGATHG! KTO(1)! KRESOL PGP(3)!",
    "DIST_SPEC": "PSPECG(2) KFDISTG! KFROM(1)! KVSET(1) KRESOL PSPEC(2)> LDIM1_IS_FLD KSMAX KSORT(1)",
    "GATH_SPEC": "PSPECG(2)> KFGATHG! KTO(1)! KVSET(1) KRESOL PSPEC(2) LDIM1_IS_FLD KSMAX LDZA0IP",
    "SPECNORM": "PSPEC(2) KVSET(1) KMASTER KRESOL PMET(1) PNORM(1)>",
    "GPNORM_TRANS": "PGP(3)! KFIELDS! KPROMA! PAVE(1)!> PMIN(1)!<> PMAX(1)!<> LDAVE_ONLY! KRESOL",
    "VORDIV_TO_UV": "PSPVOR(2)! PSPDIV(2)! PSPU(2)!> PSPV(2)!> KSMAX! KVSETUV(1)",
    "TRANS_RELEASE": "KRESOL!",
    "TRANS_END": "CDMODE",
}
CURRENT_ROUTINES = {
    **ROUTINES,
    "SETUP_TRANS0": ROUTINES["SETUP_TRANS0"] + " KOPT_MEMORY_TR",
    "SETUP_TRANS": ROUTINES["SETUP_TRANS"].replace("LDLL", "LD_ALL_FFTW LDLL"),
    "SPECNORM": "PNORM(1)!> PSPEC(2) KVSET(1) KMASTER KRESOL PMET(1)",
}

DOUBLE = "real(selected_real_kind(13, 300))"
SINGLE = "real(selected_real_kind(6, 37))"
OTHER_TYPES = {
    "PMU": DOUBLE,
    "KLEGPOLPTR": "type(c_ptr)",
    "KLEGPOLPTR_LEN": "integer(c_size_t)",
    "CDMODE": "character(5)",
}
CURRENT_TYPES = {**OTHER_TYPES, "PRAD": DOUBLE, "PSTRET": DOUBLE, "PWEIGHT": DOUBLE}


@dataclass(frozen=True)
class Argument:
    name: str
    type: str | None
    """None for a procedure."""
    rank: int
    is_required: bool
    intent: str


@dataclass(frozen=True)
class Routine:
    name: str
    symbol: str
    precision: str
    arguments: list[Argument]


def routines(interface: str, precision: str) -> list[Routine]:
    """`interface` is a key of VERSIONS, and `precision` is dp or sp."""
    is_current = interface == "current"
    by_letter = {
        "K": "integer(c_int)",
        "L": "logical",
        "C": "character(*)",
        "P": DOUBLE if precision == "dp" else SINGLE,
    }
    types = CURRENT_TYPES if is_current else OTHER_TYPES
    found = []
    for name, text in (CURRENT_ROUTINES if is_current else ROUTINES).items():
        arguments = [
            Argument(word, types.get(word, by_letter.get(word[0])), int(rank or 0), bool(required), intent)
            for word, rank, required, flow in re.findall(r"(\w+)(?:\((\d)\))?(!?)(<?>?)", text)
            for intent in [{"": "in", ">": "out", "<>": "inout"}[flow]]
        ]
        has_suffix = is_current and name != "SETUP_TRANS0"
        found.append(Routine(name, f"{name}_{precision.upper()}" if has_suffix else name, precision, arguments))
    return found
