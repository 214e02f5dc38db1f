"""The kinetic energy of a jet, by degree. Run it alone or under mpirun."""

import numpy as np
from mpi4py import MPI

import tesseral as ts

mesh = ts.Mesh(MPI.COMM_WORLD, h=-1, w=1)
wind = ts.VectorSHT(ts.Grid.gauss(64, 128), truncation=42, mesh=mesh, split="balanced")

rings, _ = wind.grid_layout.block().slices
latitudes = np.radians(wind.grid.latitudes()[rings])
u, v = wind.make_grid(), wind.make_grid()  # this rank's block: [lat, lon]
u[:] = 30 * np.cos(latitudes)[:, None] ** 3

vorticity, divergence = wind.analysis(u, v)
energy = ts.SpectralOperators(wind).kinetic_energy_spectrum(vorticity, divergence)
if mesh.group().rank == 0:
    print(f"{energy.sum():.4f} J/kg, of which degree 1 has {energy[1]:.4f}")
