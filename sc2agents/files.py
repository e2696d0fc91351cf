"""Files that users name. Writing one leaves the old or the new after a crash, never a part."""

import json
import os
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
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
    """Returns a path as a user typed it, and refuses one that the system cannot look up."""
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
    """Yields a file that takes the place of `path` only once it is whole on the disk."""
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
    """Returns a small file that a person wrote, with or without a byte-order mark."""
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
    """Writes the file that `--flag` names."""
    try:
        with replacing(path) as file:
            file.write(content)
    except OSError as error:
        raise UsageError(
            f"Cannot write {path}: {error.strerror}. Choose another --{flag}."
        ) from None


def write_json(path: Path, content: dict[str, Any]) -> None:
    """Writes an indented JSON file."""
    with replacing(path) as file:
        file.write(json.dumps(content, indent=2).encode() + b"\n")


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """Returns the arrays of an `.npz` file, and never unpickles."""
    with path.open("rb") as file:
        return dict(np.lib.npyio.NpzFile(file, allow_pickle=False))


# Recordings, videos and plots. Whatever the system refuses becomes one clear error.


_LONGEST_STEM = 40  # Characters, of up to four bytes each. A file's name may have 255 bytes.


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns a failure to read `path` into a `UsageError`."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


@contextmanager
def writing(path: Path, flag: str) -> Iterator[None]:
    """Turns a failure to write to `path`, which `--flag` names, into a `UsageError`."""
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"Cannot write to {path}: {error.strerror}. Choose another --{flag}."
        ) from None


def output_path(typed: str | Path, suffixes: tuple[str, ...], flag: str = "out") -> Path:
    """Returns the file that `--flag` names. It is tried now, and not once the work is done."""
    path = typed_path(typed)
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"{flag} must end in {' or '.join(suffixes)}, not {str(typed)!r}.")
    with writing(path, flag):
        if not path.parent.is_dir():
            raise UsageError(
                f"There is no folder {path.parent}. Create it, or choose another --{flag}."
            )
        if path.is_dir():
            raise UsageError(f"{path} is a folder. Give --{flag} the name of a file.")
        _try_writing_in(path.parent)
    return path


def replay_folder(typed: str | Path) -> Path:
    """Creates and returns the folder that `--replay_dir` names, and tries writing there."""
    folder = typed_path(typed)
    with writing(folder, "replay_dir"):
        with suppress(FileExistsError):  # A file in its place fails next, with a clearer cause.
            folder.mkdir(parents=True)
        _try_writing_in(folder)
    return folder


def _try_writing_in(folder: Path) -> None:
    tempfile.TemporaryFile(dir=folder).close()


@contextmanager
def new_replay_file(folder: Path, map_name: str, suffix: str) -> Iterator[Path]:
    """Claims a name by creating the file, since runs may share the folder. A failure frees it."""
    stem = f"{Path(map_name).stem[:_LONGEST_STEM]}-{time.strftime('%Y%m%d-%H%M%S')}"
    with writing(folder, "replay_dir"):
        for number in count(1):
            path = folder / f"{stem}-{number}{suffix}"
            with suppress(FileExistsError):
                path.touch(exist_ok=False)
                break
        try:
            yield path
        except BaseException:
            path.unlink(missing_ok=True)
            raise
