"""Programs that reach ecTrans through transi: Debian's on ecTrans, and ours on the stand-in. The argument is one."""

import re
import sys
import tempfile
import unittest
from pathlib import Path

from libraries import run

PROGRAM = Path(sys.argv.pop(1)).resolve()


def printed(stand_in, ranks):
    with tempfile.TemporaryDirectory() as folder:
        output = run(PROGRAM, [int(ranks > 0)], stand_in, ranks, folder=folder).stdout
    return [(kind, name, float(value)) for kind, name, value in re.findall(r"^(same|error) (\w+) (\S+)$", output, re.M)]


class Client(unittest.TestCase):
    def test_it_gets_ectranss_results_serially_and_under_mpi(self):
        for ranks in (0, 2, 5):
            expected, found = printed(False, ranks), printed(True, ranks)
            self.assertGreater(len(expected), 10)
            self.assertEqual([line[:2] for line in found], [line[:2] for line in expected])
            for (kind, name, value), (_, _, wanted) in zip(found, expected):
                with self.subTest(ranks=ranks, name=name):
                    if kind == "same":
                        self.assertLessEqual(abs(value - wanted), 1e-10 * abs(wanted))
                    else:
                        self.assertLess(value, 1e-12)


if __name__ == "__main__":
    unittest.main()
