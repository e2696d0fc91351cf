"""Files that releases wrote. Every later release must open them, so add samples but change none."""

import json
import zipfile
from pathlib import Path

import pytest

from sc2agents import evaluate, train
from sc2agents.cli.main import main
from sc2agents.evaluation.recordings import Recording
from sc2agents.experiment.run_folder import RunFolder
from sc2agents.sim.scenarios import load_scenario
from tests.helpers import read_csv

SAMPLES = Path(__file__).parent / "samples"


@pytest.mark.usefixtures("without_xla")
@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("run-*.zip")), ids=lambda path: path.stem)
def test_a_run_folder_plays_plots_and_resumes(sample, tmp_path):
    with zipfile.ZipFile(sample) as archive:
        archive.extractall(tmp_path)
    folder = RunFolder(tmp_path)
    stored, rows = folder.load("latest"), read_csv(folder.progress)
    then = json.loads(folder.evaluation.read_text())
    now = evaluate(run_dir=tmp_path, episodes=then["episodes"], seed=stored.experiment.config.seed)
    assert list(now.scores) == then["scores"]
    assert main(["plot", str(tmp_path), "--out", str(tmp_path / "plot.svg")]) == 0
    train(
        run_dir=tmp_path,
        resume=True,
        timesteps=stored.state.counters.steps + 1,
        episodes=1,
        save_replay=False,
    )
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


def test_a_scenario_opens():
    scenario = load_scenario(SAMPLES / "scenario-1.toml")
    assert scenario.base == "DefeatRoaches"
    assert scenario.time_limit == 10
    assert scenario.numbers["roaches"] == 2
