"""Runs whole runs side by side. That wastes less than sharing one run out, so it comes first."""

import io
import os
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import Any, TextIO

from sc2agents.algorithms.configs import WorkerConfig
from sc2agents.distributed.ray_cluster import cluster_cpus
from sc2agents.distributed.workers import Job, LocalWorkers, WorkerLostError
from sc2agents.errors import GameError, MissingLibraryError, UsageError
from sc2agents.machine import WORKER_BYTES, free_bytes, usable_cores
from sc2agents.run.config import Experiment
from sc2agents.run.memory import estimate
from sc2agents.run.train import stop_requests

Runs = dict[str, Callable[[], object]]  # By name.

_SECONDS_BETWEEN_LOOKS = 0.2
_NO_DEADLINE = 1e9  # Seconds.


def run_all(runs: Runs, experiment: Experiment) -> None:
    """Runs as many at a time as fit. Ctrl-C, or the failure of one, makes all save and stop."""
    env = experiment.make_env()
    with env.connected():
        bytes_each = sum(estimate(experiment, env.interface).values())
        at_once = min(_runs_that_fit(experiment, bytes_each), len(runs))
        if at_once < 2:
            for run in runs.values():
                run()
        elif experiment.env.ray_address:
            print(f"Running {len(runs)} seeds on Ray, {at_once} at a time.", flush=True)
            _run_on_ray(runs, at_once)
        else:
            print(f"Running {len(runs)} seeds, {at_once} at a time.", flush=True)
            env.prepare()
            names = list(runs)
            for start in range(0, len(names), at_once):
                wave = {name: runs[name] for name in names[start : start + at_once]}
                # Runs by the clock compare only if all had as many cores, in the last wave too.
                sharing = at_once if experiment.run.minutes else len(wave)
                workers = max(free_bytes() / sharing - bytes_each, 0) // WORKER_BYTES
                _run_in_processes(wave, min(usable_cores() // sharing, 1 + int(workers)))


def _runs_that_fit(experiment: Experiment, bytes_each: float) -> int:
    """Returns how many runs the cores and the free memory allow at once."""
    config, env = experiment.config, experiment.env
    if config.eager or experiment.run.render:  # A debugger needs the terminal.
        return 1
    here = min(usable_cores(), int(free_bytes() // bytes_each))
    if isinstance(config, WorkerConfig):
        cores_each = config.num_workers
    elif env.backend == "sc2" or (not experiment.task.game_map and env.vec_env == "subproc"):
        cores_each = experiment.total_envs
    else:
        cores_each = getattr(config, "cores", 0) or 1
    return min(here, (cluster_cpus() if env.ray_address else usable_cores()) // cores_each)


# In processes of this machine.


def _run_in_processes(runs: Runs, cores: int) -> None:
    """Runs all at once, each with so many `cores`."""
    names = list(runs)
    jobs = [partial(_job, name, runs[name], cores) for name in names]
    running, failures, is_stopping = set(range(len(names))), list[Exception](), False
    with stop_requests() as stop, closing(LocalWorkers(jobs, _NO_DEADLINE)) as workers:
        while running:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            for index in list(filter(workers.has_replied, running)):
                running.remove(index)
                try:
                    failures += filter(None, [workers.reply(index)])
                except WorkerLostError as error:
                    message = f"The run {names[index]} was lost. Add --resume to continue. {error}"
                    failures.append(GameError(message))
            if (failures or stop.is_set()) and not is_stopping:
                is_stopping = True
                for index in running:
                    workers.ask_to_stop(index)
    if stop.is_set():
        raise KeyboardInterrupt
    if failures:
        raise failures[0]


def _job(name: str, run: Callable[[], object], cores: int) -> Job:
    os.environ["LOKY_MAX_CPU_COUNT"] = str(cores)  # `usable_cores` stays within it.
    sys.stdout = _Labelled(sys.stdout, name)
    failure = None
    with suppress(KeyboardInterrupt):
        failure = _failure_of(run)
    yield failure


class _Labelled(io.TextIOBase):
    """Writes whole lines to `stream`, each after a name."""

    def __init__(self, stream: TextIO, name: str) -> None:
        self._stream, self._name, self._unfinished = stream, name, ""

    def write(self, text: str) -> int:
        *lines, self._unfinished = (self._unfinished + text).split("\n")
        self._stream.write("".join(f"{self._name} | {line}\n" for line in lines))
        self._stream.flush()
        return len(text)


def _failure_of(run: Callable[[], object]) -> Exception | None:
    """Returns an error that is meant for the user, which would else be buried in a traceback."""
    try:
        run()
    except (UsageError, GameError, MissingLibraryError) as error:
        return error
    return None


# As Ray tasks. They stay on this node, with their folders; their envs and shards go anywhere.


def _run_on_ray(runs: Runs, at_once: int) -> None:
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
    return _failure_of(run)


def _raise_failure(run: Any) -> None:
    import ray

    try:
        failure = ray.get(run)
    except (ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError) as error:
        raise GameError(f"A seed's process died. Add --resume to continue. {error}") from None
    if failure:
        raise failure
