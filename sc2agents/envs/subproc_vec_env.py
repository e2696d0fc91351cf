"""Envs in spawned processes. A worker that dies, raises or hangs is an error, never a wait."""

import contextlib
import multiprocessing
import os
import signal
import time
import weakref
from collections.abc import Iterable, Sequence
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from multiprocessing.shared_memory import SharedMemory
from typing import Any

import numpy as np
from gymnasium.vector.utils import CloudpickleWrapper

from sc2agents.envs import worker
from sc2agents.envs.episodes import EnvFactory, batch_step, with_seeds
from sc2agents.envs.vec_env import Step, VecEnv
from sc2agents.errors import GameError, UsageError
from sc2agents.spec.batches import Nested, map_arrays

_CLOSING_SECONDS = 8.0  # PySC2 gives a game 3 s to quit.


class SubprocVecEnv(VecEnv):
    """Each of `env_fns` makes a Gymnasium env. `seeds` go to their first resets.

    `timeout` bounds every wait for a worker, in seconds; PySC2 allows a game 360 to start.
    """

    def __init__(
        self,
        env_fns: Sequence[EnvFactory],
        seeds: Sequence[int] | None = None,
        *,
        timeout: float = 400.0,
    ) -> None:
        self.num_envs, self._timeout = len(env_fns), timeout
        self._pipes: list[Connection] = []
        self.processes: list[BaseProcess] = []
        self._shut_down = weakref.finalize(self, _shut_down, self._pipes, self.processes)
        try:
            for factory, seed in with_seeds(env_fns, seeds):
                self._start_worker(factory, seed)
            self.observation_space, self.action_space = self._receive()[0]
            self._share_memory()
        except BaseException:
            self.close()
            raise

    def _start_worker(self, factory: EnvFactory, seed: int | None) -> None:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        arguments = (theirs, CloudpickleWrapper(factory), seed, len(self._pipes), self.num_envs)
        process = context.Process(target=worker.serve, args=arguments, daemon=True)
        process.start()
        theirs.close()
        self._pipes.append(ours)
        self.processes.append(process)

    def _share_memory(self) -> None:
        size = worker.lay_out(self.observation_space, self.num_envs, None)[1]
        self._memory = SharedMemory(create=True, size=size)
        try:
            self._send("attach", [self._memory.name] * self.num_envs)
            self._receive()
        finally:
            # With no name left, it goes with the last process, however that ends.
            self._memory.unlink()
        self._shared = worker.lay_out(self.observation_space, self.num_envs, self._memory.buf)[0]

    def _send(self, command: str, arguments: Iterable[Any]) -> None:
        if not self._shut_down.alive:
            raise GameError("These envs are closed.")
        for pipe, argument in zip(self._pipes, arguments, strict=True):
            with contextlib.suppress(ConnectionError):  # `_receive` says what became of it.
                pipe.send((command, argument))

    def _receive(self) -> list[Any]:
        deadline = time.monotonic() + self._timeout
        try:
            return [self._reply_of(row, deadline) for row in range(self.num_envs)]
        except (GameError, UsageError):
            self.close()
            raise

    def _reply_of(self, row: int, deadline: float) -> Any:
        pipe, process = self._pipes[row], self.processes[row]
        if not wait([pipe, process.sentinel], max(deadline - time.monotonic(), 0)):
            _kill(process)
            raise GameError(f"Worker {row} did not answer within {self._timeout:g} s.")
        try:
            status, result = pipe.recv() if pipe.poll() else ("died", None)
        except (EOFError, ConnectionError):
            status = "died"
        if status == "died":
            process.join(1)
            raise GameError(f"Worker {row} died with exit code {process.exitcode}.")
        if status == "error":
            raise (
                result
                if isinstance(result, UsageError)
                else GameError(f"Worker {row} failed:\n{result}")
            )
        return result

    def reset(self) -> Nested:
        self._send("reset", [None] * self.num_envs)
        self.game = self._receive()[0]
        return map_arrays(np.copy, self._shared)

    def step_async(self, actions: Any) -> None:
        self._send("step", actions)

    def step_wait(self) -> Step:
        outcomes = self._receive()
        return batch_step(map_arrays(np.copy, self._shared), outcomes)

    def close(self) -> None:
        self._shut_down()


def _kill(process: BaseProcess) -> None:
    """Ends a worker together with the game that it launched."""
    if hasattr(os, "killpg") and process.pid:
        with contextlib.suppress(ProcessLookupError, PermissionError):  # The group is gone.
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.join()


def _shut_down(pipes: list[Connection], processes: list[BaseProcess]) -> None:
    for pipe in pipes:
        pipe.close()
    deadline = time.monotonic() + _CLOSING_SECONDS
    for process in processes:
        wait([process.sentinel], max(deadline - time.monotonic(), 0))
        _kill(process)
