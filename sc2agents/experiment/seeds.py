"""One configuration under several seeds, in folders that `plot` groups, with a closing table."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sc2agents.errors import UsageError, check_range
from sc2agents.evaluation.statistics import bootstrap_interval, interquartile_mean
from sc2agents.experiment.options import Experiment
from sc2agents.experiment.resolving import resolve, resumed
from sc2agents.experiment.run_folder import RunFolder, default_name
from sc2agents.experiment.train import train
from sc2agents.files import typed_path, write_output
from sc2agents.shell import command_line
from sc2agents.spec.seeds import MAX_SEED

MAX_SEEDS = 100


def parse_seeds(typed: str) -> list[int]:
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
    seeds: str, run_dir: str | None = None, resume: bool = False, **options: Any
) -> None:
    """Resuming skips the seeds that are done, and starts those that have not begun."""
    chosen = parse_seeds(seeds)
    if "seed" in options:
        raise UsageError("Give either --seed or --seeds.")
    if resume and run_dir is None:
        raise UsageError("To resume, give --run_dir the folder that holds the seeds' folders.")
    parent = typed_path(run_dir or Path("runs", default_name(resolve(options)[0])))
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
        _run_all(runs, experiment)
    _summarize({seed: folder.closing_evaluation() for seed, folder in folders.items()}, parent)
    print(f"To plot them: {command_line('plot', parent)}")


def _summarize(evaluations: dict[int, dict[str, Any]], parent: Path) -> None:
    rows = [[f"seed {seed}", f"{each['mean']:.2f}", "", ""] for seed, each in evaluations.items()]
    means = np.array([each["mean"] for each in evaluations.values()])
    for name, statistic in (("mean", np.mean), ("interquartile mean", interquartile_mean)):
        ends = bootstrap_interval(means, statistic)
        interval = [f"{end:.2f}" if len(means) > 1 else "" for end in ends]
        rows.append([name, f"{statistic(means):.2f}", *interval])
    first, path = next(iter(evaluations.values())), parent / "summary.csv"
    taught = "with" if first["learned_from_script"] else "without"
    print(f"\n{first['map']} ({first['game']}), learned {taught} a teacher. This is in {path}:")
    for name, score, low, high in rows:
        print(f"  {name:<20}{score:>10}" + (low and f"   95% bootstrap interval {low} to {high}"))
    lines = ["statistic,score,low,high,game", *(",".join([*row, first["game"]]) for row in rows)]
    write_output(path, "".join(f"{line}\n" for line in lines).encode(), "run_dir")


def _check_resumable(parent: Path, folders: Collection[RunFolder], options: dict[str, Any]) -> None:
    begun = sum(folder.config.exists() for folder in folders)
    if not begun:
        raise UsageError(f"{parent} holds no run of these seeds. Leave out --resume.")
    if begun < len(folders) and not options.keys() & {"map", "env", "preset"}:
        raise UsageError(
            f"Not every seed has begun in {parent}. Repeat the whole first command, with --resume."
        )


def _state(
    folder: RunFolder, options: dict[str, Any], resume: bool
) -> tuple[Experiment, bool, bool]:
    """What it would run, whether it is done, and whether it has begun."""
    if not (resume and folder.config.exists()):
        folder.check_unused()
        return resolve(options)[0], False, False
    latest = folder.load("latest")
    experiment, done = resumed(latest.experiment, options), latest.state.counters
    run = experiment.run
    suffices = None not in (run.stop_score, done.best_score) and done.best_score >= run.stop_score  # type: ignore[operator]
    has_ended = suffices or done.progress(run.timesteps, run.minutes) == 1
    return experiment, has_ended and folder.evaluation.exists(), True


def _run_all(runs: dict[str, Callable[[], object]], experiment: Experiment) -> None:
    env = experiment.make_env()
    with env.connected():
        if experiment.env.ray_address:
            from sc2agents.experiment.side_by_side import run_side_by_side, runs_that_fit

            if (at_once := min(runs_that_fit(experiment, env.interface), len(runs))) > 1:
                print(f"Running {len(runs)} seeds on Ray, {at_once} at a time.", flush=True)
                run_side_by_side(runs, at_once)
                return
        for run in runs.values():
            run()
