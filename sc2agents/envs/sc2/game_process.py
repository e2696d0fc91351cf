"""Launches games through PySC2 so that a failure explains itself, and no game outlives us.

Importing this is slow: PySC2's env loads pygame.
"""

import contextlib
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from pysc2.env import sc2_env
from pysc2.lib import protocol, remote_controller, sc_process
from websocket import WebSocketException

from sc2agents.distributed import reaper
from sc2agents.errors import GameError, LaunchError

LAUNCH_ATTEMPTS = 3
_SHOWN_BYTES = 2000
GAME_FAILURES = (
    GameError,
    OSError,
    WebSocketException,
    protocol.ConnectionError,
    protocol.ProtocolError,
    remote_controller.ConnectError,
    sc_process.SC2LaunchError,
)


class GameProcess(sc_process.StarcraftProcess):  # type: ignore[misc]
    """Keeps the game's output, which is long when all is well, for when it is not."""

    def _launch(self, run_config: Any, args: list[str], **_: Any) -> "subprocess.Popen[bytes]":
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the game
        process = subprocess.Popen(
            args,
            cwd=run_config.cwd,
            env=run_config.env,
            stdout=self._output,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C is for us: we save first.
        )
        reaper.guard(process.pid, self._tmp_dir)
        return process

    @property
    def running(self) -> bool:
        """PySC2 asks while it connects, and would wait 90 s for a game that has already gone."""
        if self._proc and self._proc.poll() is not None:
            raise GameError(self.last_words())
        return True

    def last_words(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):  # Its socket closes before it ends.
            self._proc.wait(0.5)
        code = self._proc.poll()
        self._output.seek(max(self._output.seek(0, os.SEEK_END) - _SHOWN_BYTES, 0))
        output = self._output.read().decode(errors="replace").strip()
        state = "still runs" if code is None else f"ended with exit code {code}"
        return f"The game {state}. " + (
            f"Its output ends:\n{output}" if output else "It was silent."
        )

    def _shutdown(self) -> None:
        if process := self._proc:
            super()._shutdown()
            reaper.release(process.pid)
            self._output.close()


def executable_of(run_config: Any) -> Path:
    build = f"Base{run_config.version.build_version:05}"
    return Path(run_config.data_dir, "Versions", build, run_config._exec_name)


def start_game(run_config: Any, timeout: float, **options: Any) -> GameProcess:
    """Each attempt takes a new port, since another program can take one that was just picked."""
    executable = executable_of(run_config)
    if not os.access(executable, os.X_OK):
        raise LaunchError(
            f"{executable} is missing or may not be run. Unpack the game again, or chmod +x it."
        )
    for _ in range(LAUNCH_ATTEMPTS):
        try:
            game = GameProcess(run_config, str(executable), run_config.version, **options)
        except GAME_FAILURES as error:
            failure = str(error)
        else:
            game.controller._client._sock.settimeout(timeout)
            return game
    raise LaunchError(f"{executable} failed to start {LAUNCH_ATTEMPTS} times. {failure}")


class GuardedEnv(sc2_env.SC2Env):  # type: ignore[misc]
    """`SC2Env` has no public way to its processes and controllers. This is the one place for it."""

    def __init__(self, timeout: float, **options: Any) -> None:
        self._timeout = timeout
        try:
            super().__init__(**options)
        except remote_controller.RequestError as error:
            self.close()
            raise LaunchError(f"The game refused to play the map: {error}") from None
        except BaseException:
            self.close()
            raise

    def _launch_game(self) -> None:
        self._run_config.start = partial(start_game, self._run_config, self._timeout)
        super()._launch_game()

    def step(self, actions: Any, step_mul: int | None = None) -> Any:
        try:
            return super().step(actions, step_mul)
        except GAME_FAILURES as error:
            states = "\n".join(process.last_words() for process in self._sc2_procs)
            raise GameError(f"The game stopped answering ({error}). {states}") from None

    def begin_afresh(self, seed: int) -> None:
        """Makes the next reset begin a new game in the same process, and not restart the last."""
        self._random_seed = seed
        if len(self._controllers) == 1:  # PySC2 does so by itself for two agents.
            self._episode_count = 0
            self._create_join()

    @property
    def controller(self) -> Any:
        return self._controllers[0]

    @property
    def raw_observation(self) -> Any:
        return self._obs[0].observation
