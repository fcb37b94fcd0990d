"""The runtime workloads, written for each contestant as its own users would write them.

Inputs are small whole numbers, so that y is exact after any number of dispatches and a lost or
reordered one shows.
"""

import importlib

import libraries
import numpy as np
from numpy.testing import assert_array_equal
from timing import Trial

import kompute_c as kc

A = 2.0
SMALL = 1024
LARGE = 32 * 2**20
CHAIN = 1000
# Operations of a microsecond are timed in batches, to keep the clock's own cost out.
BATCH = 100
# Keeps y below 2^24, where float32 counts exactly.
MOST_DISPATCHES = 200_000

GLSL = """#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform P { float a; };
void main() {
    uint n = y.length();
    for (uint i = gl_GlobalInvocationID.x; i < n; i += gl_NumWorkGroups.x * 256) y[i] += a * x[i];
}"""
WGSL = f"""
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {{
    let n = arrayLength(&y);
    for (var i = id.x; i < n; i += groups.x * 256u) {{ y[i] += {A} * x[i]; }}
}}"""
CUDA = """extern "C" __global__ void saxpy(const float *x, float *y, float a, unsigned n) {
    for (unsigned i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) y[i] += a * x[i];
}"""


def inputs(size):
    rng = np.random.default_rng(0)
    return tuple(rng.integers(1, top, size, np.int16).astype(np.float32) for top in (32, 30000))


def grid(size):
    return min(-(-size // 256), 65535), 1, 1


class Contestant:
    """Turns a library's `upload`, `download`, `launcher` and `job` into the workloads' Trials."""

    optional = True

    def synchronize(self):
        pass

    def dispatches(self, launcher, count):
        host_x, host_y = inputs(SMALL)
        x, y = self.upload(host_x), self.upload(host_y)

        def check(_, runs):
            assert_array_equal(self.download(y), host_y + runs * count * A * host_x)

        return Trial(launcher(x, y, count), check, count, min(5000, MOST_DISPATCHES // count))

    def replay(self):
        """A library with no recordings launches afresh."""
        return self.dispatches(getattr(self, "replayer", self.launcher), 1)

    def fresh(self):
        return self.dispatches(self.launcher, 1)

    def chain(self):
        return self.dispatches(self.launcher, CHAIN)

    def create(self):
        host = inputs(SMALL)[1]
        make = getattr(self, "make", self.upload)

        def run():
            for _ in range(BATCH - 1):
                make(host)
            last = make(host)
            self.synchronize()
            return last

        read = getattr(self, "read_made", self.download)
        return Trial(run, lambda last, _: assert_array_equal(read(last), host), BATCH)

    def whole_job(self, size):
        x, y = inputs(size)
        return Trial(lambda: self.job(x, y), lambda got, _: assert_array_equal(got, y + A * x))

    def small_job(self):
        return self.whole_job(SMALL)

    def large_job(self):
        return self.whole_job(LARGE)


class Operators(Contestant):
    """A library whose arrays have arithmetic."""

    def add(self):
        host_a, host_b = inputs(SMALL)
        a, b = self.upload(host_a), self.upload(host_b)

        def run():
            sums = [a + b for _ in range(CHAIN)]
            self.synchronize()
            return sums

        def check(sums, _):
            assert_array_equal([self.download(each) for each in sums], [host_a + host_b] * CHAIN)

        return Trial(run, check, CHAIN)


class Tensors(Contestant):
    name = "tensors"
    module = "kompute_c"
    optional = False

    def __init__(self):
        kp = importlib.import_module(self.module)
        self.mgr = kp.Manager()
        self.description = self.mgr.get_device_properties()["device_name"]
        self.spirv = kc.compile(GLSL)
        self.dispatch = kp.OpAlgoDispatch
        self.to_device = getattr(kp, "OpSyncDevice", None) or kp.OpTensorSyncDevice
        self.to_host = getattr(kp, "OpSyncLocal", None) or kp.OpTensorSyncLocal
        self.make = self.mgr.tensor

    def read_made(self, tensor):
        return tensor.data()

    def upload(self, host):
        tensor = self.mgr.tensor(host)
        self.mgr.sequence().eval(self.to_device([tensor]))
        return tensor

    def download(self, tensor):
        self.mgr.sequence().eval(self.to_host([tensor]))
        return tensor.data()

    def bind(self, x, y):
        return self.mgr.algorithm([x, y], self.spirv, grid(y.size()), [], [A])

    def replayer(self, x, y, count):
        return self.mgr.sequence().record(self.dispatch(self.bind(x, y))).eval

    def launcher(self, x, y, count):
        mgr, dispatch, algorithm = self.mgr, self.dispatch, self.bind(x, y)

        def run():
            sequence = mgr.sequence()
            for _ in range(count):
                sequence.record(dispatch(algorithm))
            sequence.eval()

        return run

    def algorithm(self):
        host_x, host_y = inputs(SMALL)
        x, y = self.upload(host_x), self.upload(host_y)
        mgr, spirv, groups = self.mgr, self.spirv, grid(SMALL)

        def run():
            for _ in range(BATCH):
                algorithm = mgr.algorithm([x, y], spirv, groups, [], [A])
            return algorithm

        def check(algorithm, _):
            mgr.sequence().eval(self.dispatch(algorithm))
            assert_array_equal(self.download(y), host_y + A * host_x)

        return Trial(run, check, BATCH)

    def job(self, host_x, host_y):
        x, y = self.mgr.tensor(host_x), self.mgr.tensor(host_y)
        sequence = self.mgr.sequence().record(self.to_device([x, y]))
        sequence.record(self.dispatch(self.bind(x, y))).record(self.to_host([y])).eval()
        return y.data()


class Kp(Tensors):
    name = module = "kp"
    optional = True


class Arrays(Operators):
    name = "arrays"
    optional = False

    def __init__(self):
        self.mgr = kc.Manager()
        self.description = self.mgr.get_device_properties()["device_name"]
        self.saxpy = self.mgr.kernel(GLSL)
        self.upload, self.synchronize = self.mgr.array, self.mgr.synchronize

    def download(self, array):
        return array.numpy()

    def replayer(self, x, y, count):
        with self.mgr.capture() as sequence:
            self.saxpy(x, y, a=A, over=SMALL)
        return sequence.eval

    def launcher(self, x, y, count):
        saxpy, synchronize = self.saxpy, self.synchronize

        def run():
            for _ in range(count):
                saxpy(x, y, a=A, over=SMALL)
            synchronize()

        return run

    def job(self, host_x, host_y):
        x, y = self.mgr.array(host_x), self.mgr.array(host_y)
        self.saxpy(x, y, a=A, groups=grid(y.size))
        return y.numpy()


class CuPy(Operators, libraries.CuPy):
    def __init__(self):
        super().__init__()
        self.saxpy, self.synchronize = self.module.RawKernel(CUDA, "saxpy"), self.stream.synchronize

    def launcher(self, x, y, count):
        saxpy, synchronize, groups = self.saxpy, self.synchronize, grid(SMALL)
        a, size = np.float32(A), np.uint32(SMALL)

        def run():
            for _ in range(count):
                saxpy(groups, (256,), (x, y, a, size))
            synchronize()

        return run

    def job(self, host_x, host_y):
        x, y = self.upload(host_x), self.upload(host_y)
        self.saxpy(grid(y.size), (256,), (x, y, np.float32(A), np.uint32(y.size)))
        return y.get()


class Wgpu(Contestant):
    name = "wgpu"

    def __init__(self):
        import wgpu

        adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
        self.description = f"{wgpu.__version__} on {adapter.summary}"
        self.device = adapter.request_device_sync()
        self.usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC
        module = self.device.create_shader_module(code=WGSL)
        self.pipeline = self.device.create_compute_pipeline(
            layout="auto", compute={"module": module, "entry_point": "main"}
        )
        self.layout = self.pipeline.get_bind_group_layout(0)

    def synchronize(self):
        self.device.queue.submit([])
        self.device._poll_wait()

    def upload(self, host):
        return self.device.create_buffer_with_data(data=host, usage=self.usage)

    def download(self, buffer):
        return np.frombuffer(self.device.queue.read_buffer(buffer), np.float32)

    def bind(self, *buffers):
        entries = [
            {"binding": index, "resource": {"buffer": buffer, "offset": 0, "size": buffer.size}}
            for index, buffer in enumerate(buffers)
        ]
        return self.device.create_bind_group(layout=self.layout, entries=entries)

    def submit(self, bindings, groups, count):
        encoder = self.device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(self.pipeline)
        compute.set_bind_group(0, bindings)
        for _ in range(count):
            compute.dispatch_workgroups(groups)
        compute.end()
        self.device.queue.submit([encoder.finish()])

    def launcher(self, x, y, count):
        bindings, groups = self.bind(x, y), grid(SMALL)[0]

        def run():
            self.submit(bindings, groups, count)
            self.device._poll_wait()

        return run

    def job(self, host_x, host_y):
        x, y = self.upload(host_x), self.upload(host_y)
        self.submit(self.bind(x, y), grid(host_y.size)[0], 1)
        return self.download(y)
