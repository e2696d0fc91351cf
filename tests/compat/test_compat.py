import subprocess
import sys

import pytest

from tests.helpers import ROOT, run_python


def test_one_import_makes_pysc2_load_and_leaves_the_standard_library_alone():
    program = (
        "import random; shuffle = random.shuffle; import sc2agents.compat; "
        "from pysc2.env import sc2_env; from s2protocol import versions; versions.latest(); "
        "from s2clientprotocol import sc2api_pb2 as api; "
        "print(random.shuffle is shuffle, api.Request(step={'count': 8}).step.count)"
    )
    assert run_python("-c", program).stdout == "True 8\n"


@pytest.mark.usefixtures("protocol_door")
def test_pysc2s_own_program_plays_the_simulator_with_its_window():
    agent = "pysc2.agents.scripted_agent.MoveToBeacon"
    flags = ["--map", "MoveToBeacon", "--agent", agent, "--max_episodes", 1, "--nosave_replay"]
    log = run_python("-m", "sc2agents.compat", "pysc2.bin.agent", *flags).stderr
    assert "Episode 1 finished after 1920 game steps" in log
    assert "Traceback" not in log


@pytest.mark.usefixtures("protocol_door")
@pytest.mark.parametrize("module", ["easy_scripted_test", "step_mul_override_test"])
def test_pysc2s_own_tests_pass_unmodified(module):
    log = run_python("-m", "sc2agents.compat", f"pysc2.tests.{module}").stderr
    assert "OK" in log.splitlines()  # Not always the last line: Python may log as it exits.


def test_pysc2s_video_writer_loads_only_when_it_is_used():
    program = (
        "import sys, sc2agents.compat; from pysc2.env import sc2_env; "
        "from pysc2.lib import video_writer; print('scipy' in sys.modules, end=' '); "
        "print(video_writer.VideoWriter.__name__)"
    )
    assert run_python("-c", program).stdout == "False VideoWriter\n"


def test_an_unknown_module_is_named():
    command = [sys.executable, "-m", "sc2agents.compat", "pysc2.bin.agnet"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("No module named 'pysc2.bin.agnet'")
