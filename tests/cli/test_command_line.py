import itertools
import json
import shlex
import signal
import subprocess
import sys

import pytest

from sc2agents import UsageError, __version__
from sc2agents.cli import bench
from sc2agents.cli.main import COMMANDS, main
from sc2agents.run.checkpoint import Checkpoint
from tests.helpers import ROOT, read_csv, resolved, run_python, wait_until


def parsed(line):
    return COMMANDS["train"].parse("train", shlex.split(line))[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--map CollectMinerals", "Did you mean CollectMineralShards?"),
        ("--algorithm sarsa", "Choose from: a2c, ppo"),
        ("--num_envs 0", "from 1 to 4,096"),
        ("--lr fast", "--lr"),
        ("--resolution 3", "from 8 to 256"),
        ("--timestep 5", "Did you mean --timesteps?"),
        ("--backend sc2", "StarCraft II was not found"),
        ("--timesteps 1.5", "--timesteps"),
        ("--map ~no_such_user/x.toml", "~no_such_user"),
        (f"--run_dir {300 * 'r'}", "too long"),
        ("--preset sc2", "Did you mean sc2le?"),
        ("--resume", "give --run_dir"),
        ("--flagfile missing", "Cannot read the flag file"),
        ("trian", "Did you mean train?"),
        ("eval", "Give either --run_dir"),
        ("eval --run_dir .", "holds no checkpoint"),
        ("eval --map MoveToBeacon --agent no.Such", "Cannot import the agent"),
        ("eval --map MoveToBeacon --agent random --greedy", "only with --run_dir"),
        ("eval --map MoveToBeacon --agent pretraind", "Did you mean pretrained?"),
        ("--seeds 1,1", "different whole numbers"),
        ("--map Simple64", "needs the real game"),
        ("watch", "sc2agents watch FILE"),
        ("watch a.sc2rec --out a.avi", "must end in .html or .gif or .mp4"),
        ("watch a.sc2rec --width 300", "--width is for a video"),
        ("watch a.SC2Replay b.SC2Replay", "one .SC2Replay at a time"),
        ("plot .", "holds no progress.csv"),
        ("install_maps", "was not found"),
        ("install_sim", "--to DIR"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(
    line, message, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert main(line.split()) == 2
    output, (error,) = (text.splitlines() for text in capsys.readouterr())
    assert message in error
    assert not output
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "--algorithm=deepq --prioritized=True --dueling=False --timesteps=2000000 "
            "--exploration_fraction=0.3 --log=stdout",
            {"prioritized": True, "dueling": False, "exploration_fraction": 0.3, "log": "stdout"},
        ),
        (
            "--map=CollectMineralShards --algorithm=a2c --num_envs=2 --num_scripts=2 --nsteps=20",
            {"num_envs": 2, "num_scripts": 2, "nsteps": 20},
        ),
        ("--algorithm=acktr --num_cpu=16 --lr=0.0005", {"num_envs": 16, "lr": 0.0005}),
        ("--timesteps 1e6 --teacher none", {"timesteps": 10**6, "imitation_weight": 0}),
        ("--map ' movetobeacon ' --algorithm DQN", {"map": "MoveToBeacon", "algorithm": "deepq"}),
    ],
)
def test_command_lines_work_as_people_have_typed_them(line, expected):
    assert expected.items() <= resolved(**parsed(line)).options.items()


def test_a_flag_file_reads_the_same_however_it_was_saved(tmp_path):
    path = tmp_path / "my flags.txt"
    path.write_bytes("\ufeff--map MoveToBeacon \r\n\r\n# Why\r\n  --lr = 0.1\r\n--noar".encode())
    assert parsed(f"--flagfile '{path}' --lr 0.2") == {
        "map": "MoveToBeacon",
        "lr": 0.2,
        "ar": False,
    }


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('--replay_dir "my replays"', {"replay_dir": "my replays"}),
        ("--replay_dir='a # b'  # note", {"replay_dir": "a # b"}),
        ("--replay_dir my replays", {"replay_dir": "my replays"}),
        ("--replay_dir=out  # note", {"replay_dir": "out"}),
        ("--replay_dir out --seed 5", {"replay_dir": "out", "seed": 5}),
        (r"--replay_dir C:\new\take#2", {"replay_dir": r"C:\new\take#2"}),
        ("--replay_dir Bob's", {"replay_dir": "Bob's"}),
        ("--stop_score -3 --noar", {"stop_score": -3, "ar": False}),
        ("--seed\n5", {"seed": 5}),
    ],
)
def test_a_flag_files_line_means_what_it_says(line, expected, tmp_path):
    (path := tmp_path / "flags").write_text(line)
    assert parsed(f"--flagfile {path}") == expected


def test_a_flag_files_unclear_line_is_named(tmp_path):
    (path := tmp_path / "flags").write_text('--seed 1\n--replay_dir "my replays')
    with pytest.raises(UsageError, match="flags, line 2"):
        parsed(f"--flagfile {path}")


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"sc2agents {__version__}\n"


@pytest.mark.slow
def test_eval_json_prints_one_object_and_nothing_else():
    line = (
        "eval --map movetobeacon --agent pysc2.agents.random_agent.RandomAgent --episodes 1 --json"
    )
    result = json.loads(run_python("run_agents.py", *line.split()).stdout)
    assert {"map": "MoveToBeacon", "game": "simulator", "episodes": 1}.items() <= result.items()
    assert [result["mean"], result["min"], result["max"]] == result["scores"] * 3


@pytest.mark.slow
def test_bench_measures_both_backends_and_finds_the_server_among_its_processes():
    figures = dict(itertools.islice(bench.backends(0.01), 4))  # The first map's.
    assert figures["MoveToBeacon: server's CPU time over PySC2's"] > 0
    assert all(figure > 0 for figure in figures.values())


@pytest.mark.slow
def test_bench_measures_its_scaling(capsys):
    assert main(["bench", "--only", "scaling", "--seconds", "0.01", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert len(figures) == 3
    assert all(figure > 0 for figure in figures.values())


@pytest.mark.slow
def test_the_title_command_trains_through_pysc2_processes_saves_on_ctrl_c_and_resumes(
    tmp_path, monkeypatch
):
    game, run = tmp_path / "game", tmp_path / "run"
    assert (
        f"export SC2PATH={game}" in run_python("run_agents.py", "install_sim", "--to", game).stdout
    )
    monkeypatch.setenv("SC2PATH", str(game))
    line = "--map CollectMineralShards --algorithm a2c --backend sc2 --num_envs 1"
    line += " --resolution 8 --step_mul 96"
    command = [sys.executable, "-m", "tests.without_xla", *line.split(), "--run_dir", run]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            progress = run / "progress.csv"
            wait_until(
                lambda: process.poll() is not None or (progress.exists() and read_csv(progress)),
                300,
            )
            process.send_signal(signal.SIGINT)
            output = process.communicate(timeout=120)[0]
        finally:
            process.kill()
    steps = Checkpoint.load(run / "latest.npz").state.counters.steps
    assert process.returncode == 130
    assert "the simulator through PySC2" in output
    assert f"Stopped and saved at {steps:,} steps" in output
    again = shlex.split(output.splitlines()[-1])[2:]
    output = run_python(
        "-m",
        "tests.without_xla",
        *again,
        "--replay_dir",
        tmp_path,
        "--timesteps",
        steps + 1,
        "--episodes",
        1,
    ).stdout
    assert "CollectMineralShards (simulator): score" in output
    assert "run_agents.py eval --run_dir" in output
    assert f"run_agents.py watch {next(tmp_path.glob('*.sc2rec'))}" in output
    assert Checkpoint.load(run / "latest.npz").state.counters.steps == steps + 32
