"""One configuration under several seeds, in folders that `plot` groups."""

import statistics
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

from sc2agents.envs.cluster import connected
from sc2agents.errors import UsageError, check_range
from sc2agents.shell import command_line
from sc2agents.spec.seeds import MAX_SEED
from sc2agents.training.config import Config
from sc2agents.training.resolving import new_config, resumed_config
from sc2agents.training.run_folder import RunFolder, default_name
from sc2agents.training.task import task_of
from sc2agents.training.train import train

MAX_SEEDS = 100


def parse_seeds(typed: str) -> list[int]:
    try:
        seeds = [int(word) for word in typed.replace(",", " ").split()]
    except ValueError:
        seeds = []
    if not 0 < len(set(seeds)) == len(seeds) <= MAX_SEEDS:
        raise UsageError(
            f"seeds must be up to {MAX_SEEDS} different whole numbers, as in 0,1,2, not {typed!r}."
        )
    for seed in seeds:
        check_range("seed", seed, 0, MAX_SEED)
    return seeds


def train_seeds(
    seeds: str, run_dir: str | None = None, resume: bool = False, **options: Any
) -> None:
    """Resuming skips the seeds that are done, and starts those that have not begun."""
    chosen = parse_seeds(seeds)
    if "seed" in options:
        raise UsageError("Give either --seed or --seeds.")
    if resume and run_dir is None:
        raise UsageError("To resume, give --run_dir the folder that holds the seeds' folders.")
    parent = Path(run_dir or Path("runs", default_name(new_config(options)))).expanduser()
    folders = {seed: RunFolder(parent / f"seed-{seed}") for seed in chosen}
    if resume:
        _check_resumable(parent, folders.values(), options)
    runs: dict[str, Callable[[], object]] = {}
    for seed, folder in folders.items():
        config, is_done, has_begun = _state(folder, options, resume)
        if not is_done:
            runs[folder.name] = partial(
                train, run_dir=folder.path, resume=has_begun, seed=seed, **options
            )
    if runs:
        _run_all(runs, config)
    evaluations = [folder.closing_evaluation() for folder in folders.values()]
    game, means = evaluations[0]["game"], [each["mean"] for each in evaluations]
    print(
        f"Over {len(means)} seeds ({game}): mean score {statistics.fmean(means):.1f}, "
        f"from {min(means):.1f} to {max(means):.1f}."
    )
    print(f"  {command_line('plot', parent)}")


def _check_resumable(parent: Path, folders: Collection[RunFolder], options: dict[str, Any]) -> None:
    begun = sum(folder.config.exists() for folder in folders)
    if not begun:
        raise UsageError(f"{parent} holds no run of these seeds. Leave out --resume.")
    if begun < len(folders) and not options.keys() & {"map", "env"}:
        raise UsageError(
            f"Not every seed has begun in {parent}. Repeat the whole first command, with --resume."
        )


def _state(folder: RunFolder, options: dict[str, Any], resume: bool) -> tuple[Config, bool, bool]:
    """The config that it would run with, whether it is done, and whether it has begun."""
    if not (resume and folder.config.exists()):
        folder.check_unused()
        return new_config(options), False, False
    latest = folder.load("latest")
    config, done = resumed_config(latest.config, options), latest.counters
    has_ended = config.progress(done.steps, done.seconds) == 1 or config.suffices(done.best_score)
    return config, has_ended and folder.evaluation.exists(), True


def _run_all(runs: dict[str, Callable[[], object]], config: Config) -> None:
    task = task_of(config)
    with connected(config.ray_address, task.check_node):
        if config.ray_address:
            from sc2agents.training.side_by_side import run_side_by_side, runs_that_fit

            if (at_once := min(runs_that_fit(config, task), len(runs))) > 1:
                print(f"Running {len(runs)} seeds on Ray, {at_once} at a time.", flush=True)
                run_side_by_side(runs, at_once)
                return
        for run in runs.values():
            run()
