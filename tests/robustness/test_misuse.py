"""Python's object model turned on the types, and wrong arguments to every call."""

import contextlib
import copy
import gc
import inspect
import logging
import pickle

import glsl
import numpy as np
from isolation import isolated
from scene import PIXELS, VALUES, Scene, touch_everything
from support import REFUSAL, assert_usable, on_device, run, same, stepped

import kompute_c as kc

ORDINARY = (*REFUSAL, BufferError)


def public_types():
    classes = [thing for name in kc.__all__ if inspect.isclass(thing := getattr(kc, name))]
    bases = {base for each in classes for base in each.__mro__}
    native = {
        base
        for base in bases
        if any(vars(b).get("__module__", "").startswith("kompute_c") for b in base.__mro__)
    }
    return [each for each in native if not issubclass(each, (BaseException, int, tuple))]


@isolated
def test_new_without_init_and_subclasses_work_or_raise(mgr):
    scene, types = Scene(mgr), public_types()
    assert {kc.Manager, kc.Array, kc.Kernel, kc.Tensor, kc.Memory, kc.OpBase} <= set(types)
    for kind in list(types):
        with contextlib.suppress(TypeError):
            types.append(type("Derived", (kind,), {"__init__": lambda self: None}))
    for kind in types:
        for allocate in (kind.__new__, object.__new__):
            try:
                hollow = allocate(kind)
            except TypeError:
                continue
            touch_everything(hollow, (*ORDINARY, AttributeError))
            for use in (scene.sequence.record, lambda x: scene.kernel(x, k=1, over=1), memoryview):
                with contextlib.suppress(*ORDINARY):
                    use(hollow)
                    raise AssertionError(f"an empty {kind} was accepted")
    assert_usable(mgr)


@isolated
def test_init_twice_and_changing_attributes_harm_nothing(mgr):
    scene = Scene(mgr)
    for thing in scene.objects():
        with contextlib.suppress(*ORDINARY):
            thing.__init__()
        for name in ("shape", "dtype", "device", "count", "array", "__class__"):
            if hasattr(thing, name) and thing is not mgr:
                with contextlib.suppress(TypeError, AttributeError):
                    setattr(thing, name, kc.Image if name == "__class__" else None)
                    raise AssertionError(f"{name} of {thing} was replaced")
    scene.sequence.eval()
    same(scene.tensor.as_array(), stepped(VALUES, 1, 1))
    assert_usable(mgr)


@isolated
def test_copy_and_pickle_work_or_raise(mgr):
    scene = Scene(mgr)
    for duplicate in (copy.copy, copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))):
        for thing in scene.objects():
            try:
                twin = duplicate(thing)
            except (*ORDINARY, pickle.PicklingError):
                continue
            assert type(twin) is type(thing)
            assert repr(twin)
            if isinstance(thing, kc.Array | kc.Memory):
                same(twin, np.asarray(thing))
            del twin
            gc.collect()
    same(scene.array, VALUES)
    assert_usable(mgr)


def good_calls(s):
    mgr, floats = s.mgr, [s.mgr.tensor(VALUES) for _ in range(3)]
    return [
        (mgr.tensor, [VALUES, kc.device]),
        (mgr.tensor_t, [VALUES, kc.device]),
        (mgr.empty_tensor, [3, np.uint32, kc.host]),
        (mgr.image, [PIXELS, 4, 3, 1, kc.device]),
        (mgr.algorithm, [[s.other], glsl.STEP, (1, 1, 1), (), [1]]),
        (mgr.sequence, [0, 0]),
        (mgr.array, [VALUES, None]),
        (mgr.zeros, [3, np.uint32]),
        (mgr.kernel, [glsl.STEP]),
        (lambda spec, entry: mgr.kernel(glsl.STEP, spec=spec, entry_point=entry), [{}, "main"]),
        (lambda v, k, over: s.kernel(v, k=k, over=over), [s.other, 1, 12]),
        (lambda push, groups: s.kernel(s.other, push=push, groups=groups), [{"k": 1}, (1,)]),
        (lambda op, after: mgr.sequence().eval_async(op, after=after), [s.op, ()]),
        (s.sequence.eval_await, [5]),
        (s.event.wait, [1.0]),
        (s.other.as_array, [(3, 4)]),
        (lambda mode, after: s.other.map(mode, after).unmap(), ["read", ()]),
        (s.array.numpy, [None]),
        (s.array.view, [np.int32]),
        (s.array.reshape, [(3, 4)]),
        (kc.TensorRegion, [s.other, 0, 0, 1]),
        (kc.OpSyncDevice, [[s.other]]),
        (kc.OpCopy, [floats]),
        (kc.OpMemoryBarrier, [[s.other]]),
        (kc.OpAlgoDispatch, [s.algorithm, [1]]),
        (kc.OpMult, [floats, mgr.algorithm([], b"")]),
        (kc.OpTensorCopyRegion, [s.tensor, [s.region]]),
        (kc.OpTensorSyncRegionLocal, [[s.region]]),
        (kc.reflect, [glsl.STEP]),
        (lambda d, i, n: kc.compile(glsl.STEP, defines=d, include_dirs=i, name=n), [{}, (), "a"]),
    ]


class Failing:
    """Raises from every conversion, so that each half-done call has to unwind."""

    def fail(self, *arguments, **keywords):
        raise ValueError("this object cannot be converted")

    __index__ = __float__ = __iter__ = __len__ = __bool__ = __array__ = __fspath__ = fail


def strangers(s):
    plain = [None, True, -1, 0, 2**63 - 1, 2**64, 0.5, np.nan, 1j, "", "a\0b", "\ud800", b"abcd"]
    plain += [object(), Failing(), np.zeros((2, 2)), np.array(["a"]), {}, {1: 2}, int]
    ours = [s.image, s.other, s.algorithm, s.sequence, s.event, s.op, s.region, s.kernel, s.mgr]
    return [*plain, *ours, [], *([each] for each in plain + ours)]


@isolated
def test_every_argument_of_every_call_may_be_wrong(mgr):
    logging.getLogger("kompute_c").addFilter(lambda record: "VUID" in record.getMessage())
    scene, bystander, refused = Scene(mgr), on_device(mgr, VALUES), 0
    for function, arguments in good_calls(scene):
        function(*arguments)
        for position in range(len(arguments)):
            for stranger in strangers(scene):
                try:
                    result = function(*arguments[:position], stranger, *arguments[position + 1 :])
                    if isinstance(result, kc.OpBase):
                        run(mgr, result)
                except ORDINARY as error:
                    assert str(error), (function, position, stranger)
                    refused += 1
        with contextlib.suppress(TypeError):
            function(*arguments, no_such_keyword=1)
            raise AssertionError(f"{function} took an unknown keyword")
    assert refused > 2000
    same(bystander.as_array(), VALUES)
    assert_usable(mgr)


class Meddler:
    """The number 1, whose conversion runs other code in the middle of a call."""

    def __init__(self, meddle):
        self.meddle = meddle

    def __index__(self):
        self.meddle()
        return 1

    def __float__(self):
        return float(self.__index__())


def then(items, action):
    yield from items
    action()


@isolated
def test_an_argument_that_destroys_things_while_it_is_read():
    calls = [
        lambda s, end: s.kernel(s.tensor, k=Meddler(end), over=12),
        lambda s, end: s.kernel(s.tensor, k=1, over=Meddler(end)),
        lambda s, end: run(s.mgr, kc.OpAlgoDispatch(s.algorithm, [Meddler(end)])),
        lambda s, end: run(s.mgr, kc.OpSyncDevice(then([s.tensor], end))),
        lambda s, end: s.mgr.algorithm([s.tensor], glsl.STEP, (Meddler(end), 1, 1), (), [1]),
        lambda s, end: s.sequence.eval_async(after=then([s.event], end)),
        lambda s, end: s.tensor.map(after=then([s.event], end)),
        lambda s, end: s.tensor.as_array((Meddler(end), 12)).numpy(),
        lambda s, end: s.mgr.zeros((Meddler(end), 12)).numpy(),
        lambda s, end: s.sequence.eval_await(Meddler(end)),
    ]
    shared = kc.Manager()
    for call in calls:
        for victim in ("tensor", "algorithm", "sequence", "mgr"):
            scene = Scene(kc.Manager() if victim == "mgr" else shared)
            with contextlib.suppress(*REFUSAL):
                call(scene, getattr(scene, victim).destroy)
    for build in (
        lambda items: shared.empty(items),
        lambda items: shared.algorithm([shared.tensor_t(VALUES)], glsl.STEP, items, (), items),
        lambda items: shared.kernel(glsl.STEP)(shared.array(VALUES), k=1, over=items),
    ):
        shrinking = []
        shrinking += [Meddler(shrinking.clear), Meddler(list), Meddler(list)]
        with contextlib.suppress(*REFUSAL):
            build(shrinking)
    assert_usable(shared)
