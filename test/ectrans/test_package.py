"""The current interface, as a model's CMake project finds and uses it."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from drawn_runs import compare, machine_of
from libraries import CLIENTS, environment

PROJECT = """cmake_minimum_required(VERSION 3.18)
project(model C Fortran)
find_package(ectrans 1.6 REQUIRED COMPONENTS double single)
foreach(precision dp sp)
  add_executable(client_${precision} "${SOURCE}")
  target_compile_definitions(client_${precision} PRIVATE RADIUS_KIND=jprd)
  target_compile_options(client_${precision} PRIVATE -ffree-line-length-none)
  target_link_libraries(client_${precision} trans_${precision})
endforeach()
add_executable(both both.F90)
target_link_libraries(both ectrans_dp ectrans_sp)
"""
# One SETUP_TRANS0 and one list of resolutions serve both precisions.
BOTH = """program both
#include "setup_trans0.h"
#include "setup_trans_dp.h"
#include "inv_trans_sp.h"
  real :: sp(1, 6) = 0, gp(32, 1, 1) = 0
  call setup_trans0(ldmpoff=.true., kopt_memory_tr=1)
  call setup_trans_dp(1, 4, ld_all_fftw=.true.)
  sp(1, 1) = 3
  call inv_trans_sp(pspscalar=sp, pgp=gp)
  if (any(abs(gp - 3) > 1e-5)) error stop
end program
"""


class Package(unittest.TestCase):
    def test_a_model_builds_and_gets_ectranss_results(self):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "CMakeLists.txt").write_text(PROJECT)
            Path(folder, "both.F90").write_text(BOTH)
            source = Path(__file__).resolve().with_name("client.F90")
            configure = ["cmake", "-GNinja", ".", f"-Dectrans_ROOT={CLIENTS}", f"-DSOURCE={source}"]
            for command in (configure, ["ninja"], ["./both"]):
                subprocess.run(command, cwd=folder, env=environment(False), check=True)
            compare("dp", machine_of(2, 2, 2, True), Path(folder, "client_dp"))
            compare("sp", machine_of(1, 1, 1, False, uses_mpi=False), Path(folder, "client_sp"))


if __name__ == "__main__":
    unittest.main()
