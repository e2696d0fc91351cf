"""Whole runs as Ray tasks. They stay on this node, with their folders; their games go anywhere."""

import os
from collections.abc import Callable
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sc2agents.distributed.ray_workers import cluster_cpus
from sc2agents.errors import GameError, UsageError
from sc2agents.experiment.interrupts import stop_requests
from sc2agents.experiment.memory import estimate, machine_bytes
from sc2agents.experiment.options import Experiment

_SECONDS_BETWEEN_LOOKS = 0.2


def runs_that_fit(experiment: Experiment, interface: Any) -> int:
    """Each needs a CPU of the cluster per game or worker, and a CPU and memory here."""
    actors = getattr(experiment.config, "num_workers", experiment.games)
    by_memory = int(machine_bytes() // sum(estimate(experiment, interface).values()))
    return min(cluster_cpus() // actors, os.cpu_count() or 1, by_memory)


def run_side_by_side(runs: dict[str, Callable[[], object]], at_once: int) -> None:
    """Ctrl-C, or the failure of one, makes all of them save and stop."""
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
                ray.cancel(run, recursive=False)  # Its games are needed for the last update.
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
    try:
        failure = ray.get(run)
    except (ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError) as error:
        raise GameError(f"A seed's process died. Add --resume to continue. {error}") from None
    if failure:
        raise failure
