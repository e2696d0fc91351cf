import os
import subprocess
import sys

import pytest

from sc2agents.compat.__main__ import main
from tests.helpers import ROOT, run_python


def test_one_import_makes_pysc2_load_and_leaves_the_standard_library_alone():
    program = (
        "import random; shuffle = random.shuffle; import sc2agents.compat; "
        "from pysc2.env import sc2_env; from s2protocol import versions; versions.latest(); "
        "from s2clientprotocol import sc2api_pb2 as api; "
        "print(random.shuffle is shuffle, api.Request(step={'count': 8}).step.count); "
        "import sys; from pysc2.lib import video_writer; "  # It loads SciPy only when it is used.
        "print('scipy' in sys.modules, video_writer.VideoWriter.__name__)"
    )
    assert run_python("-c", program).stdout == "True 8\nFalse VideoWriter\n"


@pytest.mark.usefixtures("protocol_server")
def test_pysc2s_own_program_plays_with_its_defaults_and_is_told_that_there_is_no_replay():
    agent = "pysc2.agents.scripted_agent.MoveToBeacon"
    flags = ["--map", "MoveToBeacon", "--agent", agent, "--max_episodes", 1, "--step_mul", 192]
    log = run_python("-m", "sc2agents.compat", "pysc2.bin.agent", *flags).stderr
    assert "Episode 1 finished after 1920 game steps" in log
    assert log.count("There is no replay") == 1
    assert "Traceback" not in log


@pytest.mark.usefixtures("protocol_server")
@pytest.mark.slow
def test_pysc2s_program_for_people_opens_with_its_defaults():
    flags = ["--map", "MoveToBeacon", "--max_game_steps", 5]  # It asks for cropping and RGB.
    result = run_python("-m", "sc2agents.compat", "pysc2.bin.play", *flags)
    assert "for 5 steps" in result.stdout
    assert "Traceback" not in result.stderr


@pytest.mark.usefixtures("protocol_server")
@pytest.mark.slow
@pytest.mark.parametrize("module", ["easy_scripted_test", "step_mul_override_test"])
def test_pysc2s_own_tests_pass_unmodified(module):
    log = run_python("-m", "sc2agents.compat", f"pysc2.tests.{module}").stderr
    assert "OK" in log.splitlines()  # Not always the last line: Python may log as it exits.


def compat(folder, *arguments):
    command = [sys.executable, "-m", "sc2agents.compat", *arguments]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_a_file_runs_once_as_main_with_its_arguments_and_neighbours(tmp_path):
    (folder := tmp_path / "my bots").mkdir()
    (folder / "neighbour.py").write_text("from s2clientprotocol import common_pb2")
    (folder / "job.py").write_text("import sys, neighbour; print(__name__, sys.argv); sys.exit(3)")
    result = compat(tmp_path, "my bots/job.py", "--map", "x")
    assert (result.returncode, result.stdout) == (3, "__main__ ['my bots/job.py', '--map', 'x']\n")


@pytest.fixture
def run_here(monkeypatch, tmp_path):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["compat", *arguments])
        main()

    monkeypatch.syspath_prepend(tmp_path)
    return run


def test_an_import_that_the_users_package_lacks_is_named(run_here, tmp_path):
    (tmp_path / "bots").mkdir()
    (tmp_path / "bots" / "__init__.py").write_text("import bots_dependency")
    with pytest.raises(ModuleNotFoundError, match="bots_dependency"):
        run_here("bots.play")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pysc2.bin.agnet"], "No module named 'pysc2.bin.agnet'"),
        (["-m", "pysc3.bin.agent"], "No module named 'pysc3.bin.agent'"),
        ([".agent"], "No module named '.agent'"),
        (["job.py"], "There is no file job.py"),
        ([], "Usage"),
    ],
)
def test_what_cannot_be_run_is_named(run_here, arguments, message):
    with pytest.raises(SystemExit, match=message):
        run_here(*arguments)
