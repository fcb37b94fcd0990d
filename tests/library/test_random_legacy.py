"""RandomState, and the functions of knp.random that share one."""

import copy
import inspect
import pickle

import numpy as np
import pytest
from library_support import assert_same

import kompute_c as kc
import kompute_c.numpy as knp
from kompute_c.numpy import random


@pytest.mark.parametrize(
    ("legacy", "modern"),
    [
        (lambda r: r.rand(), lambda g: g.random()),
        (lambda r: r.rand(2, 3, dtype=np.float32), lambda g: g.random((2, 3), np.float32)),
        (lambda r: r.random_sample(3), lambda g: g.random(3)),
        (lambda r: r.randn(2, 3), lambda g: g.standard_normal((2, 3))),
        (lambda r: r.randint(1e3, size=9), lambda g: g.integers(1000, size=9)),
        (lambda r: r.randint(2, 9, 5, np.uint8), lambda g: g.integers(2, 9, 5, np.uint8)),
        (lambda r: r.random_integers(6, size=40), lambda g: g.integers(1, 7, 40)),
        (lambda r: r.uniform(3, 1, 4), lambda g: 3 - 2 * g.random(4)),
        (lambda r: r.normal(1, 2, 4), lambda g: g.normal(1, 2, 4)),
        (lambda r: r.choice([3, 5, 7], 9), lambda g: g.choice([3, 5, 7], 9)),
        (lambda r: r.permutation(9), lambda g: g.permutation(9)),
    ],
)
def test_the_old_names_draw_what_a_generator_does(mgr, legacy, modern):
    expected = modern(random.default_rng(1)).numpy()
    assert_same(legacy(random.RandomState(1)), expected)
    random.seed(1)
    assert_same(legacy(random), expected)
    assert not np.array_equal(legacy(random).numpy(), expected)


@pytest.mark.parametrize("kind", ["Generator", "RandomState"])
def test_parameters_have_the_names_and_order_of_numpy(kind):
    ours, theirs = getattr(random, kind), getattr(np.random, kind)
    for name in dir(ours):
        if name[0] == "_" or name == "device":
            continue
        try:
            expected = inspect.signature(getattr(theirs, name)).parameters
        except ValueError:
            pytest.skip("this numpy does not give signatures")
        named = [one for one in expected if one not in ("self", "args")]
        got = list(inspect.signature(getattr(ours, name)).parameters)[1:]
        assert got[: len(named)] == named, name


def test_the_state_can_be_saved_and_set(mgr):
    state = random.RandomState(2)
    state.rand(3)
    saved, twins = state.get_state(), [copy.copy(state), pickle.loads(pickle.dumps(state))]
    expected = state.rand(3).numpy()
    state.set_state(saved)
    random.set_state(saved)
    for source in state, random, *twins:
        assert_same(source.rand(3), expected)
    state.seed(2)
    state.rand(3)
    assert_same(state.rand(3), expected)
    with pytest.raises(ValueError, match="Philox"):
        state.set_state(np.random.RandomState(0).get_state())


def test_functions_follow_their_operands_and_never_repeat_on_another_manager(mgr, fresh_mgr):
    def draws():
        random.seed(3)
        results = [
            random.randn(2),
            random.normal(fresh_mgr.zeros(2, "f8")),
            random.randn(2),
            random.randn(2, device=fresh_mgr),
        ]
        assert [result.device for result in results] == [mgr, fresh_mgr] * 2
        return [value for result in results for value in result.tolist()]

    assert len(set(draws())) == 8
    assert draws() == draws()


def test_functions_outlive_a_manager(mgr):
    with kc.Manager() as other:
        random.rand(device=other)
    array = knp.arange(20)
    random.shuffle(array)
    assert array.tolist() != sorted(array.tolist()) == list(range(20))


def test_the_first_call_after_seed_may_be_captured(mgr):
    random.seed(4)
    with mgr.capture() as sequence:
        result = random.rand(3)
    eager = random.default_rng(4)
    for _ in range(2):
        sequence.eval()
        assert_same(result, eager.random(3).numpy())
    assert_same(random.rand(3), eager.random(3).numpy())


def test_pickles_name_public_paths():
    for thing in random.rand, random.seed, random.RandomState.rand, random.Generator.normal:
        pickled = pickle.dumps(thing)
        assert pickle.loads(pickled) is thing
        assert b"._" not in pickled


def test_a_missing_name_says_what_to_do():
    with pytest.raises(AttributeError, match="'PCG64': it is not implemented; draw with numpy"):
        _ = random.PCG64
