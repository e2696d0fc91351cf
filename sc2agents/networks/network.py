"""The base class of every network: a Keras model that turns observations into features."""

import math
import random
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.errors import UsageError
from sc2agents.networks.graphs import Compiled, Tensor, Variables, has_xla
from sc2agents.networks.heads.mixtures import dense_logits
from sc2agents.networks.inputs import flatten, image_keys, image_planes, pixel_inputs
from sc2agents.networks.places import at_places, points_around
from sc2agents.rl.normalization import normalized
from sc2agents.spec.batches import Arrays, Nested, map_arrays
from sc2agents.spec.coordinates import CAMERA_WIDTH
from sc2agents.spec.gym_interface import GymInterface
from sc2agents.spec.interface import Interface
from sc2agents.spec.orders import GROUPS, legal_whats
from sc2agents.spec.team_interface import OWN_KEYS, TeamInterface
from sc2agents.threads import threads_for

RELU_GAIN = math.sqrt(2)
SPARSE_GAIN = 4.0  # For layers whose inputs are mostly zero.
OUTPUT_GAIN = 0.01  # Policies start out nearly uniform.
_USUAL_NETWORKS = {"maps": "fullyconv-fast", "teams": "sets", "vectors": "mlp", "images": "nature"}
_MOST_STEPS_UNROLLED = 32  # More take too long to compile, and become a loop.


class Encoding(NamedTuple):
    """What a network makes of a batch of observations."""

    state: Tensor  # [batch, features]. The heads read this.
    pixels: Tensor = None  # [batch, row, column, features], for clicks, at the screen's size.
    memory: Tensor = None  # A recurrent network's, after the batch's last step.
    extras: Any = None  # Tensors for the network's own `point_logits` or `critic_features`.


class Network(keras.Model):  # type: ignore[misc]
    """A torso. Make Keras layers in `__init__` and use them in `call`; the algorithm adds heads.

    `call(inputs)` returns an `Encoding`, or just its `state`. On a map, `inputs` has `vector`, and
    the layers that `image` reads. In a Gymnasium env it has `observation`. In a team task a row
    is one agent, with its `observation`, `available`, `recent_actions`, `agent` and `vector`.
    """

    fits: tuple[str, ...] = ("maps", "teams", "vectors", "images")  # The last two are Gymnasium's.
    use_xla = True  # On a CPU, large convolutions run faster without it.
    clicks_units = True  # Whether it soon learns to hit a unit of one pixel.
    splits_batches = False  # Among the cores, for operations too small to be shared out singly.
    memory_shape: tuple[int, ...] = ()  # Of one game's memory, if it is recurrent. See `unroll`.

    def __init__(self, interface: Any) -> None:
        super().__init__()
        self.interface = interface
        self.named_layers: dict[str, keras.layers.Layer] = {}
        self.layer_seed, self.observation_sums = 0, None
        self.built = True  # Or Keras would lock it after `call`, before the heads add their layers.
        self._awaits_build = type(self).build is not keras.Model.build

    def read(self, observation: Nested) -> Arrays:
        """From a batch of observations to `call`'s inputs, in NumPy. On a map, keep `vector`."""
        if isinstance(self.interface, GymInterface):
            return {"observation": observation}
        if isinstance(self.interface, TeamInterface):
            return dict(observation)
        return pixel_inputs(observation, self.interface)

    def describe_inputs(self) -> str:
        """What the agent sees, in words, for a run's record."""
        if type(self).read is not Network.read:
            return f"what {type(self).__name__}.read takes from the observation"
        if isinstance(self.interface, GymInterface):
            return f"the env's {kind_of(self.interface)}, of shape {self.interface.shape}"
        if isinstance(self.interface, TeamInterface):
            return "each agent its own SMAC observation, its number and its last actions"
        screen, minimap = self.interface.screen_layers, self.interface.minimap_layers
        return (
            f"pixels ({len(screen)} screen and {len(minimap)} minimap layers at resolution "
            f"{self.interface.screen_size}) and the player's figures"
        )

    def image(self, inputs: dict[str, Tensor], key: str = "screen") -> Tensor:
        """The screen or minimap as [batch, row, column, plane] in 0..1, with one-hot categories."""
        if kind_of(self.interface) == "teams":
            raise UsageError('A team\'s agents see no image. Read inputs["vector"].')
        if key not in image_keys(self.interface):
            raise UsageError(f"This env has no {key} layers. Ask for them, as with --layers all.")
        return tf.transpose(image_planes(inputs, key, self.interface), [0, 2, 3, 1])

    def point_logits(self, encoding: Encoding, name: str, context: Tensor) -> Tensor:
        """[batch, pixel] for the argument `name`. `context` is the state plus earlier choices."""
        if encoding.pixels is None:  # A softmax over these sums is one over x times one over y.
            x = self.axis_logits(f"{name}_x", context, self.interface.screen_size.width)
            y = self.axis_logits(f"{name}_y", context, self.interface.screen_size.height)
            return flatten(y[:, :, None] + x[:, None, :])
        # SC2LE's 1 x 1 convolution, plus one whose weights come from the context: adding the
        # context to every pixel alike would leave the softmax unchanged.
        query = self.named_dense(f"{name}_query", context, encoding.pixels.shape[-1], OUTPUT_GAIN)
        fixed = self.named_conv(f"{name}_logits", encoding.pixels, 1, 1, gain=OUTPUT_GAIN)
        return flatten(fixed) + flatten(tf.einsum("bhwc,bc->bhw", encoding.pixels, query))

    def axis_logits(self, name: str, context: Tensor, pixels: int) -> Tensor:
        """In a basis of cosines, so that what one pixel learns carries over to its neighbours."""
        waves = np.arange(1, pixels)[:, None]
        basis = np.cos(np.pi * waves * (np.arange(pixels) + 0.5) / pixels) / np.sqrt(waves)
        return self.named_dense(name, context, pixels - 1, OUTPUT_GAIN) @ basis.astype(np.float32)

    def who_logits(self, encoding: Encoding, inputs: dict[str, Tensor], context: Tensor) -> Tensor:
        """With orders: [batch, who]. By default a unit has the logit of a click on it."""
        clicks = dense_logits(self.point_logits(encoding, "who", context))
        units = at_places(clicks, inputs["places"][:, GROUPS:], self.interface.screen_size)
        return tf.concat([self.named_dense("groups", context, GROUPS, OUTPUT_GAIN), units], axis=1)

    def where_logits(
        self, encoding: Encoding, inputs: dict[str, Tensor], context: Tensor, who: Tensor
    ) -> Tensor:
        """With orders: [batch, where]. By default, those of clicks on the points and the units."""
        origins = tf.gather(inputs["places"], who, batch_dims=1)
        chosen = tf.concat([tf.one_hot(who, GROUPS), origins / CAMERA_WIDTH], axis=1)
        context = tf.nn.relu(context + self.named_dense("who_embedding", chosen, context.shape[1]))
        points = points_around(origins, inputs["areas"][:, 0])
        places = tf.concat([points, inputs["places"][:, GROUPS:]], axis=1)
        clicks = dense_logits(self.point_logits(encoding, "where", context))
        return at_places(clicks, places, self.interface.screen_size)

    def action_values(self, encoding: Encoding, inputs: dict[str, Tensor]) -> Tensor:
        """In a team task: [agent, action] of logits or Q-values, before the mask."""
        return self.named_dense("actions", encoding.state, self.interface.n_actions, OUTPUT_GAIN)

    def critic_features(self, encoding: Encoding) -> Tensor:
        """What the value head reads."""
        return encoding.state

    def unroll(
        self, cell: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]], features: Tensor, inputs: Any
    ) -> tuple[Tensor, Tensor]:
        """Runs `output, memory = cell(features, memory)` through time, from zeros in each episode.

        Returns all outputs, and the last memory, which belongs in the `Encoding`.
        """
        steps = inputs["first"].shape[0] // inputs["memory"].shape[0]
        firsts = tf.reshape(inputs["first"], [steps, -1, *[1] * len(self.memory_shape)])
        sequence = tf.reshape(features, [steps, -1, *features.shape[1:]]), firsts

        def advance(before: tuple[Tensor, Tensor], now: Any) -> tuple[Tensor, Tensor]:
            return cell(now[0], tf.where(now[1], 0.0, before[1]))

        if steps <= _MOST_STEPS_UNROLLED:
            each_step = zip(*map(tf.unstack, sequence), strict=True)
            _, *results = accumulate(each_step, advance, initial=(None, inputs["memory"]))
            return tf.concat([output for output, _ in results], axis=0), results[-1][1]
        blank = tf.zeros_like(cell(sequence[0][0], inputs["memory"])[0])
        outputs, memories = tf.scan(advance, sequence, (blank, inputs["memory"]))
        return tf.reshape(outputs, [-1, *outputs.shape[2:]]), memories[-1]

    def named_dense(self, name: str, inputs: Tensor, units: int, gain: float = RELU_GAIN) -> Tensor:
        """Applies the linear layer of this name, which is made on first use."""
        return self._layer(name, gain, keras.layers.Dense, units)(inputs)

    def named_conv(
        self, name: str, inputs: Tensor, *shape: int, gain: float = RELU_GAIN, padding: str = "same"
    ) -> Tensor:
        """As `named_dense`, for a convolution. `shape` is its filters, size and optional stride."""
        return self._layer(name, gain, keras.layers.Conv2D, *shape, padding=padding)(inputs)

    def _layer(self, name: str, gain: float, kind: type, *shape: int, **options: Any) -> Any:
        if name not in self.named_layers:
            seed = zlib.crc32(name.encode(), self.layer_seed) >> 1
            start = keras.initializers.VarianceScaling(gain**2, seed=seed)
            self.named_layers[name] = kind(*shape, kernel_initializer=start, name=name, **options)
        return self.named_layers[name]

    # The rest is for algorithms.

    @property
    def named_variables(self) -> Variables:
        """By a checkpoint's names. Keras' own differ between processes, so those get numbers."""
        named = {
            f"{name}/{weight.name}": weight
            for name, layer in self.named_layers.items()
            for weight in layer.weights
        }
        known = set(map(id, named.values()))
        others = [each for each in self.variables if id(each) not in known]
        return named | {f"keras/{index}/{each.name}": each for index, each in enumerate(others)}

    def with_memory(self, inputs: Arrays, first: NDArray[np.bool_], memory: Any = None) -> Arrays:
        """Adds what a recurrent network needs. A `memory` of None is a blank one."""
        if not self.memory_shape:
            return inputs
        if memory is None:
            agents = [self.interface.n_agents] if kind_of(self.interface) == "teams" else []
            memory = np.zeros((len(first), *agents, *self.memory_shape), np.float32)
        return inputs | {"first": first, "memory": memory}

    def encode(self, inputs: dict[str, Tensor], training: bool = False) -> Encoding:
        if kind_of(self.interface) == "images":
            inputs = inputs | {"observation": tf.cast(inputs["observation"], tf.float32) / 255}
        elif (sums := self.observation_sums) is not None:
            inputs = inputs | {"observation": normalized(inputs["observation"], sums)}
        if self._awaits_build:  # Keras' own wrapper of `build` would lock the model.
            self._awaits_build = False
            with tf.init_scope():
                type(self).build(self, {key: tuple(each.shape) for key, each in inputs.items()})
        result = self(inputs, training=training)
        encoding = result if isinstance(result, Encoding) else Encoding(result)
        self._check(encoding)
        return encoding

    def _check(self, encoding: Encoding) -> None:
        name, pixels = type(self).__name__, encoding.pixels
        if not tf.is_tensor(encoding.state) or encoding.state.shape.rank != 2:
            raise UsageError(
                f"{name}.call must return [batch, features], or an Encoding with that as its "
                f"state, not {getattr(encoding.state, 'shape', type(encoding.state).__name__)}."
            )
        if pixels is not None and kind_of(self.interface) != "maps":
            raise UsageError(f"{name}'s pixels are for clicks on a map. Leave them out here.")
        if pixels is not None and pixels.shape[1:-1] != (size := self.interface.screen_size.shape):
            raise UsageError(f"{name}'s pixels must be [batch, *{size}, any], not {pixels.shape}.")
        if bool(self.memory_shape) == (encoding.memory is None):
            raise UsageError(f"{name} needs both a memory_shape and a memory in its Encoding.")

    def trace(self, forward: Callable[[dict[str, Tensor]], Any]) -> None:
        """Runs `forward` on the inputs of one step, which makes the weights that it uses."""
        inputs = inputs_for(self, map_arrays(np.ones_like, self.interface.empty_observation(1)))
        example = map_arrays(tf.constant, self.with_memory(inputs, np.ones(1, bool)))
        with _seeding_keras(self.layer_seed + 1):
            if self.run_eagerly:
                forward(example)
            else:
                tf.function(forward, autograph=False).get_concrete_function(example)

    def as_graph(self, function: Callable[..., Any], xla: bool = True) -> Compiled:
        return Compiled(function, xla and runs_under_xla(self), self.run_eagerly)


NetworkMaker = Callable[[Any], Network]


def inputs_for(network: Network, observation: Nested) -> Arrays:
    """What the network reads, and what the heads for orders or teams need."""
    if isinstance(network.interface, TeamInterface):
        return _team_inputs(network, observation)
    inputs = network.read(observation)
    if not getattr(network.interface, "orders", None):
        return inputs
    about_orders = {
        key: observation[key] for key in ("legal_who", "legal_where", "places", "areas")
    }
    return inputs | about_orders | {"legal_what": legal_whats(observation["legal_who"])}


def _team_inputs(network: Network, observation: Nested) -> Arrays:
    """`read` gets a row for each agent, and never the state."""
    shape = observation["available"].shape[:2]
    rows = {key: observation[key].reshape(math.prod(shape), -1) for key in OWN_KEYS}
    read = {key: each.reshape(shape + each.shape[1:]) for key, each in network.read(rows).items()}
    return dict(observation | read)


def runs_under_xla(network: Network) -> bool:
    return network.use_xla and has_xla() and all(each.supports_jit for each in network.layers)


def parts_for(network: Network, rows: int) -> int:
    """Into how many equal parts a batch is split."""
    splits = network.splits_batches and not (network.run_eagerly or network.memory_shape)
    return math.gcd(threads_for(rows), rows) if splits else 1


def kind_of(interface: Interface | GymInterface | TeamInterface) -> str:
    if isinstance(interface, TeamInterface):
        return "teams"
    if isinstance(interface, Interface):
        return "maps"
    return "images" if interface.is_image else "vectors"


@contextmanager
def _seeding_keras(seed: int) -> Iterator[None]:
    """Its initialisers and dropout layers draw their seeds from Python's generator."""
    outer = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(outer)


def make_network(maker: NetworkMaker, interface: Any, seed: int, eager: bool = False) -> Network:
    if keras.backend.backend() != "tensorflow":
        raise UsageError("Keras is running on another backend. Set KERAS_BACKEND=tensorflow.")
    if isinstance(maker, keras.Model):
        raise UsageError(
            "Give the network's class, a subclass of sc2agents.Network, rather than an instance: "
            "workers and target networks need copies."
        )
    _check_fit(maker, interface)  # Before its `__init__` trips over the interface.
    with _seeding_keras(seed):
        network = maker(interface)
    if not isinstance(network, Network):
        raise UsageError(f"A network must be a subclass of sc2agents.Network, not {network!r}.")
    for name in vars(network).keys() & vars(Network).keys():
        if callable(vars(Network)[name]):
            raise UsageError(f"self.{name} hides a method of Network. Give it another name.")
    _check_fit(network, interface)
    if network.splits_batches and network.memory_shape:
        raise UsageError("A recurrent network's batches cannot be split. Leave out splits_batches.")
    network.layer_seed, network.run_eagerly = seed, eager
    return network


def _check_fit(network: Network | NetworkMaker, interface: Any) -> None:
    if (kind := kind_of(interface)) not in getattr(network, "fits", Network.fits):
        name = getattr(network, "__name__", type(network).__name__)
        raise UsageError(f"The network {name} does not read {kind}. Use {_USUAL_NETWORKS[kind]}.")
