"""The `doctor` command."""

from sc2agents.cli.command import Command
from sc2agents.errors import GameError
from sc2agents.training.doctor import FAILED, examine


def _run() -> None:
    failures = 0
    for verdict, subject, text in examine():
        print(f"{verdict:<7}{subject:<10} {text}", flush=True)
        failures += verdict == FAILED
    if failures:
        raise GameError(f"{failures} of the checks failed. Each says what to do.")


COMMAND = Command("Check the libraries, the game, its maps and this machine.", {}, _run)
