"""
Independent points and a DPP sample
===================================

Independent points form clumps and leave holes. A determinantal point process makes similar items
unlikely to appear together, so its points spread out.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.distance import pdist

from sktopic.dpp import FiniteDPP, gaussian_kernel

N_POINTS = 60

axis = np.linspace(0, 1, 35)
grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
dpp = FiniteDPP(gaussian_kernel(grid, 0.08**2))

random = np.random.RandomState(0)
samples = {
    "Independent": grid[random.choice(len(grid), N_POINTS, replace=False)],
    "DPP": grid[dpp.sample(N_POINTS, random_state=random)],
}

figure, axes = plt.subplots(1, 2, figsize=(8, 4.5), layout="constrained")
for ax, (name, points) in zip(axes, samples.items(), strict=True):
    ax.scatter(*points.T, s=20)
    title = f"{name}: {(pdist(points) < 0.07).sum()} pairs closer than 0.07"
    ax.set(title=title, aspect="equal", xticks=[], yticks=[])
plt.show()
