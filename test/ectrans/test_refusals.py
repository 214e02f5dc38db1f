"""What the stand-in cannot do stops the program, with the routine and the argument named."""

import unittest

from libraries import CLIENTS, run

MESSAGES = {
    "order": "SETUP_TRANS: SETUP_TRANS0 must be called first",
    "ranks": "SETUP_TRANS0: KPRGPNS x KPRGPEW is 2",
    "wave sets": "SETUP_TRANS0: KPRTRW is 2",
    "stretched": "SETUP_TRANS: PSTRET is not supported",
    "tendencies": "SETUP_TRANS: KTMAX is not supported",
    "weighted": "SETUP_TRANS: PWEIGHT is not supported",
    "odd": "SETUP_TRANS: KDGL is 15",
    "lopsided": "SETUP_TRANS: KLOEN must be symmetric",
    "huge": "SETUP_TRANS: KSMAX is 2000000000",
    "many": "KMAX_RESOL",
    "released": "INV_TRANS: KRESOL is 1, which is not set up",
    "procedure": "INV_TRANS: FSPGL_PROC is not supported with LDLATLON",
    "polar source": "order 60 was given a value on ring 1",
    "no such order": "TRANS_PNM: KM is 8",
    "functions": "TRANS_INQ: PRPNM is too small: its dimension 2 has 43 entries, and needs 44",
    "short answer": "TRANS_INQ: KMYMS is too small",
    "short spectra": "INV_TRANS: PSPSCALAR is too small: its dimension 2 has 70 entries, and needs 72",
    "few fields": "INV_TRANS: PGP is too small: its dimension 2",
    "few blocks": "DIR_TRANS: PGP is too small: its dimension 3",
    "no divergence": "INV_TRANS: PSPDIV is missing",
    "no grid": "INV_TRANS: PGP2 is missing",
    "two grids": "INV_TRANS: PGP2 and PGP are both given",
    "owner": "INV_TRANS: KVSETSC(2) is 2",
    "not regular": "INV_TRANS: LDLATLON is set",
    "root": "DIST_GRID: KFROM(2) is 3",
    "no norm": "SPECNORM: PNORM is missing",
}


class Refusals(unittest.TestCase):
    def test_the_program_runs_without_a_mistake(self):
        self.assertIn("survived", run(CLIENTS / "misuse", ["none"], True).stdout)

    def test_each_mistake_stops_it(self):
        for mistake, message in MESSAGES.items():
            with self.subTest(mistake):
                result = run(CLIENTS / "misuse", [mistake], True, check=False)
                self.assertNotEqual(result.returncode, 0)
                self.assertIn(message, result.stdout)
                self.assertNotIn("survived", result.stdout)


if __name__ == "__main__":
    unittest.main()
