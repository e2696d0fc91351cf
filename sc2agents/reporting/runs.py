"""Finds run folders, and sorts them into tasks and methods. Only seeds are ever pooled."""

import json
import zlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple, TypeVar

from sc2agents.algorithms.configs import CONFIGS, SHAPING, Config
from sc2agents.envs.interfaces import EnvOptions
from sc2agents.errors import UsageError, warn
from sc2agents.files import UNREADABLE, reading, typed_path
from sc2agents.migrations import upgrade_run
from sc2agents.options import options_of
from sc2agents.reporting.curves import logs_in
from sc2agents.sim import SIMULATOR

MAX_RUNS = 1000

Options = dict[str, Any]
_Read = TypeVar("_Read")

# Each of these brings other options with it, as presets do.
_MAIN_OPTIONS = ("preset", "algorithm", "network", "actions", "backend", "teacher", "init_from")
_ALWAYS_SHOWN = ("algorithm", "network", "teacher", "init_from")
_NOT_OF_LEARNING = (
    "map", "env", "seed", "log", "device", "episodes", "eval_every", "eval_episodes", "vec_env",
    "render", "save_every", "save_replay", "replay_every", "replay_dir", "game_timeout",
    "ray_address", "run_dir", "resume", "eager", "cores",
)  # fmt: skip
# Methods that differ in these were not set quite the same problem.
_CONDITIONS = ("step_mul", "action_repeat", "opponent", "race", "difficulty", "vary_rules")
_MOST_NAMED = 3  # Besides the main options, unless more are needed to tell two methods apart.
_LONGEST_VALUE = 32


class Played(NamedTuple):
    """What a run was scored on. Scores compare only where all of this is the same."""

    name: str  # The map or env.
    game: str
    rules: str = ""  # The simulator's version of them.
    file: str = ""  # A scenario file's checksum, since it can be edited between runs.

    @property
    def where(self) -> str:
        """The game and its rules, in words."""
        if self.game == SIMULATOR and self.rules:
            return f"{self.game}, rules {self.rules}"
        return f"StarCraft II {self.game}" if self.game[:1].isdigit() else self.game


@dataclass(frozen=True, eq=False)
class Run:
    """A run's folder, as its `config.json` describes it."""

    folder: Path
    label: str  # The user's name for its method, if any.
    played: Played
    options: Options
    communicates: bool

    def with_rules(self, versions: Iterable[Any]) -> "Run":
        """Returns it under the rules that its results name. Resuming rewrites `config.json`."""
        rules = " then ".join(f"{each:g}" for each in dict.fromkeys(versions))
        return replace(self, played=self.played._replace(rules=rules or self.played.rules))


# Finding and reading.


def read_runs(typed: Sequence[str], read: Callable[[Run], tuple[Run, _Read]]) -> dict[Run, _Read]:
    """Returns what `read` gives for each run. `typed` are `FOLDER` or `LABEL=FOLDER`.

    A folder is a run or holds runs. One that cannot be read is left out with a warning, unless
    none can be read.
    """
    found: dict[Path, tuple[Path, str]] = {}
    for label, path in map(_labelled, typed):
        for folder in _runs_in(path):
            _, earlier = found.get(folder.resolve(), (folder, ""))
            if label and earlier not in ("", label):
                raise UsageError(f"{folder} is labelled both {earlier} and {label}. Choose one.")
            found[folder.resolve()] = folder, label or earlier
    if len(found) > MAX_RUNS:
        raise UsageError(f"That is {len(found):,} runs. Give at most {MAX_RUNS:,}.")
    results, faults = [], []
    for folder, label in found.values():
        try:
            results.append(read(_read_config(folder, label)))
        except UsageError as fault:
            faults.append(fault)
    if faults and not results:
        raise faults[0]
    for each in faults:
        warn(f"{each} That run is left out.")
    return dict(results)


def _labelled(typed: str) -> tuple[str, Path]:
    """Splits `LABEL=FOLDER` where the rest is a path that exists. Either may hold a `=` itself."""
    for start in [0, *(index + 1 for index, each in enumerate(typed) if each == "=")]:
        if typed[start:].strip() and (path := typed_path(typed[start:])).exists():
            return " ".join(typed[:start].removesuffix("=").split()), path
    raise UsageError(f"Cannot find {typed!r}. Give the folder that training printed.")


def _runs_in(path: Path) -> list[Path]:
    with reading(path):
        if path.is_file():  # Such as the progress.csv itself.
            inside = [path.parent]
        else:
            inside = [path, *path.glob("*/"), *path.glob("*/*/"), *path.glob("*/*/seed-*/")]
        runs = sorted(
            each for each in inside if logs_in(each) or (each / "evaluation.json").exists()
        )
    if not runs:
        raise UsageError(f"{path} holds no progress.csv. Give the folder that training printed.")
    return runs


def read_json(path: Path, parse: Callable[[Any], _Read]) -> _Read:
    """Returns what `parse` makes of one of a run's JSON files."""
    with reading(path):
        text = path.read_bytes()
    try:
        return parse(json.loads(text))
    except UNREADABLE as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise UsageError(
            f"{path} is not as training wrote it ({fault}). Put back a copy of it."
        ) from None


def _read_config(folder: Path, label: str) -> Run:
    def parse(stored: Any) -> Run:
        config = upgrade_run(stored)
        options = {name: _plain(value) for name, value in config["options"].items()}
        known = options_of(EnvOptions, CONFIGS.get(options["algorithm"], Config))
        later = (entry for name, entry in known.items() if name not in (*options, *_MAIN_OPTIONS))
        options |= {entry.name: entry.default for entry in later}  # As things were before them.
        name, file = str(options.get("env") or options["map"]), ""
        if name.lower().endswith(".toml"):
            name = PureWindowsPath(name).name  # This splits the paths of any system.
            file = f"{zlib.crc32(str(config['scenario']['text'].split()).encode()):08x}"
        played = Played(name, str(config["game"]), str(config.get("rules_version") or ""), file)
        return Run(folder, label, played, options, "talks" in config.get("setting", {}))

    return read_json(folder / "config.json", parse)


def _plain(value: Any) -> Any:
    return json.dumps(value, sort_keys=True) if isinstance(value, list | dict) else value


# Sorting.


class Study(NamedTuple):
    """Runs by what they played and then by method. The runs in each list differ only in seed."""

    runs: dict[Played, dict[str, list[Run]]]
    methods: list[str]  # Their labels, in the order given.
    in_common: str  # The algorithm, network and teacher, where all runs share them.

    def name_of(self, played: Played) -> str:
        """Returns a map's name, with its file's checksum if the study has another of that name."""
        namesakes = {each.file for each in self.runs if each.name == played.name}
        return f"{played.name} [file {played.file}]" if len(namesakes) > 1 else played.name

    def remarks(self, played: Played, method: str) -> list[str]:
        """Returns what a reader must know of a method on a task, to follow the method's name."""
        runs, remarks = self.runs[played][method], []
        options, rivals = runs[0].options, [each[0] for each in self.runs[played].values()]
        if shaping := _describe(options, [name for name in SHAPING if options.get(name)]):
            remarks.append(f"learned from a shaped reward ({', '.join(shaping)})")
        unlike = [name for name in _differing(rivals, _CONDITIONS) if options.get(name)]
        if conditions := _describe(options, unlike):
            remarks.append(f"had {', '.join(conditions)}")
        if runs[0].communicates:
            remarks.append("has agents that communicate")
        if len({run.options.get("seed") for run in runs}) < len(runs):
            remarks.append("has several runs of one seed")
        return remarks

    def notes(self) -> list[str]:
        """Returns what all runs share, and all of the `remarks`, as sentences."""
        maps: dict[tuple[str, str], dict[str, None]] = {}
        for played, methods in self.runs.items():
            for method in methods:
                for remark in self.remarks(played, method):
                    maps.setdefault((method, remark), {})[self.name_of(played)] = None
        notes = [f"All runs: {self.in_common}."] if self.in_common else []
        for (method, remark), names in maps.items():
            notes.append(f"On {', '.join(names)}: {method} {remark}.")
        return notes

    def unequal_lengths(self) -> list[str]:
        """Returns the maps on which the methods were given different lengths of training."""
        return [
            self.name_of(played)
            for played, methods in self.runs.items()
            if _differing([runs[0] for runs in methods.values()], ("timesteps", "minutes"))
        ]


def study_of(runs: Iterable[Run]) -> Study:
    """Sorts runs into tasks and methods, and labels each method by what sets it apart.

    Runs with one label, or else with the same main options, are a family. Its other options are
    compared only within a task, since presets tune them for each map.
    """
    runs = list(runs)
    shared = [name for name in _ALWAYS_SHOWN if not _differing(runs, [name])]
    in_common = _describe(runs[0].options, shared)
    in_common += ["imitation alone"] * all(run.options.get("rl_weight") == 0 for run in runs)
    main = _differing(runs, _MAIN_OPTIONS)

    def family_name(run: Run) -> str:
        return run.label or ", ".join(_describe(run.options, main)) or str(run.options["algorithm"])

    by_task: dict[Played, dict[str, list[Run]]] = {run.played: {} for run in runs}
    methods: dict[str, None] = {}
    for family in _split(runs, family_name):
        named, unnamed = _options_to_name(family)
        for run in family:
            words = [family_name(run), *_describe(run.options, named)]
            method = ", ".join(words + [f"and {unnamed} more"] * bool(unnamed))
            by_task[run.played].setdefault(method, []).append(run)
            methods[method] = None
    return Study(by_task, list(methods), ", ".join(in_common))


def _options_to_name(family: list[Run]) -> tuple[list[str], int]:
    """Returns some of the options that differ on a task, and how many others do.

    They are the first few, and any more that are needed to tell runs apart.
    """
    names = dict.fromkeys(
        [*_MAIN_OPTIONS, *SHAPING, *(key for run in family for key in run.options)]
    )
    learning = [name for name in names if name not in _NOT_OF_LEARNING]
    tasks = _split(family, lambda run: run.played)
    differing = [name for name in learning if any(_differing(runs, [name]) for runs in tasks)]

    def groups(names: list[str]) -> int:
        return len({(run.played, *map(run.options.get, names)) for run in family})

    named = differing[:_MOST_NAMED]
    for name in differing[_MOST_NAMED:]:
        if groups([*named, name]) > groups(named):
            named.append(name)
    return named, len(differing) - len(named)


def _differing(runs: Sequence[Run], names: Iterable[str]) -> list[str]:
    """Returns the options whose values differ, among the runs whose algorithm has them."""
    return [
        name
        for name in names
        if len({run.options[name] for run in runs if name in run.options}) > 1
    ]


def _split(runs: Sequence[Run], key: Callable[[Run], Hashable]) -> list[list[Run]]:
    parts: dict[Hashable, list[Run]] = {}
    for run in runs:
        parts.setdefault(key(run), []).append(run)
    return list(parts.values())


def _describe(options: Options, names: Iterable[str]) -> list[str]:
    return [words for name in names if name in options and (words := _phrase(name, options[name]))]


def _phrase(name: str, value: Any) -> str:
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    if len(text) > _LONGEST_VALUE:  # The checksum keeps two values that end alike apart.
        text = f"…{text[-_LONGEST_VALUE:]} [{zlib.crc32(text.encode()):08x}]"
    if name == "teacher":
        return {"none": "no teacher", "script": "taught by the script"}.get(
            text, f"taught by {text}"
        )
    if name in ("algorithm", "network"):
        return text
    if name in _MAIN_OPTIONS and not value:
        return ""
    return f"fine-tuned from {text}" if name == "init_from" else f"{name}={text or 'none'}"
