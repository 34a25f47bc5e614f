"""
Do diverse centres make better image features?
==============================================

Zou and Adams (2012) clustered patches of CIFAR-10 images, described each image by the centres near
its patches, and classified the images a little better when the centres repelled each other. This
repeats their experiment on scikit-learn's 8×8 digits. Within a seed, every diversity gets the same
images and the same first centres, so the differences are paired.

Five seeds are too few to tell; the environment variable ``N_SEEDS`` asks for more.
"""

import os

import matplotlib.pyplot as plt
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import pdist
from scipy.stats import sem
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from sktopic import DPPKMeans

N_SEEDS = int(os.environ.get("N_SEEDS", "5"))
SIZES = [50, 150, 500]
DIVERSITIES = [0, 0.1, 1, 10, 100]

# %%
# Each image has 5×5 patches of 4×4 pixels. Their brightness and contrast are normalised.

digits = load_digits()
patches = sliding_window_view(digits.images, (4, 4), axis=(1, 2)).reshape(-1, 5, 5, 16)
patches = patches - patches.mean(axis=-1, keepdims=True)
patches /= np.sqrt(patches.var(axis=-1, keepdims=True) + 1)


def encode(distances):
    """Mark the centres nearer to a patch than the average, and count them in each quadrant."""
    near = (distances < distances.mean(axis=1, keepdims=True)).reshape(len(patches), 5, 5, -1)
    halves = [slice(0, 3), slice(2, 5)]
    return np.hstack([near[:, i, j].sum(axis=(1, 2)) for i in halves for j in halves])


def trial(size, seed):
    """Yield the test accuracy and the mean distance between centres for each diversity."""
    train, test = train_test_split(
        np.arange(len(patches)), train_size=size, stratify=digits.target, random_state=seed
    )
    # Centring each patch has taken away one of its 16 dimensions.
    whitening = PCA(15, whiten=True).fit(patches[train].reshape(-1, 16))
    white = whitening.transform(patches.reshape(-1, 16)).reshape(len(patches), -1, 15)
    for diversity in DIVERSITIES:
        kmeans = DPPKMeans(30, diversity=diversity, random_state=seed)
        kmeans.fit(white[train].reshape(-1, 15))
        features = encode(kmeans.transform(white.reshape(-1, 15)))
        classifier = make_pipeline(StandardScaler(), LinearSVC(C=0.1, dual=False))
        classifier.fit(features[train], digits.target[train])
        accuracy = classifier.score(features[test], digits.target[test])
        yield 100 * accuracy, pdist(kmeans.cluster_centers_).mean()


# %%
# The gain over plain k-means, in points of accuracy, with its standard error.

figure, ax = plt.subplots(layout="constrained")
for size in SIZES:
    accuracy, spread = np.array([list(trial(size, seed)) for seed in range(N_SEEDS)]).T
    gains, widening = accuracy[1:] - accuracy[0], spread[1:] / spread[0] - 1
    ax.errorbar(DIVERSITIES[1:], gains.mean(axis=1), sem(gains, axis=1), capsize=3, label=size)
    print(f"{size} training images: k-means features give {accuracy[0].mean():.1f}%")
    for diversity, gain, wider in zip(DIVERSITIES[1:], gains, widening, strict=True):
        print(
            f"  diversity {diversity:<4} {gain.mean():+.2f} ± {sem(gain):.2f} points, better in",
            f"{(gain > 0).sum()} of {N_SEEDS} seeds, centres {wider.mean():.0%} farther apart",
        )
ax.axhline(0, color="gray", linewidth=1)
ax.set(xscale="log", xlabel="diversity", ylabel="gain in test accuracy (points)")
ax.legend(title="training images")
plt.show()
