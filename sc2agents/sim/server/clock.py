"""Real-time mode. Nobody can tell whether a game runs between requests, so it only catches up."""

import time

from sc2agents.sim.single import SingleGame

LOOPS_PER_REAL_SECOND = 22.4  # The game's speed "Faster".


class Clock:
    """Stands still until the client first looks, so that its start-up costs it no game time."""

    def __init__(self, games: SingleGame) -> None:
        self._games = games
        self._time_of_loop_zero: float | None = None

    def stop(self) -> None:
        self._time_of_loop_zero = None

    def catch_up(self) -> None:
        games = self._games
        if self._time_of_loop_zero is not None and not games.over[0]:
            due = int((time.monotonic() - self._time_of_loop_zero) * LOOPS_PER_REAL_SECOND)
            games.advance(max(due - int(games.loops[0]), 0))

    def run_until(self, loop: int) -> None:
        """Or until the episode ends."""
        games = self._games
        if self._time_of_loop_zero is None:
            self._time_of_loop_zero = time.monotonic() - games.loops[0] / LOOPS_PER_REAL_SECOND
        while games.loops[0] < loop and not games.over[0]:
            next_loop = self._time_of_loop_zero + (games.loops[0] + 1) / LOOPS_PER_REAL_SECOND
            time.sleep(max(next_loop - time.monotonic(), 0))
            games.advance(1)
