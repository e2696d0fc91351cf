"""Workers wherever they run, and the rule for replacing one that is lost.

A job is a generator. It yields a first reply when it is ready, and then one for each request.
"""

import traceback
from collections import Counter
from collections.abc import Callable, Generator
from typing import Any, Protocol

from sc2agents.errors import GameError, LaunchError, UsageError, warn

Job = Generator[Any, Any, None]
JobMaker = Callable[[], Job]
START_SECONDS = 1200.0  # For three launches, of which PySC2 allows each 360.
MOST_FAILURES = 4


class WorkerLostError(GameError):
    """It died, raised, hung or sent garbage. The others are still at work."""

    def __init__(self, row: int, what: str) -> None:
        super().__init__(f"Worker {row} {what}")
        self.row = row


class WorkerGroup(Protocol):
    """Waiting for a reply never outlasts its deadline: it raises `WorkerLostError` instead."""

    def send(self, row: int, request: Any, timeout: float | None = None) -> None: ...

    def reply(self, row: int) -> Any: ...

    def next_reply(self) -> tuple[int, Any]:
        """From whichever worker answers first."""
        ...

    def share(self, request: Any) -> Any:
        """A stand-in to send in its place, where that spares copies."""
        ...

    def replace(self, row: int, job: JobMaker) -> None: ...

    def close(self) -> None: ...


def answer(job: Job, request: Any) -> tuple[str, Any]:
    """The worker's side of one exchange."""
    try:
        return "ok", job.send(request)
    except (UsageError, LaunchError) as error:  # Another try would end the same way.
        return "fatal", error
    except GameError as error:
        return "failed", str(error)
    except Exception:
        return "failed", traceback.format_exc().strip()


def opened(row: int, status: str, result: Any) -> Any:
    """Our side of it."""
    if status == "fatal":
        raise result
    if status != "ok":
        raise WorkerLostError(row, f"failed:\n{result}")
    return result


class Recovery:
    """A worker may fail any number of times, as long as it finishes episodes in between."""

    def __init__(self) -> None:
        self._in_a_row = Counter[int]()
        self.count = 0

    def allow(self, error: WorkerLostError) -> None:
        self._in_a_row[error.row] += 1
        self.count += 1
        if self._in_a_row[error.row] >= MOST_FAILURES:
            raise GameError(
                f"A worker failed {MOST_FAILURES} times without finishing an episode. "
                f"The last time: {error}"
            ) from None
        warn(f"{error}\nStarting another. Its unfinished episodes do not count.")

    def forgive(self, row: int) -> None:
        del self._in_a_row[row]
