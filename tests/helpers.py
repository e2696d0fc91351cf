import csv
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from sc2agents.algorithms.configs import CONFIGS, TeamConfig
from sc2agents.envs.interfaces import EnvOptions, make_interface
from sc2agents.envs.task import MapTask
from sc2agents.run.resolve import resolve
from sc2agents.sim.scenarios import load_scenario
from sc2agents.spec.minigames import MINI_GAMES

ROOT = Path(__file__).parent.parent
MAPS = list(MINI_GAMES)
TEAM_ALGORITHMS = [name for name, config in CONFIGS.items() if issubclass(config, TeamConfig)]
SINGLE_AGENT_ALGORITHMS = [name for name in CONFIGS if name not in TEAM_ALGORITHMS]


def open_map(name, seeds, backend="sim", **options):
    task = MapTask(load_scenario(name))
    interface = make_interface(task.game_map, **options)
    return task.open(EnvOptions(backend), interface, seeds, watched=False), interface


def first_observation(name, games=1, **options):
    env, interface = open_map(name, range(games), **options)
    with env:
        return env.reset(), interface


def assert_same(ours, theirs):
    assert ours.keys() == theirs.keys()
    for key in ours:
        np.testing.assert_array_equal(ours[key], theirs[key], err_msg=key, strict=True)


def write_scenario(folder, base, text=""):
    path = folder / "game.toml"
    path.write_text(f'base = "{base}"\n{text}\n')
    return str(path)


def run_python(*arguments, cwd=ROOT):
    result = subprocess.run(
        [sys.executable, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, timeout=400
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def run_alone(module, *arguments):
    """As a backstop, with only loopback to reach, where the system lets us have that."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    alone = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if (
        shutil.which("unshare")
        and not subprocess.run([*alone, "true"], capture_output=True).returncode
    ):
        command = alone + command
    result = subprocess.run(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=500
    )
    assert result.returncode == 0, result.stdout
    return result.stdout


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It never happened"
        time.sleep(0.05)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def probe(name):
    return f"tests.probes:{name}-v0"


def resolved(**options):
    return resolve(options).experiment


def learning(**options):
    """The algorithm that `train` would make. Use it in a `with`, which closes its games."""
    experiment = resolved(**{"seed": 1} | options)
    return experiment.make_algorithm(experiment.make_env())


def slow_but(quick, names):
    return [pytest.param(name, marks=[pytest.mark.slow] * (name not in quick)) for name in names]


def read_csv(path):
    with path.open() as file:
        return list(csv.DictReader(line for line in file if not line.startswith("#")))


def folder_contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
