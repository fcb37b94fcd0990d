"""A disk cache that release 0.1.0 filled is still read."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from released import FIXTURES
from specimens import CACHED, CACHED_DEFINES

import kompute_c as kc
from kompute_c import _core


def test_entry_is_used(fresh_mgr, tmp_path, monkeypatch):
    if _core.build_info()["glslang"] != (FIXTURES / "glslang.txt").read_text().strip():
        pytest.skip("an entry serves only the compiler that made it")
    (fixture,) = FIXTURES.glob("*.kcc")
    entry = Path(shutil.copy(fixture, tmp_path))
    inode = entry.stat().st_ino
    fresh_mgr.purge()
    monkeypatch.setenv("KOMPUTE_C_CACHE_DIR", str(tmp_path))
    spirv = kc.compile(CACHED, defines=CACHED_DEFINES)
    # A miss would add a file or replace this one.
    assert [path.stat().st_ino for path in tmp_path.iterdir()] == [inode]
    array = fresh_mgr.zeros(1, np.uint32)
    fresh_mgr.kernel(spirv)(array, over=1)
    assert array.item() == 20258
