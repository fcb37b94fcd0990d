"""The disk cache: a second process compiles nothing, and a bad cache costs time only."""

import glsl
import pytest
from isolation import output_of
from support import distinct

import kompute_c as kc
from kompute_c import _core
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
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    assert [compiles_in_new_process("", **home) for _ in range(2)] == [3, 3]
    assert not list(tmp_path.rglob("*kompute*"))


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
