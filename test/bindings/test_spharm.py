"""tesseral.spharm gives what pyspharm gave, and windspharm runs on it unchanged."""

import json
import pickle
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from tesseral import spharm

WINDSPHARMS_TESTS = """
import sys, pytest, tesseral.spharm
sys.modules["spharm"] = tesseral.spharm
sys.exit(pytest.main(["--pyargs", "windspharm", "-q", "-p", "no:cacheprovider"]))
"""


def array_of(plain):
    values = np.array(plain["values"])
    values = values.view(complex) if "complex" in plain["dtype"] else values
    return values.reshape(plain["shape"]).astype(plain["dtype"])


class StandIn(unittest.TestCase):
    def test_windspharms_own_tests_pass(self):
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-c", WINDSPHARMS_TESTS]
            result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        # Those of its interface for Iris are skipped.
        self.assertRegex(result.stdout, r"\b[2-9]\d\d passed")

    def test_every_method_matches_pyspharm(self):
        for case in json.loads((Path(__file__).parent.parent / "fixtures/spharm.json").read_text()):
            nlon, nlat, gridtype, ntrunc = case.pop("grid")
            u, v, a, b, smooth = (array_of(case.pop(name)) for name in ("u", "v", "a", "b", "smooth"))
            sphere = spharm.Spharmt(nlon, nlat, rsphere=2.0, gridtype=gridtype)
            results = {
                "grdtospec": sphere.grdtospec(np.dstack([u, v]), ntrunc),
                "spectogrd": sphere.spectogrd(a[:, None]),
                "getvrtdivspec": sphere.getvrtdivspec(u, v, ntrunc),
                "getuv": sphere.getuv(a, b),
                "getpsichi": sphere.getpsichi(u, v, ntrunc),
                "getgrad": sphere.getgrad(a),
                "specsmooth": sphere.specsmooth(u, smooth),
                "regrid": spharm.regrid(sphere, spharm.Spharmt(11, 5, gridtype="gaussian"), u, ntrunc, smooth[:5]),
            }
            for name, plain in case.items():
                expected = array_of(plain)
                tolerance = 1e-5 * np.abs(expected).max()
                assert_allclose(results[name], expected, 0, tolerance, err_msg=f"{name} {nlon} {nlat}", strict=True)

    def test_the_shortest_wave_comes_back_at_its_own_amplitude(self):
        sphere = spharm.Spharmt(8, 7, gridtype="gaussian")
        wave = np.outer(np.cos(np.radians(spharm.gaussian_lats_wts(7)[0])) ** 4, [1, -1] * 4)
        assert_allclose(sphere.spectogrd(sphere.grdtospec(wave)), wave, atol=1e-6)

    def test_the_functions(self):
        sines, weights = np.polynomial.legendre.leggauss(6)
        assert_allclose(spharm.gaussian_lats_wts(6), [np.degrees(np.arcsin(sines[::-1])), weights], rtol=1e-13)
        assert_array_equal(spharm.getspecindx(2), [[0, 0, 0, 1, 1, 2], [0, 1, 2, 1, 2, 2]])

    def test_misuse_is_refused_as_pyspharm_refuses_it(self):
        sphere, x = pickle.loads(pickle.dumps(spharm.Spharmt(8, 5))), np.ones((5, 8))
        for call in (
            lambda: spharm.Spharmt(3, 5),
            lambda: spharm.Spharmt(8, 5, rsphere=0),
            lambda: spharm.Spharmt(8, 5, gridtype="reduced"),
            lambda: spharm.Spharmt(8, 5, legfunc="guessed"),
            lambda: sphere.grdtospec(x.T),
            lambda: sphere.grdtospec(x, 5),
            lambda: sphere.grdtospec(np.ma.masked_equal(x, 1)),
            lambda: sphere.spectogrd(np.ones(4)),
            lambda: sphere.spectogrd(np.ones(21)),
            lambda: sphere.getuv(np.ones(3), np.ones(6)),
            lambda: sphere.specsmooth(x, np.ones(4)),
        ):
            self.assertRaises(ValueError, call)
        with self.assertRaises(AttributeError):
            sphere.nlat = 3


if __name__ == "__main__":
    unittest.main()
