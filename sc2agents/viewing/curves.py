"""Reads the learning curves of run folders, and groups the runs that differ only in their seed."""

import csv
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sc2agents.errors import UsageError
from sc2agents.files import UNREADABLE

MAX_RUNS = 200
_COLUMNS = ("steps", "seconds", "learner_score", "script_score", "eval_score")
_NOT_OF_LEARNING = (
    "seed", "log", "device", "episodes", "eval_every", "eval_episodes", "vec_env", "render",
    "save_every", "save_replay", "replay_every", "replay_dir", "game_timeout", "ray_address",
)  # fmt: skip


class Curve(NamedTuple):
    folder: Path
    played: str  # The map or env.
    game: str
    options: dict[str, Any]
    columns: dict[str, NDArray[np.float64]]  # NaN where a row has no such figure.


class Group(NamedTuple):
    label: str
    curves: list[Curve]


def read_curves(typed: Sequence[str]) -> list[Curve]:
    """Each folder is a run, or holds runs."""
    folders: dict[Path, Path] = {}
    for path in (Path(each).expanduser() for each in typed):
        found = sorted(
            {
                *path.glob("progress.csv"),
                *path.glob("*/progress.csv"),
                *path.glob("*/seed-*/progress.csv"),
            }
        )
        if not found:
            raise UsageError(
                f"{path} holds no progress.csv. Give the folder that training printed."
            )
        folders |= {file.parent.resolve(): file.parent for file in found}
    if len(folders) > MAX_RUNS:
        raise UsageError(f"That is {len(folders):,} runs. Plot at most {MAX_RUNS}.")
    return list(map(_read, folders.values()))


def _read(folder: Path) -> Curve:
    try:
        config = json.loads((folder / "config.json").read_bytes())
        with (folder / "progress.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = [row for row in csv.DictReader(file) if row["game"]]  # The last may be torn.
        columns = {name: np.array([float(row[name] or "nan") for row in rows]) for name in _COLUMNS}
        options = {k: v for k, v in config["options"].items() if k not in _NOT_OF_LEARNING}
        return Curve(folder, options.get("env") or options["map"], config["game"], options, columns)
    except (*UNREADABLE, csv.Error) as error:
        raise UsageError(
            f"The config.json or progress.csv in {folder} is not as training wrote it ({error!r})."
        ) from None


def grouped(curves: Sequence[Curve]) -> list[Group]:
    by_options: dict[str, list[Curve]] = defaultdict(list)
    for curve in curves:
        by_options[json.dumps(curve.options, sort_keys=True)].append(curve)
    kinds = [_kind(members[0]) for members in by_options.values()]
    groups = []
    for kind, members in zip(kinds, by_options.values(), strict=True):
        folder = members[0].folder.resolve()
        name = folder.parent.name if folder.name.startswith("seed-") else folder.name
        label = f"{name}: {kind}" if kinds.count(kind) > 1 else kind
        groups.append(Group(label + f", {len(members)} seeds" * (len(members) > 1), members))
    return groups


def _kind(curve: Curve) -> str:
    options = curve.options
    teacher = "with a script" if options["imitation_weight"] else "no script"
    if options.get("init_from"):
        teacher = "fine-tuned"
    elif options.get("rl_weight") == 0:
        teacher = "imitation alone"
    return f"{options['algorithm']}, {options['network']}, {teacher}"
