"""Programs that were written for the packages `smac` and `smacv2`, run unmodified."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from sc2agents.smac import MAP_NAMES, StarCraft2Env, get_map_params
from sc2agents.smac.getters import Direction
from tests.helpers import ROOT

PROGRAM = """
import collections, json, multiprocessing, sys
from smac.env import MultiAgentEnv, StarCraft2Env
from smac.env.starcraft2.maps import get_map_params, smac_maps
from smacv2.env.starcraft2.wrapper import StarCraftCapabilityEnvWrapper
from own.copy import StarCraft2Env as OwnCopy

def is_customized():
    is_replaced = OwnCopy is StarCraft2Env and issubclass(OwnCopy, MultiAgentEnv)
    return is_replaced and hasattr(collections, "Mapping")

def first_state(results):
    env = StarCraftCapabilityEnvWrapper(map_name="terran_5_vs_5", seed=1)
    results.put((env.reset()[1].tolist(), is_customized()))

if __name__ == "__main__":
    smac_maps.map_param_registry["3m"]["limit"] = 7
    states = []
    for method in "fork", "fork", "spawn":
        context = multiprocessing.get_context(method)
        results = context.Queue()
        worker = context.Process(target=first_state, args=(results,))
        worker.start()
        states.append(results.get(timeout=120))
        worker.join()
    print(json.dumps({
        "arguments": sys.argv[1:],
        "limit": StarCraft2Env(map_name="3m").get_env_info()["episode_limit"],
        "n_agents": get_map_params("MMM2")["n_agents"],
        "is_customized": [is_customized(), *(each for _, each in states)],
        "teams": len({tuple(state) for state, _ in states}),
    }))
"""
# As a program with its own copy of SMAC's env launches the game.
THROUGH_PYSC2 = """
from smac.env.starcraft2.maps import get_map_params
from pysc2 import maps, run_configs
print(run_configs.get().map_data(maps.get("2s3z").path).decode())
"""


def run_on_simulator(folder, *arguments):
    command = [sys.executable, "-m", "sc2agents.smac", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)


@pytest.fixture(autouse=True)
def _from_this_checkout(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


def test_a_program_and_its_workers_get_our_classes(tmp_path):
    (tmp_path / "src/own").mkdir(parents=True)
    (tmp_path / "src/own/copy.py").write_text("StarCraft2Env = None")
    (tmp_path / "src/main.py").write_text(PROGRAM)
    result = run_on_simulator(tmp_path, "--replace", "src/own/copy.py", "src/main.py", "--x=1")
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == {
        "arguments": ["--x=1"],
        "limit": 7,
        "n_agents": 10,
        "is_customized": [True] * 4,
        "teams": 3,  # Though all three workers had one seed.
    }
    assert "simulator" in result.stderr


def test_a_program_that_launches_the_game_finds_the_simulator_and_is_told_of_the_faster_way(
    tmp_path,
):
    (tmp_path / "main.py").write_text(THROUGH_PYSC2)
    result = run_on_simulator(tmp_path, "main.py")
    assert "SMAC's 2s3z" in result.stdout, result.stderr
    assert "--replace" in result.stderr


def test_a_python_that_the_program_starts_still_runs_its_own_sitecustomize(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('own')")
    program = "import subprocess, sys; subprocess.run([sys.executable, '-c', ''])"
    (tmp_path / "main.py").write_text(program)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT), str(tmp_path)]))
    assert run_on_simulator(tmp_path, "main.py").stdout.split() == ["own", "own"]


def test_a_file_to_replace_that_is_not_there_is_named(tmp_path):
    result = run_on_simulator(tmp_path, "--replace", "gone.py", "main.py")
    assert result.returncode == 1
    assert "there is no file gone.py" in result.stderr


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("MMM2", (10, 12, 180, "T", "T", 3, "MMM")),
        ("2s_vs_1sc", (2, 1, 300, "P", "Z", 0, "stalkers")),
        ("1c3s5z", (9, 9, 180, "P", "P", 3, "colossi_stalkers_zealots")),
        ("bane_vs_bane", (24, 24, 200, "Z", "Z", 2, "bane")),
        ("10gen_zerg", (10, 10, 200, "Z", "Z", 3, "zerg_gen")),
    ],
)
def test_map_params_are_those_of_smacs_registry(name, params):
    keys = "n_agents", "n_enemies", "limit", "a_race", "b_race", "unit_type_bits", "map_type"
    assert get_map_params(name) == dict(zip(keys, params, strict=True))


def test_each_of_smacs_maps_has_a_map_type():
    assert "custom" not in {get_map_params(name)["map_type"] for name in MAP_NAMES}


@pytest.mark.parametrize(
    "shaped",
    [np.array, lambda row: np.array(row, np.float32)[:, None], lambda row: [[n] for n in row]],
)
def test_actions_may_be_a_row_or_a_column(shaped):
    env = StarCraft2Env("3m", seed=0)
    env.reset()
    env.step(shaped([1, 2, 4]))
    assert env.last_action.argmax(axis=1).tolist() == [1, 2, 4]


def test_what_forks_read_follows_the_battle():
    env = StarCraft2Env("MMM", seed=0)
    env.reset()
    types = [unit.unit_type for unit in env.agents.values()]
    assert (env.map_type, types.count(env.medivac_id), types.count(env.marine_id)) == ("MMM", 1, 7)
    assert env.zealot_id == 0
    steps, ended = 0, False
    while not ended:  # They walk north to the edge, and never shoot.
        masks = env.get_avail_actions()
        for unit, mask in zip(env.agents.values(), masks, strict=True):
            if unit.health:
                assert [env.can_move(unit, way) for way in Direction] == mask[2:6]
        _, ended, _ = env.step([2 if mask[2] else mask.index(1) for mask in masks])
        steps += 1
        assert env.death_tracker_ally.tolist() == [not unit.health for unit in env.agents.values()]
    assert (env.win_counted, env.defeat_counted) == (False, steps < env.episode_limit)
    assert (env._total_steps, env._episode_count) == (steps, 1)
    env.reset()
    assert (env.defeat_counted, env.death_tracker_ally.sum()) == (False, 0)
