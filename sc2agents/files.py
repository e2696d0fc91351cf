"""Stored files. Writing one leaves the old or the new after a crash, never a part."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from sc2agents.errors import UsageError

_MOST_TYPED_CHARACTERS = 2**20
# What reading a damaged or foreign archive, and then its description, can raise.
UNREADABLE = (
    OSError, ValueError, LookupError, TypeError, AttributeError, EOFError, RuntimeError,
    zipfile.BadZipFile, zlib.error,
)  # fmt: skip


def typed_path(typed: str | Path) -> Path:
    """A path as a user typed it. One that the system cannot even look up is refused."""
    text = str(typed).strip()
    try:
        path = Path(text).expanduser()
        with suppress(FileNotFoundError, NotADirectoryError):
            path.stat()
    except RuntimeError:
        raise UsageError(
            f"{text} starts with the home of a user who is unknown here. Write the path in full."
        ) from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise UsageError(f"Cannot use the path {text[:80]!r}: {cause}. Choose another.") from None
    return path


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_typed_text(path: Path, what: str) -> str:
    """A small file that a person wrote, with or without a byte-order mark."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MOST_TYPED_CHARACTERS + 1)
    except OSError as error:
        raise UsageError(
            f"Cannot read the {what} {path}: {error.strerror}. Check the path."
        ) from None
    except UnicodeDecodeError:
        raise UsageError(f"The {what} {path} is not UTF-8 text. Save it as that.") from None
    if len(text) > _MOST_TYPED_CHARACTERS:
        raise UsageError(f"The {what} {path} has more than {_MOST_TYPED_CHARACTERS:,} characters.")
    return text


def write_output(path: Path, content: bytes, flag: str = "out") -> None:
    try:
        with replacing(path) as file:
            file.write(content)
    except OSError as error:
        raise UsageError(
            f"Cannot write {path}: {error.strerror}. Choose another --{flag}."
        ) from None


def write_json(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as file:
        file.write(json.dumps(content, indent=2).encode() + b"\n")


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    with path.open("rb") as file:
        return dict(np.lib.npyio.NpzFile(file, allow_pickle=False))


def check_format(path: Path, found: int, known: int) -> None:
    if found > known:
        raise UsageError(
            f"{path} has format {found}, and this release reads up to {known}. Upgrade sc2agents."
        )
