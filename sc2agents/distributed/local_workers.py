"""A `WorkerGroup` on this machine, in spawned processes or threads."""

import contextlib
import multiprocessing
import os
import signal
import socket
import struct
import threading
import time
import weakref
from collections.abc import Iterable
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

import cloudpickle

from sc2agents.distributed import reaper
from sc2agents.distributed.group import JobMaker, WorkerLostError, answer, opened
from sc2agents.errors import GameError, UsageError

TIMEOUT = 400.0  # Seconds. PySC2 allows a game 360 to start.
_CLOSING_SECONDS = 8.0  # PySC2 gives a game 3 s to quit.

Runner = BaseProcess | threading.Thread


class LocalWorkers:
    def __init__(
        self,
        jobs: Iterable[JobMaker],
        timeout: float = TIMEOUT,
        threads: bool = False,
        start_timeout: float | None = None,
    ) -> None:
        self._timeout, self._threads = timeout, threads
        self._start_timeout = start_timeout or timeout
        self._pipes: dict[int, Connection] = {}
        self.runners: dict[int, Runner] = {}
        self._deadlines: dict[int, float] = {}  # Of the replies that are due, the oldest first.
        self._owner = os.getpid()
        self._shut_down = weakref.finalize(self, _shut_down, self._owner, self._pipes, self.runners)
        for row, job in enumerate(jobs):
            self._start(row, job)

    def _start(self, row: int, job: JobMaker) -> None:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        runner: Runner
        if self._threads:
            runner = threading.Thread(target=_serve, args=(theirs, job), daemon=True)
            runner.start()
        else:
            arguments = theirs, cloudpickle.dumps(job)  # Plain pickle takes no lambda.
            runner = context.Process(target=_serve_alone, args=arguments, daemon=True)
            runner.start()
            theirs.close()
            reaper.guard(runner.pid or 0)
            _limit_blocking(ours, self._timeout)
        self._pipes[row], self.runners[row] = ours, runner
        self._deadlines[row] = time.monotonic() + self._start_timeout

    def replace(self, row: int, job: JobMaker) -> None:
        self._deadlines.pop(row, None)
        self._pipes[row].close()
        _kill(self.runners[row])
        self._start(row, job)

    def share(self, request: Any) -> Any:
        return request

    def send(self, row: int, request: Any, timeout: float | None = None) -> None:
        if os.getpid() != self._owner:
            raise UsageError(
                "This env's workers belong to the process that forked this one. Make the env "
                "after the fork, or hand over a pickle of it."
            )
        if not self._shut_down.alive:
            raise GameError("These workers are closed.")
        self._deadlines[row] = time.monotonic() + (timeout or self._timeout)
        with contextlib.suppress(OSError):  # Waiting for its reply says what became of it.
            self._pipes[row].send(request)

    def reply(self, row: int) -> Any:
        return self._read(self._first_to_answer([row]))

    def next_reply(self) -> tuple[int, Any]:
        row = self._first_to_answer(list(self._deadlines))
        return row, self._read(row)

    def _first_to_answer(self, rows: list[int]) -> int:
        signs = {
            sign: row
            for row in rows
            for sign in (self._pipes[row], getattr(self.runners[row], "sentinel", self._pipes[row]))
        }
        due = min(rows, key=self._deadlines.__getitem__)
        ready = {signs[sign] for sign in wait(signs, self._deadlines[due] - time.monotonic())}
        if due not in ready and (not ready or time.monotonic() >= self._deadlines[due]):
            _kill(self.runners[due])
            raise WorkerLostError(due, "did not answer in time.")
        return next(row for row in rows if row in ready)

    def _read(self, row: int) -> Any:
        pipe, runner = self._pipes[row], self.runners[row]
        del self._deadlines[row]
        try:
            if not pipe.poll():
                raise EOFError
            status, result = pipe.recv()
        except BlockingIOError:
            raise WorkerLostError(row, "stalled halfway through a reply.") from None
        except (EOFError, OSError):  # On Windows a dead pipe is a plain OSError.
            runner.join(1)
            code = getattr(runner, "exitcode", None)
            raise WorkerLostError(row, f"died with exit code {code}.") from None
        except Exception as error:  # Unpickling garbage can raise anything.
            raise WorkerLostError(row, f"sent a reply that cannot be read: {error!r}.") from None
        return opened(row, status, result)

    def close(self) -> None:
        self._shut_down()


def _limit_blocking(pipe: Connection, seconds: float) -> None:
    """A worker can also stall halfway through a long message."""
    if os.name == "posix":
        limit = struct.pack("ll", int(seconds) + 1, 0)
        with socket.socket(fileno=os.dup(pipe.fileno())) as end:
            for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                end.setsockopt(socket.SOL_SOCKET, option, limit)


def _serve_alone(pipe: Connection, pickled_job: bytes) -> None:
    # Ctrl-C is for the parent, which saves first. A group of our own also lets it end our children.
    if hasattr(os, "setsid"):
        os.setsid()
    else:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    _serve(pipe, cloudpickle.loads(pickled_job))


def _serve(pipe: Connection, start_job: JobMaker) -> None:
    """Returns when the job fails, or the parent closes the pipe or dies."""
    with pipe, contextlib.suppress(EOFError, OSError), contextlib.closing(start_job()) as job:
        request = None
        while True:
            status, result = answer(job, request)
            pipe.send((status, result))
            if status != "ok":
                return
            request = pipe.recv()


def _kill(runner: Runner) -> None:
    """A thread cannot be ended. It goes by itself once it finds its pipe closed."""
    if isinstance(runner, BaseProcess) and runner.pid:
        reaper.kill_group(runner.pid)
        runner.kill()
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
