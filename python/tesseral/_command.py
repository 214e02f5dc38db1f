"""The `tesseral` command of a wheel."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these two, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("tesseral"), ["tesseral", *sys.argv[1:]])
