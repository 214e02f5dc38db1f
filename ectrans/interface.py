"""ecTrans's libraries, routines and arguments, in every version. The order of the arguments is the binary interface.

An argument is written NAME, then (RANK) for an array of assumed shape or [BOUNDS] for one of explicit shape, then ! if
it is required, then > if it is written or <> if it is read too. As in ecTrans, its first letter gives the type: K an
integer, L a logical, C a text and P a real. After a routine or an argument, +V says that it came with version V, and -V
that it went with it.
"""

import re
from dataclasses import dataclass

# What each reports. The current one is that of 2026, which ecTrans had not given a number.
VERSIONS = {**{f"1.{minor}": f"1.{minor}.0" for minor in range(1, 8)}, "current": "1.7.0"}

SPECTRA = "PSPVOR(2){0} PSPDIV(2){0} PSPSCALAR(2){0} PSPSC3A(3){0} PSPSC3B(3){0} PSPSC2(2){0}"
GRIDS = "PGP(3){0} PGPUV(4){0} PGP3A(4){0} PGP3B(4){0} PGP2(3){0}"
OWNERS = "KPROMA KVSETUV(1) KVSETSC(1) KRESOL KVSETSC3A(1) KVSETSC3B(1) KVSETSC2(1)"
SWITCHES = "FSPGL_PROC LDSCDERS LDVORGP LDDIVGP LDUVDER"
ON_GPU = "LPGP_ON_GPU+current"
INQUIRIES = """KSPEC KSPEC2 KSPEC2G KSPEC2MX KNUMP KGPTOT KGPTOTG KGPTOTMX KGPTOTL(2) KMYMS(1) KASM0(1) KUMPP(1)
    KPOSSP(1) KPTRMS(1) KALLMS(1) KDIM0G(1) KFRSTLAT(1) KLSTLAT(1) KFRSTLOFF KPTRLAT(1) KPTRFRSTLAT(1) KPTRLSTLAT(1)
    KPTRFLOFF KSTA(2) KONL(2) KULTPP(1) KPTRLS(1) KNMENG(1) KPRTRW KMYSETW KMYSETV KMY_REGION_NS KMY_REGION_EW
    LDSPLITLAT(1) KSMAX PLAPIN(1) KNVALUE(1) KDEF_RESOL LDLAM PMU(1) PGW(1) PRPNM(2) KLEI3 KSPOLEGL KPMS(1) KDGLU(1)"""
DIST_GRID = "PGPG(2) KPROMA KFDISTG! KFROM(1)! KRESOL PGP(3)!>"
GATH_GRID = "PGPG(2)> KPROMA KFGATHG! KTO(1)! KRESOL PGP(3)!"

ROUTINES = {
    "SETUP_TRANS0": """KOUT KERR KPRINTLEV KMAX_RESOL KPROMATR KPRGPNS KPRGPEW KPRTRW KCOMBFLEN LDMPOFF LDSYNC_TRANS
        KTRANS_SYNC_LEVEL LDEQ_REGIONS K_REGIONS_NS> K_REGIONS_EW> K_REGIONS(1)> PRAD LDALLOPERM KOPT_MEMORY_TR+1.3""",
    "SETUP_TRANS": """KSMAX! KDGL! KDLON KLOEN(1) LDSPLIT PSTRET KTMAX KRESOL> PWEIGHT(1) LDGRIDONLY LDUSERPNM
        LDKEEPRPNM LDUSEFLT LDSPSETUPONLY LDPNMONLY LDUSEFFTW LD_ALL_FFTW+1.6 LDLL LDSHIFTLL CDIO_LEGPOL CDLEGPOLFNAME
        KLEGPOLPTR KLEGPOLPTR_LEN""",
    "GET_CURRENT": "KRESOL> LDLAM>",
    "INI_SPEC_DIST": """KSMAX! KTMAX! KPRTRW! KMYSETW! KASM0[0:KSMAX]> KSPOLEGL> KPROCM[0:KSMAX]> KUMPP[KPRTRW]> KSPEC>
        KSPEC2> KSPEC2MX> KPOSSP[KPRTRW+1]> KMYMS[KSMAX+1]> KPTRMS[KPRTRW]>+1.3 KALLMS[KSMAX+1]>+1.3""",
    "TRANS_INQ": " ".join(["KRESOL", *(f"{inquiry}>" for inquiry in INQUIRIES.split())]),
    "TRANS_PNM": "KRESOL KM! PRPNM(2)!> LDTRANSPOSE LDCHEAP",
    "SUGAWC-1.4": "KDGLG! PMU(1)!> PW(1)!>",
    "INV_TRANS": f"{SPECTRA.format('')} {SWITCHES} LDLATLON {OWNERS} {GRIDS.format('>')} {ON_GPU}",
    "DIR_TRANS": f"{SPECTRA.format('>')} LDLATLON {OWNERS} {GRIDS.format('')} {ON_GPU}",
    "INV_TRANSAD": f"{SPECTRA.format('<>')} {SWITCHES} {OWNERS} {GRIDS.format('')}",
    "DIR_TRANSAD": f"{SPECTRA.format('<>')} {OWNERS} {GRIDS.format('>')}",
    "DIST_GRID": f"{DIST_GRID} KSORT(1)",
    "GATH_GRID": GATH_GRID,
    "DIST_GRID_32": DIST_GRID,
    "GATH_GRID_32": GATH_GRID,
    "DIST_SPEC": "PSPECG(2) KFDISTG! KFROM(1)! KVSET(1) KRESOL PSPEC(2)> LDIM1_IS_FLD KSMAX KSORT(1)",
    "GATH_SPEC": "PSPECG(2)> KFGATHG! KTO(1)! KVSET(1) KRESOL PSPEC(2) LDIM1_IS_FLD KSMAX LDZA0IP",
    "SPECNORM": "PNORM(1)!>+1.4 PSPEC(2) KVSET(1) KMASTER KRESOL PMET(1) PNORM(1)>-1.4",
    "GPNORM_TRANS": f"PGP(3)! KFIELDS! KPROMA! PAVE(1)!> PMIN(1)!<> PMAX(1)!<> LDAVE_ONLY! KRESOL {ON_GPU}",
    "GPNORM_TRANSTL+1.6": "PGP(3)! KFIELDS! KPROMA! PAVE(1)!> KRESOL",
    "GPNORM_TRANSAD+1.6": "PGP(3)!> KFIELDS! KPROMA! PAVE(1)!<> KRESOL",
    "VORDIV_TO_UV": "PSPVOR(2)! PSPDIV(2)! PSPU(2)!> PSPV(2)!> KSMAX! KVSETUV(1)",
    "TRANS_RELEASE": "KRESOL!",
    "TRANS_END": "CDMODE",
}
# From this version on, the other routines' symbols end in their library's variant.
SPLIT = "1.4"
COMMON_ROUTINES = {"SETUP_TRANS0", "GET_CURRENT", "INI_SPEC_DIST"}

DOUBLE = "real(selected_real_kind(13, 300))"
SINGLE = "real(selected_real_kind(6, 37))"
OTHER_TYPES = {
    "PMU": DOUBLE,
    "PW": DOUBLE,
    "KLEGPOLPTR": "type(c_ptr)",
    "KLEGPOLPTR_LEN": "integer(c_size_t)",
    "CDMODE": "character(5)",
}
TYPES_SINCE_SPLIT = {"PRAD": DOUBLE, "PSTRET": DOUBLE, "PWEIGHT": DOUBLE}

LIFETIME = r"([+-](?:1\.\d|current))?"
ARGUMENT = re.compile(rf"(\w+)(?:\((\d)\)|\[(.+)\])?(!?)(<?>?){LIFETIME}")


@dataclass(frozen=True)
class Argument:
    name: str
    type: str | None
    """None for a procedure."""
    bounds: str
    """Empty for a scalar."""
    is_required: bool
    intent: str


@dataclass(frozen=True)
class Routine:
    name: str
    symbol: str
    arguments: list[Argument]


def number_of(interface: str) -> int:
    """101 for version 1.1, and one more for each later one."""
    return 101 + list(VERSIONS).index(interface)


def is_from(version: str, interface: str) -> bool:
    return number_of(interface) >= number_of(version)


def exists(lifetime: str | None, interface: str) -> bool:
    return not lifetime or is_from(lifetime[1:], interface) == (lifetime[0] == "+")


def libraries(interface: str) -> dict[str, str]:
    """Each library's name, by its variant. The common one holds the stand-in itself, and the others entry points."""
    if not is_from(SPLIT, interface):
        return {variant: f"trans_{variant}" for variant in ("common", "dp", "sp")}
    names = {variant: f"ectrans_{variant}" for variant in ("common", "dp", "sp")}
    prefix = "ectrans" if is_from("1.5", interface) else "trans"
    return names | {variant: f"{prefix}_{variant}" for variant in ("gpu_dp", "gpu_sp")}


def arguments_of(text: str, interface: str, real: str) -> list[Argument]:
    by_letter = {"K": "integer(c_int)", "L": "logical", "C": "character(*)", "P": real}
    types = OTHER_TYPES | (TYPES_SINCE_SPLIT if is_from(SPLIT, interface) else {})
    found = []
    for word in text.split():
        parts = ARGUMENT.fullmatch(word)
        assert parts, word
        name, rank, bounds, required, flow, lifetime = parts.groups()
        if exists(lifetime, interface):
            bounds = bounds or ", ".join(":" * int(rank or 0))
            intent = {"": "in", ">": "out", "<>": "inout"}[flow]
            found.append(Argument(name, types.get(name, by_letter.get(name[0])), bounds, bool(required), intent))
    return found


def routines(interface: str, variant: str) -> list[Routine]:
    """Those of one library. `interface` is a key of VERSIONS, and `variant` one of libraries()."""
    is_split = is_from(SPLIT, interface)
    found = []
    for key, text in ROUTINES.items():
        parts = re.fullmatch(rf"(\w+){LIFETIME}", key)
        assert parts, key
        name, lifetime = parts.groups()
        is_common = is_split and name in COMMON_ROUTINES
        if exists(lifetime, interface) and is_common == (variant == "common"):
            real = SINGLE if variant.endswith("sp") or name.endswith("_32") else DOUBLE
            symbol = f"{name}_{variant.upper()}" if is_split and not is_common else name
            found.append(Routine(name, symbol, arguments_of(text, interface, real)))
    return found
