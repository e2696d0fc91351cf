"""Where recordings, videos and plots go. Whatever the system refuses becomes one clear error."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from sc2agents.errors import UsageError
from sc2agents.files import typed_path

_LONGEST_STEM = 40  # Characters, of up to four bytes each. A file's name may have 255 bytes.


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


@contextmanager
def writing(path: Path, flag: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"Cannot write to {path}: {error.strerror}. Choose another --{flag}."
        ) from None


def output_path(typed: str, suffixes: tuple[str, ...]) -> Path:
    """The file that `--out` names. It is tried now, and not only once the work is done."""
    path = typed_path(typed)
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"out must end in {' or '.join(suffixes)}, not {typed!r}.")
    with writing(path, "out"):
        if not path.parent.is_dir():
            raise UsageError(
                f"There is no folder {path.parent}. Create it, or choose another --out."
            )
        if path.is_dir():
            raise UsageError(f"{path} is a folder. Give --out the name of a file.")
        _try_writing_in(path.parent)
    return path


def replay_folder(typed: str | Path) -> Path:
    """The folder that `--replay_dir` names, created, and tried before any episode is played."""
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
