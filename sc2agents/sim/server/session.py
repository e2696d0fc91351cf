"""The protocol's state machine, one response for each request, and its WebSocket server."""

import contextlib
import os
import re
import secrets
import socket
import sys
import threading
from contextlib import nullcontext
from http import HTTPStatus
from pathlib import Path

from google.protobuf.message import DecodeError
from s2clientprotocol import query_pb2
from s2clientprotocol import sc2api_pb2 as api
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from sc2agents.errors import UsageError
from sc2agents.sim import RULES_VERSION, SIMULATOR
from sc2agents.sim.enums import PLAYER
from sc2agents.sim.server import game_data, queries
from sc2agents.sim.server.actions import carry_out
from sc2agents.sim.server.debug import run_debug_commands
from sc2agents.sim.server.install import BUILD, MAP_PATHS, missing_map_error, scenario_of
from sc2agents.sim.server.match import MAX_LOOPS, Match, QuickSave
from sc2agents.sim.server.messages import MAX_SHOWN, UnsupportedError, text_of
from sc2agents.sim.server.observations import Observer

SEED_VARIABLE = "SC2AGENTS_SIM_SEED"  # Seeds games that are created without a seed.
MAX_ACTIONS = 1024  # Per request, and between two observations.
NO_REPLAY = "There is no replay: only the real game can make one. The file holds just this line."

_SIGNATURE = "sc2agents simulator"
_NO_RGB = "RGB rendering is unsupported."
_ONE_PLAYER = "The simulator takes exactly one participant. Two players need the real game."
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
    "query": _JOINED,
    "save_replay": _JOINED,
    "quick_load": _JOINED,
    "quick_save": _PLAYING,
    "action": _PLAYING,
    "step": _PLAYING,
    "debug": _PLAYING,
}
_WHY_UNSUPPORTED = {
    "save_map": f"It is for games of two. {_ONE_PLAYER}",
    "start_replay": "Only the real game plays a .SC2Replay.",
    "replay_info": "Only the real game reads a .SC2Replay.",
}

MAX_MESSAGE_BYTES = 16 * 2**20  # `create_game` carries a map; a mini-game's is under 100 kB.


class Session:
    """One client's conversation with the game. The request `name` goes to the method `_name`.

    `maps_folder` is where the path of a map starts, if a client sends no more than that.
    """

    def __init__(self, maps_folder: Path = Path("Maps")) -> None:
        self._maps_folder, self._status = maps_folder, api.launched
        self._join_error = ""
        self._told: set[str] = set()

    @property
    def has_quit(self) -> bool:
        """Whether the client has asked the game to quit."""
        return bool(self._status == api.quit)

    def respond(self, message: bytes) -> bytes:
        """Takes a serialised `Request`, and returns the serialised `Response`."""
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
            response.error.append(f"{_SIGNATURE}: {error}")
        response.status = self._status
        return bytes(response.SerializeToString())

    def _dispatch(self, request: api.Request, response: api.Response) -> None:
        name = request.WhichOneof("request")
        if name is None:
            response.error.append("The request is empty.")
        elif name not in _ALLOWED_IN:
            why = _WHY_UNSUPPORTED.get(name, "")
            raise UnsupportedError(f"The request {name} is unsupported. {why}".strip())
        elif self._status in _ALLOWED_IN[name]:
            if self._status == api.in_game:
                self._match.clock.catch_up()
            getattr(response, name).SetInParent()
            getattr(self, f"_{name}")(getattr(request, name), getattr(response, name))
        elif self._status == api.ended and _ALLOWED_IN[name] is _PLAYING:
            response.error.append("Game has already ended")  # Clients look for these words.
        else:  # python-sc2 overlooks a refused join, and fails here.
            state = api.Status.Name(self._status)
            response.error.append(f"{name} is not allowed in the state {state}.{self._join_error}")

    def _tell_once(self, notice: str) -> None:
        """The protocol has no place for a warning: clients raise whatever is in `error`."""
        if notice not in self._told:
            self._told.add(notice)
            print(f"{_SIGNATURE}: {notice}", file=sys.stderr, flush=True)

    def _ping(self, _: api.RequestPing, response: api.ResponsePing) -> None:
        response.game_version, response.data_version = SIMULATOR, f"rules {RULES_VERSION}"
        response.base_build = response.data_build = BUILD

    def _quit(self, _request: api.RequestQuit, _response: api.ResponseQuit) -> None:
        self._status = api.quit

    def _available_maps(
        self, _: api.RequestAvailableMaps, response: api.ResponseAvailableMaps
    ) -> None:
        response.local_map_paths.extend(MAP_PATHS.values())

    def _create_game(
        self, request: api.RequestCreateGame, response: api.ResponseCreateGame
    ) -> None:
        players = [player.type for player in request.player_setup]
        if request.HasField("battlenet_map_name"):
            response.error = response.InvalidMapName
            response.error_details = str(missing_map_error(text_of(request.battlenet_map_name)))
        elif not request.HasField("local_map"):
            response.error, response.error_details = response.MissingMap, "Give a local map."
        elif players.count(api.Participant) != 1:
            response.error, response.error_details = response.InvalidPlayerSetup, _ONE_PLAYER
        else:
            try:
                self._scenario = scenario_of(request.local_map, self._maps_folder)
            except UsageError as error:
                response.error, response.error_details = response.InvalidMapData, str(error)
                return
            self._created, self._status, self._join_error = request, api.init_game, ""

    def _seed(self) -> int:
        if self._created.HasField("random_seed"):
            return int(self._created.random_seed)
        typed = os.environ.get(SEED_VARIABLE, "").strip() or str(secrets.randbits(32))
        if not re.fullmatch(r"\d{1,100}", typed):
            raise UnsupportedError(
                f"{SEED_VARIABLE} must be a whole number, not {typed[:MAX_SHOWN]!r}."
            )
        return int(typed) % 2**64

    def _join_game(self, request: api.RequestJoinGame, response: api.ResponseJoinGame) -> None:
        try:
            self._drop_rgb(request.options)
            match = Match(self._scenario, request.options, self._seed(), self._created.disable_fog)
        except UnsupportedError as error:
            response.error, response.error_details = response.FeatureUnsupported, str(error)
            self._join_error = f" Joining failed: {error}"
            return
        if self._created.realtime:
            match.warm_up()
        self._match, self._observer = match, Observer(match)
        self._info = game_data.unchanging_info(match, self._created, request)
        self._saved: QuickSave | None = None
        response.player_id, self._status, self._join_error = PLAYER, api.in_game, ""

    def _drop_rgb(self, options: api.InterfaceOptions) -> None:
        """As a real game without a renderer does. PySC2's window then shows the feature layers."""
        if options.HasField("render"):
            if not options.HasField("feature_layer"):
                raise UnsupportedError(f"{_NO_RGB} Ask for feature layers or raw units instead.")
            options.ClearField("render")
            self._tell_once(f"{_NO_RGB} Only feature layers are sent.")

    def _restart_game(
        self, _request: api.RequestRestartGame, _response: api.ResponseRestartGame
    ) -> None:
        self._match.restart()
        self._status = api.in_game

    def _leave_game(self, _request: api.RequestLeaveGame, _response: api.ResponseLeaveGame) -> None:
        self._status = api.launched

    def _quick_save(self, _request: api.RequestQuickSave, _response: api.ResponseQuickSave) -> None:
        self._saved = self._match.quick_save()

    def _quick_load(self, _request: api.RequestQuickLoad, _response: api.ResponseQuickLoad) -> None:
        if self._saved is None:
            raise UnsupportedError("There is nothing to load. Send quick_save in this game first.")
        self._match.quick_load(self._saved)
        self._status = api.in_game

    def _save_replay(self, _: api.RequestSaveReplay, response: api.ResponseSaveReplay) -> None:
        """An error would fail the many programs that save a replay by default, at their end."""
        self._tell_once(NO_REPLAY)
        response.data = f"{_SIGNATURE}: {NO_REPLAY}\n".encode()

    def _game_info(self, _: api.RequestGameInfo, response: api.ResponseGameInfo) -> None:
        response.CopyFrom(self._info)
        game_data.write_pathing(self._match, response)

    def _data(self, request: api.RequestData, response: api.ResponseData) -> None:
        game_data.write_data(self._scenario, request, response)

    def _observation(
        self, request: api.RequestObservation, response: api.ResponseObservation
    ) -> None:
        if self._created.realtime:
            self._match.clock.run_until(request.game_loop)
        with self._match.fog_lifted() if request.disable_fog else nullcontext():
            self._observer.write(response)
        self._notice_the_end()

    def _action(self, request: api.RequestAction, response: api.ResponseAction) -> None:
        if len(request.actions) > MAX_ACTIONS:
            raise UnsupportedError(f"More than {MAX_ACTIONS} actions at once are unsupported.")
        response.result.extend(carry_out(self._match, action) for action in request.actions)
        pending = self._match.pending
        for listed in (pending.actions, pending.action_errors, pending.chat):
            del listed[:-MAX_ACTIONS]

    def _step(self, request: api.RequestStep, response: api.ResponseStep) -> None:
        if self._created.realtime:
            raise UnsupportedError("A real-time game steps by itself. Ask for an observation.")
        if request.count > MAX_LOOPS:
            raise UnsupportedError(f"Steps of more than {MAX_LOOPS} loops are unsupported.")
        self._match.advance(request.count or 1)
        response.simulation_loop = self._match.loop
        self._notice_the_end()

    def _notice_the_end(self) -> None:
        if self._match.games.over[0]:
            self._status = api.ended

    def _query(self, request: query_pb2.RequestQuery, response: query_pb2.ResponseQuery) -> None:
        queries.answer(self._match, request, response)

    def _debug(self, request: api.RequestDebug, _: api.ResponseDebug) -> None:
        run_debug_commands(self._match, request.debug)


def _only_the_api(connection: ServerConnection, request: Request) -> Response | None:
    if request.path == "/sc2api":
        return None
    return connection.respond(HTTPStatus.NOT_FOUND, "The API is at /sc2api.\n")


def serve_until_quit(listener: socket.socket, session: Session) -> None:
    """Serves `session` over a WebSocket at /sc2api, as the game does."""
    lock, finished, interrupted = threading.Lock(), threading.Event(), threading.Event()
    clients: set[ServerConnection] = set()

    def serve_client(connection: ServerConnection) -> None:
        clients.add(connection)
        with contextlib.suppress(ConnectionClosed):
            while not session.has_quit:
                # PySC2 sends protobuf bytes in text frames, which must not be read as UTF-8.
                request = connection.recv(decode=False)
                with lock:
                    response = session.respond(request)
                connection.send(response)
        clients.remove(connection)
        if session.has_quit or (interrupted.is_set() and not clients):
            finished.set()

    with serve(
        serve_client,
        sock=listener,
        process_request=_only_the_api,
        max_size=MAX_MESSAGE_BYTES,
        compression=None,
        ping_interval=None,  # PySC2 answers no ping while its agent thinks.
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            finished.wait()
        except KeyboardInterrupt:
            # Ctrl-C reaches the client too, which may still have something to ask as it ends.
            interrupted.set()
            if not clients:
                raise
            finished.wait()
