"""Datasets for offline RL: the transitions of evaluated episodes, in one `.npz` file.

docs/exporting.md has the layout. Neither writing nor reading holds a whole dataset in memory.
"""

import gzip
import json
import math
import os
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

import numpy as np
from gymnasium import Space
from numpy.lib import format as npy
from numpy.typing import ArrayLike, NDArray

from sc2agents.errors import UsageError
from sc2agents.evaluation.scores import Scores, rules_version_of
from sc2agents.files import UNREADABLE, output_path, reading, replacing, typed_path, writing
from sc2agents.migrations import DATASET_FORMAT, check_format
from sc2agents.spec.batches import Arrays, Nested, concatenate, prefixed, section
from sc2agents.spec.interface import AnyInterface, interface_from_json
from sc2agents.version import VERSION

Flags = NDArray[np.bool_]

_BUFFER_BYTES = 2**25
_COPY_BYTES = 2**20
_FINAL = "final_observations"
_STEP_ARRAYS = ("actions", "rewards", "terminations", "truncations")


def _flattened(name: str, observation: Nested) -> Arrays:
    """Returns `{name: array}`, or `name/key` for each array of a dict."""
    return prefixed(name, observation) if isinstance(observation, dict) else {name: observation}


def _nested(name: str, arrays: Arrays) -> Nested:
    """Undoes `_flattened`."""
    return arrays[name] if name in arrays else section(name, arrays)


# Writing.


class _Spool:
    """Keeps the rows of batches on the disk, in a compressed file for each env and array."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._waiting: list[tuple[NDArray[np.intp], Arrays]] = []
        self._waiting_bytes = 0
        self.blanks: Arrays = {}  # Each array's type and shape, as an array of no rows.

    def add(self, envs: Flags, batch: Arrays) -> None:
        """Takes the rows of `batch`, [env, ...], that `envs` marks."""
        rows = {name: array[envs] for name, array in batch.items()}
        self._waiting.append((np.flatnonzero(envs), rows))
        self._waiting_bytes += sum(array.nbytes for array in rows.values())
        if self._waiting_bytes >= _BUFFER_BYTES:
            self.flush()

    def flush(self) -> None:
        """Moves the waiting rows to the disk."""
        if not self._waiting:
            return
        envs, batches = zip(*self._waiting, strict=True)
        env_of_row = np.concatenate(envs)
        for name in batches[0]:
            blank = self.blanks.setdefault(name, batches[0][name][:0].copy())
            rows = np.concatenate([batch[name] for batch in batches], dtype=blank.dtype)
            for env in np.unique(env_of_row):
                with gzip.open(self._path(env, name), "ab", compresslevel=1) as file:
                    file.write(rows[env_of_row == env].tobytes())
        self._waiting, self._waiting_bytes = [], 0

    def read(self, env: int, name: str, spans: Iterable[tuple[int, bool]]) -> Iterator[bytes]:
        """Yields an env's rows in pieces. `spans` count rows, and say whether they are wanted."""
        with gzip.open(self._path(env, name)) as file:
            for rows, is_wanted in spans:
                size = rows * _row_bytes(self.blanks[name])
                if not is_wanted:
                    file.seek(size, os.SEEK_CUR)
                    continue
                for start in range(0, size, _COPY_BYTES):
                    yield file.read(min(size - start, _COPY_BYTES))

    def _path(self, env: int, name: str) -> Path:
        return self._folder / f"{env}-{name.replace('/', '-')}.gz"


def _row_bytes(array: NDArray[Any]) -> int:
    return math.prod(array.shape[1:]) * array.itemsize


class DatasetWriter:
    """Collects the steps of a batch of envs, and saves them episode by episode.

    The episodes are in the order of `Scores`: all of the first env's, then the second's.
    """

    def __init__(self, path: Path, scratch: Path, interface: AnyInterface) -> None:
        self._path, self._interface = path, interface
        self._steps, self._finals = _Spool(scratch), _Spool(scratch)
        self._lengths: Any = 0  # Of each env's episode so far.
        self._episodes: dict[int, list[tuple[int, bool]]] = {}  # By env: (length, is whole).

    def add_steps(self, envs: Flags, observation: Nested, actions: ArrayLike, **step: Any) -> None:
        """Takes a step of the `envs` that count: what was seen, done, and then came of it.

        `step` has `rewards`, `terminations` and `truncations`, and with orders `durations`.
        All are [env, ...].
        """
        space = self._interface.action_space()
        dtype = np.float32 if np.issubdtype(space.dtype or int, np.floating) else np.int32
        step["actions"] = np.asarray(actions, dtype).reshape(len(envs), *space.shape or ())
        with writing(self._path, "save_dataset"):
            self._steps.add(envs, _flattened("observations", observation) | step)
        self._lengths += envs.astype(int)

    def end_episodes(self, envs: Flags, final_observation: Nested, are_whole: Flags) -> None:
        """Ends the episodes of `envs`. One that a failed game broke off is left out."""
        with writing(self._path, "save_dataset"):
            self._finals.add(envs & are_whole, _flattened(_FINAL, final_observation))
        for env in np.flatnonzero(envs).tolist():
            self._episodes.setdefault(env, []).append((int(self._lengths[env]), are_whole[env]))
        self._lengths[envs] = 0

    def save(self, scores: Scores, **about: Any) -> None:
        """Writes the file, with `about` in its description."""
        steps = dict(sorted(self._episodes.items()))
        finals = {env: [(1, True) for _, whole in each if whole] for env, each in steps.items()}
        description = {
            "format": DATASET_FORMAT,
            "version": VERSION,
            "map": scores.map,
            "game": scores.game,
            "rules_version": rules_version_of(scores.game),
            **about,
            "interface": asdict(self._interface),
        }
        small = {
            "description": json.dumps(description),
            "episode_lengths": [length for length, whole in chain(*steps.values()) if whole],
            "episode_scores": scores.scores,
            **({"episode_won": scores.wins} if scores.wins else {}),
        }
        with (
            writing(self._path, "save_dataset"),
            replacing(self._path) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            for name, values in small.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, np.asarray(values))
            _copy(self._steps, steps, archive)
            _copy(self._finals, finals, archive)


def _copy(spool: _Spool, spans: dict[int, list[tuple[int, bool]]], to: zipfile.ZipFile) -> None:
    """Writes each of a spool's arrays as an `.npy` file, from each env's wanted `spans` of rows."""
    spool.flush()
    count = sum(rows for rows, is_wanted in chain(*spans.values()) if is_wanted)
    for name, blank in spool.blanks.items():
        header = npy.header_data_from_array_1_0(blank) | {"shape": (count, *blank.shape[1:])}
        with to.open(f"{name}.npy", "w", force_zip64=True) as member:
            npy.write_array_header_1_0(member, header)
            for env in spans:
                member.writelines(spool.read(env, name, spans[env]))


def dataset_path(typed: str | Path) -> Path:
    """Returns the file that `--save_dataset` names. It may replace only another dataset."""
    path = output_path(typed, (".npz",), "save_dataset")
    if path.exists():  # A checkpoint has the same suffix.
        try:
            Dataset(path)
        except UsageError:
            raise UsageError(
                f"{path} is not a dataset, and would be overwritten. Choose another --save_dataset."
            ) from None
    return path


@contextmanager
def dataset_writer(path: Path | None, interface: AnyInterface) -> Iterator[DatasetWriter | None]:
    """Yields a writer for any `path`. Its scratch files lie beside that: /tmp may be in memory."""
    if path is None:
        yield None
        return
    with TemporaryDirectory(prefix=".dataset-", dir=path.parent) as scratch:
        yield DatasetWriter(path, Path(scratch), interface)


# Reading.


class Episode(NamedTuple):
    """An episode of T steps. The fields have the names and shapes of Minari's `EpisodeBuffer`."""

    observations: Nested  # [T + 1, ...], or a dict of such arrays. The last is the final one.
    actions: NDArray[Any]  # [T, column], or for a team [T, agent].
    rewards: NDArray[np.float32]  # [T]
    terminations: Flags  # [T]
    truncations: Flags  # [T]
    infos: Arrays  # With orders, `durations`, [T].


class Dataset:
    """A file that `eval --save_dataset` wrote. Iterating over it reads one `Episode` at a time.

    `description` says what played, on which map and game. The spaces are those of one step.
    """

    def __init__(self, path: str | Path) -> None:
        self._path = typed_path(path)
        with reading(self._path), self._path.open("rb") as file, self._as_a_dataset():
            stored = np.lib.npyio.NpzFile(file, allow_pickle=False)
            self._lengths: list[int] = stored["episode_lengths"].tolist()
            self.description: dict[str, Any] = json.loads(str(stored["description"]))
            check_format(self._path, self.description["format"], DATASET_FORMAT)
            interface = interface_from_json(self.description["interface"])
        self.observation_space: Space[Any] = interface.observation_space()
        self.action_space: Space[Any] = interface.action_space()

    def __len__(self) -> int:
        return len(self._lengths)

    def __iter__(self) -> Iterator[Episode]:
        with self._as_a_dataset(), zipfile.ZipFile(self._path) as archive, ExitStack() as opened:
            readers = {
                name.removesuffix(".npy"): _Rows(opened.enter_context(archive.open(name)))
                for name in archive.namelist()
                if not name.startswith(("episode_", "description"))
            }
            for length in self._lengths:
                rows = {
                    name: reader.read(1 if name.startswith(_FINAL) else length)
                    for name, reader in readers.items()
                }
                observations = concatenate([_nested("observations", rows), _nested(_FINAL, rows)])
                actions, rewards, terminations, truncations = map(rows.__getitem__, _STEP_ARRAYS)
                infos = {"durations": rows["durations"]} if "durations" in rows else {}
                yield Episode(observations, actions, rewards, terminations, truncations, infos)

    @contextmanager
    def _as_a_dataset(self) -> Iterator[None]:
        try:
            yield
        except UsageError:
            raise
        except UNREADABLE:
            raise UsageError(
                f"{self._path} is damaged, or is no dataset. Write one with eval --save_dataset."
            ) from None


class _Rows:
    """Reads an `.npy` file some rows at a time."""

    def __init__(self, file: IO[bytes]) -> None:
        npy.read_magic(file)
        (_, *self._row_shape), _, self._dtype = npy.read_array_header_1_0(file)
        self._file = file

    def read(self, count: int) -> NDArray[Any]:
        content = self._file.read(count * math.prod(self._row_shape) * self._dtype.itemsize)
        return np.frombuffer(bytearray(content), self._dtype).reshape(count, *self._row_shape)
