"""The current interface, as a model's CMake project finds and uses it."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from drawn_runs import compare, machine_of
from libraries import CLIENTS, STAND_IN, environment, run

PROJECT = """cmake_minimum_required(VERSION 3.18)
project(model C Fortran)
find_package(ectrans 1.6 REQUIRED COMPONENTS double single)
foreach(precision dp sp)
  add_executable(client_${precision} "${SOURCE}")
  target_compile_definitions(client_${precision} PRIVATE CURRENT)
  target_compile_options(client_${precision} PRIVATE -ffree-line-length-none)
  set_target_properties(client_${precision} PROPERTIES Fortran_MODULE_DIRECTORY ${precision})
  target_link_libraries(client_${precision} trans_${precision})
endforeach()
add_executable(both both.F90)
target_link_libraries(both ectrans_dp ectrans_sp)
"""
# One SETUP_TRANS0 and one list of resolutions serve both precisions.
BOTH = """program both
  use abort_trans_mod, only: abort_trans
#include "setup_trans0.h"
#include "setup_trans_dp.h"
#include "inv_trans_sp.h"
  real :: sp(1, 6) = 0, gp(32, 1, 1) = 0
  call setup_trans0(ldmpoff=.true., kopt_memory_tr=1)
  call setup_trans_dp(1, 4, ld_all_fftw=.true.)
  sp(1, 1) = 3
  call inv_trans_sp(pspscalar=sp, pgp=gp)
  if (any(abs(gp - 3) > 1e-5)) call abort_trans('a wrong value')
  if (command_argument_count() > 0) call abort_trans('as asked')
  call inv_trans_sp(pspscalar=sp, pgp=gp, lpgp_on_gpu=.false.)
end program
"""
# As Atlas asks, in a project that has no Fortran.
IN_C = """cmake_minimum_required(VERSION 3.18)
project(model C)
find_package(ectrans 1.1 COMPONENTS ${COMPONENTS} QUIET)
if(ectrans_FOUND AND ectrans_HAVE_MPI)
  add_executable(client "${SOURCE}")
  target_link_libraries(client transi_dp m)
endif()
"""
# As OpenIFS asks.
WITH_OWN_COPY = """cmake_minimum_required(VERSION 3.18)
project(ifs C Fortran)
if(NOT TARGET trans_dp)
  message(FATAL_ERROR "The project would build its own ecTrans.")
endif()
find_package(ectrans REQUIRED COMPONENTS double)
add_library(trans.DP ALIAS trans_dp)
"""
HERE = Path(__file__).resolve().parent


def configure(folder, project, *settings):
    Path(folder, "CMakeLists.txt").write_text(project)
    command = ["cmake", "-GNinja", ".", *(f"-D{setting}" for setting in settings)]
    result = subprocess.run(command, cwd=folder, env=environment(False), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return " ".join(result.stderr.split())


class Package(unittest.TestCase):
    def test_a_model_builds_and_gets_ectranss_results(self):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "both.F90").write_text(BOTH)
            configure(folder, PROJECT, f"ectrans_ROOT={CLIENTS}", f"SOURCE={HERE / 'client.F90'}")
            for command in (["ninja"], ["./both"]):
                subprocess.run(command, cwd=folder, env=environment(False), check=True)
            stopped = run(Path(folder, "both"), ["abort"], True, check=False)
            self.assertNotEqual(stopped.returncode, 0)
            self.assertIn("ABORT_TRANS: as asked", stopped.stdout)
            compare("dp", machine_of(2, 2, 2, True), Path(folder, "client_dp"))
            compare("sp", machine_of(1, 1, 1, False, uses_mpi=False), Path(folder, "client_sp"))

    def test_a_program_in_c_finds_transi_in_either_layout_of_its_structures(self):
        printed = []
        for package in (STAND_IN, CLIENTS):
            with tempfile.TemporaryDirectory() as folder:
                source = HERE / "transi_client.c"
                configure(folder, IN_C, f"ectrans_ROOT={package}", "COMPONENTS=transi;double", f"SOURCE={source}")
                subprocess.run(["ninja"], cwd=folder, check=True)
                printed.append(subprocess.check_output(["./client"], cwd=folder, env=environment(False), text=True))
        self.assertIn("same synthesis", printed[0])
        self.assertEqual(printed[0], printed[1])

    def test_a_missing_component_is_named_also_in_a_quiet_search(self):
        with tempfile.TemporaryDirectory() as folder:
            said = configure(folder, IN_C, f"ectrans_ROOT={CLIENTS}", "COMPONENTS=transi;etrans", "SOURCE=none")
        self.assertIn("lacks the component etrans", said)

    def test_a_project_with_its_own_copy_takes_the_stand_in(self):
        with tempfile.TemporaryDirectory() as folder:
            configure(folder, WITH_OWN_COPY, f"CMAKE_PROJECT_ifs_INCLUDE={STAND_IN / 'find-early.cmake'}")
            self.assertIn(f"ectrans_DIR:PATH={STAND_IN}\n", Path(folder, "CMakeCache.txt").read_text())


if __name__ == "__main__":
    unittest.main()
