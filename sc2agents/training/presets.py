"""Tuned options. Every preset that fits a run applies: later ones override, and then flags do."""

from typing import Any, NamedTuple

from sc2agents.envs.outside_envs import ATARI_ACTION_REPEAT

Options = dict[str, Any]


class Preset(NamedTuple):
    traits: str  # It fits a run that has all of these. `a|b` is either.
    options: Options


def _for(traits: str, **options: Any) -> Preset:
    return Preset(traits, options)


# A map's traits: its name, the algorithm, the network, the backend, and "script" or "no-script".
_MAPS = (
    _for("", num_agents=28, num_scripts=4, num_workers=2, nsteps=8),
    # Rewards are scaled so that a good agent's returns are near 1.
    _for("MoveToBeacon", gamma=0.9, timesteps=150_000),
    _for("CollectMineralShards", gamma=0.9, reward_scale=0.2, timesteps=400_000),
    _for("FindAndDefeatZerglings", gamma=0.97, reward_scale=0.3),
    _for("DefeatRoaches", gamma=0.97, reward_scale=0.1),
    _for("DefeatZerglingsAndBanelings", gamma=0.97, reward_scale=0.05),
    _for("CollectMineralsAndGas", gamma=0.99, reward_scale=0.005, nsteps=16),
    _for("BuildMarines", gamma=0.997, reward_scale=0.2, nsteps=16),
    _for("script", lr=3e-3, imitation_weight=5.0),
    _for("no-script", num_agents=32, ent_coef=0.01),
    _for("no-script MoveToBeacon", ent_coef=0.02),
    _for("no-script CollectMineralShards", gamma=0.95, nsteps=16, timesteps=600_000),
    _for("ppo", nsteps=16, minibatches=2),
    _for("fullyconv|fullyconv-lstm", lr=1e-3, nsteps=8),
    _for("MoveToBeacon fullyconv|fullyconv-lstm", resolution="16"),
    # These networks have to learn each place on the screen by itself.
    _for("MoveToBeacon|CollectMineralShards atari|mlp", resolution="16", timesteps=1_500_000),
    _for("no-script atari|mlp", ent_coef=0.03),
    _for("no-script atari|mlp ppo", nsteps=32, epochs=4, minibatches=4),
    # A real game gives some 200 steps a second and takes most of a gigabyte: few games, few steps.
    _for("sc2", nsteps=16, episodes=20, timesteps=150_000),
    _for("sc2 script", num_agents=3, num_scripts=1, lr=2e-3),
    _for("sc2 no-script", num_agents=4, lr=5e-4),
    _for("sc2 MoveToBeacon", timesteps=40_000),
    _for("acktr", lr=0.25),
    _for("acktr no-script", ent_coef=0.03),
    _for("deepq|deepq-4way", nsteps=3, lr=1e-3),
    _for("sim deepq|deepq-4way", timesteps=150_000, train_freq=32),
    _for("async-q", nsteps=4, lr=1e-3),
    _for("sim async-q MoveToBeacon", timesteps=400_000),
)

# An env's traits: the algorithm, "vectors" or "images", and "controls" or "ale" if so.
_ENVS = (
    _for("", num_agents=8, num_workers=2, gamma=0.99),
    # In a short rollout with no ending, standardising would blow up the critic's noise.
    _for("a2c|a3c|acktr", nsteps=32, gae_lambda=1.0, normalize_advantage=False),
    _for("ppo", nsteps=128, gae_lambda=0.95, epochs=4, minibatches=4),
    _for("deepq", nsteps=3, train_freq=8),
    _for("async-q", nsteps=5),
    _for("vectors", network="mlp", vec_env="dummy", timesteps=300_000, ent_coef=0.0),
    _for("vectors a2c|a3c|acktr|ppo", normalize_reward=True),
    _for("vectors deepq|async-q", reward_scale=0.1, target_network_update_freq=1000),
    _for("vectors controls", gamma=0.95, gae_lambda=0.95, normalize_obs=True),
    _for("images", network="nature", timesteps=10_000_000, episodes=10, ent_coef=0.01, lr=2.5e-4),
    _for("images ppo", clip_range=0.1),
    _for("images deepq|async-q", lr=1e-4, learning_starts=20_000, target_network_update_freq=8000),
    _for("ale", nstack=4, action_repeat=ATARI_ACTION_REPEAT, clip_reward=True),
    _for("acktr", lr=0.25),
)


def _merged(presets: tuple[Preset, ...], traits: set[str]) -> Options:
    options: Options = {}
    for preset in presets:
        if all(traits.intersection(choices.split("|")) for choices in preset.traits.split()):
            options |= preset.options
    return options


def for_map(map_name: str, backend: str, algorithm: str, network: str, imitates: bool) -> Options:
    script = "script" if imitates else "no-script"
    return _merged(_MAPS, {map_name, backend, algorithm, network, script}) | {"network": network}


def for_env(algorithm: str, images: bool, controls: bool, atari: bool) -> Options:
    traits = {"images": images, "vectors": not images, "controls": controls, "ale": atari}
    return _merged(_ENVS, {algorithm, *filter(traits.get, traits)})
