"""The folders of csrc/core include one way only."""

import re
from pathlib import Path

CORE = Path(__file__).parents[2] / "csrc" / "core"
LAYERS = ["base", "vulkan", "shader", "memory", "submit"]


def test_a_folder_includes_only_those_below_it():
    includes = [
        (path.parent.name, included, path.name)
        for path in CORE.glob("*/*.[ch]")
        for included in re.findall(r'#include "core/(\w+)/', path.read_text())
    ]
    assert {folder for folder, _, _ in includes} == set(LAYERS)
    assert [each for each in includes if LAYERS.index(each[1]) > LAYERS.index(each[0])] == []
