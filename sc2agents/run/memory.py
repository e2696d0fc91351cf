"""A rough estimate of a run's memory, so that one that cannot fit is refused before it starts."""

from sc2agents.algorithms.configs import DeepQConfig, PPOConfig, TeamQConfig, WorkerConfig
from sc2agents.envs.sc2.installation import real_game_folder
from sc2agents.errors import UsageError
from sc2agents.machine import total_bytes
from sc2agents.networks import POLAR
from sc2agents.run.config import Experiment
from sc2agents.sim.layout import game_bytes
from sc2agents.sim.scenarios import Scenario
from sc2agents.spec.interface import AnyInterface, Interface, TeamInterface

_GB = 10**9
_LEARNER = 1.2 * _GB  # TensorFlow and a compiled network.
_PROCESS = 0.15 * _GB
_REAL_GAME = 0.9 * _GB  # An estimate for a mini-game: we have not measured it.
_COPIES_IN_A_ROLLOUT = 3  # As collected, stacked and shuffled.
_COPIES_OF_A_WEIGHT = 5  # With its gradient, the optimiser's two, and one being saved.
_PER_REPLAYED_BYTE = 8  # Roughly, with the network's activations.
_REPLAY_SHRINKS = 10  # At least, by compression.
# For each pixel, roughly: the floats that learning holds for one sample, and the weights.
_PER_PIXEL = {
    "entity": (0, 0),
    **dict.fromkeys(POLAR, (0, 0)),
    "fullyconv": (400, 20_000),
    "fullyconv-sc2le": (800, 20_000),
    "fullyconv-lstm": (800, 4000),
}
_POLAR_ROW = 120  # Bytes for each row of the unit list.


def _game_process_bytes() -> float:
    return _PROCESS + (_REAL_GAME if real_game_folder() else _PROCESS)


def game_processes_that_fit() -> int:
    """Returns how many games fit beside a learner, leaving a quarter of the memory free."""
    return max(int((0.75 * total_bytes() - _LEARNER) / _game_process_bytes()), 0)


def estimate(experiment: Experiment, interface: AnyInterface) -> dict[str, float]:
    """Returns the bytes that a run needs here, by what takes them and the flags that set it."""
    config, envs, on_ray = experiment.config, experiment.total_envs, experiment.env.ray_address
    floats_per_pixel, weights_per_pixel = _PER_PIXEL.get(experiment.run.network, (16, 200))
    if isinstance(interface, Interface):
        observation = interface.empty_observation()
        sample = observation["screen"].nbytes + observation["minimap"].nbytes
        sample += interface.max_units * _POLAR_ROW * (experiment.run.network in POLAR)
        pixels = interface.screen_size.pixels
    elif isinstance(interface, TeamInterface):
        sample, pixels = sum(each.nbytes for each in interface.empty_observation().values()), 0
    else:
        sample = interface.empty_observation().nbytes
        pixels = sample if interface.is_image else 0
    steps = batch = envs * config.nsteps
    if isinstance(config, PPOConfig):
        batch //= config.minibatches
    parts = {}
    if isinstance(config, DeepQConfig):
        steps, batch = envs, config.batch_size
        parts["the replay memory (--buffer_size)"] = config.buffer_size * (
            sample / _REPLAY_SHRINKS + 200
        )
    if isinstance(config, TeamQConfig) and isinstance(interface, TeamInterface):
        episode = sample * interface.episode_limit
        kept = min(config.buffer_megabytes << 20, config.buffer_episodes * episode)
        parts["the replay memory (--buffer_megabytes)"] = 2 * kept  # A copy is made for saving.
        parts["a replayed batch (--batch_episodes)"] = (
            _PER_REPLAYED_BYTE * config.batch_episodes * episode
        )
    learners = 1
    if isinstance(config, WorkerConfig) and config.workers == "processes" and not on_ray:
        learners += config.num_workers
    weights = 4 * _COPIES_OF_A_WEIGHT * weights_per_pixel * pixels
    learning = _COPIES_IN_A_ROLLOUT * steps * sample + 4 * batch * pixels * floats_per_pixel
    return parts | {
        "the networks (--resolution, --num_workers)": learners * (_LEARNER + weights),
        "the envs (--num_envs)": 0 if on_ray else envs * _bytes_per_env(experiment),
        "a batch (--num_envs, --nsteps, --resolution)": learning,
    }


def _bytes_per_env(experiment: Experiment) -> float:
    if not experiment.task.game_map:
        return _PROCESS if experiment.env.vec_env == "subproc" else 0
    if experiment.env.backend == "sim" and isinstance(experiment.task.game_map, Scenario):
        return game_bytes(experiment.task.game_map)
    return _game_process_bytes()


def check_memory(experiment: Experiment, interface: AnyInterface) -> None:
    """Refuses a run that cannot fit, and names its largest part."""
    parts, room = estimate(experiment, interface), total_bytes()
    if sum(parts.values()) > room:
        largest = max(parts, key=parts.__getitem__)
        raise UsageError(
            f"This run needs about {sum(parts.values()) / _GB:,.1f} GB of memory, and this machine "
            f"has {room / _GB:,.1f}. Most of it, {parts[largest] / _GB:,.1f} GB, is for {largest}."
        )
