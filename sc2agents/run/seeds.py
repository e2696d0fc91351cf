"""One configuration under several seeds, in folders that `plot` groups, with a closing table."""

import os
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

from sc2agents.distributed.ray_cluster import cluster_cpus
from sc2agents.errors import GameError, UsageError, check_range
from sc2agents.files import typed_path
from sc2agents.options import Values
from sc2agents.reporting.summary import summarize_seeds
from sc2agents.run.checkpoint import RunFolder, default_name
from sc2agents.run.config import Experiment
from sc2agents.run.memory import estimate, machine_bytes
from sc2agents.run.resolve import resolve, resolve_resumed
from sc2agents.run.train import stop_requests, train
from sc2agents.shell import command_line
from sc2agents.spec.interface import AnyInterface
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
        _run_all(runs, experiment)
    summarize_seeds({seed: folder.closing_evaluation() for seed, folder in folders.items()}, parent)
    print(f"Next:\n  {command_line('plot', parent)}\n  {command_line('compare', parent)}")


def _check_resumable(parent: Path, folders: Collection[RunFolder], options: Values) -> None:
    begun = sum(folder.config.exists() for folder in folders)
    if not begun:
        raise UsageError(f"{parent} holds no run of these seeds. Leave out --resume.")
    if begun < len(folders) and not options.keys() & {"map", "env", "preset"}:
        raise UsageError(
            f"Not every seed has begun in {parent}. Repeat the whole first command, with --resume."
        )


def _state(folder: RunFolder, options: Values, resume: bool) -> tuple[Experiment, bool, bool]:
    """Returns what a seed would run, whether it is done, and whether it has begun."""
    if not (resume and folder.config.exists()):
        folder.check_unused()
        return resolve(options).experiment, False, False
    latest = folder.load("latest")
    experiment, done = resolve_resumed(latest, options).experiment, latest.state.counters
    run = experiment.run
    best, goal = done.best_score, run.stop_score
    suffices = best is not None and goal is not None and best >= goal
    has_ended = suffices or done.progress(run.timesteps, run.minutes) == 1
    return experiment, has_ended and folder.evaluation.exists(), True


def _run_all(runs: dict[str, Callable[[], object]], experiment: Experiment) -> None:
    env = experiment.make_env()
    with env.connected():
        at_once = _runs_that_fit(experiment, env.interface) if experiment.env.ray_address else 1
        if (at_once := min(at_once, len(runs))) > 1:
            print(f"Running {len(runs)} seeds on Ray, {at_once} at a time.", flush=True)
            _run_side_by_side(runs, at_once)
        else:
            for run in runs.values():
                run()


# Whole runs as Ray tasks. They stay on this node, with their folders; their envs go anywhere.


_SECONDS_BETWEEN_LOOKS = 0.2


def _runs_that_fit(experiment: Experiment, interface: AnyInterface) -> int:
    """Returns how many runs can go at once.

    Each needs a CPU of the cluster per env or worker, and a CPU and memory here.
    """
    actors = getattr(experiment.config, "num_workers", experiment.total_envs)
    by_memory = int(machine_bytes() // sum(estimate(experiment, interface).values()))
    return min(cluster_cpus() // actors, os.cpu_count() or 1, by_memory)


def _run_side_by_side(runs: dict[str, Callable[[], object]], at_once: int) -> None:
    """Runs them as Ray tasks. Ctrl-C, or the failure of one, makes all of them save and stop."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    task: Any = ray.remote(num_cpus=0, max_retries=0, max_calls=1, scheduling_strategy=here)(_seed)
    waiting, running = list(runs), list[Any]()
    with stop_requests() as stop:
        try:
            while (waiting or running) and not stop.is_set():
                while waiting and len(running) < at_once:
                    name = waiting.pop(0)
                    named = task.options(name=name)
                    running.append(named.remote(runs[name], os.getcwd(), dict(os.environ)))
                ended, running = ray.wait(running, timeout=_SECONDS_BETWEEN_LOOKS)
                for run in ended:
                    _raise_failure(run)
        finally:
            for run in running:
                ray.cancel(run, recursive=False)  # Its envs are needed for the last update.
            ray.wait(running, num_returns=len(running))
    if stop.is_set():
        raise KeyboardInterrupt


def _seed(run: Callable[[], object], folder: str, environment: dict[str, str]) -> Exception | None:
    os.chdir(folder)
    os.environ.update(environment)
    try:
        run()
    except (UsageError, GameError) as error:  # Ray would bury the message in a traceback.
        return error
    return None


def _raise_failure(run: Any) -> None:
    import ray

    try:
        failure = ray.get(run)
    except (ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError) as error:
        raise GameError(f"A seed's process died. Add --resume to continue. {error}") from None
    if failure:
        raise failure
