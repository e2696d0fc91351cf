"""Files that releases wrote. Every later release must open them, so add samples but change none."""

import json
import zipfile
from pathlib import Path

import pytest

from sc2agents import evaluate, train
from sc2agents.cli.main import main
from sc2agents.envs.sc2.maps import has_enemies
from sc2agents.evaluation.recordings import Recording
from sc2agents.migrations import upgrade_run
from sc2agents.run.checkpoint import RunFolder
from sc2agents.sim import RULES_VERSION
from sc2agents.sim.scenarios import load_scenario
from tests.helpers import read_csv, resolved, slow_but

SAMPLES = Path(__file__).parent / "samples"
RUNS = sorted(path.stem for path in SAMPLES.glob("run-*.zip"))
SLOW = ("run-1-orders", "run-1-self-play")


def unpacked(name, path):
    with zipfile.ZipFile(SAMPLES / f"{name}.zip") as archive:
        archive.extractall(path)
    return RunFolder(path)


@pytest.mark.parametrize("name", RUNS)
def test_a_runs_options_are_read_as_they_were_and_still_repeat_it(name, tmp_path, monkeypatch):
    monkeypatch.chdir(SAMPLES)  # One of them names a scenario there.
    folder = unpacked(name, tmp_path)
    stored = json.loads(folder.config.read_text())["options"]
    options = folder.load("latest").experiment.options
    assert options["num_envs"] == stored["num_agents"]
    shared = options.keys() & stored.keys()
    assert {key: options[key] for key in shared} == {key: stored[key] for key in shared}
    assert stored.keys() - shared <= {"num_agents", "script"}
    stored["init_from"] = ""  # A pretrained agent may since have been replaced.
    repeated, same = resolved(**stored).options, shared - {"map"}  # A file's path becomes absolute.
    assert {key: repeated[key] for key in same} == {key: stored[key] for key in same}


def test_the_path_of_one_of_our_classes_becomes_its_name():
    options = {"algorithm": "sc2agents.algorithms.teams.q_learning.QMIX", "teacher": "none"}
    stored = {"format": 1, "options": options | {"num_agents": 2, "imitation_weight": 0}}
    assert upgrade_run(stored)["options"]["algorithm"] == "qmix"


@pytest.mark.parametrize("name", slow_but({*RUNS} - {*SLOW}, RUNS))
def test_a_run_folder_plays_plots_and_resumes(name, tmp_path, request):
    if name != "run-1-gymnasium":  # Its scores were drawn under XLA, which has another generator.
        request.getfixturevalue("without_xla")
    folder = unpacked(name, tmp_path)
    stored, rows = folder.load("latest"), read_csv(folder.progress)
    then, game_map = folder.closing_evaluation(), stored.experiment.task.game_map
    now = evaluate(run_dir=tmp_path, episodes=then["episodes"], seed=stored.experiment.config.seed)
    assert len(now.scores) == len(then["scores"])
    # Later rules may move a battle's result.
    if then["rules_version"] in (None, RULES_VERSION) or not has_enemies(game_map):
        assert sorted(now.scores) == pytest.approx(sorted(then["scores"]))
    assert main(["plot", str(tmp_path), "--out", str(tmp_path / "plot.svg")]) == 0
    assert main(["compare", str(tmp_path)]) == 0
    steps = stored.state.counters.steps
    train(run_dir=tmp_path, resume=True, timesteps=steps + 1, episodes=1, save_replay=False)
    assert folder.load("latest").state.counters.updates == stored.state.counters.updates + 1
    assert read_csv(folder.progress)[:-1] == rows


def test_a_recording_opens(tmp_path):
    path = SAMPLES / "recording-1.sc2rec"
    recording = Recording.load(path)
    assert recording.map == "scenario-1.toml"
    assert recording.measure == "probability"
    assert len(recording) == 21
    for out in ("page.html", "film.gif"):
        assert main(["watch", str(path), "--out", str(tmp_path / out)]) == 0


def test_recordings_of_format_1_keep_a_teams_actions_and_an_agents_orders(tmp_path):
    paths = [SAMPLES / f"recording-1-{kind}.sc2rec" for kind in ("team", "orders")]
    team, orders = map(Recording.load, paths)
    moment = team.moments()[14]
    assert moment.order.splitlines()[::9] == ["Marauder 0: attack 2", "Medivac 9: heal 8"]
    assert moment.agents.actions[::9].tolist() == [6 + 2, 6 + 8]
    assert moment.agents.heals.nonzero()[0].tolist() == [9]
    assert orders.moments()[31].order == "move one Marine, 6 cells at 281 degrees"
    for out in ("page.html", "film.gif"):
        video = ["--seconds", "0.3"] * out.endswith("gif")
        assert main(["watch", *map(str, paths), "--out", str(tmp_path / out), *video]) == 0


def test_a_recording_of_format_2_opens(tmp_path):
    recording = Recording.load(path := SAMPLES / "recording-2-team.sc2rec")
    assert (recording.map, recording.outcome, recording.measure) == ("3m", "won", "probability")
    assert main(["watch", str(path), "--out", str(tmp_path / "page.html")]) == 0


def test_a_scenario_opens():
    scenario = load_scenario(SAMPLES / "scenario-1.toml")
    assert scenario.base == "DefeatRoaches"
    assert scenario.time_limit == 10
    assert scenario.numbers["roaches"] == 2
