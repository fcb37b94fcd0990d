"""Streams chunks through the device so that upload, compute and download overlap.

Shown twice: with Arrays and futures, and with Sequences on three queues joined by events. Give a
file name to save a picture of the second way's timeline.
"""

import sys
from collections import deque

import numpy as np

import kompute_c as kc

SERIES = """#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };
layout(push_constant) uniform Parameters { uint terms; };

// 1 + x + x^2 + ..., by Horner's rule
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= y.length()) return;
    float ratio = x[i], sum = 0.0;
    for (uint term = 0; term < terms; term++) sum = sum * ratio + 1.0;
    y[i] = sum;
}"""


def stream_arrays(mgr, chunks, terms, ahead=2):
    """Yields each chunk's result. Only a few chunks are on the device at any time."""
    series, pending = mgr.kernel(SERIES), deque()
    for chunk in chunks:
        y = mgr.empty(chunk.shape, np.float32)
        series(mgr.array(chunk), y, terms=terms, over=y.size)
        pending.append(y.numpy_async())
        if len(pending) > ahead:
            yield pending.popleft().result()
    for future in pending:
        yield future.result()


def choose_families():
    """Queue families for compute, upload and download. A copy engine serves where there is one."""
    with kc.Manager() as probe:
        families = probe.get_device_properties()["queue_families"]
    compute = next(index for index, family in enumerate(families) if family["compute"])
    copying = (i for i, family in enumerate(families) if family["transfer"] > family["compute"])
    transfer = next(copying, compute)
    return compute, transfer, transfer


class Stream:
    """Three recordings a chunk, on the queues given for upload, compute and download."""

    def __init__(self, mgr, chunks, terms, queues):
        self.stages, self.outputs = [], []
        for chunk in chunks:
            x, y = mgr.tensor(chunk), mgr.empty_tensor(chunk.size, np.float32)
            groups = (-(-chunk.size // 256), 1, 1)
            algorithm = mgr.algorithm([x, y], SERIES, groups, push_consts=[terms])
            ops = kc.OpSyncDevice([x]), kc.OpAlgoDispatch(algorithm), kc.OpSyncLocal([y])
            self.stages.append(
                [mgr.sequence(queue).record(op) for queue, op in zip(queues, ops, strict=True)]
            )
            self.outputs.append(y)

    def run(self):
        for upload, compute, download in self.stages:
            upload.eval_async()
            compute.eval_async(after=[upload.event()])
            download.eval_async(after=[compute.event()])
        return [y.data() for y in self.outputs]  # data() waits for the download

    def run_serially(self):
        for stages in self.stages:
            for stage in stages:
                stage.eval()
        return [y.data() for y in self.outputs]


def reference(x, terms):
    x = x.astype(np.float64)
    return (1 - x**terms) / (1 - x)


def save(mgr, stream, path):
    from matplotlib.figure import Figure

    with mgr.profile() as profile:
        stream.run()
    figure, rows = Figure((4, 2), layout="tight"), {}
    axes = figure.add_subplot(xlabel="ms")
    for record in profile.records:
        colour = rows.setdefault(record.name, f"C{len(rows)}")
        axes.barh(record.name, 1e3 * record.seconds, left=1e3 * record.start, color=colour)
    figure.savefig(path, dpi=90)


def main():
    data, terms = np.random.default_rng(0).uniform(0, 0.9, 1_000_003).astype(np.float32), 24
    chunks, expected = np.array_split(data, 8), reference(data, terms)
    families = choose_families()
    with kc.Manager(family_queue_indices=families) as mgr:
        by_arrays = np.concatenate(list(stream_arrays(mgr, chunks, terms)))
        by_queues = np.concatenate(Stream(mgr, chunks, terms, queues=(1, 0, 2)).run())
        if len(sys.argv) > 1:
            save(mgr, Stream(mgr, chunks, terms, queues=(1, 0, 2)), sys.argv[1])
    np.testing.assert_allclose(by_arrays, expected, rtol=1e-5)
    np.testing.assert_allclose(by_queues, expected, rtol=1e-5)
    print(f"{len(chunks)} chunks match numpy, with futures and on queue families {families}")


if __name__ == "__main__":
    main()
