"""A Pool's worker that cannot load an object reports that to the parent, and lives on."""

import operator
import pickle
from multiprocessing.reduction import ForkingPickler

import glsl
import numpy as np
import pytest
from isolation import SANITIZED, isolated, needs_fork
from support import raises, same

import kompute_c as kc
import kompute_c.numpy as knp

pytestmark = pytest.mark.skipif(SANITIZED, reason="ASan cannot survive a fork")


@needs_fork
@isolated(PYTHONWARNINGS="ignore::DeprecationWarning")
def test_fork_pool(mgr):
    import multiprocessing

    array, kernel = mgr.zeros(3), mgr.kernel(glsl.INCREMENT)
    tasks = [
        (np.sum, array),
        (np.exp, array),
        (np.asarray, array),
        (knp.sum, array),
        (len, array),
        (operator.add, 1, array),
        (operator.add, np.ones(3), array),
        (operator.iadd, array, 1),
        (operator.getitem, array, 0),
        (array.sum,),
        (kernel, array),
        (knp.random.default_rng(1).random, 2),
        (operator.methodcaller("rand", 2), knp.random.RandomState(1)),
    ]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for function, *arguments in tasks:
            with raises(kc.Error, "fork", "spawn"):
                pool.apply_async(function, arguments).get(60)
        with raises(multiprocessing.pool.MaybeEncodingError, "spawn"):
            pool.apply_async(operator.attrgetter("shape"), [array]).get(60)
        assert pool.apply_async(abs, [-2]).get(60) == 2
    # Where there is a device, what travels on a queue loads as it always does.
    loaded = pickle.loads(ForkingPickler.dumps([array + 1] * 2))
    assert type(loaded[0]) is kc.Array and loaded[0] is loaded[1]
    same(loaded[0], [1, 1, 1])
