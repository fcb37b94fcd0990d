"""Writes the fixtures. Run it with a build of release 0.1.0 (commit db1a040) on PYTHONPATH.

fixtures/public_api.txt is a copy of that release's tests/public_api.txt.
"""

import os
import pickle
import shutil
import tempfile
from pathlib import Path

import numpy as np
import specimens
from released import FIXTURES

import kompute_c as kc
from kompute_c import _core

# Protocols before 4 name a nested attribute in another way.
PROTOCOLS = (2, 5)


def dumps(thing):
    return {protocol: pickle.dumps(thing, protocol) for protocol in PROTOCOLS}


def write_pickles():
    # These come first, because importing Dask changes how errors are pickled.
    pickles = {name: dumps(value) for name, value in specimens.values().items()}
    pickles |= {name: dumps(value) for name, value in specimens.dask_values().items()}
    for path, thing in specimens.named().items():
        try:
            pickles[path] = dumps(thing)
        except (pickle.PicklingError, AttributeError):
            print(f"{path} does not pickle")
    (FIXTURES / "pickles.pickle").write_bytes(pickle.dumps(pickles, 4))


def write_streams():
    streams = {}
    for seed in specimens.SEEDS:
        streams |= specimens.stream(seed)
    np.savez_compressed(FIXTURES / "streams.npz", **streams)


def write_cache_entry():
    with tempfile.TemporaryDirectory() as cache:
        os.environ["KOMPUTE_C_CACHE_DIR"] = cache
        kc.compile(specimens.CACHED, defines=specimens.CACHED_DEFINES)
        (entry,) = Path(cache).iterdir()
        shutil.copyfile(entry, FIXTURES / entry.name)
    (FIXTURES / "glslang.txt").write_text(_core.build_info()["glslang"] + "\n")


if __name__ == "__main__":
    write_pickles()
    write_streams()
    write_cache_entry()
