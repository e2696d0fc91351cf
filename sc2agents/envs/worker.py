"""One env in a process of its own. Observations go through shared memory, the rest by pipe."""

import contextlib
import os
import signal
import traceback
from multiprocessing.connection import Connection
from multiprocessing.shared_memory import SharedMemory
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from sc2agents.envs.episodes import EnvFactory, EpisodeRunner
from sc2agents.errors import UsageError
from sc2agents.spec.batches import Nested, put

_ALIGNMENT = 64


def lay_out(space: Space[Any], count: int, memory: memoryview | None) -> tuple[Nested, int]:
    """Arrays for `count` observations within `memory` (or fresh ones), and the bytes needed."""
    size = 0

    def place(leaf: Space[Any]) -> Nested:
        nonlocal size
        if leaf.shape is None:
            raise UsageError(f"Observations must be arrays or one dict of arrays, not {space}.")
        array = np.ndarray((count, *leaf.shape), leaf.dtype, memory, size if memory else 0)
        size += -(-array.nbytes // _ALIGNMENT) * _ALIGNMENT
        return array

    if isinstance(space, spaces.Dict):
        return {key: place(leaf) for key, leaf in space.items()}, size
    return place(space), size


def serve(pipe: Connection, factory: EnvFactory, seed: int | None, row: int, count: int) -> None:
    """Answers each command with ("ok", result), or ("error", exception or traceback) and exits."""
    # Ctrl-C is for the parent, which saves first. A group of our own also lets it end our game.
    if hasattr(os, "setsid"):
        os.setsid()
    else:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    with contextlib.suppress(ConnectionError), contextlib.ExitStack() as opened:
        try:
            runner = EpisodeRunner(factory, seed)
            opened.callback(runner.env.close)
            _obey(pipe, runner, row, count)
        except UsageError as error:
            pipe.send(("error", error))
        except Exception:
            pipe.send(("error", traceback.format_exc()))


def _obey(pipe: Connection, runner: EpisodeRunner, row: int, count: int) -> None:
    space = runner.env.observation_space
    result: Any = (space, runner.env.action_space)
    while True:
        pipe.send(("ok", result))
        try:
            command, argument = pipe.recv()
        except EOFError:  # The parent has closed the pipe, or died.
            return
        if command == "attach":
            memory = SharedMemory(argument)
            shared, result = lay_out(space, count, memory.buf)[0], None
        else:
            observation, result = runner.step(argument) if command == "step" else runner.reset()
            put(shared, row, observation)
