"""The light install is the same package, without the libraries that only our learners need."""

import subprocess
import sys
import tomllib

from packaging.requirements import Requirement

from tests.helpers import ROOT

LEFT_OUT = {"keras", "matplotlib", "pysc2", "rich", "scipy", "tensorboard", "tensorflow"}
FULL, LIGHT = (
    tomllib.loads((folder / "pyproject.toml").read_text()) for folder in (ROOT, ROOT / "light")
)
WITHOUT_THEM = f"""
import sys

class Absent:
    def find_spec(self, name, path, target=None):
        if name in {(LEFT_OUT | {"pygame"}) - {"pysc2"}}:
            raise ModuleNotFoundError(f"No module named {{name!r}}", name=name)

sys.meta_path.insert(0, Absent())
import gymnasium, sc2agents, sc2agents.sim.server.session, sc2agents.smac
from sc2agents.cli.main import main

gymnasium.make("sc2agents/MoveToBeacon-v0").reset(seed=0)
sc2agents.smac.parallel_env("3m").reset(seed=0)
assert main("eval --map 3m --agent scripted --save_replay --replay_dir kept".split()) == 0
assert main(["watch", *map(str, __import__("pathlib").Path("kept").glob("*")), "--out=a.html"]) == 0
assert main(["--map", "3m"]) == 2
sc2agents.PPO
"""


def test_both_projects_ask_for_the_same_releases_and_ship_the_same_files():
    full = [
        *FULL["project"]["dependencies"],
        *FULL["project"]["optional-dependencies"]["pettingzoo"],
    ]
    kept = {line for line in full if Requirement(line).name not in LEFT_OUT}
    assert set(LIGHT["project"]["dependencies"]) == kept | {"portpicker>=1.2,<2"}  # PySC2's.
    for key in "requires-python", "scripts":
        assert LIGHT["project"][key] == FULL["project"][key]
    assert LIGHT["tool"]["setuptools"]["package-data"] == FULL["tool"]["setuptools"]["package-data"]


def test_envs_and_the_viewer_work_without_them_and_training_says_what_to_install(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    command = [sys.executable, "-c", WITHOUT_THEM]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    (tensorflow,) = (each for each in FULL["project"]["dependencies"] if "tensorflow" in each)
    advice = f'This needs tensorflow, which is not installed. Run: pip install "{tensorflow}"'
    assert f"\nError: {advice}" in f"\n{result.stderr}", result.stderr
    assert f"MissingLibraryError: {advice}" in result.stderr
    assert (tmp_path / "a.html").exists()
    assert not (tmp_path / "runs").exists()
