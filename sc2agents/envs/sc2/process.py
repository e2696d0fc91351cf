"""Launches games through PySC2 so that a failure explains itself, and no game outlives us.

PySC2 has no public way to its processes, so this is the one place that subclasses its internals.
Importing it is slow: PySC2's env loads pygame.
"""

import contextlib
import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path, PurePath
from typing import Any, NoReturn

from absl.logging import get_absl_logger
from google.protobuf.message import DecodeError
from pysc2.env import sc2_env
from pysc2.lib import protocol, remote_controller, sc_process
from pysc2.run_configs.lib import RunConfig
from websocket import WebSocketException

from sc2agents.distributed import reaper
from sc2agents.errors import GameError, LaunchError, UsageError
from sc2agents.shell import detached, module_command
from sc2agents.sim.scenarios import load_scenario

_WANTED = ContextVar("wanted", default=False)


class SimulatorConfig(RunConfig):  # type: ignore[misc]
    """Has PySC2 launch the protocol server with this Python, with no game folder or .exe.

    PySC2 takes the subclass of `RunConfig` that has the highest priority.
    """

    command = module_command("sc2agents.sim.server")

    def __init__(self, version: str | None = None) -> None:
        folder = str(Path(__file__).parent)  # PySC2 wants one, and finds nothing in it.
        super().__init__(folder, folder, None, version or "4.10")

    @classmethod
    def priority(cls) -> int | None:
        return sys.maxsize if _WANTED.get() else None

    def map_data(self, map_name: str, players: int | None = None) -> bytes:
        return load_scenario(PurePath(map_name).stem).text.encode()


@contextmanager
def launching_the_simulator(wanted: bool) -> Iterator[None]:
    """Within this, PySC2 launches the protocol server if that is `wanted`."""
    token = _WANTED.set(wanted)
    try:
        yield
    finally:
        _WANTED.reset(token)


LAUNCH_ATTEMPTS = 3
_SHOWN_BYTES = 2000
GAME_FAILURES = (
    GameError,
    DecodeError,
    OSError,
    WebSocketException,
    protocol.ConnectionError,
    protocol.ProtocolError,
    remote_controller.ConnectError,
    remote_controller.RequestError,
    sc_process.SC2LaunchError,
)
_ONE_OWNER = (
    "A running StarCraft II cannot be copied, pickled or shared with a forked process. "
    "Do that before the first reset(), or use the backend sim."
)
_MAP_ADVICE = (
    "If it always fails on this map: a map that the 5.x editor has saved crashes Linux 4.10. "
    "Use one from an older editor, or play it on Windows or macOS."
)


class _UnknownAbilitiesOnce(logging.Filter):
    """On a game newer than its tables, PySC2 warns of them twice a step."""

    _warned = False

    def filter(self, record: logging.LogRecord) -> bool:
        if not str(record.msg).startswith("Unknown ability"):
            return True
        is_first, self._warned = not self._warned, True
        record.msg = f"{record.msg} This game is newer than PySC2. Further ones are not reported."
        return is_first


get_absl_logger().addFilter(_UnknownAbilitiesOnce())


class GameProcess(sc_process.StarcraftProcess):  # type: ignore[misc]
    """A game's process. It keeps the output, which is long when all is well, for when it is not."""

    def _launch(
        self, run_config: RunConfig, args: list[str], **_: Any
    ) -> "subprocess.Popen[bytes]":
        self._owner = os.getpid()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the game
        if isinstance(run_config, SimulatorConfig):
            args = [*run_config.command, *args[1:]]
        process = subprocess.Popen(
            args,
            cwd=run_config.cwd,
            env=run_config.env,
            stdout=self._output,
            stderr=subprocess.STDOUT,
            **detached(),  # Ctrl-C is for us: we save first.
        )
        reaper.guard(process.pid, self._tmp_dir)
        return process

    def __reduce__(self) -> NoReturn:
        raise UsageError(_ONE_OWNER)

    def check_owner(self) -> None:
        """Refuses a forked child, whose requests would mix with its parent's."""
        if os.getpid() != self._owner:
            raise UsageError(_ONE_OWNER)

    def close(self) -> None:
        if os.getpid() == getattr(self, "_owner", os.getpid()):
            super().close()

    @property
    def running(self) -> bool:
        """PySC2 asks while it connects, and would wait 90 s for a game that has already gone."""
        if self._proc and self._proc.poll() is not None:
            raise GameError(self.last_words())
        return True

    def last_words(self) -> str:
        """Returns how the game ended and the end of its output, for an error."""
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


def executable_of(run_config: RunConfig) -> Path:
    """Returns the program that a run config launches."""
    if isinstance(run_config, SimulatorConfig):
        return Path(run_config.command[0])
    build = f"Base{run_config.version.build_version:05}"
    return Path(run_config.data_dir, "Versions", build, run_config._exec_name)


def start_game(run_config: RunConfig, timeout: float, **options: Any) -> GameProcess:
    """Launches a game.

    Each attempt takes a new port, since another program can take one that was just picked.
    """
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
    """An `SC2Env` whose failures are `GameError`s with the game's own words."""

    def __init__(self, timeout: float, **options: Any) -> None:
        self._timeout = timeout
        try:
            super().__init__(**options)
        except BaseException:
            self.close()
            raise

    def __reduce__(self) -> NoReturn:
        raise UsageError(_ONE_OWNER)

    def _launch_game(self) -> None:
        self._run_config.start = partial(start_game, self._run_config, self._timeout)
        super()._launch_game()

    @contextlib.contextmanager
    def explaining(self, doing: str, *advice: str) -> Iterator[None]:
        """Turns a failure of the game while `doing` something into a `GameError`."""
        for process in self._sc2_procs:
            process.check_owner()
        try:
            yield
        except GameError:
            raise
        except GAME_FAILURES as error:
            cause = f"The game stopped answering while {doing} ({type(error).__name__}: {error})."
            words = [process.last_words() for process in self._sc2_procs]
            raise GameError("\n".join([cause, *words, *advice])) from None

    def _create_join(self) -> None:
        with self.explaining("loading the map", _MAP_ADVICE):
            try:
                super()._create_join()
            except remote_controller.RequestError as error:
                raise LaunchError(f"The game refused to play the map: {error}") from None
            self.version = str(self.controller.ping().game_version)

    def reset(self) -> Any:
        with self.explaining("beginning an episode"):
            return super().reset()

    def step(self, actions: Any, step_mul: int | None = None) -> Any:
        with self.explaining("playing"):
            return super().step(actions, step_mul)

    def begin_afresh(self, seed: int) -> None:
        """Makes the next reset begin a new game in the same process, and not restart the last."""
        self._random_seed = seed
        if len(self._controllers) == 1:  # PySC2 does so by itself for two agents.
            self._episode_count = 0
            self._create_join()

    @property
    def controller(self) -> remote_controller.RemoteController:
        """The first agent's `RemoteController`."""
        return self._controllers[0]

    @property
    def raw_observation(self) -> Any:
        """The protocol's last `Observation` message for the first agent."""
        return self._obs[0].observation

    @property
    def raw_result(self) -> int:
        """The protocol's `Result` for the first agent, or 0 if the game has given none."""
        player = self.raw_observation.player_common.player_id
        return next((r.result for r in self._obs[0].player_result if r.player_id == player), 0)
