"""What the installed executable runs. Takes the game's own arguments and ignores unknown ones."""

import argparse
import ipaddress
import os
import socket
import sys
import threading
import time
from pathlib import Path


def _listen(host: str, port: int) -> socket.socket:
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
        if not address.is_loopback:
            raise ValueError("the simulator listens on loopback only, so use 127.0.0.1 or ::1")
        family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
        return socket.create_server((str(address), port), family=family)
    except (ValueError, OSError, OverflowError) as error:
        sys.exit(f"Cannot listen on {host} port {port}: {error}.")


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.25)
    os._exit(0)


def main() -> None:
    """Serves one session, until the client quits or the parent process ends."""
    parser = argparse.ArgumentParser(prog="SC2_x64 (sc2agents simulator)", allow_abbrev=False)
    parser.add_argument("-listen", default="127.0.0.1")
    parser.add_argument("-port", type=int, required=True)
    parser.add_argument("-dataDir", type=Path, default=Path())
    arguments, _ = parser.parse_known_args()
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()
    # Listen before the slow imports: PySC2 sleeps a second after each refused connection.
    listener = _listen(arguments.listen, arguments.port)
    from sc2agents.sim.server.session import Session, serve_until_quit

    serve_until_quit(listener, Session(arguments.dataDir / "Maps"))


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
