"""Usage: plot_vorticity.py VORTICITY.txt PICTURE.png. Draws the northern jet from shallow_water's output."""

import sys

import numpy as np
from matplotlib.figure import Figure


def main() -> None:
    vorticity = np.loadtxt(sys.argv[1])
    nlat, nlon = vorticity.shape
    latitudes = np.degrees(np.arcsin(np.polynomial.legendre.leggauss(nlat)[0]))[::-1]
    figure = Figure(figsize=(9, 2.3), layout="constrained")
    axes = figure.subplots()
    levels = np.linspace(-15.5, 15.5, 32)
    filled = axes.contourf(
        np.arange(nlon) * 360 / nlon - 180, latitudes, 1e5 * vorticity, levels, cmap="RdBu_r", extend="both"
    )
    axes.set(ylim=(10, 80), xlabel="degrees east of the perturbation", ylabel="degrees north")
    figure.colorbar(filled, label="vorticity, 1e-5 / s", ticks=(-10, 0, 10), pad=0.01)
    figure.savefig(sys.argv[2], dpi=100, metadata={"Software": None})


if __name__ == "__main__":
    main()
