"""einsum and the other products, against numpy."""

import numpy as np
import pytest
from expression_checks import check, check_error, lines
from hypothesis import given, settings
from hypothesis import strategies as st
from library_support import assert_same, sample

import kompute_c.numpy as knp


@lines("""
    xp.outer(m.T, v), xp.outer(s, e), xp.outer(v, v, xp.zeros_like(d, shape=(5, 5)))
    xp.inner(t, m), xp.inner(v, v), xp.inner(s, m), xp.inner(e.T, e.T)
    xp.vdot(m, m.T), xp.vdot(s, s), xp.vdot(e, e)
    xp.vecdot(t, m), xp.vecdot(m, d, axis=0, keepdims=True), xp.vecdot(u, u, dtype="i4")
    xp.matvec(t, m[0]), xp.matvec(t, t[:, 0]), xp.vecmat(d, t), xp.vecmat(d * 1j, m)
    np.vecdot(m, m, out=xp.zeros_like(d)), np.einsum("ij,kj", m, m), np.tensordot(t, m)
    xp.tensordot(v, m, 0), xp.tensordot(t, m.T, 1), xp.tensordot(t, t, ([2, 0], [-1, 0]))
    xp.tensordot(m, t, (0, 1)), xp.tensordot(e, e, (0, 0)), xp.tensordot(s, s, 0)
    xp.kron(m, m.T), xp.kron(v, t), xp.kron(m, s), xp.kron(e, m)
    xp.cross(m.T, m.T[::-1]), xp.cross(t, m[:, 0], axisa=1, axisc=0), xp.cross(m, m[::-1], axis=0)
    xp.trace(m), xp.trace(t, -1, 2, 1), xp.trace(m, 9), xp.trace(m, dtype="f8")
    xp.einsum("ii", m[:, 1:]), xp.einsum("iji->ji", t[:, :, :2]), xp.einsum("ba", m)
    xp.einsum("aB", m), xp.einsum(" i j -> j ", m), xp.einsum("", s), xp.einsum(",i", s, v)
    xp.einsum("...j,...j", t, m), xp.einsum("i...,i...->...", t, m[:2, :1])
    xp.einsum("ij,jk", m[:, :1], m), xp.einsum("ij,ik->jk", e, e)
    xp.einsum("ij,ik", e[:, :1], m[:1])
    xp.einsum(m, [0, 1], m, [2, 1]), xp.einsum(m, [..., 27], m, [..., 0], [0, ..., 27])
    xp.einsum("i,i", b, b), xp.einsum("i->", b), xp.einsum("i->", u), xp.einsum("i,i,i", u, u, d)
    xp.einsum("i,i", u, u, dtype="i4"), xp.einsum("i,i", u, u, out=xp.zeros_like(s))
    xp.einsum("i->", d, dtype="i4", casting="unsafe")
    xp.einsum("ij,kj->ki", m, m[::-1], out=m[:, 1:])
    xp.einsum("ij,kj,kl", m, m, m, optimize=["einsum_path", (1,), (2, 0), (0, 1)])
""")
def test_products(mgr, expression):
    check(mgr, expression)


@lines("""
    xp.inner(m, v) # to match
    xp.vdot(m, v) # one size
    xp.vecdot(m, v) # one length
    xp.matvec(v, v) # matrices and vectors
    xp.tensordot(m, m, 1) # to match
    xp.tensordot(m, m, ([0, 0], [0, 0])) # distinct
    xp.cross(v, v) # 2 or 3 elements
    xp.einsum("ij") # at least one operand
    xp.einsum("ij,ij", m) # expected 2 operands
    xp.einsum("i", m) # do not fit operand 0
    xp.einsum("ijk...", m) # do not fit operand 0
    xp.einsum("i1", m) # got '1'
    xp.einsum("i.j", t) # got '.'
    xp.einsum("ij->ii", m) # distinct output labels
    xp.einsum("ij->k", m) # that the operands have
    xp.einsum("i...->i", m) # in the output
    xp.einsum("ii", m[:1]) # one length
    xp.einsum("i,i", v, u) # 'i' of shapes
    xp.einsum(m, [0, 52]) # from 0 to 51
    xp.einsum("i->", d, dtype="i4") # cannot cast float64 to int32
    xp.einsum("i,i->i", d, d, out=u) # cannot cast float64 to uint8
""")
def test_bad_arguments(mgr, expression):
    check_error(mgr, expression)


@pytest.mark.parametrize("path", [[(0, 1)], [(0, 3), (0, 1)], [(0, 0), (0, 1)], [()]])
def test_a_bad_path(mgr, path):
    v = mgr.zeros(2, "i4")
    with pytest.raises(ValueError, match="path"):
        knp.einsum("i,i,i", v, v, v, optimize=["einsum_path", *path])


@settings(max_examples=max(100, settings().max_examples))
@given(st.data(), st.lists(st.text("abcd", max_size=3), min_size=1, max_size=4))
def test_einsum(mgr, data, terms):
    lengths = {"a": 2, "b": 3, "c": 4, "d": data.draw(st.integers(0, 2))}
    hosts = []
    for seed, term in enumerate(terms):
        own = lengths | dict.fromkeys(data.draw(st.text("abcd", max_size=1)), 1)
        hosts.append(sample([own[label] for label in term], "i4", seed))
    labels = data.draw(st.permutations(sorted(set("".join(terms)))))
    subscripts = f"{','.join(terms)}->{''.join(labels[: data.draw(st.integers(0, 4))])}"
    assert_same(knp.einsum(subscripts, *map(mgr.array, hosts)), np.einsum(subscripts, *hosts))


def kernels(mgr, call):
    with mgr.profile() as profile:
        call()
    return [record.name for record in profile.records]


@pytest.mark.parametrize("subscripts", ["bij,bkj->bik", "bij,bkj->bki", "bji,bjk->bik"])
def test_a_batched_product_is_one_matmul_with_no_copy(mgr, subscripts):
    hosts = [sample((3, 16, 16), "f4", seed) for seed in range(2)]
    a, b = map(mgr.array, hosts)
    assert kernels(mgr, lambda: knp.einsum(subscripts, a, b)) == kernels(mgr, lambda: a @ b) != []
    result = knp.einsum(subscripts, a, b)
    assert result.strides == a.strides
    np.testing.assert_allclose(result.numpy(), np.einsum(subscripts, *hosts), atol=1e-4)


def test_einsum_chooses_an_order_with_small_intermediates(mgr):
    # From the left, the first product would take 4 TiB.
    v = knp.ones(2**20, "i4", device=mgr)
    assert knp.einsum("i,j,i,j", v, v, v, v * 0 + (knp.arange(2**20) == 5)).item() == 2**20


def test_einsum_gives_a_view_only_if_it_sums_nothing(mgr):
    a = mgr.zeros((2, 2), "i4")
    knp.einsum("ii->i", a)[...] = 1
    knp.einsum("ij->j", a[:1])[...] = 9
    assert a.tolist() == [[1, 0], [0, 1]]


def test_einsum_order(mgr):
    a = mgr.zeros((2, 3, 4), "i4")
    strides = {o: knp.einsum("bij,bkj->ibk", a, a, order=o).strides for o in "CFK"}
    assert strides == {"C": (24, 12, 4), "F": (4, 12, 24), "K": (12, 36, 4)}


def test_cross_takes_a_missing_third_element_as_zero(mgr):
    short, long = np.int32([2, 7]), np.int32([3, 5, 11])
    for x, y in [(short, long), (long, short), (short, long[:2])]:
        expected = np.cross(*[np.pad(one, (0, 3 - one.size)) for one in (x, y)])
        with pytest.warns(DeprecationWarning, match="2 elements"):
            result = knp.cross(mgr.array(x), y)
        assert_same(result, expected[2] if x.size == y.size else expected)
