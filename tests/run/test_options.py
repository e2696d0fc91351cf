import itertools
import json

import numpy as np
import pytest

from sc2agents import PPO, UsageError, train
from sc2agents.networks.entity import entity_inputs
from sc2agents.run.config import Experiment
from tests.helpers import ROOT, SINGLE_AGENT_ALGORITHMS, learning, probe, resolved


@pytest.mark.parametrize(
    ("options", "teacher"),
    [
        ({}, "script"),
        ({"algorithm": "a2c"}, "script"),
        ({"teacher": "None"}, "none"),
        ({"num_scripts": 0}, "none"),
        ({"num_scripts": 0, "teacher": "script"}, "script"),
        ({"num_scripts": 0, "imitation_weight": 1.0}, "script"),
        ({"preset": "sc2le"}, "none"),
        ({"preset": "sc2le", "teacher": "script"}, "script"),
        ({"init_from": "pretrained", "map": "MoveToBeacon"}, "none"),
        ({"script": "pysc2.agents.base_agent.BaseAgent"}, "pysc2.agents.base_agent.BaseAgent"),
    ],
)
def test_teacher_is_the_one_switch_for_imitation(options, teacher):
    experiment = resolved(**options)
    assert experiment.run.teacher == teacher
    assert (experiment.config.imitation_weight > 0) == (teacher != "none")
    assert teacher != "none" or experiment.config.num_scripts == 0


def test_the_papers_setting_has_pixels_all_functions_and_no_teacher():
    experiment = resolved(map="BuildMarines", preset="SC2LE")
    interface = experiment.make_env().interface
    assert (len(interface.functions), len(interface.screen_layers)) == (573, 27)
    assert (experiment.config.num_scripts, experiment.config.imitation_weight) == (0, 0)
    assert (experiment.run.network, experiment.config.ar) == ("fullyconv-sc2le", False)


def test_a_users_preset_lies_over_the_maps_own_and_under_typed_options(tmp_path):
    path = tmp_path / "mine.toml"
    text = 'Algorithm = "PPO"\r\ngamma = 0.5\r\nlr = 0.1\r\n[MoveToBeacon]\r\nepochs = 7\r\n'
    path.write_bytes(text.encode("utf-8-sig"))
    beacon = resolved(map="MoveToBeacon", preset=path, lr=0.2)
    assert (beacon.config.gamma, beacon.config.lr, beacon.config.epochs) == (0.5, 0.2, 7)
    assert beacon.run.timesteps == resolved(map="MoveToBeacon", algorithm="ppo").run.timesteps
    assert resolved(map="DefeatRoaches", preset=path).config.epochs != 7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gama = 0.5", "Did you mean gamma"),
        ("gamma = 5", "from 0 to 1"),
        ("[Beacon]\ngamma = 0.5", "Did you mean MoveToBeacon"),
        ('[ppo]\nnetwork = "mlp"', "Move it above the first table"),
        ("[ppo]\nnum_scripts = 0", "set teacher above the tables"),
        ("gamma: 0.5", "line 1"),
    ],
)
def test_a_mistake_in_a_preset_names_the_file(text, message, tmp_path):
    (path := tmp_path / "mine.toml").write_text(text)
    with pytest.raises(UsageError, match=rf"mine\.toml.*{message}"):
        resolved(preset=path)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("epochs = 3", {"algorithm": "a2c"}, "epochs has no effect on a2c. In the preset"),
        ("nstack = 3", {}, "nstack is for Gymnasium"),
        ("resolution = 16", {"map": "3m"}, "resolution has no effect on a team"),
        ('teacher = "none"\nnum_scripts = 2', {}, "leave out num_scripts"),
        ('[ppo]\nopponent = "self"', {"map": "3m"}, "Move it above"),
        ("[ppo]\nresolution = 16", {"map": "MoveToBeacon", "init_from": "pretrained"}, "trained"),
    ],
)
def test_a_presets_key_is_refused_where_a_flag_would_be(text, options, message, tmp_path):
    (path := tmp_path / "mine.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        resolved(preset=path, **options)


def test_a_networks_table_applies_in_a_gymnasium_env(tmp_path):
    (path := tmp_path / "mine.toml").write_text("[mlp]\ngamma = 0.5")
    assert resolved(env="CartPole-v1", preset=path).config.gamma == 0.5


@pytest.mark.parametrize("options", [{"teacher": "none"}, {"map": "FindAndDefeatZerglings"}])
def test_stop_score_makes_a_preset_evaluate_that_otherwise_would_not(options):
    plain = resolved(**options).run
    assert plain.eval_every > plain.timesteps
    assert resolved(stop_score=20, **options).run.eval_every == 0  # Eight times in a run.


def test_a_dry_run_prints_each_setting_with_its_origin_and_writes_nothing(tmp_path, capsys):
    (preset := tmp_path / "mine.toml").write_text("[ppo]\nepochs = 3")
    options = {"map": "DefeatRoaches", "teacher": "none", "preset": preset, "num_cpu": 4}
    assert train(run_dir=tmp_path / "run", dry_run=True, **options) is None
    rows = [line.split(maxsplit=2) for line in capsys.readouterr().out.splitlines()]
    table = {name: rest for name, *rest in rows}
    assert table.keys() == resolved(**options).options.keys()
    assert table["clip_range"] == ["0.2", "default"]
    assert table["gamma"] == ["0.98", "polar.toml"]
    assert table["timesteps"] == ["3000000", "polar.toml [sim]"]
    assert table["epochs"] == ["3", "mine.toml [ppo]"]
    assert table["num_envs"] == ["4", "flag"]
    assert table["network"] == ["'polar'", "chosen for the task"]
    assert list(tmp_path.iterdir()) == [preset]


def test_one_of_our_classes_is_stored_by_its_name():
    assert resolved(algorithm=PPO).options["algorithm"] == "ppo"


def test_numbers_may_come_from_numpy_or_have_an_exponent():
    run = resolved(timesteps=1e6, num_envs=np.int64(3), lr=np.float32(0.5)).options
    assert json.dumps([run["timesteps"], run["num_envs"], run["lr"]]) == "[1000000, 3, 0.5]"


@pytest.mark.parametrize(
    ("options", "learner"),
    [
        ({}, ("ppo", "entity")),
        ({"network": "entity"}, ("ppo", "entity")),
        ({"algorithm": "ppo"}, ("ppo", "fullyconv-fast")),
        ({"network": "atari"}, ("a2c", "atari")),
        ({"layers": "all"}, ("a2c", "fullyconv-fast")),
    ],
)
def test_a_map_alone_gets_the_best_learner_and_naming_a_part_gets_the_plain_rest(options, learner):
    run = resolved(map="DefeatRoaches", **options).run
    assert (run.algorithm, run.network) == learner


@pytest.mark.usefixtures("protocol_server")
def test_an_installed_game_is_taken_with_a_thriftier_preset_that_flags_override():
    real, simulated = resolved(), resolved(backend="sim")
    assert (real.env.backend, real.total_envs) == ("sc2", 4)
    assert real.run.timesteps <= 250_000 < simulated.run.timesteps
    assert resolved(nsteps=3).config.nsteps == 3


def test_every_scenario_gets_the_same_learner_and_entity_still_reads_a_wide_one(tmp_path):
    wide = tmp_path / "wide.toml"
    wide.write_text((ROOT / "maps" / "kiting.toml").read_text().replace("[24, 24]", "[64, 64]"))
    paths = [ROOT / "maps" / "kiting.toml", ROOT / "maps" / "maze.toml", wide]
    assert [resolved(map=path).run.network for path in paths] == ["polar"] * 3
    with resolved(map=wide, network="entity", num_envs=1).make_env() as env:
        assert entity_inputs(env.reset(), env.interface)["units"].any()


def test_a_rate_of_0_is_drawn_from_the_seed():
    rates = [resolved(lr=0, seed=seed).config.lr for seed in (0, *range(40))]
    assert rates[0] == rates[1]
    assert 1e-5 <= min(rates) < 3e-5
    assert 3e-4 < max(rates) <= 1e-3


def test_every_preset_is_valid_and_what_a_run_stores_repeats_it():
    tasks = [{"map": "DefeatRoaches"}, {}, {"env": "CartPole-v1"}, {"env": probe("Picture")}]
    for algorithm, task in itertools.product({*SINGLE_AGENT_ALGORITHMS} - {"deepq-4way"}, tasks):
        experiment = resolved(**task, algorithm=algorithm, num_envs=1)
        stored = json.loads(json.dumps(experiment.to_json()))
        assert Experiment.from_json(stored) == experiment == resolved(**stored["options"])


@pytest.mark.parametrize("name", ["CollectMineralsAndGas", "BuildMarines"])
def test_the_record_preset_gives_an_economy_the_pretrained_agents_network(name):
    assert resolved(map=name, preset="record").run.network == "entity"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"env": "Pendulum-v1", "algorithm": "dqn"}, "continuous actions. Use ppo"),
        ({"env": probe("Pair"), "algorithm": "async-q"}, "several choices"),
        ({"env": "Pendulum-v1", "epsilon": 0.1}, "discrete actions"),
        ({"env": "CartPole-v1", "algorithm": "deepq-4way"}, "is for maps"),
        ({"env": "CartPole-v1", "network": "nature"}, "Use mlp"),
        ({"env": "CartPole-v1", "map": "MoveToBeacon"}, "map is for maps"),
        ({"env": "CartPole-v1", "num_scripts": 1}, "has no script"),
        ({"env": "sc2agents/MoveToBeacon-v0"}, "Use --map MoveToBeacon"),
        ({"env": "no_such_module:Env-v0"}, "Cannot import"),
        ({"env": ""}, "Unknown env"),
        ({"env": probe("Picture"), "normalize_obs": True}, "is for vectors"),
        ({"env": "CartPole-v1", "ar": False}, "ar is for maps"),
        ({"nstack": 4}, "is for Gymnasium envs"),
        ({"prioritized": True}, "no effect on ppo"),
        ({"algorithm": "acktr", "optimizer": "adam"}, "no effect on acktr"),
        ({"algorithm": "deepq", "network": "fullyconv-lstm"}, "recurrent"),
        ({"algorithm": "deepq", "functions": "all"}, "too many"),
        ({"algorithm": "deepq", "buffer_size": 100}, "at least 128"),
        ({"algorithm": "deepq-4way", "num_scripts": 2}, "cannot imitate"),
        ({"algorithm": "deepq-4way", "map": "BuildMarines"}, "moves an army"),
        ({"algorithm": "a3c", "num_workers": 4, "num_envs": 2}, "needs an env"),
        ({"algorithm": "ppo", "minibatches": 4000}, "Lower minibatches"),
        ({"num_scripts": 2, "imitation_weight": 0}, "teach nothing"),
        ({"teacher": "none", "num_scripts": 2}, "leave out num_scripts"),
        ({"network": "no.Such"}, "Cannot import the network no.Such"),
        ({"algorithm": "os.system"}, "must be a subclass of sc2agents.Algorithm"),
        ({"resolution": "256x8"}, "256x8"),
        ({"num_cpu": 2, "num_envs": 3}, "given twice"),
        ({"vec_env": "dummy"}, "no effect on the simulator"),
        ({"network": "entity", "layers": "all"}, "reads the unit list"),
        ({"script": "no.Such"}, "Cannot import the agent"),
        ({"script": "pysc2.agents.random_agent.RandomAgent", "algorithm": "a3c"}, "Use a2c, ppo"),
        ({"num_scripts": 0, "rl_weight": 0}, "without imitation"),
        ({"ray_address": "somewhere"}, "local, auto or HOST:PORT"),
        ({"ray_address": "local", "algorithm": "a3c", "workers": "processes"}, "with ray_address"),
        ({"env": "CartPole-v1", "render": True}, "render is for maps"),
        ({"stop_score": 20, "eval_every": 10**9}, "needs an evaluation"),
        ({"map": "3m", "stop_score": 15}, "is a win rate"),
        ({"network": "polar", "layers": "pathable,selected"}, "selected, which polar does not"),
        ({"game_timeout": 5}, "in this process"),
        ({"env": "CartPole-v1", "game_timeout": 5}, "in this process"),
        ({"env": "CartPole-v1", "save_replay": True}, "save_replay is for maps"),
        ({"env": "CartPole-v1", "algorithm": "a3c", "vec_env": "subproc"}, "see --workers"),
        ({"env": "Pendulum-v1", "barrier_coef": 0.1}, "discrete actions"),
        ({"map": "MoveToBeacon", "wound_reward": 1}, "without enemies"),
        ({"map": "DefeatRoaches", "preset": "record"}, "nothing for this run"),
        ({"map": "3m", "preset": "pymarl", "algorithm": "mappo"}, "no effect on mappo"),
        ({"gamma": float("nan")}, "from 0 to 1"),
    ],
)
def test_what_makes_no_sense_is_refused(options, message):
    with pytest.raises(UsageError, match=message):
        learning(**options)


@pytest.mark.usefixtures("without_xla")
def test_rewards_are_clipped_normalised_and_scaled_but_scores_are_not():
    def first_rollout(**options):
        plain = {"env": probe("Ending"), "nsteps": 3, "gamma": 1.0, "normalize_reward": False}
        with learning(**plain | options) as a2c:
            rollout, activity = a2c.collect()
        assert {episode.score for episode in activity.episodes} == {3}
        return rollout.rewards

    assert first_rollout(action_repeat=3, reward_scale=0.5) == pytest.approx(1.5)
    assert first_rollout(action_repeat=3, reward_scale=0.5, clip_reward=True) == pytest.approx(0.5)
    assert first_rollout(normalize_reward=True) == pytest.approx(1 / np.std([1, 2, 3]))


@pytest.mark.parametrize(
    ("name", "wound_reward", "order_steps"),
    [("DefeatRoaches", 8.0, 1), (ROOT / "maps/kiting.toml", 4.0, 1), ("BuildMarines", 0.0, 6)],
)
def test_polars_preset_follows_from_what_a_task_is_and_not_from_its_name(
    name, wound_reward, order_steps
):
    experiment = resolved(map=str(name), teacher="none")
    assert experiment.env.order_steps == order_steps
    assert experiment.config.wound_reward == wound_reward


def test_a_presets_later_table_wins_even_if_its_parent_came_first(tmp_path):
    text = "[BuildMarines]\nlr = 0.1\n[sim]\nlr = 0.2\n [BuildMarines . SIM] # X.\r\nlr = 0.3\n"
    (tmp_path / "mine.toml").write_text(text, newline="")
    assert resolved(map="BuildMarines", preset=tmp_path / "mine.toml").config.lr == 0.3
