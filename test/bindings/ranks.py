"""Runs a file's tests on every rank. Its one argument is the rank count."""

import io
import sys
import unittest

from mpi4py import MPI

COMM = MPI.COMM_WORLD


def main():
    assert COMM.size == int(sys.argv.pop(1))
    log = io.StringIO()
    result = unittest.main(exit=False, testRunner=unittest.TextTestRunner(log, failfast=True)).result
    if not result.wasSuccessful() or not result.testsRun:
        print(f"rank {COMM.rank}:", log.getvalue(), file=sys.stderr, flush=True)
        COMM.Abort(1)
