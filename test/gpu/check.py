"""Tests the CUDA back end on this machine's GPU, times it, and prints one report."""

import argparse
import importlib.util
import json
import os
import shutil
import subprocess
import sys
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
}
WITH_PEER = ("reference", "neural operator")
NO_GPU = 77  # Meson's status for a skipped test.


def run(*command, **variables):
    environment = {"TESSERAL_TEST_DEVICE": "cuda", "TESSERAL_CUDA_MODULE": str(BUILD / "cuda/libtesseral_cuda.so")}
    return subprocess.run(
        list(map(str, command)), env=os.environ | environment | variables, capture_output=True, text=True, check=False
    )


def step(title, *command, **variables):
    start = time.monotonic()
    result = run(*command, **variables)
    print(f"  {title:<58}{'FAILED' if result.returncode else 'passed'} in {time.monotonic() - start:.0f} s", flush=True)
    if result.returncode:
        print((result.stdout + result.stderr)[:2500])
    return result.returncode == 0


def conformance(gpus):
    print("Conformance")
    results = [
        step(
            "one rank against direct sums and fixtures",
            BUILD / "test/unit_tests",
            "[answers],[reference],[independent],[large]",
        )
    ]
    for ranks, extra in ((1, ",[weather]"), (4, ",[weather],[four],[faults]"), (6, "")):
        for transport in ("mpi", "nccl") if ranks > 1 else ("mpi",):
            title = f"transforms, collectives and layers, {ranks} x {transport}"
            if transport == "nccl" and gpus < ranks:
                print(f"  {title:<58}not run: it needs {ranks} GPUs")
                continue
            command = [
                "mpirun",
                "-n",
                ranks,
                BUILD / "test/mpi_tests",
                ranks,
                "[transform],[collectives],[layers]" + extra,
            ]
            results.append(step(title, *command, TESSERAL_TEST_TRANSPORT=transport, OMP_NUM_THREADS="1"))
    return all(results)


def benchmark(with_peer):
    print("Milliseconds by device events, as calls (and as a CUDA graph)")
    passed = True
    for title, case in CASES.items():
        result = run(BUILD / "bench/gpu_transform", *case.split())
        if result.returncode:
            print(f"  {title}: FAILED: {result.stderr}")
            passed = False
            continue
        ours = json.loads(result.stdout)
        peer = run(sys.executable, HERE / "torch_peer.py", *case.split()) if with_peer and title in WITH_PEER else None
        print(f"  {title}: {case}; set-up {ours['setup_s']:.2f} s, {ours['memory_mb']} MB")
        for operation in ("analysis", "synthesis"):
            own = ours[operation]
            right = own["error"] is not None and own["error"] <= (2e-6 if "f32" in case else 2e-12)
            passed = passed and right
            stages = " ".join(f"{name} {value:.2f}" for name, value in own["stages_ms"].items())
            line = f"    {operation:<10}{own['ms']:.3f} ({own['graph_ms']:.3f}); {stages}; "
            line += f"{own['error']:.0e} from the CPU" if right else f"WRONG by {own['error']}"
            if peer and peer.returncode == 0:
                theirs = json.loads(peer.stdout)
                line += f"; torch-harmonics {theirs['version']} {theirs[operation]:.3f}"
                line += f", {theirs[operation] / own['ms']:.1f}x"
            print(line, flush=True)
        if peer and peer.returncode:
            print(f"    torch-harmonics failed: {peer.stderr[-300:]}")
    return passed


def sanitize():
    if not shutil.which("compute-sanitizer"):
        print("compute-sanitizer is not installed")
        return True
    print("compute-sanitizer")
    sanitizer = ["compute-sanitizer", "--error-exitcode", 1, "--tool", "memcheck"]
    return all(
        [
            step(
                "memcheck, one rank",
                "mpirun",
                "-n",
                1,
                *sanitizer,
                BUILD / "test/mpi_tests",
                1,
                "[transform],[weather],[collectives],[layers]",
            ),
            step(
                "memcheck, two ranks",
                "mpirun",
                "-n",
                2,
                *sanitizer,
                BUILD / "test/mpi_tests",
                2,
                "[transform]",
                TESSERAL_TEST_TRANSPORT="mpi",
            ),
        ]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pack", type=Path, metavar="FOLDER", help="pack the check into a new folder instead")
    parser.add_argument("--only", nargs="+", choices=["conformance", "bench", "sanitizer"], help="run only these parts")
    parser.add_argument("--no-peer", action="store_true", help="leave out torch-harmonics, which is slow to set up")
    arguments = parser.parse_args()
    if not (BUILD / "cuda/libtesseral_cuda.so").exists():
        print("The CUDA module is not built: nvcc or nccl.h was not found.")
        return NO_GPU
    if arguments.pack:
        return pack(arguments.pack)

    gpus = (
        run("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
        if shutil.which("nvidia-smi")
        else None
    )
    if not gpus or gpus.returncode or not gpus.stdout.strip():
        print("There is no GPU here, so nothing ran.")
        return NO_GPU
    cards = gpus.stdout.strip().splitlines()
    print(f"{len(cards)} x {cards[0]}")
    with_peer = not arguments.no_peer and importlib.util.find_spec("torch_harmonics") is not None
    parts = {
        "conformance": lambda: conformance(len(cards)),
        "bench": lambda: benchmark(with_peer),
        "sanitizer": sanitize,
    }
    results = [parts[name]() for name in arguments.only or parts]
    print("PASSED" if all(results) else "FAILED")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
