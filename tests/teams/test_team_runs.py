"""A team's run has all that other runs have."""

import json

import numpy as np
import psutil
import pytest

import sc2agents
from sc2agents import UsageError
from sc2agents.cli.main import main
from sc2agents.reporting.plots import draw_curves
from sc2agents.run.checkpoint import RunFolder
from sc2agents.run.config import Experiment
from sc2agents.smac import MAP_NAMES, BatchedEnv
from tests.helpers import TEAM_ALGORITHMS, assert_same, learning, read_csv, resolved, slow_but
from tests.teams.toys import duel

pytestmark = pytest.mark.usefixtures("without_xla")
LEAST_WIN_RATE = dict.fromkeys(["3m", "8m", "2s3z", "3s5z", "2s_vs_1sc", "MMM2"], 0.7)
LEAST_WIN_RATE |= {"5m_vs_6m": 0.7, "3s_vs_5z": 0.7}
LEAST_WIN_RATE |= {"protoss_5_vs_5": 0.6, "terran_5_vs_5": 0.55, "zerg_5_vs_5": 0.35}


def test_a_run_from_the_command_line_is_scored_plotted_and_watched(tmp_path, capsys):
    run, battle = tmp_path / "run", duel(tmp_path)  # With no [team] table.
    flags = "--algorithm QMIX --network mlp --num_agents 8 --batch_episodes 4 --timesteps 200"
    flags += " --episodes 4 --eval_every 1000"
    assert main(["--map", battle, *flags.split(), "--run_dir", str(run)]) == 0
    assert "% won" in capsys.readouterr().out
    assert {"learner_win_rate", "eval_win_rate"} <= read_csv(run / "progress.csv")[-1].keys()
    closing = RunFolder(run).closing_evaluation()
    seed = str(RunFolder(run).load("best").experiment.config.seed)
    assert main(["eval", "--run_dir", str(run), "--episodes", "4", "--seed", seed, "--json"]) == 0
    scored = json.loads(capsys.readouterr().out)
    assert scored["scores"] == pytest.approx(closing["scores"])
    assert all(scored[key] == closing[key] for key in ("lengths", "won", "win_rate"))
    assert "test win rate" in draw_curves([str(run)]).axes[0].get_ylabel()
    assert main(["watch", str(run), "--out", str(tmp_path / "page.html")]) == 0
    with pytest.raises(UsageError, match="other units than 3m"):
        sc2agents.evaluate(run_dir=run, map="3m")


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "vdn", "network": "mlp", "batch_episodes": 2, "opponent": "self"},
        pytest.param(
            {"algorithm": "qmix", "network": "rnn", "batch_episodes": 2}, marks=pytest.mark.slow
        ),
        pytest.param(
            {"algorithm": "mappo", "network": "sets-gru", "opponent": "self"},
            marks=pytest.mark.slow,
        ),
    ],
)
def test_resuming_is_exact(options, tmp_path):
    options = options | {"map": "3m", "num_agents": 8, "nsteps": 16, "lr_decay": "none"}

    def save_halfway(algorithm, _):
        if algorithm.counters.updates == 5:
            algorithm.save(tmp_path / "half.npz")

    with learning(**options) as whole, learning(**options) as resumed:
        whole.learn(1280, [save_halfway])
        before = resumed.load(tmp_path / "half.npz").get_weights()
        resumed.learn(1280)
        assert_same(whole.get_weights(), resumed.get_weights())
        assert any((before[name] != each).any() for name, each in whole.get_weights().items())


def test_in_self_play_the_enemies_are_the_latest_checkpoints():
    options = {"network": "mlp", "num_agents": 4, "nsteps": 2, "minibatches": 1, "epochs": 1}
    weights = []
    with learning(map="3m", opponent="Self", pool_size=2, pool_every=0.25, **options) as mappo:
        mappo.learn(64, [lambda *_: weights.append(mappo.get_weights()["actions/bias"])])
        pool = {each["actions/bias"].tobytes() for each in mappo.opponents.checkpoints}
        assert pool == {weights[3].tobytes(), weights[5].tobytes()}
        assert not mappo.env.for_evaluation(1, 0, mappo.env.purpose).options.opponent
        # Extended to twice the length, its last two quarters begin after updates 8 and 12.
        mappo.restore(mappo.state())
        mappo.learn(128, [lambda *_: weights.append(mappo.get_weights()["actions/bias"])])
        pool = {each["actions/bias"].tobytes() for each in mappo.opponents.checkpoints}
        assert pool == {weights[7].tobytes(), weights[11].tobytes()}


def test_shaping_pays_wins_and_charges_deaths_and_is_in_no_score(tmp_path):
    def played(**shaping):
        options = {"algorithm": "iql", "network": "mlp", "num_agents": 16, "eager": True}
        with learning(map=duel(tmp_path), **options | shaping) as iql:
            iql.start()
            rollout, activity = iql.collector.collect(iql.read, iql.act, 24, False)
        return rollout, activity.episodes

    (plain, episodes), (paid, same_episodes) = played(), played(win_reward=100)
    assert episodes == same_episodes
    wins = np.round(paid.rewards - plain.rewards) == 100
    assert wins.sum() == sum(each.won for each in episodes) > 0
    assert plain.terminated[wins].all()
    assert (paid.rewards == plain.rewards)[~wins].all()
    deaths = np.round(plain.rewards - played(death_penalty=1)[0].rewards)
    alive = (plain.inputs["available"][..., 0] == 0).sum(axis=2)
    goes_on = ~plain.first[1:]
    assert (deaths == alive[:-1] - alive[1:])[goes_on].all()
    assert (deaths.sum() > 0, deaths.min()) == (True, 0)


def test_one_team_plays_another():
    against = {
        name: sc2agents.evaluate(map="8m", agent=name, opponent=other, episodes=16).win_rate
        for name, other in (("scripted", "Random"), ("random", "scripted"))
    }
    assert against == {"scripted": 1, "random": 0}


@pytest.mark.parametrize("name", slow_but(["3s5z"], LEAST_WIN_RATE))
def test_a_pretrained_team_wins(name):
    assert (
        sc2agents.evaluate(map=name, agent="pretrained", episodes=64).win_rate
        > LEAST_WIN_RATE[name]
    )


def test_a_loaded_team_wins_in_the_batched_env():
    team, env = sc2agents.load_agent("pretrained", map="3m"), BatchedEnv("3m", 16)
    step, state, wins, episodes = env.reset(), None, 0, 0
    while episodes < 48:
        actions, state = team.predict(step, state)
        step = env.step(actions)
        wins, episodes = wins + step.won.sum(), episodes + (step.terminated | step.truncated).sum()
    assert wins > 0.85 * episodes


@pytest.mark.usefixtures("protocol_server")
def test_a_team_trains_through_pysc2_and_outlives_its_game(caplog):
    options = {"algorithm": "iql", "network": "mlp", "num_agents": 1, "batch_episodes": 1}
    before = set(psutil.Process().children(recursive=True))
    with learning(map="3m", backend="sc2", episodes_per_update=1, **options) as iql:
        iql.learn(8)
        started = set(psutil.Process().children(recursive=True)) - before
        (game,) = (each for each in started if "sc2agents.sim.server" in str(each.cmdline()))
        game.kill()
        iql.learn(96)
        assert "Starting another" in caplog.text
        assert len(iql.replay) == iql.counters.episodes + 1 > 1  # The broken one has no score.


@pytest.mark.slow
@pytest.mark.usefixtures("protocol_server")
def test_a_checkpoint_scores_the_same_through_pysc2():
    sim, sc2 = (
        sc2agents.evaluate(map="3m", agent="pretrained", backend=backend, episodes=1).scores
        for backend in ("sim", "sc2")
    )
    assert sim == sc2


def test_every_map_has_defaults_and_what_a_run_stores_repeats_it():
    tasks = [{"map": name} for name in MAP_NAMES] + [{"map": "8m", "preset": "pymarl"}]
    tasks += [{"map": "zerg_20_vs_23"}, {"map": "terran_5_vs_5", "preset": "pymarl2"}]
    tasks += [{"map": "3m", "algorithm": name, "opponent": "self"} for name in TEAM_ALGORITHMS]
    for task in tasks:
        experiment = resolved(**task)
        stored = json.loads(json.dumps(experiment.to_json()))
        assert Experiment.from_json(stored) == experiment == resolved(**stored["options"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "ppo"}, "ppo trains a single agent"),
        ({"map": "MoveToBeacon", "algorithm": "qmix"}, "qmix trains teams"),
        ({"map": "5m_vs_6m", "opponent": "self"}, "both sides have the same units"),
        ({"opponent": "zerg"}, "opponent is for melee maps"),
        ({"opponent": "self", "backend": "sc2"}, "real game cannot play"),
        ({"teacher": "script"}, "Teams learn without"),
        ({"resolution": 64}, "resolution has no effect on a team task"),
        ({"pool_size": 2}, "is for --opponent self"),
        ({"td_lambda": 0.5}, "td_lambda has no effect on mappo"),
        ({"algorithm": "vdn", "ent_coef": 0.5}, "ent_coef has no effect on vdn"),
        ({"network": "polar"}, "does not read teams. Use sets"),
        ({"map": "8m", "init_from": "pretrained", "algorithm": "qmix"}, "needs a mixer"),
        ({"map": "25m", "init_from": "pretrained"}, "25m has no pretrained team"),
    ],
)
def test_what_does_not_go_together_is_refused_by_name(options, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        sc2agents.train(**{"map": "3m"} | options, run_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_library_refuses_the_wrong_kind_of_env():
    with pytest.raises(UsageError, match="PPO trains a single agent"):
        sc2agents.PPO(sc2agents.make_env("3m"), "mlp")
    with pytest.raises(UsageError, match="QMIX trains teams"):
        sc2agents.QMIX(sc2agents.make_env("CartPole-v1"), "mlp")
