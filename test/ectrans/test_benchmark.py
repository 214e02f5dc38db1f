"""Debian's own benchmark programs, unchanged."""

import re
import tempfile
import unittest
from pathlib import Path

import numpy as np
from libraries import run

EPSILON = {"dp": 2.0**-52, "sp": 2.0**-23}
WHOLE_STEP = "--vordiv --scders --uvders -l 5 -f 2 -t 31"
OPTIONS = {
    1: ["-t 23", f"{WHOLE_STEP} --nproma 17", "-g O160 -t 159 -l 9 --vordiv --flt"],
    2: [f"{WHOLE_STEP} -g F24 --nproma 64 --flt"],
    4: [f"{WHOLE_STEP} --nproma 7"],
    6: [f"{WHOLE_STEP} -g O48 -v"],
    7: [f"{WHOLE_STEP} --nproma 100 --meminfo"],
}


class Benchmark(unittest.TestCase):
    def test_its_round_trips_pass_with_every_option(self):
        for ranks, listed in OPTIONS.items():
            for options in listed:
                for precision, epsilon in EPSILON.items():
                    with self.subTest(ranks=ranks, options=options, precision=precision):
                        arguments = [*options.split(), "--norms", "-n", 2]
                        output = run(f"/usr/bin/ectrans-benchmark-{precision}", arguments, True, ranks).stdout
                        error = float(re.search(r"max error combined[ =]+(\S+)", output)[1])
                        # The limit that ecTrans's own tests set.
                        self.assertLess(error, 100 * epsilon)

    def test_its_dumped_fields_equal_ectranss(self):
        dumps = []
        for stand_in in (False, True):
            with tempfile.TemporaryDirectory() as folder:
                arguments = [*WHOLE_STEP.split(), "--dump-values", "-n", 1]
                run("/usr/bin/ectrans-benchmark-dp", arguments, stand_in, 4, folder=folder)
                # Fortran puts a length before and after the record.
                dumps.append({path.name: np.frombuffer(path.read_bytes()[4:-4]) for path in Path(folder).glob("*.dat")})
        self.assertEqual(dumps[0].keys(), dumps[1].keys())
        self.assertGreater(len(dumps[0]), 4)
        for name, expected in dumps[0].items():
            self.assertLessEqual(np.linalg.norm(dumps[1][name] - expected), 1e-10 * np.linalg.norm(expected), name)


if __name__ == "__main__":
    unittest.main()
