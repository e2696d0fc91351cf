"""Passes for the real game at the protocol's level: the simulator's server, with what that lacks.

Whatever the map, it plays two seconds of MoveToBeacon, and logs some requests in its folder.
It fails once for each file there that is named for a fault.
"""

import argparse
import json
import os
import shlex
import socket
import sys
import time
from pathlib import Path

BUILD = 75689
VERSION = f"4.10.0.{BUILD}"
LOGGED = ("create_game", "join_game", "restart_game", "save_map", "save_replay", "start_replay")


def install(folder):
    from sc2agents.spec.minigames import MINI_GAMES

    for name in [*(f"mini_games/{name}" for name in MINI_GAMES), "Melee/Simple64"]:
        path = folder / "Maps" / f"{name}.SC2Map"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"MPQ " + name.encode())
    executable = folder / "Versions" / f"Base{BUILD}" / "SC2_x64"
    executable.parent.mkdir(parents=True)
    executable.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-P", __file__])} "$@"\n')
    executable.chmod(0o755)
    return folder


def requests(folder, name):
    lines = map(json.loads, (folder / "requests.log").read_text().splitlines())
    return [line[name] for line in lines if name in line]


def replay_bytes(seed):
    return b"MPQ\x1b\x00\xff\r\n" + str(seed).encode()


def due(folder, fault):
    for path in folder.glob(f"{fault}*"):
        try:
            path.unlink()
        except FileNotFoundError:  # Another game took it.
            continue
        return True
    return False


def serve(listener, folder):
    import sc2agents.compat  # noqa: F401

    # isort: split
    from google.protobuf.json_format import MessageToDict
    from s2clientprotocol import sc2api_pb2 as api

    from sc2agents.sim.scenarios import parse_scenario
    from sc2agents.sim.server.session import Session, serve_until_quit

    class Game(Session):
        is_host = False

        def respond(self, message):
            if api.Request.FromString(message).HasField("step"):
                if due(folder, "crash"):
                    print("Segmentation fault in the fake game", flush=True)
                    os._exit(11)
                time.sleep(600 * due(folder, "hang"))
                if due(folder, "garbage"):
                    return b"\xff\xff\xff"
            return super().respond(message)

        def _dispatch(self, request, response):
            name = request.WhichOneof("request")
            if due(folder, f"die in {name}."):
                print(f"Error signal: '11' in {name}", flush=True)
                os._exit(11)
            if name in LOGGED:
                with (folder / "requests.log").open("a") as log:
                    print(
                        json.dumps(MessageToDict(request, preserving_proto_field_name=True)),
                        file=log,
                    )
            if name == "save_map":
                response.save_map.SetInParent()
            elif name == "save_replay":
                response.save_replay.data = replay_bytes(self._created.random_seed)
            elif name == "replay_info":
                response.replay_info.local_map_path = "mini_games/MoveToBeacon.SC2Map"
            elif name == "start_replay":
                self._begin(api.RequestCreateGame())
                join = api.RequestJoinGame(options=request.start_replay.options)
                self._join_game(join, api.ResponseJoinGame())
                response.start_replay.SetInParent()
            else:
                if name == "join_game" and self._status == api.launched:  # The host's guest.
                    self._begin(api.RequestCreateGame())
                super()._dispatch(request, response)

        def _begin(self, request):
            self._scenario = parse_scenario(b'base = "MoveToBeacon"\ntime_limit = 2', "fake")
            self._created, self._status = request, api.init_game

        def _create_game(self, request, _):
            self.is_host = True
            self._begin(request)

        def _ping(self, request, response):
            super()._ping(request, response)
            response.game_version = VERSION

        def _observation(self, request, response):
            super()._observation(request, response)
            for result in response.player_result:
                result.result = api.Victory if self.is_host else api.Defeat

    serve_until_quit(listener, Game())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("-port", type=int)
    parser.add_argument("-dataDir", type=Path)
    arguments, _ = parser.parse_known_args()
    if due(arguments.dataDir, "refuse"):
        print(f"libGL.so.1 is missing, on port {arguments.port}", file=sys.stderr)
        sys.exit(127)
    serve(socket.create_server(("127.0.0.1", arguments.port)), arguments.dataDir)
