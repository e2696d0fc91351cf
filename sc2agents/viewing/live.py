"""Shows one game in a window. Drawing is left to another process, which nothing waits for."""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading

from sc2agents.errors import UsageError, require
from sc2agents.shell import detached, module_command
from sc2agents.spec.interface import Interface
from sc2agents.spec.view import Moment
from sc2agents.viewing.painter import Painter

_STEPS_PER_SECOND = 20
_WIDTH = 720
_MOST_WAITING = 4000  # Steps.
_READY = b"ready\n"


class LiveView:
    """Plays whole episodes at a pace that one can follow, and skips those that begin meanwhile."""

    def __init__(self, interface: Interface, title: str, game: str, width: int = _WIDTH) -> None:
        require("pygame")
        self._window = subprocess.Popen(
            module_command(__name__),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            **detached(),
        )
        assert self._window.stdout
        if self._window.stdout.readline() != _READY:
            self._window.communicate()
            raise UsageError("render found no display. Use --save_replay, and then `watch`.")
        self._waiting: queue.Queue[object] = queue.Queue()
        self._waiting.put((interface, title, game, width))
        self._following, self._loop = True, 0
        self._feeder = threading.Thread(target=self._feed, daemon=True)
        self._feeder.start()

    def show(self, moments: list[Moment]) -> None:
        """Queues moments for the window, and returns at once."""
        for moment in moments:
            if moment.view.loop < self._loop:
                self._following = self._waiting.qsize() < _STEPS_PER_SECOND
            self._loop = moment.view.loop
            if self._following and self._waiting.qsize() < _MOST_WAITING:
                self._waiting.put(moment)

    def _feed(self) -> None:
        assert self._window.stdin
        # Once the window is closed, writing fails: with EPIPE, or on Windows with EINVAL.
        with contextlib.suppress(OSError), self._window.stdin as pipe:
            for message in iter(self._waiting.get, None):
                pickle.dump(message, pipe)
                pipe.flush()

    def play_out(self) -> None:
        """Waits until the window has shown all that it was given, or is closed."""
        self._waiting.put(None)
        self._window.wait()

    def close(self) -> None:
        """Closes the window, whatever it has yet to show."""
        self._waiting.put(None)
        self._window.kill()
        self._window.wait()
        self._feeder.join()
        assert self._window.stdout
        self._window.stdout.close()


def _run_window() -> None:
    import pygame

    pygame.display.init()
    if (
        pygame.display.get_driver() in ("offscreen", "dummy")
        and "SDL_VIDEODRIVER" not in os.environ
    ):
        return
    os.write(sys.stdout.fileno(), _READY)
    if hasattr(os, "nice"):
        os.nice(5)
    arrivals: queue.Queue[object] = queue.Queue(1)
    threading.Thread(target=_read_into, args=(arrivals,), daemon=True).start()
    settings = arrivals.get()
    if not isinstance(settings, tuple):
        return
    painter, pace = Painter(*settings), pygame.time.Clock()
    pygame.display.set_caption(f"sc2agents: {settings[1]}")
    while not any(event.type == pygame.QUIT for event in pygame.event.get()):
        pace.tick(_STEPS_PER_SECOND)
        with contextlib.suppress(queue.Empty):
            if not isinstance(moment := arrivals.get_nowait(), Moment):
                return
            picture = painter.paint(moment)
            screen = pygame.display.get_surface() or pygame.display.set_mode(picture.size)
            screen.blit(pygame.image.frombytes(picture.tobytes(), picture.size, "RGB"), (0, 0))
            pygame.display.flip()


def _read_into(arrivals: "queue.Queue[object]") -> None:
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            arrivals.put(pickle.load(sys.stdin.buffer))
    arrivals.put(None)


if __name__ == "__main__":
    _run_window()
    os._exit(0)  # The reader may be holding standard input, which a normal exit would wait for.
