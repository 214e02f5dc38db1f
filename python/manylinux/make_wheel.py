"""Builds the manylinux wheel into build/wheels, for the running Python. `./run wheel` installs the tools."""

import shutil
import subprocess
import sys
from importlib.metadata import files
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORK = ROOT / "build/wheel"
BLAS = "libtesseral_openblas.so"
OPENMP = "libgomp.so.1"
# PyTorch's copy of OpenMP comes first. Whichever is loaded, the one name makes both share it, and so their threads.
LIBRARY_PATH = "$ORIGIN/../torch/lib:$ORIGIN"
CUDA_PATH = ":".join(["$ORIGIN", *(f"$ORIGIN/../nvidia/{name}/lib" for name in ("cu13", "cublas", "cufft", "nccl"))])
# auditwheel would copy these under names of its own.
NOT_COPIED = [BLAS, OPENMP, "libcublas*", "libcufft*"]


def call(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def blas_file(name: str) -> Path:
    return next(Path(str(file.locate())) for file in files("scipy-openblas32") or [] if file.name == name)


def prepare_blas() -> Path:
    """A recent OpenBLAS knows recent processors. Its own name keeps it apart from SciPy's copy, which has threads."""
    folder = WORK / "blas"
    folder.mkdir(parents=True)
    call("patchelf", "--set-soname", BLAS, "--output", folder / BLAS, blas_file("libscipy_openblas.so"))
    for header in ("cblas.h", "openblas_config.h"):
        shutil.copy(blas_file(header), folder)
    (folder / "tesseral-openblas.pc").write_text(
        "Name: tesseral-openblas\nDescription: The wheel's OpenBLAS\nVersion: 0\n"
        "Cflags: -I${pcfiledir}\nLibs: -L${pcfiledir} -ltesseral_openblas\n"
    )
    return folder


def build_package(blas: Path) -> Path:
    """Returns the folder of the unpacked wheel."""
    options = ["mpi=none", "fortran=disabled", "cuda=enabled", "blas=tesseral-openblas", f"pkg_config_path={blas}"]
    settings = [f"-Csetup-args=-D{option}" for option in options]
    call(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", WORK / "bare", *settings, ROOT)
    call("wheel", "unpack", "--dest", WORK / "unpacked", *(WORK / "bare").iterdir())
    return next((WORK / "unpacked").iterdir())


def add_libraries(unpacked: Path, blas: Path) -> None:
    package = unpacked / "tesseral"
    shutil.copy(blas / BLAS, package)
    shutil.copy(subprocess.check_output(["c++", f"-print-file-name={OPENMP}"], text=True).strip(), package)
    call("patchelf", "--set-rpath", LIBRARY_PATH, package / "libtesseral.so")
    call("patchelf", "--set-rpath", CUDA_PATH, package / "libtesseral_cuda.so")
    licenses = next(unpacked.glob("*.dist-info")) / "licenses"
    licenses.mkdir(exist_ok=True)
    shutil.copy(blas_file("LICENSE.txt"), licenses / "openblas.txt")
    for name in ("libgomp1", "libhwy1", "nlohmann-json3-dev"):
        shutil.copy(f"/usr/share/doc/{name}/copyright", licenses / f"{name}.txt")


def main() -> None:
    wheels = ROOT / "build/wheels"
    for folder in (WORK, wheels):
        shutil.rmtree(folder, ignore_errors=True)
    blas = prepare_blas()
    unpacked = build_package(blas)
    add_libraries(unpacked, blas)
    call("wheel", "pack", "--dest-dir", WORK, unpacked)
    call("auditwheel", "repair", "--wheel-dir", wheels, *(f"--exclude={n}" for n in NOT_COPIED), *WORK.glob("*.whl"))
    print("Wrote", *wheels.iterdir())


if __name__ == "__main__":
    main()
