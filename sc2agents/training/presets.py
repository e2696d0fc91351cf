"""Tuned options. Every preset that fits a run applies: later ones override, and then flags do."""

from typing import Any, NamedTuple

from sc2agents.envs.gym.outside_envs import ATARI_ACTION_REPEAT

Options = dict[str, Any]


class Preset(NamedTuple):
    traits: str  # It fits a run that has all of these. `a|b` is either.
    options: Options


def _for(traits: str, **options: Any) -> Preset:
    return Preset(traits, options)


_BATTLES = "DefeatRoaches|DefeatZerglingsAndBanelings"
_BASES = "CollectMineralsAndGas|BuildMarines"


def _best_on(maps: str, **options: Any) -> Preset:
    return Preset(f"entity ppo sim {maps}", options)


# The best that we know: imitate the script quickly, then improve on it in small steps.
_ENTITY = (
    # At the full rate, the first updates can scatter the bumps so that they never count again.
    _for("entity", lr=2e-3, lr_warm_up=0.02),
    _for("entity ppo", functions="script", epochs=1, minibatches=8, vf_coef=2.0, ent_coef=0.004),
    _for("entity ppo script", imitation_weight=3.0, lr_after_imitation=0.2),
    _best_on("", num_agents=128, num_scripts=0, stagger=True, eval_episodes=128),
    _best_on("MoveToBeacon", timesteps=800_000, imitation_fraction=0.08, eval_every=10**6),
    _best_on("MoveToBeacon", gamma=0.95, gae_lambda=0.8, reward_scale=0.5, ent_coef=0.002),
    _for("entity ppo script MoveToBeacon", label_noise=0.5),
    _best_on("CollectMineralShards", timesteps=2_400_000, imitation_fraction=0.25, gamma=0.93),
    _best_on("CollectMineralShards", gae_lambda=0.85, eval_every=1_200_000),
    _best_on("FindAndDefeatZerglings", timesteps=1_200_000, eval_every=10**7),
    _best_on("DefeatRoaches", timesteps=4_500_000, imitation_fraction=0.15, eval_every=2_250_000),
    _best_on("DefeatZerglingsAndBanelings", timesteps=1_500_000, imitation_fraction=0.2),
    _best_on("DefeatZerglingsAndBanelings", eval_every=750_000),
    _best_on(_BATTLES, gamma=0.99, reward_scale=0.02, eval_episodes=256),
    # An order pays minutes later here. Left to the reward, the policy only drifts from the script.
    _for(
        f"entity ppo script {_BASES}|FindAndDefeatZerglings",
        imitation_weight=20.0,
        imitation_fraction=10.0,
    ),
    _best_on(_BASES, num_agents=64, minibatches=4, gamma=0.99, timesteps=300_000),
    _best_on(_BASES, eval_every=10**6, eval_episodes=8),
    _for("entity ppo no-script", lr=1e-3),
)

# A map's traits: its name or "real", the algorithm, the network, the backend, "script" or
# "no-script", and "own-script" or "fine-tune" if so.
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
    *_ENTITY,
    # A real game gives some 200 steps a second and takes most of a gigabyte: few games, few steps.
    _for("sc2", nsteps=16, episodes=20, timesteps=150_000),
    _for("sc2 script", num_agents=3, num_scripts=1, lr=2e-3),
    _for("sc2 no-script", num_agents=4, lr=5e-4),
    _for("sc2 MoveToBeacon", timesteps=40_000),
    _for("sc2 entity", lr=1e-3),
    _for("sc2 entity ppo", nsteps=128, epochs=2, minibatches=2),
    _for("real", functions="all", gamma=0.99, timesteps=1_000_000, episodes=4),
    _for(
        "own-script", functions="map", num_scripts=2, imitation_fraction=1.0, lr_after_imitation=1.0
    ),
    _for("own-script sim", num_agents=14, timesteps=150_000, stagger=False),
    _for("fine-tune", lr=1e-4, ent_coef=0.003),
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
    _for("a2c|a3c|acktr|impala", nsteps=32, gae_lambda=1.0, normalize_advantage=False),
    _for("ppo", nsteps=128, gae_lambda=0.95, epochs=4, minibatches=4),
    _for("deepq", nsteps=3, train_freq=8),
    _for("async-q", nsteps=5),
    _for("vectors", network="mlp", vec_env="dummy", timesteps=300_000, ent_coef=0.0),
    _for("vectors a2c|a3c|acktr|impala|ppo", normalize_reward=True),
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


def learner_for(given: Options, is_real_map: bool) -> tuple[str, str]:
    """The algorithm and the network. With neither named, the pair that scores best on every map."""
    reads_pixels = is_real_map or given.get("layers") == "all"
    network = given.get(
        "network", "fullyconv-fast" if "algorithm" in given or reads_pixels else "entity"
    )
    return given.get("algorithm", "ppo" if network == "entity" else "a2c"), network


def for_map(traits: set[str]) -> Options:
    return _merged(_MAPS, traits)


def for_env(algorithm: str, images: bool, controls: bool, atari: bool) -> Options:
    traits = {"images": images, "vectors": not images, "controls": controls, "ale": atari}
    return _merged(_ENVS, {algorithm, *filter(traits.get, traits)})
