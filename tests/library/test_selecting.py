"""The functions that are built on indexing and searching, against numpy."""

import re

import numpy as np
import pytest
from expression_checks import check, check_error, lines
from library_support import assert_computed, assert_same

import kompute_c as kc
import kompute_c.numpy as knp
from kompute_c._planners import requests

RNG = np.random.default_rng(0)
HOSTS = {
    "m": RNG.integers(0, 9, (4, 5)),
    "v": RNG.integers(-5, 9, 30),
    "i": np.array([3, 0, -1, 3]),
    "rows": RNG.integers(0, 2, (20, 2, 2)),
    "x": np.array([2.5, np.nan, -np.inf, 0.0, -0.0, 2.5, np.nan, 7.0, 1.0, np.inf]),
    "edges": np.array([-1.0, 0.0, 2.5, 2.5, 7.0]),
    "points": RNG.standard_normal((200, 2)),
    "z": np.array([1 + 2j, complex(1, np.nan), 1 - 1j, complex(np.nan, 0), 1 + 2j, -3j]),
    "none": np.zeros(0, np.int64),
}

EXPRESSIONS = """
xp.put(m, i, [7, 8, 9])
xp.put(m.T, [[25, -30]], v, mode='wrap')
m.put([25, -3], 1, 'clip')
xp.put_along_axis(m, xp.argsort(m, 1, stable=True)[:, :2], v[:8].reshape(4, 2), 1)
xp.put_along_axis(m, m.argmax(0)[None], -1, 0)
xp.put_along_axis(m, i, 5, None)
xp.putmask(m, m > 3, v[:3])
xp.putmask(m.T, m > 3, 0)
xp.place(m, m > 3, v[:3])
xp.place(m, m > 99, [])
xp.compress([0, 1, 1], m, axis=1)
np.add.reduceat(v, [0, 4, 4, 9, 2, 29]), xp.maximum.reduceat(m, abs(i), 1), xp.add.reduceat(v, [])
xp.subtract.reduceat(m, [0, 2]), xp.add.reduceat(v > 0, [0, 9]), xp.add.reduceat(v, [3], dtype='f8')
xp.add.reduceat(m, [0, 3], -1, out=rows[:4, 0]), xp.logical_or.reduceat(m > 6, [1, 2])
xp.maximum.at(x, i, 3) or xp.bitwise_or.at(v, i, 64)
list(xp.ndenumerate(m[:2, :2]))
m.compress(v[:20] > 0)
xp.extract(m % 2, m)
xp.choose(m % 3, [v[:5], 1.5, m])
xp.choose(i, m[:, :4], mode='wrap')
i.choose([1, 2], mode='clip')
xp.select([m > 6, m[0] > 2], [m * 10, v[:5]], -1)
xp.piecewise(v, [v < 0, v > 5], [lambda x: -x, 100, lambda x: x * 2])
xp.piecewise(v, v < 0, [1])
xp.delete(m, [1, -1], 1)
xp.delete(m, i)
xp.delete(m, slice(None, None, 2), 0)
xp.delete(v, v > 0)
xp.delete(v, 3)
xp.insert(m, 1, [9, 8, 7, 6], axis=1)
xp.insert(m, [1], [[9], [8], [7], [6]], axis=1)
xp.insert(m, -1, 7, axis=0)
xp.insert(v, i, [1, 2, 3, 4])
xp.insert(v, 30, [1.5, 2])
xp.insert(v, slice(2, 8, 3), 0)
xp.insert(v, [], [])
xp.trim_zeros(xp.concatenate([v * 0, v, v * 0]))
xp.trim_zeros(xp.concatenate([v * 0, v, v * 0]), 'b')
xp.trim_zeros(v * 0, 'f')
xp.unravel_index(m, (2, 3, 2))
xp.unravel_index(m, (2, 3, 2), order='F')
xp.ravel_multi_index((m, v[:5]), (9, 4), ('raise', 'wrap'))
xp.ravel_multi_index(m[:2], (5, 4), 'clip', 'F')
xp.diag_indices_from(m[:, :4])
xp.tril_indices_from(m, 1)
xp.triu_indices(4, -1, 3)
xp.mask_indices(3, lambda a, k: a * (np.arange(3) > k), 1)
xp.searchsorted(xp.sort(x), x)
xp.sort(x).searchsorted(m, 'right')
xp.searchsorted(v, 3, sorter=xp.argsort(v))
xp.searchsorted(none, i)
xp.searchsorted(xp.sort(z), z), xp.searchsorted(xp.sort(z), z, 'right')
xp.unique(z[[0, 2, 4, 5]], return_counts=True), xp.isin(z, z[:3])
xp.add.at(z, i, z[2]), xp.multiply.at(z, i, 2j)
xp.interp(v, [0, 3], z[4:]), xp.convolve(z[4:], z[4:]), xp.correlate(z[4:], z[4:], 'full')
xp.isclose(z, 1 + 2j), xp.nan_to_num(z), xp.nansum(z), xp.nanmean(z), xp.nanvar(z)
xp.cov(z[[0, 2, 5]]), xp.vdot(z[4:], z[4:]), xp.linspace(z[0], 1j, 3), z.conj()
xp.digitize(x, edges)
xp.digitize(m, edges[::-1], True)
xp.unique(v)
xp.unique(m, True, True, True)
xp.unique(x, return_counts=True)
xp.unique(m > 3)
xp.unique(none, True, True, True)
xp.unique(rows, True, True, True, axis=0)
xp.unique(rows.T, return_counts=True, axis=2)
xp.unique_all(x)
xp.unique_counts(m)
xp.unique_inverse(m)
xp.isin(m, v)
xp.isin(x, x[:4], invert=True)
xp.isin(m, [])
xp.isin(v + 2**62, (m + 2**62).astype('u8'))
xp.union1d(m, x)
xp.setdiff1d(v, m)
xp.setxor1d(v, m)
xp.setxor1d(none, none)
xp.intersect1d(v, m, return_indices=True)
xp.intersect1d(v, x)
xp.histogramdd(points, (3, 4))
xp.histogramdd([v], [edges])
xp.histogram2d(*points.T, bins=edges[[0, 1, 2]])
xp.histogram2d(v, v[::-1], 4, [(0, 8), (-2, 3)], weights=v)
m.flat[7], m.T.flat[-3], m.T.flat[3:9:2], m.flat[i], m.T.flat.copy(), list(m.T[:1].flat)
m.T.flat.__setitem__(slice(None, None, 3), [1, 2])
m.flat == 3, m.T.flat != m.flat, m.flat > 2, 2 >= m.flat, m.flat.coords, m.setflags(align=True)
xp.ndarray((2, 2), m.dtype, m[1], m.itemsize), xp.ndarray(2, m.dtype, m[1], 8, (-4,))
m.flat.__setitem__(6, 0) or setattr(v, 'flat', i)
setattr(m, 'shape', (2, 1, 1, -1, 1, 2)) or setattr(v, 'shape', (5, 6)) or m.sum(0)
setattr(x, 'real', 2)
m.diagonal(1), m.repeat(2, 0), m.conj(), m.T.byteswap(), m.getfield('i2', 2)
m.setfield(3, 'u1', 1)
xp.ndarray((2, 3), 'i8', v, 8, (16, 40))
xp.ndarray((2, 3), 'i8', v, order='F')
xp.interp(x, edges, v[:5])
xp.interp(m, [1, 4], [np.inf, 3], -1, 99)
xp.interp(points, [0.5], [3])
xp.interp(v, [0, 2, 6], [1, complex(np.inf, 1), 3j]).imag
xp.interp(v, [7, 1, 3.5], [1, 2, 4], period=5)
xp.histogramdd(points, 3, density=True, weights=points[:, 0] ** 2)
"""


@lines(EXPRESSIONS)
def test_as_numpy(mgr, expression):
    used = {name: HOSTS[name] for name in re.findall(r"\w+", expression) if name in HOSTS}
    check(mgr, expression, waits=True, **used)


@lines("""
xp.put(m, [20], 1) # out of bounds
xp.put_along_axis(m, i, 1, 0) # 2 dimensions
xp.putmask(m, i, 1) # mask of 20
xp.place(m, m > 3, []) # got none
xp.compress(v > -99, m) # out of bounds
xp.choose(i, m[:, :4]) # from 0 to 3
xp.select([m], [m]) # dtype bool
xp.delete(v, [30]) # out of bounds
xp.insert(v, 31, 0) # out of bounds
xp.unravel_index(v, (4, 4)) # not in range
xp.ravel_multi_index((i, i), (4, 4)) # not in range
xp.searchsorted(v, 1, 'middle') # side
xp.digitize(x, v) # only rise
xp.interp(x, edges, v) # one 1-D shape
m.flat[20] # out of bounds
setattr(m.T, 'shape', 20) # allow no view
setattr(m, 'shape', 21) # 21
setattr(m, 'imag', 1) # no imaginary part
m.getfield('i4', 6) # do not fit
m.setflags(write=False) or m.fill(0) # read-only
xp.ndarray(2, m.dtype, m[1], 0, (-4,)) # of a buffer
xp.ndarray(6, m.dtype, m[0]) # of a buffer
m.setflags(uic=True) # only WRITEABLE
xp.add.reduceat(v, [30]) # from 0 to 29
xp.add.reduceat(v, i) # from 0 to 29
xp.power.at(v, [0], -1) # exponents
m.flags['NOTHING'] # no flag
""")
def test_refused_as_numpy_does(mgr, expression):
    check_error(mgr, expression, HOSTS)


@lines("""
xp.insert(v, 1, 9), xp.insert(m, [3, 0, 3], v[:3], 1), xp.compress([1, 0, 1], m, 0)
xp.triu_indices_from(m), xp.tril_indices_from(m, -2), xp.triu_indices_from(m.T, 7)
xp.tril_indices_from(m, 1), xp.triu_indices_from(m, -1), xp.add.reduceat(v, [0, 7, 3])
m.__setitem__((v[:4] > 0, i[0]), -1) or rows.__setitem__((i[2], m[:2, :2] > 3), 7)
rows.__setitem__((v[:20] > 0, slice(None), i[1]), 5)
""")
def test_a_result_of_a_fixed_shape_can_be_captured(mgr, expression):
    check(mgr, expression, **HOSTS)


@pytest.mark.parametrize(("dtype", "number"), [("i4", 1), ("f4", 0.5), ("f4", 1)])
def test_a_python_number_takes_atomics_as_a_typed_one_does(mgr, dtype, number):
    def dispatches(value):
        a, before = mgr.zeros(4, dtype), mgr.stats()["dispatches"]
        knp.maximum.at(a, np.arange(5000) % 3, value)
        assert a.tolist() == [number] * 3 + [0]
        return mgr.stats()["dispatches"] - before

    assert dispatches(number) <= dispatches(np.dtype(dtype).type(number)) + 2


def test_searches_of_every_short_length(mgr):
    values = np.arange(-1, 41, dtype=np.float32) / 2
    for length in range(20):
        elements = np.sort(RNG.integers(0, 20, length)).astype(np.float32)
        for side in ("left", "right"):
            assert_computed(
                knp.searchsorted(elements, values, side), elements.searchsorted(values, side)
            )


@pytest.mark.parametrize("length", [2**16, 2**16 + 1, 2**16 + 31])
@pytest.mark.parametrize("side", ["left", "right"])
def test_many_searches_of_a_long_array(mgr, length, side):
    rng = np.random.default_rng(length)
    elements = np.sort(rng.integers(0, length // 3, length)).astype(np.float32)
    values = np.float32([*np.arange(-2, length) / 2, np.inf, np.nan])
    for last in (elements[-1], np.nan):
        elements[-40:] = last
        expected = np.searchsorted(elements, values, side)
        assert_computed(knp.searchsorted(mgr.array(elements), values, side), expected)


@pytest.mark.parametrize(
    "extreme", [*np.int64([2**31 - 1, 2**31, -(2**31) - 1]), *np.uint64([2**32 - 1, 2**32])]
)
def test_unique_of_many_wide_integers(mgr, extreme):
    host = np.random.default_rng(0).integers(0, 1000, 2**16, extreme.dtype)
    host[-1] = extreme
    values, *positions = knp.unique(mgr.array(host), True, True, True)
    expected, *expected_positions = np.unique(host, True, True, True)
    assert_same(values, expected)
    for result, wanted in zip(positions, expected_positions, strict=True):
        assert_computed(result, wanted)


def test_flags_and_bytes(mgr, tmp_path):
    host = HOSTS["m"]
    a = mgr.array(host)
    for ours, theirs in ((a, host), (a.T, host.T), (a[:, 1:], host[:, 1:]), (a[0], host[0])):
        for key in ("C", "F_CONTIGUOUS", "W", "ALIGNED", "FNC", "FORC"):
            assert ours.flags[key] == theirs.flags[key]
        assert [ours.tobytes(order) for order in "CFA"] == [
            theirs.tobytes(order) for order in "CFA"
        ]
    a.tofile(tmp_path / "raw")
    assert (tmp_path / "raw").read_bytes() == host.tobytes()
    a.dump(tmp_path / "pickle")
    assert_same(np.load(tmp_path / "pickle", allow_pickle=True), host)


def test_a_new_shape_leaves_waiting_results_as_they_were(mgr):
    host = HOSTS["m"]
    for _ in range(4):
        a = mgr.array(host) + 1
        b = a * 2
        a.shape = (5, 4)
        assert_computed(a - 1, host.reshape(5, 4))
        assert_computed(b, host * 2 + 2)


def test_a_shape_set_while_a_plan_is_made_spoils_no_later_call(mgr, fresh_mgr, monkeypatch):
    host = np.arange(8, dtype=np.int32)
    a, make_plan = fresh_mgr.array(host), requests.make_plan

    def interfere(*arguments):
        a.shape = (4, 2)
        return make_plan(*arguments)

    with monkeypatch.context() as patch, pytest.raises(kc.Error, match="shape was set"):
        patch.setattr(requests, "make_plan", interfere)
        a.cumsum(axis=-1)
    assert_computed(fresh_mgr.array(host).cumsum(axis=-1), host.cumsum())
