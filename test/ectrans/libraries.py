"""Runs a program that is linked with Debian's ecTrans, on that or on the stand-in."""

import os
import subprocess
from pathlib import Path

BUILD = Path(os.environ["TESSERAL_BUILD"])
STAND_IN = BUILD / "ectrans"
CLIENTS = BUILD / "test/ectrans"


def environment(stand_in):
    # Meson puts the folders of the test's dependencies on this path.
    settings = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    settings.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", DR_HOOK_ASSERT_MPI_INITIALIZED="0")
    # A packed check of a GPU brings its own libraries.
    folders = [str(STAND_IN)] * stand_in + [*filter(None, [os.environ.get("TESSERAL_PACKED_LIBRARIES")])]
    return {**settings, "LD_LIBRARY_PATH": os.pathsep.join(folders)} if folders else settings


def run(program, arguments, stand_in, ranks=0, check=True, folder=None):
    """With 0 ranks there is no launcher."""
    loaded = subprocess.check_output(["ldd", program], env=environment(stand_in), text=True)
    assert ("libtesseral.so" in loaded) == stand_in, loaded
    launcher = [os.environ["TESSERAL_MPIRUN"], "-n", str(ranks)] if ranks else []
    command = [*launcher, str(program), *map(str, arguments)]
    result = subprocess.run(
        command,
        env=environment(stand_in),
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    assert not check or result.returncode == 0, f"{command}, stand-in {stand_in}:\n{result.stdout[-3000:]}"
    return result
