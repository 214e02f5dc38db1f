"""Runs the test case that must end its program. The arguments are mpirun and mpi_tests."""

import subprocess
import sys

mpirun, tests = sys.argv[1:]
done = subprocess.run(
    [mpirun, "-n", "2", tests, "2", "[.stall]"], capture_output=True, text=True, timeout=50, check=False
)
assert done.returncode != 0, done.stdout
assert "tesseral: rank 1: another rank did not arrive within the timeout of 1 s" in done.stderr, done.stderr
