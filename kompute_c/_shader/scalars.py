"""GLSL's names for numpy's scalar types."""

GLSL_NAMES = {
    "int8": "int8_t",
    "uint8": "uint8_t",
    "int16": "int16_t",
    "uint16": "uint16_t",
    "int32": "int",
    "uint32": "uint",
    "int64": "int64_t",
    "uint64": "uint64_t",
    "float16": "float16_t",
    "float32": "float",
    "float64": "double",
}

# What comes before "vec" and "mat".
_PREFIXES = {"float": "", "double": "d", "int": "i", "uint": "u", "bool": "b"}


def composite_prefix(scalar: str) -> str:
    return _PREFIXES.get(scalar, scalar[0] + "".join(filter(str.isdigit, scalar)))
