"""Worker processes and threads, and the rule for replacing one that is lost.

A worker runs a job, which is a generator. It yields a first reply when it is ready, and then one
reply for each request that is sent into it. `ray_cluster` runs the same jobs as Ray actors.
"""

import contextlib
import multiprocessing
import os
import pickle
import signal
import socket
import struct
import threading
import time
import traceback
import weakref
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, Protocol

import cloudpickle
import psutil
from loky.backend import get_context

from sc2agents.distributed import reaper
from sc2agents.errors import GameError, LaunchError, UsageError, warn

Job = Generator[Any, Any, None]
JobMaker = Callable[[], Job]
START_SECONDS = 1200.0  # For three launches, of which PySC2 allows each 360.
MOST_FAILURES = 4

TIMEOUT = 400.0  # Seconds. PySC2 allows a game 360 to start.
_CLOSING_SECONDS = 8.0  # PySC2 gives a game 3 s to quit.
_LONGEST_WAIT = 2e6  # Seconds. The system refuses one of over 24 days.

Runner = BaseProcess | threading.Thread


class WorkerLostError(GameError):
    """One worker died, raised, hung or sent garbage. The others are still at work."""

    def __init__(self, index: int, what: str) -> None:
        super().__init__(f"Worker {index} {what}")
        self.index = index


class WorkerGroup(Protocol):
    """Numbered workers that each answer one request at a time.

    Waiting for a reply never outlasts its deadline: it raises `WorkerLostError` instead.
    """

    def send(self, index: int, request: Any, timeout: float | None = None) -> None:
        """Sends a request without waiting. The reply is due within `timeout` seconds."""

    def reply(self, index: int) -> Any:
        """Waits for this worker's reply and returns it."""

    def has_replied(self, index: int) -> bool:
        """Whether `reply` would return or raise at once."""

    def next_reply(self) -> tuple[int, Any]:
        """Returns the index and the reply of whichever worker answers first."""

    def share(self, request: Any) -> Any:
        """Returns a stand-in for a request that goes to many workers, to spare copies."""

    def replace(self, index: int, job: JobMaker) -> None:
        """Ends this worker, and starts `job` in its place."""

    def close(self) -> None:
        """Ends all workers, after giving them time to close what they have opened."""

    def kill(self) -> None:
        """Ends all workers at once."""


def answer(job: Job, request: Any) -> tuple[str, Any]:
    """Runs one request in the worker. Returns a status and the reply or the error.

    The status is "ok", "failed" if a new worker might succeed, or "fatal".
    """
    try:
        return "ok", job.send(request)
    except (UsageError, LaunchError) as error:  # Another try would end the same way.
        return "fatal", error
    except GameError as error:
        return "failed", str(error)
    except Exception:
        return "failed", traceback.format_exc().strip()


def unwrap(index: int, status: str, result: Any) -> Any:
    """Returns the reply in what `answer` gave, or raises its error in this process."""
    if status == "fatal":
        raise result
    if status != "ok":
        raise WorkerLostError(index, f"failed:\n{result}")
    return result


class Recovery:
    """Decides whether a lost worker is replaced.

    A worker may fail any number of times, as long as it finishes episodes in between.
    """

    def __init__(self) -> None:
        self._failures = Counter[int]()
        self.count = 0

    def allow(self, error: WorkerLostError) -> None:
        """Warns of the loss, or raises `GameError` if that worker keeps failing."""
        self._failures[error.index] += 1
        self.count += 1
        if self._failures[error.index] >= MOST_FAILURES:
            raise GameError(
                f"A worker failed {MOST_FAILURES} times without finishing an episode. "
                f"The last time: {error}"
            ) from None
        warn(f"{error}\nStarting another. Its unfinished episodes do not count.")

    def forgive(self, index: int) -> None:
        """Clears a worker's failures, once it has finished an episode."""
        del self._failures[index]


class LocalWorkers:
    """A `WorkerGroup` on this machine, in spawned processes, or with `threads` in threads.

    Unless a process `imports_main`, a program needs no `if __name__ == "__main__"` to start it.
    """

    def __init__(
        self,
        jobs: Iterable[JobMaker],
        timeout: float = TIMEOUT,
        threads: bool = False,
        start_timeout: float | None = None,
        imports_main: bool = True,
    ) -> None:
        self._context = get_context("spawn" if imports_main else "loky")
        self._timeout, self._threads = timeout, threads
        self._start_timeout = start_timeout or timeout
        self._pipes: dict[int, Connection] = {}
        self.runners: dict[int, Runner] = {}
        self._deadlines: dict[int, float] = {}  # Of the replies that are due, the oldest first.
        self._owner = os.getpid()
        self._shut_down = weakref.finalize(self, _shut_down, self._owner, self._pipes, self.runners)
        for index, job in enumerate(jobs):
            self._start(index, job)

    def _start(self, index: int, job: JobMaker) -> None:
        ours, theirs = self._context.Pipe()
        runner: Runner
        if self._threads:
            runner = threading.Thread(target=_serve, args=(theirs, job), daemon=True)
            runner.start()
        else:
            arguments = theirs, cloudpickle.dumps(job)  # Plain pickle takes no lambda.
            process = self._context.Process(target=_serve_alone, args=arguments, daemon=True)
            process.start()
            theirs.close()
            reaper.guard(process.pid)
            runner = process
            _limit_blocking(ours, self._timeout)
        self._pipes[index], self.runners[index] = ours, runner
        self._deadlines[index] = time.monotonic() + self._start_timeout

    def replace(self, index: int, job: JobMaker) -> None:
        self._deadlines.pop(index, None)
        self._pipes[index].close()
        _kill(self.runners[index])
        self._start(index, job)

    def share(self, request: Any) -> Any:
        return request

    def send(self, index: int, request: Any, timeout: float | None = None) -> None:
        if os.getpid() != self._owner:
            raise UsageError(
                "This env's workers belong to the process that forked this one. Make the env "
                "after the fork, or hand over a pickle of it."
            )
        if not self._shut_down.alive:
            raise GameError("These workers are closed.")
        self._deadlines[index] = time.monotonic() + (timeout or self._timeout)
        with contextlib.suppress(OSError):  # Waiting for its reply says what became of it.
            _send(self._pipes[index], request)

    def reply(self, index: int) -> Any:
        return self._read(self._first_to_answer([index]))

    def has_replied(self, index: int) -> bool:
        is_overdue = time.monotonic() >= self._deadlines[index]
        return is_overdue or self._pipes[index].poll() or not self.runners[index].is_alive()

    def next_reply(self) -> tuple[int, Any]:
        index = self._first_to_answer(list(self._deadlines))
        return index, self._read(index)

    def _first_to_answer(self, indices: list[int]) -> int:
        """Waits until one of these workers has answered or died. Kills one that is overdue."""
        handles = {
            handle: index
            for index in indices
            for handle in (
                self._pipes[index],
                getattr(self.runners[index], "sentinel", self._pipes[index]),
            )
        }
        due = min(indices, key=self._deadlines.__getitem__)
        seconds = min(self._deadlines[due] - time.monotonic(), _LONGEST_WAIT)
        ready = {handles[handle] for handle in wait(handles, seconds)}
        if due not in ready and (not ready or time.monotonic() >= self._deadlines[due]):
            _kill(self.runners[due])
            raise WorkerLostError(due, "did not answer in time.")
        return next(index for index in indices if index in ready)

    def _read(self, index: int) -> Any:
        pipe, runner = self._pipes[index], self.runners[index]
        del self._deadlines[index]
        try:
            if not pipe.poll():
                raise EOFError
            status, result = pipe.recv()
        except BlockingIOError:
            raise WorkerLostError(index, "stalled halfway through a reply.") from None
        except (EOFError, OSError):  # On Windows a dead pipe is a plain OSError.
            runner.join(1)
            code = getattr(runner, "exitcode", None)
            _kill(runner)  # With what it had started, before its id can go to another process.
            raise WorkerLostError(index, f"died with exit code {code}.") from None
        except Exception as error:  # Unpickling garbage can raise anything.
            raise WorkerLostError(index, f"sent a reply that cannot be read: {error!r}.") from None
        return unwrap(index, status, result)

    def close(self) -> None:
        self._shut_down()

    def ask_to_stop(self, index: int) -> None:
        """Sends SIGTERM to a worker's process."""
        if isinstance(runner := self.runners[index], BaseProcess):
            runner.terminate()

    def kill(self) -> None:
        for runner in self.runners.values():
            _kill(runner)
        self.close()


def _send(pipe: Connection, message: Any) -> None:
    """As `pipe.send`, whose older protocol copies each array once more at either end."""
    pipe.send_bytes(pickle.dumps(message, protocol=5))


def _limit_blocking(pipe: Connection, seconds: float) -> None:
    """A worker can also stall halfway through a long message."""
    if os.name == "posix":
        limit = struct.pack("ll", int(seconds) + 1, 0)
        with socket.socket(fileno=os.dup(pipe.fileno())) as end:
            end.setblocking(True)  # Whatever `socket.setdefaulttimeout` says.
            for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                end.setsockopt(socket.SOL_SOCKET, option, limit)


def _serve_alone(pipe: Connection, pickled_job: bytes) -> None:
    # Ctrl-C is for the parent, which saves first. A group of our own also lets it end our children.
    if hasattr(os, "setsid"):
        os.setsid()
    else:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    multiprocessing.current_process().daemon = False  # Or it could start no workers of its own.
    _serve(pipe, cloudpickle.loads(pickled_job))


def _serve(pipe: Connection, start_job: JobMaker) -> None:
    """Returns when the job fails, or the parent closes the pipe or dies."""
    with pipe, contextlib.suppress(EOFError, OSError), contextlib.closing(start_job()) as job:
        request = None
        while True:
            status, result = answer(job, request)
            _send(pipe, (status, result))
            if status != "ok":
                return
            request = pipe.recv()


def _kill(runner: Runner) -> None:
    """A thread cannot be ended. It goes by itself once it finds its pipe closed."""
    if isinstance(runner, BaseProcess) and runner.pid and reaper.is_guarded(runner.pid):
        reaper.kill_group(runner.pid)
        if runner.is_alive():  # It may not lead a group yet.
            psutil.Process(runner.pid).kill()
        runner.join()
        reaper.release(runner.pid)


def _shut_down(owner: int, pipes: dict[int, Connection], runners: dict[int, Runner]) -> None:
    if os.getpid() != owner:  # A forked child leaves its parent's workers alone.
        return
    for pipe in pipes.values():
        pipe.close()
    deadline = time.monotonic() + _CLOSING_SECONDS
    for runner in runners.values():
        runner.join(max(deadline - time.monotonic(), 0))
        _kill(runner)
