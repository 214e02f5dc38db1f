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
    "reference, float64": "lobatto 721 1440 719 720 8 f64",
    "model step": "gauss 640 1280 639 639 64 f32",
    "neural operator": "gauss 256 512 255 255 128 f32",
    "octahedral": "octahedral 640 0 319 319 64 f32",
    "exact analysis": "equiangular 721 1440 719 719 8 f32",
    "wind pairs": "gauss 640 1280 639 639 32 f32 winds",
    "400 x O320": "octahedral 640 0 319 319 400 f32 roomy",
    "400 x O640": "octahedral 1280 0 639 639 400 f32 roomy",
    "400 x O1280": "octahedral 2560 0 1279 1279 400 f32 roomy",
}
WITH_PEER = ("reference", "neural operator")
WITH_OLD_KERNELS = ("octahedral", "wind pairs", "400 x O320")
NO_GPU = 77  # Meson's status for a skipped test.
MOST_STEP_SECONDS = 900  # A step that takes longer has hung.


class Report:
    """Its lines are printed as they come, and together at the end. The output of a failure is printed only once."""

    def __init__(self, seconds):
        self.lines = []
        self.failed = False
        self.has_run = False
        self.deadline = time.monotonic() + seconds

    def add(self, line):
        self.lines.append(line)
        print(line, flush=True)

    def leave_out(self, title, reason):
        self.add(f"{title}: not run, since {reason}")

    def run(self, title, *command, **variables):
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
        self.failed = True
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
    report.test("Direct sums and fixtures", BUILD / "test/unit_tests", "[answers],[reference],[independent],[large]")
    report.test("Conformance, 1 rank", *on_ranks(1, "[transform],[collectives],[layers],[weather]"))
    report.test("Random steps, 1 rank", *on_ranks(1, "[steps]"), TESSERAL_DRAWS="40")
    report.test("NCCL, 1 rank that sends to itself", *on_ranks(1, "[nccl-alone]"))
    if (BUILD / "test/cuda_emulator/fortran_on_gpu").exists():
        report.test("Fortran", BUILD / "test/cuda_emulator/fortran_on_gpu")
    else:
        report.leave_out("Fortran", "the build had no Fortran compiler")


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


def time_case(report, title, case, **variables):
    """Adds a line for a case, and gives its times."""
    if (output := report.run(title, BUILD / "bench/gpu_transform", *case.split(), **variables)) is None:
        return None
    ours = json.loads(output)
    columns = []
    for own in (ours["analysis"], ours["synthesis"]):
        right = own["error"] is not None and own["error"] <= (2e-6 if "f32" in case else 2e-12)
        report.failed |= not right
        stages = " ".join(f"{own['stages_ms'][stage]:.2f}" for stage in ("fft", "legendre", "pack"))
        error = f"{own['error']:.0e}" if right else f"WRONG by {own['error']}"
        columns.append(f"{own['ms']:.3f} ({own['graph_ms']:.3f}) [{stages}] {error}")
    report.add(f"{title}: {' / '.join(columns)}; {ours['setup_s']:.1f} s, {ours['memory_mb']} MB")
    return ours


def benchmark(report, with_peer):
    report.add("Analysis / synthesis: ms (as a graph) [FFT, Legendre, packing] error; set-up, memory")
    with_peer = with_peer and run(sys.executable, "-c", "import torch_harmonics").returncode == 0
    for title, case in CASES.items():
        ours = time_case(report, title, case)
        if title in WITH_OLD_KERNELS:
            time_case(report, "  the kernels of 0.1", case, TESSERAL_CUDA_KERNELS="0.1")
        if not (ours and with_peer and title in WITH_PEER):
            continue
        if output := report.run("  torch-harmonics", sys.executable, HERE / "torch_peer.py", *case.split()):
            theirs = json.loads(output)
            times = [f"{theirs[op]:.3f}, {theirs[op] / ours[op]['ms']:.1f}x" for op in ("analysis", "synthesis")]
            report.add(f"  torch-harmonics {theirs['version']}: {' / '.join(times)}")


def sanitize(report, _gpus):
    if not shutil.which("compute-sanitizer"):
        report.leave_out("memcheck", "compute-sanitizer is not installed")
        return
    memcheck = ["compute-sanitizer", "--error-exitcode", 1, "--tool", "memcheck"]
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
        "pytorch": pytorch,
        "bench": lambda report, _gpus: benchmark(report, not arguments.no_peer),
        "ranks": several_ranks,
        "sanitizer": sanitize,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pack", type=Path, metavar="FOLDER", help="pack the check into a new folder instead")
    parser.add_argument("--only", nargs="+", choices=parts, help="run only these parts")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="leave out what does not fit this time")
    parser.add_argument("--no-peer", action="store_true", help="leave out torch-harmonics, which is slow to set up")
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
        parts[name](report, len(cards))
    verdict = "FAILED" if report.failed else "PASSED" if report.has_run else "NOTHING RAN"
    print("\nThe report:", *report.lines, verdict, sep="\n")
    return int(verdict != "PASSED")


if __name__ == "__main__":
    sys.exit(main())
