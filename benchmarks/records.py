"""Keeps each result as it comes, and rewrites the table that shows it in the docs."""

import fcntl
import json
import re
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from sc2agents.files import replacing

ROOT = Path(__file__).parent.parent
RUNS = ROOT / "runs" / "benchmarks"  # For the run folders that are kept.
ALL = "--all"


class Results:
    """One JSON file per result, so that benchmarks can run side by side and be continued."""

    def __init__(self, benchmark: str) -> None:
        self.folder = ROOT / "benchmarks" / "results" / benchmark

    def get(self, name: str) -> Any:
        path = self.folder / f"{name}.json"
        return json.loads(path.read_text("utf-8")) if path.exists() else None

    def keep(self, name: str, result: Any) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with replacing(self.folder / f"{name}.json") as file:
            file.write(f"{json.dumps(result, indent=1)}\n".encode())

    def measure(
        self, names: Collection[str], measure: Callable[[str], Any], arguments: Sequence[str]
    ) -> None:
        """Keeps `measure(name)` for the names among `arguments`, or with `--all` for every name.

        With no arguments, it does so for those that have no result yet.
        """
        if set(arguments) - {*names, ALL}:
            sys.exit(f"Give {ALL}, or any of: {', '.join(names)}.")
        lacking = [name for name in names if not self.get(name)]
        for name in names if ALL in arguments else arguments or lacking:
            print(f"Measuring {name}.", flush=True)
            self.keep(name, measure(name))


def write_table(page: str, name: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Returns a Markdown table, and puts it in a page, from `<!-- name -->` to `<!-- /name -->`."""
    lines = [header, ["---"] * len(header), *rows]
    table = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    between = re.compile(f"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)", re.DOTALL)
    with (ROOT / "docs" / page).open("r+", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # Another benchmark may be writing to the same page.
        text, places = between.subn(lambda _: table, file.read())
        assert places == 1, f"{page} has no place for the table {name}"
        file.seek(0)
        file.write(text)
        file.truncate()
    return table
