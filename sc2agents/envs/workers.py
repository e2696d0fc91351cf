"""Jobs in spawned processes or threads. One that dies, raises or hangs is an error, never a wait.

A job is a generator. It yields a first reply when it is ready, and then one for each request.
"""

import contextlib
import multiprocessing
import os
import signal
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Generator, Iterable
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

import cloudpickle

from sc2agents.errors import GameError, UsageError

Job = Generator[Any, Any, None]

TIMEOUT = 400.0  # Seconds. PySC2 allows a game 360 to start.
_CLOSING_SECONDS = 8.0  # PySC2 gives a game 3 s to quit.


class Workers:
    def __init__(
        self, jobs: Iterable[Callable[[], Job]], timeout: float = TIMEOUT, threads: bool = False
    ) -> None:
        self._timeout = timeout
        self._pipes: list[Connection] = []
        self.runners: list[BaseProcess | threading.Thread] = []
        self._deadlines: dict[int, float] = {}  # Of the replies that are due, the oldest first.
        self._shut_down = weakref.finalize(self, _shut_down, self._pipes, self.runners)
        for job in jobs:
            self._start(job, threads)

    def _start(self, job: Callable[[], Job], in_thread: bool) -> None:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        runner: BaseProcess | threading.Thread
        if in_thread:
            runner = threading.Thread(target=_serve, args=(theirs, job), daemon=True)
            runner.start()
        else:
            arguments = theirs, cloudpickle.dumps(job)  # Plain pickle takes no lambda.
            runner = context.Process(target=_serve_alone, args=arguments, daemon=True)
            runner.start()
            theirs.close()
        self._deadlines[len(self._pipes)] = time.monotonic() + self._timeout
        self._pipes.append(ours)
        self.runners.append(runner)

    def send(self, row: int, request: Any) -> None:
        if not self._shut_down.alive:
            raise GameError("These workers are closed.")
        self._deadlines[row] = time.monotonic() + self._timeout
        with contextlib.suppress(ConnectionError):  # Waiting for its reply says what became of it.
            self._pipes[row].send(request)

    def replies(self) -> list[Any]:
        """One from each worker, in their order."""
        return [self._receive([row])[1] for row in range(len(self._pipes))]

    def next_reply(self) -> tuple[int, Any]:
        """From whichever worker answers first."""
        return self._receive(list(self._deadlines))

    def _receive(self, rows: list[int]) -> tuple[int, Any]:
        try:
            row = self._first_to_answer(rows)
            return row, self._read(row)
        except (GameError, UsageError):
            self.close()
            raise

    def _first_to_answer(self, rows: list[int]) -> int:
        signs = {
            sign: row
            for row in rows
            for sign in (self._pipes[row], getattr(self.runners[row], "sentinel", self._pipes[row]))
        }
        oldest = rows[0]
        ready = {signs[sign] for sign in wait(signs, self._deadlines[oldest] - time.monotonic())}
        if oldest not in ready and time.monotonic() >= self._deadlines[oldest]:
            _kill(self.runners[oldest])
            raise GameError(f"Worker {oldest} did not answer within {self._timeout:g} s.")
        return next((row for row in rows if row in ready), oldest)

    def _read(self, row: int) -> Any:
        pipe, runner = self._pipes[row], self.runners[row]
        del self._deadlines[row]
        try:
            status, result = pipe.recv() if pipe.poll() else ("died", None)
        except (EOFError, ConnectionError):
            status = "died"
        if status == "died":
            runner.join(1)
            raise GameError(
                f"Worker {row} died with exit code {getattr(runner, 'exitcode', None)}."
            )
        if status == "refused":
            raise UsageError(result)
        if status == "failed":
            raise GameError(f"Worker {row} failed:\n{result}")
        return result

    def close(self) -> None:
        self._shut_down()


def _serve_alone(pipe: Connection, pickled_job: bytes) -> None:
    # Ctrl-C is for the parent, which saves first. A group of our own also lets it end our game.
    if hasattr(os, "setsid"):
        os.setsid()
    else:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    _serve(pipe, cloudpickle.loads(pickled_job))


def _serve(pipe: Connection, start_job: Callable[[], Job]) -> None:
    """Returns when the parent closes the pipe, or dies."""
    with (
        pipe,
        contextlib.suppress(EOFError, ConnectionError),
        contextlib.closing(start_job()) as job,
    ):
        request = None
        while True:
            try:
                reply = job.send(request)
            except UsageError as error:
                return pipe.send(("refused", str(error)))
            except Exception:
                return pipe.send(("failed", traceback.format_exc()))
            pipe.send(("ok", reply))
            request = pipe.recv()


def _kill(runner: BaseProcess | threading.Thread) -> None:
    """Ends a process together with the game that it launched. A thread cannot be ended."""
    if isinstance(runner, BaseProcess):
        if hasattr(os, "killpg") and runner.pid:
            with contextlib.suppress(ProcessLookupError, PermissionError):  # The group is gone.
                os.killpg(runner.pid, signal.SIGKILL)
        runner.kill()
        runner.join()


def _shut_down(pipes: list[Connection], runners: list[BaseProcess | threading.Thread]) -> None:
    for pipe in pipes:
        pipe.close()
    deadline = time.monotonic() + _CLOSING_SECONDS
    for runner in runners:
        runner.join(max(deadline - time.monotonic(), 0))
        _kill(runner)
