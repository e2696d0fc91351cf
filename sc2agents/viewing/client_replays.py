"""Hands a `.SC2Replay` to the installed game. PySC2 4.0.0's own `bin.play` fails on replays."""

import io
import json
import platform
import struct
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mpyq
from s2clientprotocol import sc2api_pb2 as api

from sc2agents.envs.sc2.installation import GAME_TIMEOUT, real_game_folder
from sc2agents.errors import GameError, UsageError
from sc2agents.files import UNREADABLE, reading

if TYPE_CHECKING:
    from pysc2.lib.remote_controller import RemoteController
    from pysc2.run_configs.lib import RunConfig

MAX_REPLAY_BYTES = 100 * 2**20
_LOOPS_PER_SECOND = 22.4


def play_in_game(path: Path) -> None:
    """Plays a replay in the version of the game that made it, until it ends."""
    from pysc2.lib.remote_controller import RequestError

    from sc2agents.envs.sc2.process import GAME_FAILURES, start_game

    with reading(path):
        if not path.is_file() or path.stat().st_size > MAX_REPLAY_BYTES:
            raise UsageError(f"{path} is not a file of at most {MAX_REPLAY_BYTES >> 20} MB.")
        replay = path.read_bytes()
    if real_game_folder() is None:
        raise UsageError(
            "Only StarCraft II can play a .SC2Replay, and it is not installed here. Set SC2PATH, "
            "or watch the .sc2rec file that was saved with it."
        )
    run_config = _run_config_for(_version_of(replay, path))
    try:
        with start_game(run_config, GAME_TIMEOUT) as controller:
            controller.start_replay(_request(controller, run_config, replay))
            _show(run_config, controller)
    except (RequestError, *GAME_FAILURES) as error:
        raise GameError(f"The game could not play {path}: {error}") from None


def _version_of(replay: bytes, path: Path) -> dict[str, Any]:
    try:
        stored = mpyq.MPQArchive(io.BytesIO(replay), listfile=False)
        about = json.loads(stored.read_file("replay.gamemetadata.json"))
        return {
            "game_version": about["GameVersion"].rpartition(".")[0],
            "build_version": int(about["BaseBuild"].removeprefix("Base")),
            "data_version": about.get("DataVersion"),
        }
    except (*UNREADABLE, struct.error):
        raise UsageError(f"{path} is cut short, or is not a StarCraft II replay.") from None


def _run_config_for(version: dict[str, Any]) -> "RunConfig":
    from pysc2 import run_configs

    from sc2agents.envs.sc2.process import executable_of

    run_config = run_configs.get()
    run_config.version = run_configs.lib.Version(**version, binary=None)
    if not executable_of(run_config).exists():
        raise UsageError(
            f"The replay needs StarCraft II {version['game_version']}, and there is no "
            f"{executable_of(run_config).parent}. Open the replay once in the game's client, which "
            "fetches that version; on Linux, install that version's package."
        )
    return run_config


def _request(
    controller: "RemoteController", run_config: "RunConfig", replay: bytes
) -> api.RequestStartReplay:
    options = api.InterfaceOptions(raw=True, score=True)
    layers = options.feature_layer
    layers.width, layers.resolution.x, layers.resolution.y = 24, 84, 84
    layers.minimap_resolution.x = layers.minimap_resolution.y = 64
    request = api.RequestStartReplay(replay_data=replay, options=options, observed_player_id=1)
    info = controller.replay_info(replay)
    if info.local_map_path:
        try:
            request.map_data = run_config.map_data(info.local_map_path, len(info.player_info))
        except ValueError as error:
            raise UsageError(
                f"{error} Put it there; `install_maps` does for a mini-game."
            ) from None
    return request


def _show(run_config: "RunConfig", controller: "RemoteController") -> None:
    if platform.system() == "Linux":  # There the game has no window of its own.
        from pysc2.lib.renderer_human import RendererHuman

        RendererHuman(fps=_LOOPS_PER_SECOND, step_mul=1).run(run_config, controller, max_episodes=1)
        return
    while not controller.observe().player_result:
        controller.step(1)
        time.sleep(1 / _LOOPS_PER_SECOND)
