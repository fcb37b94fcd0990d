"""A machine with two devices, for child processes: the loader is given lavapipe twice."""

import json
import os
from pathlib import Path

import pytest
from isolation import WINE

import kompute_c as kc


def two_devices(folder):
    """The environment variables that make it so. Skips the test without lavapipe."""
    if WINE:
        # A child's environment does not reach the Linux loader, so .ci/test-windows has done this.
        assert len(kc.list_devices()) == 2
        return {}
    chosen = os.environ.get("VK_DRIVER_FILES") or os.environ.get("VK_ICD_FILENAMES") or ""
    manifests = [*map(Path, chosen.split(os.pathsep)), *Path("/usr/share/vulkan/icd.d").glob("*")]
    manifest = next((path for path in manifests if path.name.startswith("lvp_icd")), None)
    if manifest is None:
        pytest.skip("needs lavapipe")
    content = json.loads(manifest.read_text())
    if "/" in content["ICD"]["library_path"]:
        content["ICD"]["library_path"] = str(manifest.parent / content["ICD"]["library_path"])
    twins = [folder / "first_icd.json", folder / "second_icd.json"]
    for twin in twins:
        twin.write_text(json.dumps(content))
    return dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], os.pathsep.join(map(str, twins)))
