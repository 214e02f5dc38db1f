"""CDO reads what the program writes."""

import shutil
import subprocess
import unittest

import numpy as np
from numpy.testing import assert_allclose

from written_files import TIME, FileTest, component, gauss_latitudes


class InCdo(FileTest):
    @property
    def output(self):
        """CDO takes no space in a path."""
        return self.folder / "out.nc"

    def test_cdo_sees_the_grid_the_times_and_the_values(self):
        path = self.write(time=TIME, u=component(1), v=component(2))
        self.succeed("wind", path, self.output, "--grid", "F4", "--radius", 1)

        def cdo(*words):
            return subprocess.check_output(
                [shutil.which("cdo"), "-s", *words, self.output], text=True, stderr=subprocess.STDOUT
            )

        self.assertRegex(cdo("griddes"), "gridtype += gaussian")
        self.assertEqual(cdo("showtimestamp").split(), ["2000-01-01T00:00:00", "2000-01-02T12:00:00"])
        largest = cdo("outputf,%.15g", "-fldmax", "-selname,vorticity").split()
        assert_allclose(np.float64(largest), np.array([2, 6]) * np.sin(np.radians(gauss_latitudes(8)[-1])), rtol=1e-12)


if __name__ == "__main__":
    unittest.main()
