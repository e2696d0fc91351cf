"""A `WorkerGroup` of Ray actors. Ray places them, carries messages, and restarts the dead."""

import contextlib
import pickle
import time
from typing import Any

import ray
from ray.exceptions import RayError

from sc2agents.distributed.group import (
    START_SECONDS,
    Job,
    JobMaker,
    WorkerLostError,
    answer,
    opened,
)

_CLOSING_SECONDS = 8.0
# A worker reserves a part of its fair share, so that it finds room when most nodes are lost.
_RESERVED = 0.25


class _Host:
    """Messages are pickled whole: Ray is slower with many small arrays than with their bytes."""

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
    return max(int(ray.cluster_resources().get("CPU", 0)), 1)


def nodes_with_cpus() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]


class RayWorkers:
    def __init__(self, jobs: list[JobMaker], timeout: float) -> None:
        share = round(_RESERVED * min(cluster_cpus() / len(jobs), 1), 4)
        options = {
            "num_cpus": max(share, 1e-4),
            "max_restarts": -1,
            "scheduling_strategy": "SPREAD",
            "enable_task_events": False,  # Ray would log every step of every game.
        }
        self._actor_class: Any = ray.remote(**options)(_Host)
        self._timeout = timeout
        self.actors: dict[int, Any] = {}
        self._due: dict[int, tuple[Any, float]] = {}  # A reply and its deadline, the oldest first.
        for row, job in enumerate(jobs):
            self.replace(row, job)

    def replace(self, row: int, job: JobMaker) -> None:
        if row not in self.actors:
            self.actors[row] = self._actor_class.remote()
        started = self.actors[row].start.options(max_task_retries=-1).remote(job)
        self._due[row] = started, time.monotonic() + START_SECONDS

    def share(self, request: Any) -> Any:
        return ray.put(pickle.dumps(request))

    def send(self, row: int, request: Any, timeout: float | None = None) -> None:
        deadline = time.monotonic() + (timeout or self._timeout)
        message = request if isinstance(request, ray.ObjectRef) else pickle.dumps(request)
        self._due[row] = self.actors[row].ask.remote(message), deadline

    def reply(self, row: int) -> Any:
        reply, deadline = self._due.pop(row)
        try:
            message = ray.get(reply, timeout=max(deadline - time.monotonic(), 0.1))
        except ray.exceptions.GetTimeoutError:
            ray.kill(self.actors.pop(row))
            raise WorkerLostError(row, "did not answer in time.") from None
        except RayError as error:
            cause = str(error).strip().splitlines()[0]
            raise WorkerLostError(row, f"was lost, perhaps with its node: {cause}") from None
        return opened(row, *pickle.loads(message))

    def next_reply(self) -> tuple[int, Any]:
        rows = {reply: row for row, (reply, _) in self._due.items()}
        row = min(self._due, key=lambda row: self._due[row][1])
        if (seconds := self._due[row][1] - time.monotonic()) > 0:
            ready, _ = ray.wait(list(rows), timeout=seconds, fetch_local=False)
            row = rows[ready[0]] if ready else row
        return row, self.reply(row)

    def close(self) -> None:
        with contextlib.suppress(RayError):
            stopping = [actor.stop.remote() for actor in self.actors.values()]
            ray.wait(stopping, num_returns=len(stopping), timeout=_CLOSING_SECONDS)
            for actor in self.actors.values():
                ray.kill(actor)
        self.actors.clear()
