"""Carries requests and responses over a WebSocket, as the game does."""

import contextlib
import socket
import threading
from http import HTTPStatus

from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from sc2agents.sim.server.session import Session

MAX_MESSAGE_BYTES = 16 * 2**20  # `create_game` carries a map; a mini-game's is under 100 kB.


def _only_the_api(connection: ServerConnection, request: Request) -> Response | None:
    if request.path == "/sc2api":
        return None
    return connection.respond(HTTPStatus.NOT_FOUND, "The API is at /sc2api.\n")


def serve_until_quit(listener: socket.socket, session: Session) -> None:
    turn, finished, interrupted = threading.Lock(), threading.Event(), threading.Event()
    clients: set[ServerConnection] = set()

    def converse(connection: ServerConnection) -> None:
        clients.add(connection)
        with contextlib.suppress(ConnectionClosed):
            while not session.has_quit:
                # PySC2 sends protobuf bytes in text frames, which must not be read as UTF-8.
                request = connection.recv(decode=False)
                with turn:
                    response = session.respond(request)
                connection.send(response)
        clients.remove(connection)
        if session.has_quit or (interrupted.is_set() and not clients):
            finished.set()

    with serve(
        converse,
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
