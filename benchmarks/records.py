"""Keeps each result as it comes, and rewrites the table that shows it in the docs."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent


class Results:
    """One JSON file per result, so that benchmarks can run side by side and be continued."""

    def __init__(self, benchmark: str) -> None:
        self.folder = ROOT / "benchmarks" / "results" / benchmark

    def get(self, name: str) -> Any:
        path = self.folder / f"{name}.json"
        return json.loads(path.read_text("utf-8")) if path.exists() else None

    def keep(self, name: str, result: Any) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / f"{name}.json").write_text(json.dumps(result, indent=1) + "\n", "utf-8")


def write_table(page: str, name: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Returns a Markdown table, and puts it between `<!-- name -->` and `<!-- /name -->` in a page.

    A page without those markers is left alone: the docs show only some of the tables.
    """
    lines = [header, ["---"] * len(header), *rows]
    table = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    path = ROOT / "docs" / page
    between = re.compile(f"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)", re.DOTALL)
    path.write_text(between.sub(lambda _: table, path.read_text("utf-8")), "utf-8")
    return table
