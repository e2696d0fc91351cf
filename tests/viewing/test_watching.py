"""Recordings and replays of real episodes, and what a training run leaves to watch."""

import base64
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sc2agents import A2C, evaluate, make_env, train
from sc2agents.cli.main import main
from sc2agents.envs.interfaces import make_interface
from sc2agents.evaluation.recordings import Recording
from sc2agents.reporting.plots import draw_curves
from sc2agents.run.checkpoint import pretrained_path
from sc2agents.sim.scenarios import load_scenario
from sc2agents.spec.view import Moment, View
from sc2agents.viewing import client_replays
from sc2agents.viewing.scene import clicks_of
from tests.fake_game import BUILD, VERSION, replay_bytes, requests

SAMPLES = Path(__file__).parent.parent / "samples"
RECORDING = SAMPLES / "recording-1.sc2rec"


@pytest.mark.slow
def test_each_replay_is_the_games_own_bytes_from_a_game_created_for_it(fake_game, tmp_path, capsys):
    evaluate(
        map="MoveToBeacon",
        agent="scripted",
        episodes=2,
        save_replay=True,
        replay_dir=tmp_path / "out",
    )
    created, paths = requests(fake_game, "create_game"), list(tmp_path.glob("out/*.SC2Replay"))
    assert len(created) == len(paths) == 2
    assert not requests(fake_game, "restart_game")
    assert {path.read_bytes() for path in paths} == {
        replay_bytes(each["random_seed"]) for each in created
    }
    printed = capsys.readouterr().out
    for path in paths:
        beside = json.loads(path.with_suffix(".json").read_text())
        assert beside["game_version"] == VERSION
        assert beside["map_path"] == "mini_games/MoveToBeacon.SC2Map"
        assert Recording.load(path.with_suffix(".sc2rec")).game == VERSION
        assert str(path) in printed


@pytest.mark.usefixtures("protocol_server")
def test_both_backends_record_the_same_and_neither_makes_a_replay(tmp_path, capsys):
    for backend in ("sim", "sc2"):
        evaluate(
            map=SAMPLES / "scenario-1.toml",
            agent="scripted",
            backend=backend,
            save_replay=True,
            replay_dir=tmp_path,
        )
        assert "only the real game can make one" in capsys.readouterr().out
    first, second = sorted(
        map(Recording.load, tmp_path.iterdir()), key=lambda r: r.has_enemy_orders
    )
    assert first.outcome == second.outcome != ""
    units = second.arrays["units"]
    assert units["target"][units["alliance"] == 4].any()  # Which the protocol never tells.
    for name in ("target", "firing"):
        units[name][units["alliance"] == 4] = 0
    np.testing.assert_equal(first.arrays, second.arrays)
    attack = next(
        moment
        for moment in first.moments()
        if moment.action[0] == first.interface.actions.index("Attack_screen")
    )
    ((x, y),) = clicks_of(attack, first.interface)
    roaches = attack.view.units[attack.view.units["alliance"] == 4]
    assert np.hypot(roaches["x"] - x, roaches["y"] - y).min() < 0.6


def test_a_click_on_a_minimap_that_is_not_square_is_drawn_where_the_game_takes_it():
    interface = make_interface(load_scenario("FindAndDefeatZerglings"), resolution="32x48")
    action = np.zeros(len(interface.actions.sizes), np.int32)
    action[0] = interface.actions.index("move_camera")
    _, column, (width, height) = interface.actions.arguments["minimap"]
    action[column : column + 2] = width - 1, height - 1
    view = View(0, 0.0, (32, 32), (0, 64, 0, 64), np.zeros((64, 64), np.uint8), np.empty(0))
    corner = 64 - 32 / width, 32 / height
    assert clicks_of(Moment(view, action), interface) == [pytest.approx(corner)]


def test_a_replay_goes_to_the_installed_game_with_its_map(fake_game, tmp_path, monkeypatch):
    path = tmp_path / "a.SC2Replay"
    version = {"game_version": "4.10.0", "build_version": BUILD, "data_version": None}
    path.write_bytes(b"replay")
    assert (
        main(["watch", str(path)]) == 2
    )  # It is no archive, and only the game can make one that is.
    monkeypatch.setattr(client_replays, "_version_of", lambda *_: version)
    monkeypatch.setattr(client_replays, "_show", lambda _, controller: controller.step(1))
    assert main(["watch", str(path)]) == 0
    (sent,) = requests(fake_game, "start_replay")
    assert [base64.b64decode(sent[key]) for key in ("replay_data", "map_data")] == [
        b"replay",
        b"MPQ mini_games/MoveToBeacon",
    ]
    version["build_version"] = 99999
    assert main(["watch", str(path)]) == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cut.sc2rec", RECORDING.read_bytes()[:-200], "cut short"),
        ("empty.sc2rec", b"", "cut short"),
        ("best.npz", None, "another kind of archive"),
        ("a.SC2Replay", b"MPQ", "it is not installed here"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_watched_is_named(name, content, message, tmp_path, capsys):
    (tmp_path / name).write_bytes(
        pretrained_path("MoveToBeacon").read_bytes() if content is None else content
    )
    assert main(["watch", str(tmp_path / name)]) == 2
    assert message in capsys.readouterr().err
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.usefixtures("without_xla")
@pytest.mark.slow
def test_seeds_run_into_folders_that_plot_as_one_band(tmp_path):
    parent = tmp_path / "$\\my{ runs"
    line = (
        "--map MoveToBeacon --network mlp --resolution 8 --step_mul 480 --num_agents 2 "
        "--num_scripts 2 --timesteps 96 --episodes 1 --eval_every 1000 --save_every 0 "
        "--nosave_replay --seeds 3,4"
    )
    assert main([*line.split(), "--run_dir", str(parent)]) == 0
    assert main(["--resume", "--seeds", "3, 4", "--run_dir", str(parent)]) == 0  # Nothing is left.
    other_settings = ["--map", "MoveToBeacon", "--resume", "--seeds", "3,4,5"]
    assert main([*other_settings, "--run_dir", str(parent)]) == 2
    figure = draw_curves([str(parent)])
    assert [text.get_text() for text in figure.legends[0].texts] == [
        "a2c (2 seeds)",
        "the teacher's own episodes",
    ]
    assert figure.axes[0].lines[0].get_xdata()[-1] == 96
    assert main(["plot", str(parent), "--out", str(tmp_path / "plot.png")]) == 0


@pytest.mark.usefixtures("without_xla")
@pytest.mark.slow
def test_training_records_as_it_goes_and_q_values_are_kept(tmp_path):
    options = {
        "algorithm": "deepq",
        "network": "mlp",
        "resolution": 8,
        "step_mul": 480,
        "num_agents": 4,
        "episodes": 1,
    }
    train(
        map="MoveToBeacon",
        timesteps=64,
        replay_every=50,
        eval_every=1000,
        render=True,
        run_dir=tmp_path / "run",
        **options,
    )
    recordings = list(map(Recording.load, Path("replays").iterdir()))
    assert {each.player for each in recordings} == {"run at 64 steps", "run"}
    arrays = recordings[0].arrays
    assert recordings[0].measure == "Q-value"
    np.testing.assert_allclose(arrays["weights"].max(axis=1), arrays["values"], atol=1e-2)


@pytest.mark.usefixtures("without_xla")
@pytest.mark.slow
def test_a_gymnasium_env_is_filmed(tmp_path):
    train(env="CartPole-v1", timesteps=1, episodes=1, run_dir=tmp_path / "run", seed=0)
    scores = evaluate(run_dir=tmp_path / "run", save_replay=True)
    with Image.open(*Path("replays").iterdir()) as gif:
        assert scores.mean / 2 < gif.n_frames <= scores.mean


@pytest.mark.usefixtures("without_xla")
def test_the_parts_of_an_actions_probability_multiply_to_the_whole():
    env = make_env("MoveToBeacon", num_envs=1, resolution="12x8")
    with A2C(env, "mlp") as a2c:
        agent, observation, met = a2c.agent(explaining=True), env.reset(), set()
        for _ in range(20):
            observation = env.step(agent.act(observation, np.zeros(1, bool))).observation
            parts = agent.explain().parts
            whole = np.exp(agent._result["log_probs"][0])
            assert np.prod([*parts.values()]) == pytest.approx(whole, rel=1e-5)
            met |= parts.keys()
    assert met >= {"function", "screen"}
