"""Trains a two-layer network on scikit-learn's digits: one step is captured, then replayed.

Give a file name to save a picture of what each hidden unit has learned to look for.
"""

import sys

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import kompute_c as kc
import kompute_c.numpy as knp

HIDDEN, CLASSES = 32, 10
STEPS, RATE, MOMENTUM = 40, 0.5, 0.9
REQUIRED_ACCURACY = 0.95

pixels, labels = load_digits(return_X_y=True)
pixels = (pixels / 16 - 0.3).astype(np.float32)
parts = train_test_split(pixels, labels, test_size=0.25, random_state=0, stratify=labels)
x, held_out_x, y, held_out_y = map(knp.asarray, parts)
one_hot = (y[:, None] == knp.arange(CLASSES)).astype(np.float32)

rng = knp.random.default_rng(0)
w1 = rng.standard_normal((x.shape[1], HIDDEN), dtype=np.float32) * (2 / x.shape[1]) ** 0.5
w2 = rng.standard_normal((HIDDEN, CLASSES), dtype=np.float32) * (1 / HIDDEN) ** 0.5
b1, b2 = knp.zeros(HIDDEN, np.float32), knp.zeros(CLASSES, np.float32)
parameters = [w1, b1, w2, b2]
velocities = [knp.zeros_like(parameter) for parameter in parameters]


def forward(images: kc.Array) -> tuple[kc.Array, kc.Array]:
    hidden = knp.maximum(images @ w1 + b1, 0)
    return hidden, hidden @ w2 + b2


# Nothing runs here. The updates are in place, so each replay starts from the one before.
with kc.default_manager().capture() as step:
    hidden, scores = forward(x)
    odds = knp.exp(scores - scores.max(axis=1, keepdims=True))
    chances = odds / odds.sum(axis=1, keepdims=True)
    loss = -knp.log((chances * one_hot).sum(axis=1)).mean()

    d_scores = (chances - one_hot) / x.shape[0]
    d_hidden = knp.where(hidden > 0, d_scores @ w2.T, 0)
    gradients = [x.T @ d_hidden, d_hidden.sum(axis=0), hidden.T @ d_scores, d_scores.sum(axis=0)]
    for parameter, velocity, gradient in zip(parameters, velocities, gradients, strict=True):
        velocity *= MOMENTUM
        velocity += gradient
        parameter -= RATE * velocity

for done in range(1, STEPS + 1):
    step.eval()
    if done % 10 == 0:
        print(f"step {done}: loss {loss.item():.3f}")

accuracy = (forward(held_out_x)[1].argmax(axis=1) == held_out_y).mean().item()
print(f"held-out accuracy: {accuracy:.1%}")
if len(sys.argv) > 1:
    patches = np.pad(w1.numpy().T.reshape(4, -1, 8, 8), [(0, 0), (0, 0), (1, 1), (1, 1)])
    shades = (128 + 160 * patches.swapaxes(1, 2).reshape(40, -1)).clip(0, 255).astype(np.uint8)
    Image.fromarray(shades.repeat(5, 0).repeat(5, 1)).save(sys.argv[1], optimize=True)
if accuracy < REQUIRED_ACCURACY:
    sys.exit(f"expected a held-out accuracy of at least {REQUIRED_ACCURACY:.0%}")
