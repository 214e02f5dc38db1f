"""Runs client.F90 on ecTrans and on the stand-in, over drawn problems, and compares what comes back."""

import os
import random
import struct
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from libraries import CLIENTS, run

TOLERANCES = {"dp": 1e-10, "sp": 1e-5}
# ecTrans only interpolates to a regular grid, so it can tell where the points lie. transi_client.c holds the accuracy.
INTERPOLATION_ERROR = 1e-3
CLASSIC_N32 = [20, 27, 36, 40, 45, 50, 60, 64, 72, 75, 80, 90, 90, 96, 100, 108, 108, 120, 120, 120] + [128] * 12
FIRST_SEED = int(os.environ.get("TESSERAL_FIRST_SEED", "0"))
PROBLEMS = int(os.environ.get("TESSERAL_DRAWS", "10"))


def draw_grid(draw, kind):
    """The northern rings' lengths, and a truncation."""
    half = draw.randint(8, 20)
    if kind == "full":
        # ecTrans leaves stale numbers in the orders that no ring has room for.
        truncation = draw.choice([2 * half - 1, (4 * half - 1) // 3, draw.randint(3, 2 * half)])
        return [max(2 * truncation + 1, draw.choice([4 * half, 3 * half, 4 * half + 1]))] * half, truncation
    if kind == "octahedral":
        return [20 + 4 * ring for ring in range(half)], draw.choice([half - 1, draw.randint(3, 2 * half - 1)])
    return CLASSIC_N32, {"linear": 63, "quadratic": 42}[kind]


def draw_problem(draw, number):
    def flag(odds=2):
        return draw.randrange(odds) == 0

    kind = ("full", "octahedral", "linear", "quadratic", "regular")[number % 5]
    north, truncation = draw_grid(draw, "full" if kind == "regular" else kind)
    problem = {
        "truncation": truncation,
        "rings": 2 * len(north),
        "lengths": north + north[::-1],
        "split": not flag(3),
        "flt": flag(4),
        "regular": kind == "regular",
        "shifted": flag(),
        "grid_only": kind != "regular" and flag(12),
        "block": draw.choice([0, 1, draw.randint(2, 70), 5000]),
        "levels": draw.randint(1, 9),
        "variables": draw.randint(1, 3),
        "surface": draw.randint(1, 3),
        "form": draw.choice(["together", "apart"]),
        "seed": draw.randrange(1, 2**30),
        **{name: flag() for name in ("scders", "vorgp", "divgp", "uvder", "fields_first")},
    }
    if kind == "regular":
        problem.update(truncation=draw.randint(3, 2 * len(north) - 1), lengths=[4 * len(north)])
    return problem


def namelist(name, values):
    def text(value):
        if isinstance(value, bool):
            return "T" if value else "F"
        return ",".join(map(text, value)) if isinstance(value, list) else repr(value)

    return f"&{name} " + ", ".join(f"{key}={text(value)}" for key, value in values.items()) + " /\n"


def results(program, machine, problems, stand_in):
    """By (problem, name, how often that name came before): whether it must be exact, and all ranks' values."""
    found = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        lists = [namelist("machine", {**machine, "cases": len(problems)}), *(namelist("problem", p) for p in problems)]
        Path(folder, "cases").write_text("".join(lists))
        ranks = machine["ns"] * machine["ew"]
        run(program, [folder], stand_in, ranks if machine["uses_mpi"] else 0, folder=folder)
        for rank in range(1, ranks + 1):
            data, at, seen = Path(folder, f"rank{rank}").read_bytes(), 0, Counter()
            while at < len(data):
                name, number, is_exact, count = struct.unpack_from("40s3i", data, at)
                key = (number, name.decode().strip(), bool(is_exact))
                found[(*key, seen[key])].append(np.frombuffer(data, np.float64, count, at + 52))
                seen[key] += 1
                at += 52 + 8 * count
    return {key: np.concatenate(parts) for key, parts in found.items()}


def differences(expected, found, tolerance):
    for key in sorted(expected.keys() | found.keys()):
        if key not in found or key not in expected or found[key].shape != expected[key].shape:
            yield key, "another shape"
            continue
        error, size = np.linalg.norm(found[key] - expected[key]), np.linalg.norm(expected[key])
        allowed = INTERPOLATION_ERROR if "LDLATLON" in key[1] else tolerance
        if not error <= (0 if key[2] else allowed * size):
            yield key, f"off by {error:.2g} of {size:.2g}"


def machine_of(ns, ew, wave_sets, equal_regions, radius=6371229.0, uses_mpi=True):
    return dict(ns=ns, ew=ew, wave_sets=wave_sets, equal_regions=equal_regions, radius=radius, uses_mpi=uses_mpi)


def compare(precision, machine, client=None):
    """`client` is a program on the current interface, for the run on the stand-in."""
    draw = random.Random(f"{FIRST_SEED} {precision} {machine}")
    machine = {**machine, "as_current": client is not None}
    problems = [draw_problem(draw, number) for number in range(PROBLEMS)]
    reference = CLIENTS / f"client_{precision}"
    # ecTrans's own fast Legendre transform stops on some small grids.
    expected = results(reference, machine, [{**problem, "flt": False} for problem in problems], False)
    found = results(client or reference, machine, problems, True)
    assert len(expected) > 20 * len(problems)
    wrong = {(key[0], key[1]): text for key, text in differences(expected, found, TOLERANCES[precision])}
    report = [f"problem {number}, {name}: {text}" for (number, name), text in wrong.items()]
    report += [f"{n}: {problems[n - 1]}" for n in sorted({number for number, _ in wrong})]
    assert not wrong, "\n".join([f"{precision} on {machine}", *report])
