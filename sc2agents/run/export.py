"""`export` writes a checkpoint's greedy policy as ONNX, and `OnnxAgent` plays such a file."""

import json
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sc2agents.envs.interfaces import env_options
from sc2agents.envs.loading import load_map_task
from sc2agents.envs.make import TaskEnv
from sc2agents.envs.sc2.maps import RealMap
from sc2agents.envs.vector import VecEnv
from sc2agents.errors import UsageError, check_range
from sc2agents.files import output_path, reading, typed_path, write_output
from sc2agents.migrations import EXPORT_FORMAT, check_format
from sc2agents.networks import NETWORKS, prepare_tensorflow
from sc2agents.options import Values, find_class, name_or_path
from sc2agents.run.checkpoint import PRETRAINED, RunFolder, load_pretrained
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Arrays, Nested, concatenate, take
from sc2agents.spec.interface import Interface, interface_from_json
from sc2agents.spec.seeds import Purpose
from sc2agents.version import VERSION

if TYPE_CHECKING:
    from sc2agents.algorithms.base import Algorithm
    from sc2agents.networks.base import NetworkMaker

_METADATA_KEY = "sc2agents"
_MOST_ENVS = 1024
_CHECKED_ENVS, _CHECKED_STEPS = 2, 100
_LEAST_AGREEMENT = 0.95  # Rounding may break a near tie the other way.


class Exported(NamedTuple):
    """An ONNX file, and how it compared with the policy in TensorFlow."""

    path: Path
    inputs: dict[str, str]  # Each one's type and shape.
    outputs: dict[str, str]
    steps: int  # That were checked.
    same_steps: int

    def __str__(self) -> str:
        lines = [f"Wrote {self.path}"]
        for side, tensors in (("in", self.inputs), ("out", self.outputs)):
            lines += [f"  {side:<4}{name}: {kind}" for name, kind in tensors.items()]
        check = f"It chose as the checkpoint does in {self.same_steps} of {self.steps} steps."
        unchecked = "Its actions were not checked: that needs a simulated map, or a Gymnasium id."
        return "\n".join([*lines, check if self.steps else unchecked])


def export(
    checkpoint: "str | Path | Algorithm",
    to: str | Path,
    *,
    map: str | Path | None = None,
    num_envs: int = 1,
) -> Exported:
    """Writes a greedy policy as the ONNX file `to`, which takes batches of `num_envs`.

    `checkpoint` is a run's folder, one of its `.npz` files, "pretrained" with a `map`, or an
    `Algorithm`. The file is written only if ONNX Runtime plays as the original does.
    """
    path = output_path(to, (".onnx",), "to")
    num_envs = check_range("num_envs", num_envs, 1, _MOST_ENVS)
    _require("onnx", "onnxruntime", "tf2onnx")
    algorithm = _algorithm_of(checkpoint, map)
    model = _convert(algorithm, num_envs)
    try:
        exported = OnnxAgent(model, algorithm.network_maker)
        matches = _compare(algorithm.agent(greedy=True), exported, algorithm.env)
    except _runtime_errors() as error:
        raise UsageError(
            "ONNX Runtime cannot run this network. Write it without the operation that is named "
            f"here: {str(error)[:500]}"
        ) from None
    if sum(matches) < _LEAST_AGREEMENT * len(matches):
        raise UsageError(
            f"ONNX Runtime chose as the checkpoint does in only {sum(matches)} of {len(matches)} "
            "steps, so nothing was written. A network exports if it draws no random numbers in "
            "play, and tf2onnx converts its operations."
        )
    write_output(path, model, "to")
    inputs, outputs = exported.session.get_inputs(), exported.session.get_outputs()
    return Exported(path, _described(inputs), _described(outputs), len(matches), sum(matches))


def _algorithm_of(checkpoint: "str | Path | Algorithm", map: str | Path | None) -> "Algorithm":
    is_pretrained = str(checkpoint).strip().lower() == PRETRAINED
    if is_pretrained and map is None:
        raise UsageError("Name the map whose pretrained agent to export, with --map.")
    if map is not None and not is_pretrained:
        raise UsageError("map has an effect only with --checkpoint pretrained. Leave it out.")
    if not isinstance(checkpoint, str | Path):
        return checkpoint
    if map is not None:
        loaded = load_pretrained(load_map_task(map))
    else:
        loaded = RunFolder(checkpoint).load("best", "--checkpoint a run's folder, or pretrained")
    algorithm = loaded.experiment.make_player(loaded.interface, "auto")
    algorithm.set_weights(loaded.state.weights)
    return algorithm


def _require(*modules: str) -> None:
    if missing := [name for name in modules if not find_spec(name)]:
        raise UsageError(f'ONNX needs {missing[0]}: in the checkout, pip install -e ".[onnx]".')


def _runtime_errors() -> tuple[type[Exception], ...]:
    """ONNX Runtime's errors have no base class of their own."""
    from onnxruntime.capi import onnxruntime_pybind11_state as state

    return (
        state.Fail, state.InvalidArgument, state.InvalidGraph, state.InvalidProtobuf,
        state.NotImplemented, state.RuntimeException,
    )  # fmt: skip


def _convert(algorithm: "Algorithm", num_envs: int) -> bytes:
    """Returns the model, with all that `OnnxAgent` needs among its metadata."""
    import onnx

    from sc2agents.networks.export import greedy_model
    from sc2agents.networks.q_heads import FourWays

    heads = getattr(algorithm, "online", None) or getattr(algorithm, "policy", None)
    network, env = algorithm.network, algorithm.env
    model = greedy_model(network, heads, num_envs)
    description: Values = {
        "format": EXPORT_FORMAT,
        "version": VERSION,
        "network": name_or_path("network", type(network), NETWORKS),
        "four_ways": isinstance(getattr(heads, "action_set", None), FourWays),
        "interface": asdict(network.interface),
    }
    if isinstance(env, TaskEnv):
        description |= {"map": env.name, "family": env.task.family}
        description |= {"step_mul": env.options.step_mul}
    onnx.helper.set_model_props(model, {_METADATA_KEY: json.dumps(description)})
    return bytes(model.SerializeToString())


def _compare(original: Agent, exported: Agent, env: VecEnv) -> list[bool]:
    """Lets `original` play, and returns for each step whether `exported` would do the same."""
    if not isinstance(env, TaskEnv) or isinstance(env.game_map, RealMap):
        return []
    env = env.for_evaluation(_CHECKED_ENVS, 0, Purpose.REPORTING)
    backend = "sim" if env.game_map else env.options.backend
    matches = []
    with env.but(backend=backend, vec_env="dummy", ray_address="") as envs:
        observation, first = envs.reset(), np.ones(envs.num_envs, bool)
        for _ in range(_CHECKED_STEPS):
            actions = original.act(observation, first)
            are_close = np.isclose(exported.act(observation, first), actions, atol=1e-3)
            matches += are_close.all(axis=1).tolist()
            observation, _, first, _ = envs.step(actions)
    return matches


def _described(tensors: list[Any]) -> dict[str, str]:
    return {each.name: f"{each.type[len('tensor(') : -1]} {each.shape}" for each in tensors}


class OnnxAgent:
    """Plays a file that `export` wrote, in ONNX Runtime. Give it to `evaluate`, or call `act`.

    On a map, `env_options` make `gymnasium.make` and `make_vec_env` give what it reads. `network`
    is needed only if the file's own cannot be made from its class and the interface alone.
    """

    def __init__(self, file: str | Path | bytes, network: "NetworkMaker | None" = None) -> None:
        _require("onnxruntime")
        import onnxruntime

        if isinstance(file, bytes):
            self.session = onnxruntime.InferenceSession(file)
        else:
            self.session = _open(typed_path(file))
        self.description: Values = json.loads(
            self.session.get_modelmeta().custom_metadata_map[_METADATA_KEY]
        )
        self.interface = interface = interface_from_json(self.description["interface"])
        self.env_options = env_options(interface) if isinstance(interface, Interface) else {}
        self.hidden_state: NDArray[np.float32] | None = None

        prepare_tensorflow(self.description["network"])
        from sc2agents.networks.base import Network, make_network
        from sc2agents.networks.q_heads import FourWays

        maker = network or find_class("network", self.description["network"], NETWORKS, Network)
        self._network = make_network(maker, interface, 0)  # For its `read`. It has no weights.
        self.communicates = self._network.communicates
        self._four_ways = None
        if self.description["four_ways"]:
            self._four_ways = FourWays(self._network.map_interface)

    def inputs(self, observation: Nested, first: NDArray[np.bool_]) -> Arrays:
        """Returns the file's inputs for a batch of observations, each [env, ...]."""
        from sc2agents.networks.export import model_inputs

        if self._four_ways:
            observation = self._four_ways.view(observation)
        return model_inputs(self._network, observation, first, self.hidden_state)

    def act(self, observation: Nested, first: NDArray[np.bool_]) -> NDArray[Any]:
        """Returns an action for each of any number of envs. `first` marks episodes' starts."""
        first = np.asarray(first, bool)
        if first.all():  # The number of envs may have changed.
            self.hidden_state = None
        inputs = self.inputs(observation, first)
        wanted = {each.name: each.shape for each in self.session.get_inputs()}
        given = {name: list(array.shape[1:]) for name, array in inputs.items()}
        if any(given.get(name) != shape[1:] for name, shape in wanted.items()):
            raise UsageError(
                "This observation is not what the agent reads. "
                "Play the task that it learned, with the agent's env_options."
            )
        size = next(iter(wanted.values()))[0]
        names, batches = [each.name for each in self.session.get_outputs()], []
        for start in range(0, len(first), size):
            rows = np.arange(start, start + size).clip(max=len(first) - 1)  # The last one pads.
            results = self.session.run(names, {name: inputs[name][rows] for name in wanted})
            batches.append(dict(zip(names, results, strict=True)))
        outputs = take(concatenate(batches), slice(len(first)))
        self.hidden_state = outputs.get("next_hidden_state")
        if self._four_ways:
            return self._four_ways.actions(outputs["actions"][:, 0], observation)
        return np.asarray(outputs["actions"])


def _open(path: Path) -> Any:
    """Returns ONNX Runtime's session for a file, which has to be one of ours."""
    import onnxruntime

    with reading(path):
        content = path.read_bytes()
    errors: tuple[type[Exception], ...] = (KeyError, *_runtime_errors())
    try:
        session = onnxruntime.InferenceSession(content)
        stored = json.loads(session.get_modelmeta().custom_metadata_map[_METADATA_KEY])
    except errors:
        raise UsageError(
            f"{path} is damaged, or was not written by export. Export again."
        ) from None
    check_format(path, stored["format"], EXPORT_FORMAT)
    return session
