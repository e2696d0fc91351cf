"""Runs the manual's examples, with training cut to one update.

A page's Python blocks run in order, in one namespace. A block with a title is written to a file of
that name. A comment `<!-- not run: why -->` on the line before a block leaves it out.
"""

import re
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest

import sc2agents
from sc2agents.cli.main import COMMANDS, main
from tests.helpers import ROOT, slow_but

PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r'^(<!-- not run: [^\n]*\n)?```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.M | re.S)
COMMAND = re.compile(r"(?:^|&& )(?:python run_agents\.py|sc2agents) (.*)", re.M)
# These need a run to be there, a game or a cluster, or would start several runs.
NO_DRY_RUN = {"resume", "backend", "race", "opponent", "ray_address", "seeds"}


class Block(NamedTuple):
    language: str
    title: str
    text: str


def blocks_of(page):
    found = BLOCK.findall(PAGES[page].read_text("utf-8"))
    return [Block(*parts) for not_run, *parts in found if not not_run]


def commands_of(page):
    """The arguments of each of our commands in the page's shell blocks."""
    shell = "".join(block.text for block in blocks_of(page) if block.language == "sh")
    return [shlex.split(line, comments=True) for line in COMMAND.findall(shell.replace("\\\n", ""))]


def parsed(arguments):
    name, *rest = arguments if arguments[0] in COMMANDS else ["train", *arguments]
    return name, COMMANDS[name].parse(name, rest)[1]


@pytest.fixture
def as_a_reader(page, monkeypatch):
    """In a folder with the page's files and the example maps."""
    Path("maps").symlink_to(ROOT / "maps")
    for block in blocks_of(page):
        if block.title:
            Path(block.title).write_text(block.text)
    monkeypatch.syspath_prepend(Path.cwd())
    yield
    sys.modules.pop("my_net", None)


@pytest.fixture
def briefly(monkeypatch, without_xla):
    learn = sc2agents.Algorithm.learn

    def learn_once(self, timesteps=0, callbacks=(), *, minutes=0):
        return learn(self, self.counters.steps + 1, callbacks)

    monkeypatch.setattr(sc2agents.Algorithm, "learn", learn_once)


WITH_PYTHON = [page for page in PAGES if any(b.language == "python" for b in blocks_of(page))]


@pytest.mark.parametrize(
    "page",
    slow_but(set(WITH_PYTHON) - {"extending", "exporting", "python", "tutorial"}, WITH_PYTHON),
)
def test_the_python_examples_run(page, as_a_reader, briefly, request):
    namespace = {"__name__": "__main__"}
    for block in blocks_of(page):
        lacks_sb3 = "sb3_contrib" in block.text and not find_spec("sb3_contrib")
        if block.language == "python" and not lacks_sb3:
            if "SC2Env" in block.text:
                request.getfixturevalue("protocol_server")
            exec(compile(block.text, f"an example in {page}.md", "exec"), namespace)
    assert len(namespace) > 1


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)])
def test_the_commands_have_real_flags_and_their_runs_resolve(page, as_a_reader):
    for arguments in commands_of(page):
        if "--help" not in arguments:
            name, flags = parsed(arguments)
            is_editors_map = flags.get("map", "").endswith(".SC2Map")
            if name == "train" and NO_DRY_RUN.isdisjoint(flags) and not is_editors_map:
                assert main([*arguments, "--dry_run"]) == 0, arguments


@pytest.mark.slow
@pytest.mark.parametrize("page", ["tutorial", "scenarios", "smac"])
def test_the_commands_run_in_order(page, as_a_reader, briefly, monkeypatch):
    monkeypatch.setattr("webbrowser.open", print)
    for arguments in commands_of(page):
        few_episodes = ["--episodes", "2"] if parsed(arguments)[0] in ("train", "eval") else []
        assert main([*arguments, *few_episodes]) == 0, arguments
