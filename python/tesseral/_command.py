"""The `tesseral` command of a wheel."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).with_name("tesseral")
    if not program.exists():
        cause = "the program needs MPI, and this package was built without it"
        sys.exit(f"tesseral: {cause}; install from source, with `pip install '.[mpi]'` in a checkout")
    # Python ignores these two, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, ["tesseral", *sys.argv[1:]])
