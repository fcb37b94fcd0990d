"""Reads shader files as people save them."""

import codecs
import io
from pathlib import Path

from .._errors import CompileError

# An installed package holds the shaders; in a checkout they lie beside it.
_PACKAGE = Path(__file__).parents[1]
LIBRARY_DIR = (_PACKAGE if (_PACKAGE / "shaders").is_dir() else _PACKAGE.parent) / "shaders"

# The larger of the limits on GLSL (in UTF-32) and on SPIR-V.
_MAX_FILE_BYTES = 16 << 20
_SPIRV_MAGIC = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKED_ENCODINGS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}


def decode(data: bytes) -> str:
    """GLSL is ASCII outside comments, so text in an unmarked legacy encoding loses nothing."""
    marked = (name for marks, name in _MARKED_ENCODINGS.items() if data.startswith(marks))
    return io.TextIOWrapper(io.BytesIO(data), next(marked, "utf-8-sig"), "replace").read()


def read(path: Path) -> bytes:
    with path.open("rb") as file:
        data = file.read(_MAX_FILE_BYTES + 1)
    if len(data) > _MAX_FILE_BYTES:
        raise CompileError(f"{path} is past the limit of {_MAX_FILE_BYTES >> 20} MiB")
    return data


def read_shader(path: Path) -> str | bytes:
    """A file's GLSL as a str, or its SPIR-V as bytes."""
    data = read(path)
    return data if data.startswith(_SPIRV_MAGIC) or path.suffix == ".spv" else decode(data)
