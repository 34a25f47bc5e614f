"""
A mixture with too many components
==================================

Six Gaussians are fitted to three groups. Plain EM splits the groups among overlapping components.
Under the DPP prior overlap has a price, so spare components move aside and lose weight. EM finds a
local optimum, and a group can stay cut in two.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from sktopic import DPPGaussianMixture
from sktopic.dpp import gaussian_log_det

X, groups = make_blobs(900, centers=[[0, 0], [7, 0], [3, 6]], random_state=0)
angles = np.linspace(0, 2 * np.pi, 100)
circle = np.array([np.cos(angles), np.sin(angles)])

figure, axes = plt.subplots(1, 2, figsize=(9, 4.6), sharex=True, sharey=True, layout="constrained")
for ax, diversity in zip(axes, [0, 1], strict=True):
    mixture = DPPGaussianMixture(6, diversity=diversity, n_init=5, random_state=0)
    labels = mixture.fit_predict(X)
    ax.scatter(*X.T, c=labels, s=6, cmap="tab10", vmin=0, vmax=9)
    for mean, covariance in zip(mixture.means_, mixture.covariances_, strict=True):
        ax.plot(*(mean[:, None] + 2 * np.linalg.cholesky(covariance) @ circle), "k", linewidth=1)
    ax.set(title=f"diversity={diversity}", aspect="equal")
    print(
        f"diversity={diversity}: weights {np.sort(mixture.weights_)[::-1].round(2)},",
        f"log-determinant {gaussian_log_det(mixture.means_, mixture.covariances_)[0]:.2f},",
        f"adjusted Rand index {adjusted_rand_score(groups, labels):.2f}",
    )
plt.show()
