"""Dependencies between the folders point one way."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Each folder may include itself and what it lists, directly or through those.
USES = {
    "base": [],
    "math": ["base"],
    "layout": ["math"],
    "schedule": ["layout"],
    "backend": ["schedule"],
    "comm": ["backend"],
    "cpu": ["backend"],
    "device": ["cpu"],
    "transform": ["comm"],
    "convolution": ["transform"],
    "stand_in": ["transform"],
    "layers": ["comm"],
    "c": ["base"],
    "mpi": ["comm", "c"],
}
# The only places where these outside headers may appear.
CONFINED = {
    r"mpi\.h": ("src/mpi/", "include/tesseral/mpi."),
    r"hwy/.*|cblas\.h|.*intrin\.h": ("src/cpu/",),
    r"cuda.*|cublas.*|cufft.*|nccl\.h|netcdf.*|eccodes\.h|fftw3\.h": (),
}
# The program's folders. Only `files` knows that there is more than one format.
PROGRAM_USES = {
    "source": [],
    "cf": ["source"],
    "netcdf": ["source", "cf"],
    "zarr": ["source", "cf"],
    "grib": ["source"],
    "files": ["source", "cf", "netcdf", "zarr", "grib"],
}
# Outside its own folder, a format's headers may appear only here.
FORMAT_ENTRIES = {
    "netcdf/netcdf_file.hpp": "cli/files/open_source.cpp",
    "zarr/zarr_store.hpp": "cli/files/open_source.cpp",
    "grib/grib_source.hpp": "cli/files/open_source.cpp",
    "netcdf/netcdf_writer.hpp": "cli/files/output.cpp",
    "grib/grib_writer.hpp": "cli/files/output.cpp",
}


def includes(folder):
    sources = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".hpp", ".cpp", ".h", ".cu", ".cuh")]
    assert sources, folder
    for path in sources:
        for header in re.findall(r'^#include [<"](.+?)[>"]', path.read_text(), re.MULTILINE):
            yield path.relative_to(ROOT).as_posix(), header


def reachable(layer):
    return {layer}.union(*map(reachable, USES[layer]))


class Layering(unittest.TestCase):
    def test_each_layer_includes_only_those_below_it(self):
        self.assertEqual({path.name for path in (ROOT / "src").iterdir() if path.is_dir()}, set(USES))
        for layer in USES:
            for path, header in includes(f"src/{layer}"):
                if header.split("/")[0] in USES:
                    self.assertIn(header.split("/")[0], reachable(layer), f"{path} includes {header}")

    def test_the_cuda_module_stays_below_the_seam(self):
        for path, header in includes("cuda"):
            self.assertNotIn(header.split("/")[0], set(USES) - reachable("backend"), f"{path} includes {header}")
            self.assertNotEqual(header, "mpi.h", path)

    def test_outside_libraries_stay_in_their_folders(self):
        for path, header in [*includes("src"), *includes("include")]:
            for pattern, places in CONFINED.items():
                if re.fullmatch(pattern, header):
                    self.assertTrue(path.startswith(places), f"{path} includes {header}")

    def test_front_ends_and_public_headers_use_the_public_api_alone(self):
        for path, header in [*includes("cli"), *includes("docs/examples"), *includes("ectrans"), *includes("include")]:
            self.assertNotIn(header.split("/")[0], USES, f"{path} includes {header}")

    def test_the_commands_know_no_format(self):
        for folder, used in PROGRAM_USES.items():
            for path, header in includes(f"cli/{folder}"):
                if header.split("/")[0] in PROGRAM_USES:
                    self.assertIn(header.split("/")[0], [folder, *used], f"{path} includes {header}")
        for path, header in includes("cli"):
            for start, home in {"netcdf": "netcdf", "grib": "grib", "eccodes": "grib", "zarr": "zarr"}.items():
                if header.startswith(start) and not path.startswith(f"cli/{home}/"):
                    self.assertEqual(FORMAT_ENTRIES.get(header), path, f"{path} includes {header}")

    def test_the_python_module_adds_only_the_keyed_options(self):
        inner = {header for _, header in includes("python") if header.split("/")[0] in USES}
        self.assertEqual(inner, {"c/settings.hpp"})

    def test_the_reference_shares_nothing_with_the_library(self):
        for path, header in includes("test/reference"):
            self.assertNotIn("/", header, f"{path} includes {header}")


if __name__ == "__main__":
    unittest.main()
