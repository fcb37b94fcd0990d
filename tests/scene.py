"""One object of every kind, and every way to use each, for tests that sweep the whole API."""

import glsl
import numpy as np
from support import distinct, on_device, recorded

import kompute_c as kc

VALUES = distinct(12)
PIXELS = distinct(12, np.float32)


class Scene:
    def __init__(self, mgr):
        self.mgr = mgr
        self.tensor, self.other = on_device(mgr, VALUES), on_device(mgr, VALUES)
        self.image = mgr.image(PIXELS, 4, 3, 1)
        self.array = mgr.array(VALUES)
        self.texture, self.sampler = mgr.texture(VALUES.reshape(3, 4)), kc.Sampler("nearest")
        self.sampled = self.texture.sampled(self.sampler)
        self.shifting = mgr.kernel(glsl.SHIFTED_TEXELS)
        self.kernel = mgr.kernel(glsl.STEP)
        self.algorithm = mgr.algorithm([self.tensor], glsl.STEP, (1, 1, 1), push_consts=[1])
        self.op = kc.OpAlgoDispatch(self.algorithm)
        self.region = kc.TensorRegion(self.other, 0, 1, 2)
        self.sequence = recorded(mgr, self.op, total_timestamps=2).eval()
        self.event = self.sequence.event()
        self.mapping = mgr.array(VALUES).map()

    def objects(self):
        return list(vars(self).values())


def enter_capture(scene):
    with scene.mgr.capture():
        pass


# Each of these needs a live Manager.
DEVICE_CALLS = {
    "tensor": lambda s: s.mgr.tensor(VALUES),
    "tensor_t": lambda s: s.mgr.tensor_t(VALUES),
    "empty_tensor": lambda s: s.mgr.empty_tensor(3, np.uint8),
    "image": lambda s: s.mgr.image(PIXELS, 4, 3, 1),
    "texture": lambda s: s.mgr.texture(PIXELS.reshape(2, 2, 3)),
    "texture of an Array": lambda s: s.mgr.texture(s.array.reshape(2, 2, 3), dims=3),
    "array": lambda s: s.mgr.array(VALUES),
    "empty": lambda s: s.mgr.empty(3),
    "zeros": lambda s: s.mgr.zeros(3),
    "full": lambda s: s.mgr.full(3, 1.0, np.float32),
    "algorithm": lambda s: s.mgr.algorithm([s.tensor], glsl.STEP, push_consts=[1]),
    "kernel": lambda s: s.mgr.kernel(glsl.INCREMENT),
    "sequence": lambda s: s.mgr.sequence(),
    "flush": lambda s: s.mgr.flush(),
    "synchronize": lambda s: s.mgr.synchronize(),
    "capture": enter_capture,
    "Tensor.map": lambda s: s.other.map().unmap(),
    "Array.map": lambda s: s.array.map().unmap(),
    "Array.numpy": lambda s: s.array.numpy(),
    "Array.numpy_async": lambda s: s.array.numpy_async().result(),
    "Array upload": lambda s: s.array.__setitem__(..., VALUES),
    "Kernel call": lambda s: s.kernel(s.array, k=1, over=12),
    "sampling": lambda s: s.shifting(s.texture.sampled(s.sampler), s.array, {"shift": 0}, over=12),
    "to_array": lambda s: s.texture.to_array(),
    "copy_from": lambda s: s.texture.copy_from(VALUES.reshape(3, 4)),
    "eval": lambda s: s.sequence.eval(),
    "eval of an op": lambda s: s.sequence.eval(kc.OpTensorCopyRegion(s.tensor, [s.region])),
    "eval_async": lambda s: s.sequence.eval_async(after=[s.event]),
    "record": lambda s: s.sequence.record(s.op),
    "rerecord": lambda s: s.sequence.rerecord(),
}


def attributes(thing):
    """Its public names, with the special methods that take no argument."""
    special = ("__repr__", "__str__", "__len__", "__hash__", "__array__", "__dlpack__", "__enter__")
    return [name for name in dir(thing) if not name.startswith("_") or name in special]


def touch_everything(thing, errors):
    """Reads every property and calls every method without arguments; returns how many."""
    names = sorted(attributes(thing), key=lambda name: name == "destroy")
    for name in names:
        try:
            member = getattr(thing, name)
            if callable(member):
                member()
        except errors as error:
            assert str(error), (thing, name)
    return len(names)
