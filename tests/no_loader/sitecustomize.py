"""Makes Windows look as it does without a driver, which is what brings the Vulkan loader.

Python runs this at start when its folder is on PYTHONPATH. An empty file hides the real loader.
"""

import os
import tempfile
from pathlib import Path

_folder = tempfile.TemporaryDirectory()
Path(_folder.name, "vulkan-1.dll").touch()
os.add_dll_directory(_folder.name)
