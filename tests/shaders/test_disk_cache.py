"""The disk cache: a second process compiles nothing, and a bad cache costs time only."""

import os

import glsl
import pytest
from isolation import WINDOWS, output_of
from support import distinct

import kompute_c as kc
from kompute_c import _core
from kompute_c._settings import cache_directory
from kompute_c._shader.compiler import compile_count

PAYLOAD = distinct(100).tobytes()


def use_shaders(count):
    """For a child: compiles some shaders, runs two, and prints how often glslang ran."""
    modules = [kc.compile(glsl.storing(n)) for n in range(count)]
    with kc.Manager() as mgr:
        array = mgr.array(distinct(1))
        for n in (0, count - 1):
            mgr.kernel(modules[n])(array, over=1)
            assert array.item() == n
    print(compile_count())


def compiles_in_new_process(directory, count=3, **environment):
    code = f"import kompute_c, test_disk_cache; test_disk_cache.use_shaders({count})"
    return int(output_of(code, KOMPUTE_C_CACHE_DIR=str(directory), **environment))


def files_in(directory):
    return sorted(path for path in directory.rglob("*") if path.is_file())


def test_a_second_process_compiles_none_of_fifty_shaders(tmp_path):
    directory = tmp_path / "not yet" / "créé"
    assert compiles_in_new_process(directory, 50) == 50
    assert compiles_in_new_process(directory, 50) == 0


def test_damaged_files_are_ignored_and_rebuilt(tmp_path):
    compiles_in_new_process(tmp_path)
    damages = [lambda data: data[:-5], lambda data: b"", lambda data: data[:-1] + b"\xa5"]
    for n, path in enumerate(files_in(tmp_path)):
        path.write_bytes(damages[n % 3](path.read_bytes()))
    assert compiles_in_new_process(tmp_path) == 3
    assert compiles_in_new_process(tmp_path) == 0


def test_an_empty_setting_turns_the_cache_off(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    home = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"], str(tmp_path))
    assert [compiles_in_new_process("", **home) for _ in range(2)] == [3, 3]
    assert not list(tmp_path.rglob("*kompute*"))


def test_the_cache_is_in_the_systems_folder_for_caches(tmp_path, monkeypatch):
    monkeypatch.delenv("KOMPUTE_C_CACHE_DIR")
    monkeypatch.setenv("LOCALAPPDATA" if WINDOWS else "XDG_CACHE_HOME", str(tmp_path))
    assert cache_directory() == bytes(tmp_path / "kompute_c")


@pytest.mark.parametrize("folder", ["Ünï/缓存/🙂", f"{0:080}/" * 4], ids=["wide", "long"])
def test_an_entry_lands_in_the_folder_that_was_named(tmp_path, folder):
    for payload in (b"replaced", PAYLOAD):
        _core.cache_store(bytes(tmp_path / folder), "entry", payload)
        assert _core.cache_load(bytes(tmp_path / folder), "entry") == payload
    # Python itself may need this prefix to pass 260 characters.
    assert os.listdir(("\\\\?\\" if WINDOWS else "") + str(tmp_path / folder)) == ["entry.kcc"]


def test_a_full_cache_loses_what_was_used_longest_ago(tmp_path):
    directory = tmp_path / "缓存"
    for name in ("read", "old", "new"):
        _core.cache_store(bytes(directory), name, PAYLOAD)
    for name in ("old.kcc", "new.kcc", "not ours.txt"):
        with (directory / name).open("ab") as file:
            file.truncate(150 << 20)
    for used, name in enumerate(["not ours.txt", "read.kcc", "old.kcc", "new.kcc"], 1):
        os.utime(directory / name, (used * 10**8,) * 2)
    assert _core.cache_load(bytes(directory), "read") == PAYLOAD
    # Storing this much starts a trim.
    _core.cache_store(bytes(directory), "large", bytes(8 << 20))
    assert [path.stem for path in files_in(directory)] == ["large", "new", "not ours", "read"]


def test_a_cache_that_cannot_be_written_costs_time_only(tmp_path):
    (tmp_path / "file").write_text("in the way")
    assert compiles_in_new_process(tmp_path / "file" / "cache") == 3


def test_a_changed_include_is_not_served_from_the_cache(tmp_path):
    source = glsl.shader(
        '#include "value.glsl"\nlayout(binding = 0) buffer V { uint v; };', "v = N;"
    )
    modules = set()
    for value in (1, 2):
        (tmp_path / "value.glsl").write_text(f"const uint N = {value};")
        modules.add(kc.compile(source, include_dirs=[tmp_path]))
    assert len(modules) == 2


@pytest.fixture
def entry(tmp_path):
    _core.cache_store(bytes(tmp_path), "entry", PAYLOAD)
    assert _core.cache_load(bytes(tmp_path), "entry") == PAYLOAD
    (path,) = files_in(tmp_path)
    return path


def test_any_changed_byte_is_noticed_in_version_checksum_or_payload(tmp_path, entry):
    intact = entry.read_bytes()
    for index, byte in enumerate(intact):
        entry.write_bytes(intact[:index] + bytes([byte ^ 1]) + intact[index + 1 :])
        assert _core.cache_load(bytes(tmp_path), "entry") is None, index


def test_any_changed_length_is_noticed(tmp_path, entry):
    intact = entry.read_bytes()
    for data in [*(intact[:length] for length in range(len(intact))), intact + b"\0", PAYLOAD]:
        entry.write_bytes(data)
        assert _core.cache_load(bytes(tmp_path), "entry") is None, len(data)


def test_a_file_under_another_name_is_foreign(tmp_path, entry):
    entry.rename(entry.with_name(entry.name.replace("entry", "other")))
    assert _core.cache_load(bytes(tmp_path), "other") is None
