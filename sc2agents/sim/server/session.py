"""The protocol's state machine: one request in, one response out."""

import os
import secrets
from pathlib import PureWindowsPath
from typing import Any

from google.protobuf.message import DecodeError
from s2clientprotocol import sc2api_pb2 as api

from sc2agents.errors import UsageError, choose
from sc2agents.sim import RULES_VERSION, SIMULATOR
from sc2agents.sim.enums import PLAYER
from sc2agents.sim.scenarios import Scenario, load_scenario, parse_scenario
from sc2agents.sim.server import static_data
from sc2agents.sim.server.actions import carry_out
from sc2agents.sim.server.debug import run_debug_commands
from sc2agents.sim.server.install import BUILD
from sc2agents.sim.server.match import Match, UnsupportedError
from sc2agents.sim.server.observations import Observer
from sc2agents.spec.minigames import MINI_GAMES

SEED_VARIABLE = "SC2AGENTS_SIM_SEED"  # Seeds games that are created without a seed.
MAX_STEP_LOOPS = 2**19  # The real game's longest episode.
MAX_ACTIONS = 1024  # Per request, and between two observations.

_PLAYING = (api.in_game,)
_JOINED = (api.in_game, api.ended)
_ANY = (api.launched, api.init_game, *_JOINED)
_ALLOWED_IN = {
    "ping": _ANY,
    "quit": _ANY,
    "available_maps": _ANY,
    "create_game": (api.launched, *_JOINED),
    "join_game": (api.init_game,),
    "restart_game": _JOINED,
    "leave_game": _JOINED,
    "game_info": _JOINED,
    "data": _JOINED,
    "observation": _JOINED,
    "action": _PLAYING,
    "step": _PLAYING,
    "debug": _PLAYING,
}
_REAL_MAP_FILE = b"MPQ"


def _scenario_of(local_map: Any) -> Scenario:
    """The installed maps are scenario files. A real map file stands for the game of its name."""
    name = PureWindowsPath(local_map.map_path).stem  # Splits on either kind of slash.
    if local_map.map_data and not local_map.map_data.startswith(_REAL_MAP_FILE):
        return parse_scenario(local_map.map_data, name)
    return load_scenario(choose("map", name, MINI_GAMES))


class Session:
    def __init__(self) -> None:
        self._status = api.launched

    @property
    def has_quit(self) -> bool:
        return bool(self._status == api.quit)

    def respond(self, message: bytes) -> bytes:
        response = api.Response()
        try:
            request = api.Request.FromString(message)
            if request.HasField("id"):
                response.id = request.id
            self._dispatch(request, response)
        except DecodeError:
            response.error.append("The message is not a Request.")
        except UnsupportedError as error:
            response.ClearField("response")
            response.error.append(f"sc2agents simulator: {error}")
        response.status = self._status
        return bytes(response.SerializeToString())

    def _dispatch(self, request: Any, response: Any) -> None:
        name = request.WhichOneof("request")
        if name is None:
            response.error.append("The request is empty.")
        elif name == "save_replay":
            raise UnsupportedError(
                "save_replay is unsupported: only the real game can make a .SC2Replay."
            )
        elif name not in _ALLOWED_IN:
            raise UnsupportedError(f"The request {name} is unsupported.")
        elif self._status in _ALLOWED_IN[name]:
            getattr(response, name).SetInParent()
            getattr(self, f"_{name}")(getattr(request, name), getattr(response, name))
        elif self._status == api.ended and _ALLOWED_IN[name] is _PLAYING:
            response.error.append("Game has already ended")  # PySC2 looks for these words.
        else:
            response.error.append(
                f"{name} is not allowed in the state {api.Status.Name(self._status)}."
            )

    def _ping(self, _: Any, response: Any) -> None:
        response.game_version, response.data_version = SIMULATOR, f"rules {RULES_VERSION}"
        response.base_build = response.data_build = BUILD

    def _quit(self, _request: Any, _response: Any) -> None:
        self._status = api.quit

    def _available_maps(self, _: Any, response: Any) -> None:
        response.local_map_paths.extend(f"mini_games/{name}.SC2Map" for name in MINI_GAMES)

    def _create_game(self, request: Any, response: Any) -> None:
        if request.realtime:
            raise UnsupportedError("Real-time mode is unsupported. Step the game instead.")
        players = [player.type for player in request.player_setup]
        if not request.HasField("local_map"):
            response.error, response.error_details = response.MissingMap, "Give a local map."
        elif players.count(api.Participant) != 1:
            response.error = response.InvalidPlayerSetup
            response.error_details = "The simulator takes exactly one participant."
        else:
            try:
                self._scenario = _scenario_of(request.local_map)
            except UsageError as error:
                response.error, response.error_details = response.InvalidMapData, str(error)
                return
            self._created, self._status = request, api.init_game

    def _seed(self) -> int:
        if self._created.HasField("random_seed"):
            return int(self._created.random_seed)
        typed = os.environ.get(SEED_VARIABLE, "").strip() or str(secrets.randbits(32))
        if not typed.isdecimal():
            raise UnsupportedError(f"{SEED_VARIABLE} must be a whole number, not {typed!r}.")
        return int(typed) % 2**64

    def _join_game(self, request: Any, response: Any) -> None:
        try:
            self._match = Match(
                self._scenario, request.options, self._seed(), self._created.disable_fog
            )
        except UnsupportedError as error:
            response.error, response.error_details = response.FeatureUnsupported, str(error)
            return
        self._observer = Observer(self._match)
        response.player_id, self._status = PLAYER, api.in_game

    def _restart_game(self, _request: Any, _response: Any) -> None:
        self._match.restart()
        self._status = api.in_game

    def _leave_game(self, _request: Any, _response: Any) -> None:
        self._status = api.launched

    def _game_info(self, _: Any, response: Any) -> None:
        static_data.write_game_info(self._match, response)
        response.local_map_path = self._created.local_map.map_path

    def _data(self, request: Any, response: Any) -> None:
        static_data.write_data(self._scenario, request, response)

    def _observation(self, _: Any, response: Any) -> None:
        self._observer.write(response)

    def _action(self, request: Any, response: Any) -> None:
        if len(request.actions) > MAX_ACTIONS:
            raise UnsupportedError(f"More than {MAX_ACTIONS} actions at once are unsupported.")
        response.result.extend(carry_out(self._match, action) for action in request.actions)
        del self._match.executed[:-MAX_ACTIONS], self._match.errors[:-MAX_ACTIONS]

    def _step(self, request: Any, response: Any) -> None:
        if request.count > MAX_STEP_LOOPS:
            raise UnsupportedError(f"Steps of more than {MAX_STEP_LOOPS} loops are unsupported.")
        games = self._match.games
        games.advance(request.count or 1)
        response.simulation_loop = games.loops[0]
        if games.outcomes[0]:
            self._status = api.ended

    def _debug(self, request: Any, _: Any) -> None:
        run_debug_commands(self._match, request.debug)
