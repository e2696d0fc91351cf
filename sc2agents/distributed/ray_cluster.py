"""Joins or starts a Ray cluster, checks its nodes, and runs workers there as actors.

Ray is imported inside the functions: it is optional, and it reads its settings on import.
"""

import contextlib
import logging
import os
import pickle
import re
import secrets
import socket
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cloudpickle

from sc2agents.compat import ray_internals
from sc2agents.distributed.workers import (
    START_SECONDS,
    Job,
    JobMaker,
    WorkerLostError,
    answer,
    unwrap,
)
from sc2agents.errors import GameError, UsageError

_CONNECT_SECONDS = 5
_CHECK_SECONDS = 600  # A new node compiles the simulator.
NO_ACCELERATOR_SEARCH = {"TPU": 0}  # Where Ray finds a TPU, it asks Google's metadata about it.

_CLOSING_SECONDS = 8.0
# A worker reserves a part of its fair share, so that it finds room when most nodes are lost.
_RESERVED = 0.25


def checked_address(typed: str) -> str:
    """Returns `--ray_address` in lower case. Refuses a malformed one, or a missing Ray."""
    if typed.lower() not in ("local", "auto") and not _host_and_port(typed):
        raise UsageError(f"ray_address must be local, auto or HOST:PORT, not {typed!r}.")
    if not find_spec("ray"):
        raise UsageError('ray_address needs Ray: in the checkout, pip install -e ".[ray]".')
    return typed.lower()


def _host_and_port(address: str) -> tuple[str, int] | None:
    match = re.fullmatch(r"\[?([\w.:-]+?)\]?:(\d{1,5})", address, re.ASCII)
    return (match[1], int(match[2])) if match and int(match[2]) < 2**16 else None


@contextmanager
def loopback_only(variables: dict[str, str]) -> Iterator[None]:
    """Sets the environment in which a Ray started here contacts no outside address.

    By default it does so in three ways. `variables` are set too.
    """
    with tempfile.TemporaryDirectory(prefix="sc2agents-") as home, socket.socket() as dead_end:
        dead_end.bind(("127.0.0.1", 0))  # Never listening, so a connection to it is refused.
        # Without this file, the head asks cloud metadata services whose machine it is on.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        settings = variables | {
            "HOME": home,
            "USERPROFILE": home,
            # It sends one usage report even when they are turned off.
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{dead_end.getsockname()[1]}/",
            "no_proxy": f"127.0.0.1,{urllib.request.getproxies().get('no', 'localhost')}",
            # It learns its own address by opening a socket to a public DNS server.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_worker_niceness": "0",  # Or any other work here would starve the games.
        }
        before = {name: os.environ.get(name) for name in settings}
        os.environ.update(settings)
        try:
            if ray_internals.may_leave_loopback():
                raise UsageError(
                    "Ray was imported before it could be kept to loopback. Set "
                    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0, or start Ray and use ray_address auto."
                )
            ray_internals.forget_token()
            yield
        finally:
            for name, value in before.items():
                os.environ.pop(name)
                os.environ.update({} if value is None else {name: value})


@contextmanager
def connected(
    address: str, check_node: Callable[[], None], variables: dict[str, str]
) -> Iterator[None]:
    """A context in which Ray is connected and every node has passed `check_node`.

    A connection that the caller has made is used as it is. `variables` are environment variables
    for a cluster that is started here.
    """
    os.environ.setdefault("RAY_DEDUP_LOGS", "0")  # Or it merges the lines of two seeds.
    with ExitStack() as opened:
        if not ("ray" in sys.modules and sys.modules["ray"].is_initialized()):
            is_local = address == "local"
            opened.enter_context(_started_here(variables) if is_local else _joined(address))
        _check_nodes(check_node)
        yield


@contextmanager
def _started_here(variables: dict[str, str]) -> Iterator[None]:
    home = {name: os.environ[name] for name in os.environ.keys() & {"HOME", "USERPROFILE"}}
    with loopback_only(variables):
        import ray

        try:
            ray.init(
                "local",
                include_dashboard=False,
                resources=dict(NO_ACCELERATOR_SEARCH),
                logging_level=logging.ERROR,
            )
            os.environ.update(home)  # Ray has started, and the user's paths may begin with ~.
            yield
        finally:
            ray.shutdown()


def _answering(address: str) -> str:
    """Returns the cluster's address if something answers there.

    Ray itself keeps trying for minutes, even where `auto` finds a cluster that has ended.
    """
    try:
        if address == "auto":
            address = ray_internals.address_of_running_cluster()
        socket.create_connection(_host_and_port(address) or ("", 0), _CONNECT_SECONDS).close()
    except OSError:
        raise UsageError(
            f"No Ray cluster answers at {address}. Start one with `ray start --head`, "
            "or use --ray_address local."
        ) from None
    return address


@contextmanager
def _joined(address: str) -> Iterator[None]:
    import ray

    address = _answering(address)
    ray_internals.forget_token()
    try:
        ray.init(address, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise UsageError(
            f"Cannot join the Ray cluster at {address}: {error} Run this on one of its nodes, "
            "or use --ray_address local."
        ) from None
    try:
        yield
    finally:
        ray.shutdown()


def _check_nodes(check_node: Callable[[], None]) -> None:
    """Runs `check_node` on every node that has a CPU, and names the first that fails."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    # A local function travels as code, so it also runs on a node that lacks this package.
    def problem_with(pickled_check: bytes) -> str:
        try:
            pickle.loads(pickled_check)()
        except ModuleNotFoundError as error:
            return f"{error}. Install the same sc2agents there as here."
        except Exception as error:
            return str(error)
        return ""

    task: Any = ray.remote(num_cpus=0)(problem_with)
    pickled = cloudpickle.dumps(check_node)
    checks = {
        task.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], False)
        ).remote(pickled): node
        for node in nodes_with_cpus()
    }
    if not checks:
        raise UsageError(
            "No node of the Ray cluster has a CPU for games. Add one with `ray start`."
        )
    while checks:
        done, _ = ray.wait(list(checks), timeout=_CHECK_SECONDS)
        node = checks.pop(done[0] if done else next(iter(checks)))
        name = f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']}, {node['NodeID'][:8]})"
        try:
            problem = ray.get(done[0]) if done else "It does not answer."
        except ray.exceptions.RayError as error:
            raise GameError(f"The Ray node {name} failed its check: {error}") from None
        if problem:
            raise UsageError(f"The Ray node {name} cannot play. {problem}")


class _Actor:
    """Runs one job. Messages are pickled whole, since Ray is slow with many small arrays."""

    _job: Job | None = None

    def start(self, job: JobMaker) -> bytes:
        self.stop()
        self._job = job()
        return pickle.dumps(answer(self._job, None))

    def ask(self, request: bytes) -> bytes:
        if self._job is None:
            return pickle.dumps(("failed", "Ray has restarted it."))
        return pickle.dumps(answer(self._job, pickle.loads(request)))

    def stop(self) -> None:
        if self._job:
            self._job.close()


def cluster_cpus() -> int:
    """Returns the number of CPUs in the cluster."""
    import ray

    return max(int(ray.cluster_resources().get("CPU", 0)), 1)


def nodes_with_cpus() -> list[dict[str, Any]]:
    """Returns Ray's description of each living node that can run workers."""
    import ray

    return [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]


class RayWorkers:
    """A `WorkerGroup` of Ray actors. Ray places them, carries messages and restarts the dead."""

    def __init__(self, jobs: list[JobMaker], timeout: float) -> None:
        import ray

        self._ray = ray
        share = round(_RESERVED * min(cluster_cpus() / len(jobs), 1), 4)
        options = {
            "num_cpus": max(share, 1e-4),
            "max_restarts": -1,
            "scheduling_strategy": "SPREAD",
            "enable_task_events": False,  # Ray would log every step of every game.
        }
        self._actor_class: Any = ray.remote(**options)(_Actor)
        self._timeout = timeout
        self.actors: dict[int, Any] = {}
        self._due: dict[int, tuple[Any, float]] = {}  # A reply and its deadline, the oldest first.
        for index, job in enumerate(jobs):
            self.replace(index, job)

    def replace(self, index: int, job: JobMaker) -> None:
        if index not in self.actors:
            self.actors[index] = self._actor_class.remote()
        started = self.actors[index].start.options(max_task_retries=-1).remote(job)
        self._due[index] = started, time.monotonic() + START_SECONDS

    def share(self, request: Any) -> Any:
        return self._ray.put(pickle.dumps(request))

    def send(self, index: int, request: Any, timeout: float | None = None) -> None:
        deadline = time.monotonic() + (timeout or self._timeout)
        message = request if isinstance(request, self._ray.ObjectRef) else pickle.dumps(request)
        self._due[index] = self.actors[index].ask.remote(message), deadline

    def reply(self, index: int) -> Any:
        reply, deadline = self._due.pop(index)
        try:
            message = self._ray.get(reply, timeout=max(deadline - time.monotonic(), 0.1))
        except self._ray.exceptions.GetTimeoutError:
            self._ray.kill(self.actors.pop(index))
            raise WorkerLostError(index, "did not answer in time.") from None
        except self._ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[0]
            raise WorkerLostError(index, f"was lost, perhaps with its node: {cause}") from None
        return unwrap(index, *pickle.loads(message))

    def has_replied(self, index: int) -> bool:
        reply, deadline = self._due[index]
        ready, _ = self._ray.wait([reply], timeout=0, fetch_local=False)
        return bool(ready) or time.monotonic() >= deadline

    def next_reply(self) -> tuple[int, Any]:
        indices = {reply: index for index, (reply, _) in self._due.items()}
        index = min(self._due, key=lambda index: self._due[index][1])
        if (seconds := self._due[index][1] - time.monotonic()) > 0:
            ready, _ = self._ray.wait(list(indices), timeout=seconds, fetch_local=False)
            index = indices[ready[0]] if ready else index
        return index, self.reply(index)

    def close(self) -> None:
        with contextlib.suppress(self._ray.exceptions.RayError):
            stopping = [actor.stop.remote() for actor in self.actors.values()]
            self._ray.wait(stopping, num_returns=len(stopping), timeout=_CLOSING_SECONDS)
        self.kill()

    def kill(self) -> None:
        with contextlib.suppress(self._ray.exceptions.RayError):
            for actor in self.actors.values():
                self._ray.kill(actor)
        self.actors.clear()
