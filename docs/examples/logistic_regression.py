"""Trains logistic regression on the breast-cancer data with two shaders and one Sequence.

Give a file name to save a picture of the held-out samples' scores.
"""

import sys
import time

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

import kompute_c as kc

RATE, STEPS_PER_EVAL, EVALS = 1.0, 100, 20

# One invocation a sample: the predicted probability less the label.
ERRORS = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Samples { float samples[]; };
layout(binding = 1) readonly buffer Labels { float labels[]; };
layout(binding = 2) readonly buffer Weights { float weights[]; };
layout(binding = 3) writeonly buffer Errors { float errors[]; };

void main() {
    uint row = gl_GlobalInvocationID.x, width = weights.length();
    if (row >= labels.length()) return;
    float score = 0.0;
    for (uint k = 0; k < width; k++) score += samples[row * width + k] * weights[k];
    errors[row] = 1.0 / (1.0 + exp(-score)) - labels[row];
}"""

# One group a weight: sums its gradient over the samples and takes a step.
DESCEND = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Samples { float samples[]; };
layout(binding = 1) readonly buffer Errors { float errors[]; };
layout(binding = 2) buffer Weights { float weights[]; };
layout(push_constant) uniform Parameters { float rate; };
shared float sums[64];

void main() {
    uint k = gl_WorkGroupID.x, lane = gl_LocalInvocationID.x;
    uint width = weights.length(), count = errors.length();
    float sum = 0.0;
    for (uint row = lane; row < count; row += 64) sum += errors[row] * samples[row * width + k];
    sums[lane] = sum;
    barrier();
    if (lane != 0) return;
    // scikit-learn's default penalty, which spares the intercept in the last column.
    float gradient = k + 1 < width ? weights[k] : 0.0;
    for (uint i = 0; i < 64; i++) gradient += sums[i];
    weights[k] -= rate * gradient / float(count);
}"""


def train(mgr, features, targets):
    """Returns the coefficients and the intercept."""
    count, width = len(features), features.shape[1] + 1
    samples, labels = mgr.tensor(np.c_[features, np.ones(count)]), mgr.tensor(targets)
    weights = mgr.tensor(np.zeros(width))
    errors = mgr.empty_tensor(count, np.float32, kc.MemoryTypes.storage)
    predict = mgr.algorithm([samples, labels, weights, errors], ERRORS, (-(-count // 64), 1, 1))
    descend = mgr.algorithm([samples, errors, weights], DESCEND, (width, 1, 1), push_consts=[RATE])

    mgr.sequence().eval(kc.OpSyncDevice([samples, labels, weights]))
    steps = mgr.sequence()
    for _ in range(STEPS_PER_EVAL):
        steps.record(kc.OpAlgoDispatch(predict)).record(kc.OpAlgoDispatch(descend))
    for _ in range(EVALS):
        steps.eval()
    mgr.sequence().eval(kc.OpSyncLocal([weights]))
    return weights.data()[:-1], weights.data()[-1]


def save(scores, labels, path):
    from matplotlib.figure import Figure

    figure = Figure((4, 3), layout="tight")
    axes = figure.add_subplot(xlabel="score", ylabel="held-out samples")
    axes.hist([scores[labels == 0], scores[labels == 1]], 30, stacked=True)
    axes.legend(["malignant", "benign"])
    figure.savefig(path, dpi=90)


def main():
    data = load_breast_cancer(return_X_y=True)
    train_x, test_x, train_y, test_y = train_test_split(*data, stratify=data[1], random_state=0)
    scaler = StandardScaler().fit(train_x)
    train_x, test_x = scaler.transform(train_x), scaler.transform(test_x)

    with kc.Manager() as mgr:
        print(f"Device: {mgr.get_device_properties()['device_name']}")
        start = time.perf_counter()
        coefficients, intercept = train(mgr, train_x, train_y)
        seconds = time.perf_counter() - start
    accuracy = np.mean((test_x @ coefficients + intercept > 0) == test_y)
    model = LogisticRegression(tol=1e-8, max_iter=1000).fit(train_x, train_y)

    print(f"Trained {STEPS_PER_EVAL * EVALS:,} steps on {len(train_x)} samples in {seconds:.2f} s")
    print(f"Held-out accuracy: {accuracy:.1%} (scikit-learn: {model.score(test_x, test_y):.1%})")
    # Both minimise the same loss, so they must reach the same weights.
    np.testing.assert_allclose(coefficients, model.coef_[0], atol=0.01)
    np.testing.assert_allclose(intercept, model.intercept_[0], atol=0.01)
    if len(sys.argv) > 1:
        save(test_x @ coefficients + intercept, test_y, sys.argv[1])


if __name__ == "__main__":
    main()
