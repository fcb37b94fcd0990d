"""scikit-learn's PCA and Ridge, unchanged, on Arrays: they classify its digits on the device.

Give a file name to save a picture of the first two principal components.
"""

import os
import sys

# scipy reads this when it is imported, and scikit-learn insists on it.
os.environ["SCIPY_ARRAY_API"] = "1"

import numpy as np
import sklearn
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

import kompute_c as kc
import kompute_c.numpy as knp

COMPONENTS, CLASSES, TRAINING = 30, 10, 1200


def fit(xp, pixels, labels):
    """The components of every image, and a score for each class. `xp` makes the arrays."""
    pixels = xp.asarray(pixels / 16, xp.float32)
    targets = xp.eye(CLASSES, dtype=xp.float32)[xp.asarray(labels[:TRAINING])]
    components = PCA(COMPONENTS, svd_solver="full").fit(pixels[:TRAINING]).transform(pixels)
    ridge = Ridge(solver="svd").fit(components[:TRAINING], targets)
    return components, ridge.predict(components)


def save(components, labels, path):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(5, 4), layout="constrained")
    points = axes.scatter(components[:, 0], components[:, 1], c=labels, cmap="tab10", s=6)
    axes.set(xlabel="first component", ylabel="second component")
    figure.legend(*points.legend_elements(), loc="outside right", title="digit")
    figure.savefig(path, dpi=90)


def main():
    pixels, labels = load_digits(return_X_y=True)
    _, expected = fit(np, pixels, labels)
    with sklearn.config_context(array_api_dispatch=True):
        components, scores = fit(knp, pixels, labels)
    assert isinstance(scores, kc.Array)
    error = np.abs(scores.numpy() - expected).max()
    assert error < 1e-3, error
    accuracy = np.mean(scores[TRAINING:].argmax(1) == labels[TRAINING:]).item()
    print(f"{accuracy:.1%} of held-out digits are right; scores within {error:.1e} of numpy's")
    if len(sys.argv) > 1:
        save(components, labels, sys.argv[1])


if __name__ == "__main__":
    main()
