"""Tests the CUDA back end on this machine's GPU, times it, and ends with a report for a bug report."""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

from pack import pack

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"
CASES = {
    "reference": "lobatto 721 1440 719 720 8 f32",
    "64 x F320": "gauss 640 1280 639 639 64 f32",
    "128 x F128": "gauss 256 512 255 255 128 f32",
    "680 x 360 x 720": "gauss 360 720 359 359 680 f32",
    "384 x 180 x 360": "gauss 180 360 179 179 384 f32",
    "64 x O320": "octahedral 640 0 319 319 64 f32",
    "32 wind pairs, F320": "gauss 640 1280 639 639 32 f32 winds",
    "exact analysis": "equiangular 721 1440 719 719 8 f32",
    "400 x O320": "octahedral 640 0 319 319 400 f32",
    "400 x O640": "octahedral 1280 0 639 639 400 f32",
    "400 x O1280": "octahedral 2560 0 1279 1279 400 f32",
    "reference, float64": "lobatto 721 1440 719 720 8 f64",
    "64 x F320, float64": "gauss 640 1280 639 639 64 f64",
    "128 x O1280": "octahedral 2560 0 1279 1279 128 f32",
    "128 x O1280, float64": "octahedral 2560 0 1279 1279 128 f64",
}
# The method that the rule does not choose.
OTHER_METHOD = dict.fromkeys(["reference", "64 x F320", "400 x O320", "64 x F320, float64"], "libraries")
OTHER_METHOD["128 x O1280, float64"] = "fused"
# Each peer's module, and its cases from the quickest to set up.
FULL_GRIDS = ["384 x 180 x 360", "128 x F128", "680 x 360 x 720", "64 x F320"]
PEERS = {
    "torch-harmonics": ("torch_harmonics", [*FULL_GRIDS, "reference"]),
    "SHTns": ("_shtns_cuda", FULL_GRIDS),
    "anemoi": ("anemoi.models", ["384 x 180 x 360", "400 x O320", "400 x O640"]),
}
OPERATIONS = "analysis", "synthesis"
NO_GPU = 77  # Meson's status for a skipped test.
MOST_STEP_SECONDS = 900  # A step that takes longer has hung.


class Report:
    """Its lines are printed as they come, and together at the end. The output of a failure is printed only once."""

    def __init__(self, seconds):
        self.lines = []
        self.failed = False
        self.has_run = False
        self.timings = {}
        self.deadline = time.monotonic() + seconds

    def add(self, line):
        self.lines.append(line)
        print(line, flush=True)

    def leave_out(self, title, reason):
        self.add(f"{title}: not run, since {reason}")

    def run(self, title, *command, is_ours=True, **variables):
        """The command's output, or None if it failed or had no time."""
        left = self.deadline - time.monotonic()
        if left < 10:
            return self.leave_out(title, "the time was up")
        # timeout ends mpirun with a signal that it passes on to its ranks.
        result = run("timeout", "-k", 5, int(min(left, MOST_STEP_SECONDS)), *command, **variables)
        if result.returncode == 0:
            self.has_run = True
            return result.stdout
        if result.returncode == 124 and left < MOST_STEP_SECONDS:
            return self.leave_out(title, "the time ran out during it")
        self.failed |= is_ours
        self.add(f"{title}: FAILED with status {result.returncode}")
        print((result.stdout + result.stderr)[-2500:])
        return None

    def test(self, title, *command, **variables):
        start = time.monotonic()
        if self.run(title, *command, **variables) is not None:
            self.add(f"{title}: passed in {time.monotonic() - start:.0f} s")


def run(*command, **variables):
    ours = {
        "TESSERAL_TEST_DEVICE": "cuda",
        "TESSERAL_CUDA_MODULE": str(BUILD / "cuda/libtesseral_cuda.so"),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(BUILD / "python"), os.environ.get("PYTHONPATH")])),
    }
    return subprocess.run(
        list(map(str, command)), env=ours | os.environ | variables, capture_output=True, text=True, check=False
    )


def on_ranks(ranks, tags, *wrapper):
    return ["mpirun", "-n", ranks, *wrapper, BUILD / "test/mpi_tests", ranks, tags]


def one_gpu(report, _gpus):
    if found := report.run("Instructions", BUILD / "test/cuda_emulator/instructions_on_gpu"):
        report.add(f"Instructions: {found.strip()}")
    report.test("Direct sums and fixtures", BUILD / "test/unit_tests", "[answers],[reference],[independent],[large]")
    report.test("Conformance, 1 rank", *on_ranks(1, "[transform],[collectives],[layers],[weather],[shapes]"))
    report.test("cuFFT and cuBLAS, 1 rank", *on_ranks(1, "[weather],[shapes]"), TESSERAL_CUDA_METHOD="libraries")
    report.test("Random steps, 1 rank", *on_ranks(1, "[steps]"), TESSERAL_DRAWS="40")
    report.test("NCCL, 1 rank that sends to itself", *on_ranks(1, "[nccl-alone]"))
    if (BUILD / "test/cuda_emulator/fortran_on_gpu").exists():
        report.test("Fortran", BUILD / "test/cuda_emulator/fortran_on_gpu")
    else:
        report.leave_out("Fortran", "the build had no Fortran compiler")


def stand_in(report, _gpus):
    title = "The stand-in for ecTrans"
    if not (BUILD / "test/ectrans/arrays_on_gpu").exists():
        report.leave_out(title, "the build had no fiat or no ecTrans")
    elif run(sys.executable, "-c", "import numpy").returncode:
        report.leave_out(title, f"{sys.executable} has no NumPy")
    else:
        command = sys.executable, "-B", HERE.parent / "ectrans/test_gpus.py", "arrays_on_gpu"
        report.test(title, *command, TESSERAL_BUILD=str(BUILD), TESSERAL_MPIRUN="mpirun")


def several_ranks(report, gpus):
    if gpus < 2:
        report.leave_out("NCCL across ranks", "there is one GPU")
    launches = [(min(gpus, 4), "nccl")] * (gpus > 1) + [(4, "mpi"), (6, "nccl" if gpus >= 6 else "mpi")]
    for ranks, transport in launches:
        tags = "[transform],[collectives],[layers]" + (",[weather],[four],[faults]" if ranks == 4 else "")
        variables = {"TESSERAL_TEST_TRANSPORT": transport, "OMP_NUM_THREADS": "1"}
        report.test(f"Conformance, {ranks} ranks over {transport}", *on_ranks(ranks, tags), **variables)


def pytorch(report, _gpus):
    found = run(sys.executable, "-c", "import torch; print(torch.__version__, torch.cuda.is_available())")
    module = "_native" + sysconfig.get_config_var("EXT_SUFFIX")
    if found.returncode:
        report.leave_out("PyTorch", f"{sys.executable} has none")
    elif found.stdout.split()[-1] != "True":
        report.leave_out("PyTorch", "it cannot use this GPU")
    elif not (BUILD / "python/tesseral" / module).exists():
        report.leave_out("PyTorch", f"Tesseral's package was not built for Python {platform.python_version()}")
    else:
        report.test(f"PyTorch {found.stdout.split()[0]}", sys.executable, HERE / "torch_check.py", "cuda")
        time_training(report)


def jax(report, _gpus):
    found = run(sys.executable, "-c", "import jax, tesseral.jax; print(jax.__version__, jax.default_backend())")
    if found.returncode:
        report.leave_out("JAX", f"{sys.executable} cannot import it, or Tesseral's package")
    elif found.stdout.split()[-1] != "gpu":
        report.leave_out("JAX", "it cannot use this GPU")
    else:
        report.test(f"JAX {found.stdout.split()[0]}", sys.executable, HERE.parent / "jax/test_jax.py", "Transforms")


def time_training(report):
    if run(sys.executable, "-c", "import torch_harmonics").returncode:
        report.leave_out("The training step", "torch-harmonics is not installed")
        return
    command = sys.executable, "-B", HERE.parents[1] / "bench/training.py", "--device", "cuda", "--channels", 384
    for line in (report.run("The training step", *command) or "").splitlines():
        report.add(line)


def time_case(report, title, case, **variables):
    """Adds a line for a case, and gives its times."""
    if (output := report.run(title, BUILD / "bench/gpu_transform", *case.split(), **variables)) is None:
        return None
    ours = json.loads(output)
    report.add(f"{title}: set-up {ours['setup_s']:.1f} s, {ours['memory_mb']} MB")
    for operation in OPERATIONS:
        own = ours[operation]
        right = own["error"] is not None and own["error"] <= (2e-6 if "f32" in case else 2e-12)
        report.failed |= not right
        stages = " ".join(f"{ms:.3f}/{floor:.3f}" for ms, floor in zip(own["stages_ms"], own["floors_ms"]))
        error = f"{own['error']:.0e}" if right else f"WRONG by {own['error']}"
        times = f"{own['ms']:.3f}/{sum(own['floors_ms']):.3f} ({own['graph_ms']:.3f}, {own['tf32_ms']:.3f})"
        report.add(f"  {operation}: {times} [{stages}] {error}")
    return ours


def benchmark(report, _gpus):
    report.add("ms/floor (as a graph, with TF32) [rings, sums, coefficients] error")
    for title, case in CASES.items():
        report.timings[title] = time_case(report, title, case)
        if title in OTHER_METHOD:
            time_case(report, f"{title}, {OTHER_METHOD[title]}", case, TESSERAL_CUDA_METHOD=OTHER_METHOD[title])


def peers(report, _gpus):
    turns = []
    for peer, (module, titles) in PEERS.items():
        if run(sys.executable, "-c", f"import torch, {module}").returncode:
            report.leave_out(peer, f"PyTorch or {module} is not installed")
        else:
            turns += [(turn, peer, title) for turn, title in enumerate(titles)]
    for _, peer, title in sorted(turns):
        ours = report.timings.get(title) or time_case(report, title, CASES[title])
        command = sys.executable, HERE / "peers.py", peer, "cuda", *CASES[title].split()
        if ours and (output := report.run(f"{title} in {peer}", *command, is_ours=False)):
            theirs = json.loads(output.splitlines()[-1])
            times = [f"{theirs[op]:.3f} ms, {theirs[op] / ours[op]['ms']:.1f} times ours" for op in OPERATIONS]
            report.add(f"{title} in {peer} {theirs['version']}: {' / '.join(times)}")


def sanitize(report, _gpus):
    if not shutil.which("compute-sanitizer"):
        report.leave_out("memcheck", "compute-sanitizer is not installed")
        return
    memcheck, racecheck = (["compute-sanitizer", "--error-exitcode", 1, "--tool", t] for t in ("memcheck", "racecheck"))
    report.test("racecheck, 1 rank", *on_ranks(1, "[shapes]", *racecheck))
    report.test("memcheck, 1 rank", *on_ranks(1, "[transform],[weather],[collectives],[layers]", *memcheck))
    report.test("memcheck, 2 ranks", *on_ranks(2, "[transform]", *memcheck), TESSERAL_TEST_TRANSPORT="mpi")


def find_cards():
    if not shutil.which("nvidia-smi"):
        return []
    listed = run("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
    return [] if listed.returncode else listed.stdout.strip().splitlines()


def main():
    # In this order, a lack of time cuts the least.
    parts = {
        "conformance": one_gpu,
        "bench": benchmark,
        "pytorch": pytorch,
        "jax": jax,
        "ectrans": stand_in,
        "peers": peers,
        "ranks": several_ranks,
        "sanitizer": sanitize,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pack", type=Path, metavar="FOLDER", help="pack the check into a new folder instead")
    parser.add_argument("--only", nargs="+", choices=parts, help="run only these parts")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="leave out what does not fit this time")
    parser.add_argument("--no-peer", action="store_true", help="leave out the peers, which are slow to set up")
    arguments = parser.parse_args()
    if not (BUILD / "cuda/libtesseral_cuda.so").exists():
        print("The CUDA module is not built: nvcc or nccl.h was not found.")
        return NO_GPU
    if arguments.pack:
        return pack(arguments.pack)
    if not (cards := find_cards()):
        print("There is no GPU here, so nothing ran.")
        return NO_GPU

    report = Report(60 * arguments.minutes)
    report.add(f"{len(cards)} x {cards[0]}; {platform.platform()}")
    for name in arguments.only or parts:
        if name != "peers" or not arguments.no_peer:
            parts[name](report, len(cards))
    verdict = "FAILED" if report.failed else "PASSED" if report.has_run else "NOTHING RAN"
    print("\nThe report:", *report.lines, verdict, sep="\n")
    return int(verdict != "PASSED")


if __name__ == "__main__":
    sys.exit(main())
