"""Finds run folders, and reads what each played, with which options, and its learning curve."""

import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sc2agents.errors import UsageError, warn
from sc2agents.evaluation.paths import reading
from sc2agents.files import UNREADABLE, typed_path
from sc2agents.viewing.progress_logs import logs_in, read_progress

MAX_RUNS = 200


class Curve(NamedTuple):
    folder: Path
    played: str  # The map or env.
    game: str
    options: dict[str, Any]
    columns: dict[str, NDArray[np.float64]]  # NaN where a row has no such figure.


def read_curves(typed: Sequence[str]) -> list[Curve]:
    """Each folder is a run, or holds runs. One that cannot be read does not stop the others."""
    folders = {run.resolve(): run for each in typed for run in _runs_in(typed_path(each))}
    if len(folders) > MAX_RUNS:
        raise UsageError(f"That is {len(folders):,} runs. Plot at most {MAX_RUNS}.")
    curves, faults = [], []
    for folder in folders.values():
        try:
            curves.append(Curve(folder, *_read_config(folder), read_progress(folder)))
        except UsageError as fault:
            faults.append(fault)
    if faults and not curves:
        raise faults[0]
    for each in faults:
        warn(f"{each} The plot goes without that run.")
    return curves


def _runs_in(path: Path) -> list[Path]:
    with reading(path):
        if path.is_file():  # Such as the progress.csv itself.
            inside = [path.parent]
        else:
            inside = [path, *path.glob("*/"), *path.glob("*/seed-*/")]
        runs = sorted(filter(logs_in, inside))
    if not runs:
        raise UsageError(f"{path} holds no progress.csv. Give the folder that training printed.")
    return runs


def _read_config(folder: Path) -> tuple[str, str, dict[str, Any]]:
    path = folder / "config.json"
    with reading(path):
        text = path.read_bytes()
    try:
        config = json.loads(text)
        options = {name: _plain(value) for name, value in config["options"].items()}
        played = str(options.get("env") or options["map"])
        script = options.pop("script", "") or "script"
        if not options.get("teacher"):  # Runs of format 1 may lack it.
            options["teacher"] = script if options.get("imitation_weight") else "none"
        options["rules_version"] = _plain(config.get("rules_version"))
        if played.lower().endswith(".toml"):  # A file can be edited between runs.
            words = config["scenario"]["text"].split()
            options["scenario"] = f"{zlib.crc32(str(words).encode()):08x}"
        return played, str(config["game"]), options
    except UNREADABLE as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise UsageError(
            f"{path} is not as training wrote it ({fault}). Put back a copy of it."
        ) from None


def _plain(value: Any) -> Any:
    return json.dumps(value, sort_keys=True) if isinstance(value, list | dict) else value
