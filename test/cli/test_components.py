"""A vector's components are told from scalars by their metadata. Taken as scalars, they are wrong near the poles."""

import unittest

import numpy as np
import xarray
from numpy.testing import assert_allclose

from written_files import FileTest, field, read, vorticity, wind

UNKNOWN = {"standard_name": "unknown", "units": "m s**-1"}
VECTORS = {
    ("u10", "v10"): [UNKNOWN] * 2,
    ("U", "V"): [{"units": "[m/s]"}] * 2,
    ("VAR_10U", "VAR_10V"): [{}] * 2,
    ("u10n", "v10n"): [UNKNOWN] * 2,
    ("U_GDS0_ISBL", "V_GDS0_ISBL"): [{}] * 2,
    ("UBOT", "VBOT"): [{"units": "m/s"}] * 2,
    ("ug", "vg"): [{}] * 2,
    ("tauu", "tauv"): [
        {"standard_name": f"surface_downward_{way}ward_stress", "units": "Pa"} for way in ("east", "north")
    ],
    ("viwve", "viwvn"): [
        {"long_name": f"Vertical integral of {way}ward water vapour flux"} for way in ("east", "north")
    ],
    ("u100", "v100"): [{"standard_name": name, "units": "m s**-1"} for name in ("u100", "v100")],
    ("ew_sea", "ns_sea"): [
        {"long_name": f"{way} wind, land mask applied", "units": "m/s"} for way in ("Zonal", "Meridional")
    ],
    ("TAUX", "TAUY"): [{"units": "N/m2"}] * 2,
    ("drift_east", "drift_north"): [{"units": "cm/s"}] * 2,
}
SCALARS = {
    "U10": {"long_name": "10m wind speed", "units": "m/s"},
    "UU": {"long_name": "Zonal velocity squared", "units": "m2/s2"},
    "VV": {"long_name": "Meridional velocity squared", "units": "m2/s2"},
    "u_std": {"standard_name": "eastward_wind", "cell_methods": "time: standard_deviation"},
    "t_anomaly": {"long_name": "Temperature minus its zonal mean", "units": "K"},
    "amm": {"long_name": "Rain regressed on the Atlantic Meridional Mode", "units": "kg m-2 s-1"},
    "sst": {"long_name": "SST regressed on the zonal wind", "units": "K"},
    "u_seen": {"long_name": "Number of zonal wind observations"},
    "uvb": {"long_name": "Downward UV radiation at the surface", "units": "J m**-2"},
    "v": {"standard_name": "sea_ice_volume", "units": "m3"},
    "dx": {"units": "m"},
    "dy": {"units": "m"},
    "mx2t": {"units": "K"},
    "hus": {"units": "1"},
    "sfcWind": {"standard_name": "wind_speed", "units": "m s-1"},
}
REMEDIES = "--u and --v", "--winds-as-scalars"


def vectors(named):
    return {
        name: ("lat lon", part, attributes)
        for names, both in named.items()
        for name, part, attributes in zip(names, wind(), both)
    }


class Components(FileTest):
    def assert_is_wind(self, path, *names):
        assert_allclose([read(path, name) for name in names], wind(read(path, "lat"), read(path, "lon")), atol=1e-12)

    def test_each_pair_moves_as_a_vector(self):
        report = self.succeed("regrid", self.write(**vectors(VECTORS)), self.output, "--grid", "equiangular:37x72")
        self.assertEqual(set(map(tuple, report["winds"])), set(VECTORS))
        for names in VECTORS:
            self.assert_is_wind(self.output, *names)

    def test_no_scalar_is_refused_or_paired(self):
        path = self.write(**{name: ("lat lon", field(), attributes) for name, attributes in SCALARS.items()})
        self.assertFalse({"winds", "warnings"} & set(self.succeed("regrid", path, self.output)))
        for name in SCALARS:
            assert_allclose(read(self.output, name), field(), atol=1e-13)

    def test_a_component_alone_is_refused_or_labelled(self):
        for name in ("u10", "VBOT", "tauu", "viwvn"):
            path = self.write(**{name: vectors(VECTORS)[name]})
            for command in ("regrid", "analyze"):
                self.refuse([command, path, self.output], f"{name} is one component", *REMEDIES)
                self.assertEqual(self.succeed(command, path, self.output, "--var", "f")["variables"], ["f"])
                self.assertEqual(
                    self.succeed(command, path, self.output, "--winds-as-scalars")["variables"], ["f", name]
                )
            self.assertEqual(self.succeed("info", path)["lone_components"], [name])
            self.assertEqual(self.succeed("spectrum", path)["components"], [name])
            self.assertIn(f"from the poles alone: {name}", self.run_program("spectrum", path, "--csv").stderr)

    def test_what_is_no_pair_is_refused(self):
        u, v = wind()
        for variables, cause in (
            ({"u10": ("lat lon", u), "v100": ("lat lon", v)}, "the other is not there"),
            ({"u": ("lat lon", u, {"units": "knots"}), "v": ("lat lon", v, {"units": "m/s"})}, "different units"),
            ({"u": ("lat lon", u), "v": ("time lat lon", [v])}, "different dimensions"),
        ):
            self.refuse(["regrid", self.write(**variables), self.output], cause, "--winds-as-scalars")

    def test_a_partner_that_was_left_out_is_used(self):
        path = self.write(**vectors(VECTORS))
        self.assertEqual(self.succeed("regrid", path, self.output, "--var", "v10", ranks=2)["variables"], ["v10"])
        assert_allclose(read(self.output, "v10"), wind()[1], atol=1e-12)

    def test_a_pair_is_analyzed_as_vorticity_and_divergence_and_comes_back(self):
        path, back = self.write(**vectors(VECTORS), **vectors({"pq": [{}] * 2})), self.folder / "back.nc"
        self.succeed("analyze", path, self.output, "--u", "p", "--v", "q", ranks=4)
        given = xarray.load_dataset(path)
        for command in ("synthesize", "regrid"):
            self.succeed(command, self.output, back, "--overwrite", ranks=2)
            made = xarray.load_dataset(back)
            self.assertEqual(set(made), set(given))
            for names in (*VECTORS, "pq"):
                self.assert_is_wind(back, *names)
                self.assertLessEqual(given[names[1]].attrs.items(), made[names[1]].attrs.items())
        self.succeed("analyze", path, self.output, "--var", "u10")
        self.succeed("synthesize", self.output, back, "--overwrite", "--var", "vorticity")
        assert_allclose(read(back, "vorticity") * 6371000, vorticity(), atol=1e-12)

    def test_a_pair_that_counts_west_and_south_is_moved_and_has_no_vorticity_taken(self):
        path = self.write(**vectors({"pq": [{"long_name": f"{way}ward wind"} for way in ("west", "south")]}))
        for command in ("wind", "analyze"):
            self.refuse([command, path, self.output], "westward and southward")
        self.succeed("regrid", path, self.output)
        self.assert_is_wind(self.output, "p", "q")

    def test_an_absolute_vorticity_gives_no_wind(self):
        at_rest = 2 * 7.292e-5 * np.sin(np.radians(np.linspace(90, -90, 9)))[:, None] * np.ones(16)
        absolute = "lat lon", at_rest, {"standard_name": "atmosphere_absolute_vorticity"}
        path = self.write(vorticity=absolute, divergence=("lat lon", 0 * at_rest))
        self.refuse(["wind", path, self.output], "relative vorticity")


if __name__ == "__main__":
    unittest.main()
