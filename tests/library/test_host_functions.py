"""Files, text and dtypes: the functions that numpy computes on the host."""

import io

import numpy as np
import pytest
from expression_checks import check, check_error, lines
from library_support import assert_same, sample

import kompute_c.numpy as knp

HOST = sample((3, 4), "f4")


@pytest.mark.parametrize("library", [np, knp])
def test_files_round_trip(mgr, tmp_path, library):
    a = mgr.array(HOST)
    library.save(tmp_path / "a.npy", a, allow_pickle=False)
    assert_same(knp.load(tmp_path / "a.npy"), HOST)
    library.savetxt(tmp_path / "a.csv", a, "%.9g", ",")
    assert_same(knp.loadtxt(tmp_path / "a.csv", "f4", delimiter=","), HOST)
    HOST.tofile(tmp_path / "a.bin")
    assert_same(knp.fromfile(tmp_path / "a.bin", "f4", offset=4), HOST.ravel()[1:])


@pytest.mark.parametrize("name", ["savez", "savez_compressed"])
def test_an_archive_is_a_mapping_of_arrays(mgr, fresh_mgr, tmp_path, name):
    getattr(np, name)(tmp_path / "a.npz", mgr.array(HOST), row=mgr.array(HOST[0]), note="text")
    with knp.load(tmp_path / "a.npz", device=fresh_mgr) as archive:
        assert sorted(archive) == sorted(archive.files) == ["arr_0", "note", "row"]
        assert "note" in archive and "other" not in archive and len(archive) == 3
        assert archive["row"].device is fresh_mgr
        assert_same(archive["arr_0"], HOST)
        with pytest.raises(TypeError, match="cannot go to a device"):
            archive["note"]
    with pytest.raises(AttributeError):
        archive["row"]


def test_missing_values_need_filling(mgr):
    with pytest.raises(ValueError, match="no mask"):
        knp.genfromtxt(io.StringIO("1,\n3,4"), delimiter=",", usemask=True)


@lines("""
    xp.frombuffer(b"abcd", "u1", offset=1, like=v), xp.fromiter(range(3), "f4", like=v)
    xp.fromstring("1 2", sep=" "), xp.genfromtxt(["1,", "3,4"], delimiter=",")
    xp.loadtxt(["1 2", "3 4"], unpack=True), xp.loadtxt(["1 2", "3 4"], "i4,f4", unpack=True)
    np.array2string(d, precision=1), np.array_repr(m), np.array_str(s), xp.array_str(d, 8)
    xp.format_float_positional(xp.full_like(v, 0.1, "f4")[0]), xp.format_float_scientific(d[1], 1)
    xp.binary_repr(s, 4), xp.base_repr(s, 2), np.min_scalar_type(s)
""")
def test_reading_and_printing(mgr, expression):
    check(mgr, expression, waits=True)


@lines("""
    np.min_scalar_type(v), np.common_type(v, u), xp.mintypecode([d, "f"]), xp.iterable(s)
    xp.isdtype(d.dtype, ("bool", "real floating")), xp.isdtype(u.dtype, "signed integer")
    xp.isdtype(b.dtype, "numeric"), xp.isdtype(xp.uint8, u.dtype), xp.isdtype(xp.int8, xp.uint8)
""")
def test_questions_about_dtypes_read_no_values(mgr, expression):
    check(mgr, expression)


@lines("""
    xp.isdtype(v, "bool") # dtype must be
    xp.isdtype(v.dtype, int) # kind must be
    xp.isdtype(v.dtype, "float") # got 'float'
""")
def test_bad_questions(mgr, expression):
    check_error(mgr, expression)


def test_limits_of_an_array_or_a_dtype(mgr):
    assert knp.finfo(mgr.array(HOST)).eps == knp.finfo("f4").eps == 2.0**-23
    assert knp.iinfo(mgr.zeros(1, "i2")).max == knp.iinfo(knp.int16).max == 32767


def test_print_options_reach_an_arrays_repr(mgr):
    with knp.printoptions(precision=2):
        assert "[0.33]" in repr(mgr.array([1 / 3]))


def test_numpys_own_objects_keep_their_module():
    shared = [name for name in knp.__all__ if getattr(knp, name) is vars(np).get(name)]
    assert {"issubdtype", "printoptions", "floating", "s_"} <= set(shared)
    assert [n for n in shared if "kompute_c" in getattr(vars(np)[n], "__module__", "")] == []
