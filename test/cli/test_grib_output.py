"""An output that is named as GRIB is GRIB. ecCodes reads it back, and places each value itself."""

import itertools
import unittest

import eccodes
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from written_files import LATITUDES, LONGITUDES, at_points, field, vorticity, wind
from written_grib import DIVERGENCE, ECMWF_RADIUS, FIELD, VORTICITY, GribTest, full, rain, regular, spectral


def messages_in(path):
    with path.open("rb") as file:
        return [message.copy() for message in eccodes.FileReader(file.name)]


def expected_in(message, function=field):
    return at_points(function, message.get_array("latitudes"), message.get_array("longitudes"))


class GribOutput(GribTest):
    def convert(self, command, messages, *options, name="out.grib", ranks=1):
        self.succeed(command, self.grib(*messages), self.folder / name, "--overwrite", *options, ranks=ranks)
        return messages_in(self.folder / name)

    def test_every_grid_in_both_editions(self):
        grids = {"10": "regular_ll", "cell-centered:8x16": "regular_ll", "F8": "regular_gg", "O8": "reduced_gg"}
        grids |= {"N32": "reduced_gg", "H4": "healpix", "H4:nested": "healpix"}
        grids[self.write(LATITUDES[::-1], LONGITUDES[::-1] - 180, file_name="template.nc")] = "regular_ll"
        for edition, (grid, kind) in itertools.product((1, 2), grids.items()):
            (made,) = self.convert("regrid", [spectral(edition=edition)], "--grid", grid, "--truncation", 3)
            self.assertEqual((made["gridType"], made["edition"]), (kind, 2 if kind == "healpix" else edition))
            assert_allclose(made.data, expected_in(made), rtol=0, atol=1e-4)

    def test_the_metadata_are_kept_and_the_times_are_in_order(self):
        hybrid = {"typeOfLevel": "hybrid", "level": 2, "PVPresent": 1, "pv": [0.0, 8, 4, 0, 0.25, 1]}
        for edition, ranks in ((1, 1), (2, 4)):
            own = {"edition": edition, "generatingProcessIdentifier": 77, "dataDate": 20240229}
            own |= {"productDefinitionTemplateNumber": 1, "shapeOfTheEarth": 5} if edition == 2 else {}
            given = [
                one
                for step in (6, 12)
                for one in (regular(step, **own, **hybrid, number=3, step=step), rain(0, step, step, **own))
            ]
            made = self.convert("regrid", given, "--grid", "F4", ranks=ranks)
            self.assertEqual(
                [(one["shortName"], one["endStep"]) for one in made], [("t", 6), ("tp", 6), ("t", 12), ("tp", 12)]
            )
            keys = [
                "edition",
                "paramId",
                "dataDate",
                "stepRange",
                "stepType",
                "level",
                "typeOfLevel",
                "generatingProcessIdentifier",
                "earthIsOblate",
            ]
            for one, source in zip(made, messages_in(self.grib(*given))):
                self.assertEqual([one[key] for key in keys], [source[key] for key in keys])
                assert_allclose(one.data, one["endStep"] * expected_in(one), rtol=0, atol=1e-5)
            self.assertEqual(made[0]["number"], 3)
            assert_array_equal(made[0].get_array("pv"), hybrid["pv"])

    def test_what_is_derived_has_its_own_parameter(self):
        for edition, name in ((1, "out.grib"), (2, "out.grb"), (1, "out.GRIB2")):
            given = [spectral(VORTICITY, edition, shortName="vo"), spectral(DIVERGENCE, edition, shortName="d")]
            made = {one["shortName"]: one for one in self.convert("wind", given, "--grid", "F4", name=name)}
            self.assertEqual(set(made), {"vo", "d", "strf", "vp", "u", "v"})
            self.assertEqual(made["u"]["edition"], 2 if name.endswith("2") else edition)
            assert_allclose([made["u"].data, made["v"].data], expected_in(made["u"], wind), rtol=0, atol=1e-3)
            assert_allclose(made["vo"].data * ECMWF_RADIUS, expected_in(made["vo"], vorticity), rtol=0, atol=2e-3)
            self.assertEqual(self.succeed("info", self.folder / name)["radius"], ECMWF_RADIUS)
            self.assertEqual(
                [one["shortName"] for one in self.convert("regrid", given, "--var", "v", name=name)], ["v"]
            )

    def test_analyze_writes_spherical_harmonics(self):
        latitudes, longitudes = np.linspace(90, -90, 37), 5.0 * np.arange(72)
        for edition, truncation in itertools.product((1, 2), (3, 30)):
            given = [full(latitudes, longitudes, edition=edition)]
            given += [
                full(latitudes, longitudes, part, edition, shortName=n)
                for n, part in zip("uv", wind(latitudes, longitudes))
            ]
            made = {
                one["shortName"]: one
                for one in self.convert("analyze", given, "--truncation", truncation, ranks=edition**2)
            }
            places = [(degree, order) for order in range(truncation + 1) for degree in range(order, truncation + 1)]
            assert_allclose(made["t"].data.view(complex), [FIELD.get(place, 0) for place in places], rtol=0, atol=1e-5)
            self.assertEqual(set(made), {"t", "vo", "d"})
            back = self.convert("regrid", [one.get_buffer() for one in made.values()], "--var", "u", name="back.grib")
            assert_allclose(back[0].data, expected_in(back[0], wind)[0], rtol=0, atol=1e-3)

    def test_missing_values_get_a_bitmap(self):
        values = field()
        values[2, 3] = 1e20
        for edition in (1, 2):
            given = [full(LATITUDES, LONGITUDES, values, edition, bitmapPresent=1, missingValue=1e20)]
            for options, missing in (
                (["--fill", 0, "--keep-mask"], 1),
                (["--skip-incomplete"], 144),
                (["--fill", 0], 0),
            ):
                (made,) = self.convert("regrid", given, *options)
                self.assertEqual(made["numberOfMissing"], missing)
                self.assertEqual(made.data[2 * 16 + 3] == made["missingValue"], missing > 0)

    def test_what_grib_cannot_hold_is_refused(self):
        output = self.folder / "out.grib"
        self.refuse(["regrid", self.write(), output], "f is not from a GRIB file")
        self.refuse(["regrid", self.grib(regular()), output, "--grid", "lobatto:8x16"], "no template for lobatto")
        self.refuse(["synthesize", self.grib(spectral(shortName="u")), output], "taken for the wind")
        self.refuse(["analyze", self.grib(regular()), output, "--max-order", 1], "triangle")
        unknown = regular(edition=1, indicatorOfParameter=255)
        self.refuse(["regrid", self.grib(unknown), self.folder / "out.grib2"], "GRIB")
        self.assertEqual([path for path in self.folder.iterdir() if path.suffix != ".nc"], [])


if __name__ == "__main__":
    unittest.main()
