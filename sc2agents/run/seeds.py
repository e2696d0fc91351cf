"""One configuration under several seeds, in folders that `plot` groups, with a closing table."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

from sc2agents.errors import UsageError, check_range, require
from sc2agents.files import typed_path
from sc2agents.options import Values
from sc2agents.reporting.summary import summarize_seeds
from sc2agents.run.checkpoint import RunFolder, default_name
from sc2agents.run.config import Experiment
from sc2agents.run.resolve import resolve, resolve_resumed
from sc2agents.run.side_by_side import run_all
from sc2agents.run.train import train
from sc2agents.shell import command_line
from sc2agents.spec.seeds import MAX_SEED

MAX_SEEDS = 100


def parse_seeds(typed: str) -> list[int]:
    """Returns the seeds of `--seeds 0,1,2`."""
    try:
        seeds = [int(word) for word in typed.replace(",", " ").split()]
    except ValueError:
        seeds = []
    if not 0 < len(set(seeds)) == len(seeds) <= MAX_SEEDS:
        raise UsageError(
            f"seeds must be up to {MAX_SEEDS} different whole numbers, as in 0,1,2, "
            f"not {typed[:80]!r}."
        )
    return [check_range("seed", seed, 0, MAX_SEED) for seed in seeds]


def train_seeds(
    seeds: str,
    run_dir: str | None = None,
    resume: bool = False,
    dry_run: bool = False,
    **options: Any,
) -> None:
    """Trains a run for each seed, and prints a summary.

    Resuming skips the seeds that are done, and starts those that have not begun.
    """
    chosen = parse_seeds(seeds)
    if "seed" in options:
        raise UsageError("Give either --seed or --seeds.")
    if resume and run_dir is None:
        raise UsageError("To resume, give --run_dir the folder that holds the seeds' folders.")
    if dry_run:  # The seeds differ in nothing else.
        first = run_dir and typed_path(run_dir) / f"seed-{chosen[0]}"
        train(dry_run=True, run_dir=first, resume=resume, seed=chosen[0], **options)
        return
    require("tensorflow")
    parent = typed_path(run_dir or Path("runs", default_name(resolve(options).experiment)))
    folders = {seed: RunFolder(parent / f"seed-{seed}") for seed in chosen}
    if resume:
        _check_resumable(parent, folders.values(), options)
    runs: dict[str, Callable[[], object]] = {}
    for seed, folder in folders.items():
        experiment, is_done, has_begun = _state(folder, options, resume)
        if not is_done:
            runs[folder.name] = partial(
                train, run_dir=folder.path, resume=has_begun, seed=seed, **options
            )
    if runs:
        try:
            run_all(runs, experiment)
        except KeyboardInterrupt:
            print(f"To continue all seeds, repeat the command with --resume --run_dir {parent}")
            raise
    summarize_seeds({seed: folder.closing_evaluation() for seed, folder in folders.items()}, parent)
    print(f"Next:\n  {command_line('plot', parent)}\n  {command_line('compare', parent)}")


def _check_resumable(parent: Path, folders: Collection[RunFolder], options: Values) -> None:
    begun = [folder for folder in folders if folder.config.exists()]
    if not begun:
        raise UsageError(f"{parent} holds no run of these seeds. Leave out --resume.")
    if len(begun) == len(folders):
        return
    advice = f"Not every seed has begun in {parent}. Repeat the whole first command, with --resume."
    if not options.keys() & {"map", "env", "preset"}:
        raise UsageError(advice)
    theirs = resolve_resumed(begun[0].load("latest"), options).experiment.options
    new = resolve(options | {"seed": theirs["seed"]}).experiment.options
    for name in new.keys() - {"map", "cores", "render", "eager"}:
        if new[name] != theirs.get(name):
            raise UsageError(f"{advice} It had {name} {theirs.get(name)}, not {new[name]}.")


def _state(folder: RunFolder, options: Values, resume: bool) -> tuple[Experiment, bool, bool]:
    """Returns what a seed would run, whether it is done, and whether it has begun."""
    if not (resume and folder.config.exists()):
        folder.check_unused()
        return resolve(options).experiment, False, False
    latest = folder.load("latest")
    experiment = resolve_resumed(latest, options).experiment
    return experiment, folder.has_finished(experiment.run, latest.state.counters), True
