"""Keeps what XLA has compiled on disk, so that a later run starts some ten seconds sooner.

TensorFlow names each file by a fingerprint of the computation, so a changed network misses it.
"""

import hashlib
import os
import tempfile
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path

from llvmlite import binding
from packaging.version import Version
from platformdirs import user_cache_path

_DISTRIBUTIONS = "tensorflow", "tensorflow-cpu"
_FIRST_TRIED = Version("2.22")  # Of TensorFlow.
_MOST_FILES = 500  # They average a quarter of a megabyte.


def tried_release() -> str | None:
    """Returns TensorFlow's version if we have tried XLA's flags on it. An unknown flag is fatal."""
    found = (each.version for name in _DISTRIBUTIONS for each in distributions(name=name))
    return next((release for release in found if Version(release) >= _FIRST_TRIED), None)


def use_xla_cache() -> None:
    """Call it before TensorFlow loads. Where nothing can be written, each run compiles."""
    if "TF_XLA_FLAGS" in os.environ or not (release := tried_release()):
        return
    # The machines of a cluster share a home, and may have different processors.
    made_for = release, binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    name = hashlib.sha256(str(made_for).encode()).hexdigest()[:16]
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("sc2agents"), f"xla-{name}")
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        for old in sorted(folder.iterdir(), key=os.path.getmtime)[:-_MOST_FILES]:
            old.unlink()
        os.environ["TF_XLA_FLAGS"] = (
            f'--tf_xla_persistent_cache_directory="{folder.as_posix()}" '
            "--tf_xla_persistent_cache_device_types=CPU"
        )
