"""Packs the GPU check into a folder that needs only glibc, coreutils, gzip, python3 and NVIDIA's libraries."""

import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ["test/unit_tests", "test/mpi_tests", "test/cuda_emulator/instructions_on_gpu", "bench/gpu_transform"]
STAND_IN_CLIENTS = ["client_?p", "client_gpu_?p", "arrays_on_gpu"]
NOT_PACKED = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|cu\w+|nv\w+|nccl))\.so")
# Open MPI's plug-ins for networks, batch systems and one-sided or file operations, which bring large libraries.
UNUSED_PLUGINS = re.compile(
    r"ucx|ofi|openib|psm|flux|slurm|monitoring|netlink|compress|coll_(han|adapt)"
    r"|mca_(io|osc|fcoll|fbtl|fs|sharedfp|sshmem|spml|scoll|memheap|atomic|op|topo)_"
)

LAUNCHER = """#!/bin/sh
# Runs the GPU check from this folder.
here=$(cd "$(dirname "$0")" && pwd)
for packed in "$here"/lib/*.gz; do [ ! -e "$packed" ] || gunzip "$packed"; done
export LD_LIBRARY_PATH="$here/lib:${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/usr/local/cuda/lib64:/usr/local/cuda/lib"
export TESSERAL_PACKED_LIBRARIES="$LD_LIBRARY_PATH" PATH="$here/bin:$PATH" TESSERAL_TEST_FIXTURES="$here/test/fixtures"
export OPAL_PKGDATADIR="$here/share/openmpi" OPAL_SYSCONFDIR="$here/share" OPAL_BINDIR="$here/bin"
export OMPI_MCA_mca_base_component_path="$here/lib/openmpi" PMIX_MCA_mca_base_component_path="$here/lib/pmix"
export OMPI_MCA_plm=isolated PMIX_MCA_pcompress_base_silence_warning=1 HWLOC_PLUGINS_PATH="$here/lib/none"
. "$here/test/support/mpi_environment.sh"
exec python3 -B "$here/test/gpu/check.py" --minutes 9.5 "$@"
"""


def output_of(*command):
    return subprocess.check_output(command, text=True)


def pack(folder):
    """The folder has the checkout's shape, so that check.py finds everything in the same places."""
    folder.mkdir(parents=True)
    needed = {}

    def add(source, target):
        target = folder / target
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
        if target.read_bytes()[:4] == b"\x7fELF":
            subprocess.run(["strip", "--strip-unneeded", target], check=True)
            needed.update(re.findall(r"(\S+) => (/\S+)", output_of("ldd", source)))

    for name in [*PROGRAMS, "cuda/libtesseral_cuda.so"]:
        add(ROOT / "build" / name, f"build/{name}")
    package = [path for path in ROOT.glob("build/python/tesseral/**/*") if path.suffix in (".py", ".so")]
    for source in [*package, *ROOT.glob("build/test/cuda_emulator/fortran_on_gpu")]:
        add(source, source.relative_to(ROOT))
    for source in [*ROOT.glob("test/fixtures/*.*"), *ROOT.glob("test/gpu/*.py"), *ROOT.glob("test/support/*.sh")]:
        add(source, source.relative_to(ROOT))
    clients = [path for name in STAND_IN_CLIENTS for path in ROOT.glob(f"build/test/ectrans/{name}")]
    for source in [*clients, *ROOT.glob("test/ectrans/*.py"), *ROOT.glob("bench/*.py")]:
        add(source, source.relative_to(ROOT))
    add(shutil.which("mpirun"), "bin/mpirun")
    places = dict(re.findall(r"path:(\w+):(.*)", output_of("ompi_info", "--path", "all", "--parsable")))
    shutil.copytree(places["pkgdatadir"], folder / "share/openmpi")
    for plugin in Path(places["pkglibdir"]).glob("mca_*.so"):
        if not UNUSED_PLUGINS.search(plugin.name):
            add(plugin, f"lib/openmpi/{plugin.name}")
    (folder / "lib/pmix").mkdir()
    for name, source in list(needed.items()):
        if not NOT_PACKED.match(name):
            add(source, f"lib/{name}")
    subprocess.run(["gzip", *(folder / "lib").glob("*.so*")], check=True)
    (folder / "gpu-check").write_text(LAUNCHER)
    (folder / "gpu-check").chmod(0o755)
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    print(f"Packed {size / 1e6:.0f} MB. Copy {folder} to the machine, and run gpu-check in it.")
