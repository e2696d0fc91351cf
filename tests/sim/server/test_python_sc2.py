"""Unmodified python-sc2 launches the installed executable.

It and PySC2 each bring a copy of the modules `s2clientprotocol`, and the one installed last wins.
"""

import json
import os
from pathlib import Path

import pytest

from tests.helpers import run_python
from tests.sim.server.client import SKIRMISH

VARIABLE = "SC2AGENTS_PYTHON_SC2"  # A folder with burnysc2 and pys2clientprotocol; see .ci/run.
BOTS = Path(__file__).with_name("bots.py")
DECOY = '[[groups]]\ntype = "Decoy"\nowner = "enemy"\nat = [18.5, 2.5]\n'

pytestmark = [
    pytest.mark.skipif(not os.environ.get(VARIABLE), reason=f"{VARIABLE} is not set"),
    pytest.mark.usefixtures("protocol_server"),
]


@pytest.fixture
def installed_last(monkeypatch):
    """The server inherits the path, so it gets python-sc2's copy too."""
    monkeypatch.setenv("PYTHONPATH", os.environ[VARIABLE], prepend=os.pathsep)


@pytest.fixture
def installed_first(monkeypatch, tmp_path):
    (tmp_path / "sc2").symlink_to(Path(os.environ[VARIABLE], "sc2"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


def play(bot, played, *launcher, **options):
    result = run_python(*launcher, BOTS, bot, played, json.dumps(options))
    assert not result.stderr
    return json.loads(result.stdout)


@pytest.mark.slow
@pytest.mark.usefixtures("installed_last")
def test_a_bot_builds_a_base_and_trains_marines():
    seen = play("Builder", "BuildMarines", game_time_limit=200)
    assert (seen["result"], seen["chat"], seen["Barracks"]) == ("Tie", 1, 2)
    assert seen["score"] >= 8


@pytest.mark.usefixtures("installed_first")
def test_a_bot_wins_a_scenario_file_and_compat_mends_the_other_order_of_installing(tmp_path):
    (scenario := tmp_path / "skirmish.toml").write_text(SKIRMISH + DECOY)
    seen = play("Fighter", scenario, "-m", "sc2agents.compat")
    assert (seen["result"], seen["destroyed"]) == ("Victory", 1)
    assert (seen["name"], seen["ramps"]) == ("Guard", 1)
    assert seen["detour"] > 5
    assert abs(seen["height"]) < 0.1


@pytest.mark.slow
@pytest.mark.usefixtures("installed_last")
def test_a_bot_plays_in_real_time_and_may_ask_for_a_replay(tmp_path):
    replay = tmp_path / "game.SC2Replay"
    options = {"realtime": True, "game_time_limit": 10, "save_replay_as": str(replay)}
    seen = play("Runner", "MoveToBeacon", **options)
    assert seen["score"] >= 1
    assert "no replay" in replay.read_text()


@pytest.mark.slow
@pytest.mark.usefixtures("installed_last")
def test_pysc2_runs_on_python_sc2s_copy_of_the_protocol():
    flags = ["--map", "DefeatRoaches", "--max_episodes", 1, "--step_mul", 64]
    assert (
        "Episode 1 finished"
        in run_python("-m", "sc2agents.compat", "pysc2.bin.agent", *flags).stderr
    )
