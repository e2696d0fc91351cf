"""The base class of every network: a Keras model that turns observations into features."""

import math
import random
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.errors import UsageError
from sc2agents.networks.distributions import Mixture, dense_logits
from sc2agents.networks.graphs import Compiled, Tensors, Variables, has_xla
from sc2agents.networks.inputs import (
    at_places,
    flatten,
    image_keys,
    image_planes,
    pixel_inputs,
    points_around,
)
from sc2agents.rl.normalization import normalized
from sc2agents.spec.batches import Arrays, Nested, map_arrays
from sc2agents.spec.coordinates import CAMERA_WIDTH
from sc2agents.spec.interface import OWN_KEYS, AnyInterface, GymInterface, Interface, TeamInterface
from sc2agents.spec.orders import GROUPS, legal_whats

Cell = Callable[[tf.Tensor, tf.Tensor], tuple[tf.Tensor, tf.Tensor]]

RELU_GAIN = math.sqrt(2)
SPARSE_GAIN = 4.0  # For layers whose inputs are mostly zero.
OUTPUT_GAIN = 0.01  # Policies start out nearly uniform.
_USUAL_NETWORKS = {"maps": "fullyconv-fast", "teams": "sets", "vectors": "mlp", "images": "nature"}
_MAX_UNROLLED_STEPS = 32  # More take too long to compile, and become a loop.


class Encoding(NamedTuple):
    """What a network makes of a batch of observations."""

    state: tf.Tensor  # [batch, features]. The heads read this.
    pixels: tf.Tensor | None = None  # [batch, row, column, features] at the screen's size.
    memory: tf.Tensor | None = None  # The hidden state after the batch's last step.
    extras: Any = None  # Tensors for the network's own `point_logits` or `critic_features`.


class Network(keras.Model):  # type: ignore[misc]
    """A torso. Make Keras layers in `__init__` and use them in `call`; the algorithm adds heads.

    `call(inputs)` returns an `Encoding`, or just its `state`. On a map, `inputs` has `vector`, and
    the layers that `image` reads. In a Gymnasium env it has `observation`. In a team task a row is
    one agent, with its `observation`, `available`, `recent_actions`, `agent`, `alive` and `vector`.
    """

    fits: tuple[str, ...] = ("maps", "teams", "vectors", "images")  # The last two are Gymnasium's.
    memory_shape: tuple[int, ...] = ()  # Of one row's hidden state, if recurrent. See `unroll`.
    communicates = False  # Whether an agent's output depends on its allies' rows. See `by_team`.
    use_xla = True  # On a CPU, large convolutions run faster without it.
    clicks_units = True  # Whether it soon learns to hit a unit of one pixel.

    def __init__(self, interface: AnyInterface) -> None:
        super().__init__()
        self.interface = interface
        self.named_layers: dict[str, keras.layers.Layer] = {}
        self.layer_seed = 0
        self.observation_sums: tf.Variable | None = None  # With `normalize_obs`.
        self.built = True  # Or Keras would lock it after `call`, before the heads add their layers.
        self._awaits_build = type(self).build is not keras.Model.build

    # What a network may override.

    def read(self, observation: Nested) -> Arrays:
        """Turns observations into `call`'s inputs, in NumPy. On a map, keep `vector`."""
        if isinstance(self.interface, GymInterface):
            return {"observation": observation}
        if isinstance(self.interface, TeamInterface):
            return dict(observation)
        return pixel_inputs(observation, self.interface)

    def describe_inputs(self) -> str:
        """Says in words what the agent sees, for a run's record."""
        if type(self).read is not Network.read:
            return f"what {type(self).__name__}.read takes from the observation"
        if isinstance(self.interface, GymInterface):
            return f"the env's {kind_of(self.interface)}, of shape {self.interface.shape}"
        if isinstance(self.interface, TeamInterface):
            own = "each agent its own SMAC observation, its number and its last actions"
            return f"{own}, and what its allies send it" if self.communicates else own
        screen, minimap = self.interface.screen_layers, self.interface.minimap_layers
        return (
            f"pixels ({len(screen)} screen and {len(minimap)} minimap layers at resolution "
            f"{self.interface.screen_size}) and the player's statistics"
        )

    def critic_features(self, encoding: Encoding) -> tf.Tensor:
        """Returns what the value head reads, [batch, features]."""
        return encoding.state

    def action_values(self, encoding: Encoding, inputs: Tensors) -> tf.Tensor:
        """In a team task: returns each row's logits or Q-values, [batch, action], unmasked."""
        assert isinstance(self.interface, TeamInterface)
        return self.named_dense("actions", encoding.state, self.interface.n_actions, OUTPUT_GAIN)

    def point_logits(
        self, encoding: Encoding, name: str, context: tf.Tensor
    ) -> tf.Tensor | Mixture:
        """Returns the logits, [batch, pixel], of a click for the argument `name`.

        `context`, [batch, features], is the encoding's state plus the choices before this one.
        """
        if encoding.pixels is None:  # A softmax over these sums is one over x times one over y.
            size = self.map_interface.screen_size
            x = self.axis_logits(f"{name}_x", context, size.width)
            y = self.axis_logits(f"{name}_y", context, size.height)
            return flatten(y[:, :, None] + x[:, None, :])
        # SC2LE's 1 x 1 convolution, plus one whose weights come from the context: adding the
        # context to every pixel alike would leave the softmax unchanged.
        query = self.named_dense(f"{name}_query", context, encoding.pixels.shape[-1], OUTPUT_GAIN)
        fixed = self.named_conv(f"{name}_logits", encoding.pixels, 1, 1, gain=OUTPUT_GAIN)
        return flatten(fixed) + flatten(tf.einsum("bhwc,bc->bhw", encoding.pixels, query))

    def who_logits(self, encoding: Encoding, inputs: Tensors, context: tf.Tensor) -> tf.Tensor:
        """With orders: returns [batch, who]. By default a unit has the logit of a click on it."""
        clicks = dense_logits(self.point_logits(encoding, "who", context))
        units = at_places(clicks, inputs["places"][:, GROUPS:], self.map_interface.screen_size)
        return tf.concat([self.named_dense("groups", context, GROUPS, OUTPUT_GAIN), units], axis=1)

    def where_logits(
        self, encoding: Encoding, inputs: Tensors, context: tf.Tensor, who: tf.Tensor
    ) -> tf.Tensor:
        """With orders: returns [batch, where] for the doer `who`, [batch]. By default, clicks'."""
        origins = tf.gather(inputs["places"], who, batch_dims=1)
        chosen = tf.concat([tf.one_hot(who, GROUPS), origins / CAMERA_WIDTH], axis=1)
        context = tf.nn.relu(context + self.named_dense("who_embedding", chosen, context.shape[1]))
        points = points_around(origins, inputs["areas"][:, 0])
        places = tf.concat([points, inputs["places"][:, GROUPS:]], axis=1)
        clicks = dense_logits(self.point_logits(encoding, "where", context))
        return at_places(clicks, places, self.map_interface.screen_size)

    # What a network may call.

    def image(self, inputs: Tensors, key: str = "screen") -> tf.Tensor:
        """Returns the screen or minimap, [batch, row, column, plane] in 0..1 or one-hot."""
        if kind_of(self.interface) == "teams":
            raise UsageError('A team\'s agents see no image. Read inputs["vector"].')
        if key not in image_keys(self.map_interface):
            raise UsageError(f"This env has no {key} layers. Ask for them, as with --layers all.")
        return tf.transpose(image_planes(inputs, key, self.map_interface), [0, 2, 3, 1])

    def by_team(self, rows: tf.Tensor) -> tf.Tensor:
        """Reshapes [team * agent, ...] to [team, agent, ...]. `tf.reshape` takes it back.

        A team's rows always come together and in the agents' order, the dead included: in acting,
        in learning, and in each step of `unroll`.
        """
        if not isinstance(self.interface, TeamInterface):
            raise UsageError("by_team is for a team's task, such as --map 3m.")
        return tf.reshape(rows, [-1, self.interface.n_agents, *rows.shape[1:]])

    def unroll(
        self, cell: Cell, features: tf.Tensor, inputs: Tensors
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Runs `output, hidden_state = cell(features, hidden_state)` through time.

        `features` are [time * env, ...], and the hidden state is zeros at each episode's start.
        Returns the outputs, [time * env, ...], and the last hidden state, for `Encoding.memory`.
        """
        hidden_state = inputs["hidden_state"]
        steps = inputs["first"].shape[0] // hidden_state.shape[0]
        firsts = tf.reshape(inputs["first"], [steps, -1, *[1] * len(self.memory_shape)])
        features = tf.reshape(features, [steps, -1, *features.shape[1:]])
        if steps <= _MAX_UNROLLED_STEPS:
            outputs = []
            for step, first in zip(tf.unstack(features), tf.unstack(firsts), strict=True):
                output, hidden_state = cell(step, tf.where(first, 0.0, hidden_state))
                outputs.append(output)
            return tf.concat(outputs, axis=0), hidden_state

        def advance(before: tuple[tf.Tensor, ...], now: tuple[tf.Tensor, ...]) -> tf.Tensor:
            (_, hidden_state), (step, first) = before, now
            return cell(step, tf.where(first, 0.0, hidden_state))

        blank = tf.zeros_like(cell(features[0], hidden_state)[0])
        stacked, hidden_states = tf.scan(advance, (features, firsts), (blank, hidden_state))
        return tf.reshape(stacked, [-1, *stacked.shape[2:]]), hidden_states[-1]

    def named_layer(self, name: str, make: Callable[[], keras.layers.Layer]) -> keras.layers.Layer:
        """Returns the layer of this name, which `make` creates on first use.

        It is trained and saved with the network, and a target network has its own.
        """
        if name not in self.named_layers:
            self.named_layers[name] = make()
        return self.named_layers[name]

    def named_dense(
        self, name: str, inputs: tf.Tensor, units: int, gain: float = RELU_GAIN
    ) -> tf.Tensor:
        """Applies the linear layer of this name. `gain` scales its initial weights."""

        def make() -> keras.layers.Dense:
            initializer = self._initializer(name, gain)
            return keras.layers.Dense(units, kernel_initializer=initializer, name=name)

        return self.named_layer(name, make)(inputs)

    def named_conv(
        self,
        name: str,
        inputs: tf.Tensor,
        *shape: int,
        gain: float = RELU_GAIN,
        padding: str = "same",
    ) -> tf.Tensor:
        """As `named_dense`, for a convolution. `shape` is its filters, size and optional stride."""

        def make() -> keras.layers.Conv2D:
            initializer = self._initializer(name, gain)
            return keras.layers.Conv2D(
                *shape, padding=padding, kernel_initializer=initializer, name=name
            )

        return self.named_layer(name, make)(inputs)

    def axis_logits(self, name: str, context: tf.Tensor, pixels: int) -> tf.Tensor:
        """Returns logits along one axis of the screen, [batch, pixels].

        They are in a basis of cosines, so that what one pixel learns carries over to the next.
        """
        waves = np.arange(1, pixels)[:, None]
        basis = np.cos(np.pi * waves * (np.arange(pixels) + 0.5) / pixels) / np.sqrt(waves)
        return self.named_dense(name, context, pixels - 1, OUTPUT_GAIN) @ basis.astype(np.float32)

    def _initializer(self, name: str, gain: float) -> keras.Initializer:
        seed = zlib.crc32(name.encode(), self.layer_seed) >> 1
        return keras.initializers.VarianceScaling(gain**2, seed=seed)

    # What algorithms call.

    @property
    def map_interface(self) -> Interface:
        """The interface, for code that only maps can run."""
        if not isinstance(self.interface, Interface):
            raise UsageError('Only a map has a screen. Read inputs["observation"].')
        return self.interface

    @property
    def named_variables(self) -> Variables:
        """All variables, by the names that a checkpoint stores.

        Keras' own names differ between processes, so the variables of unnamed layers get numbers.
        """
        named = {}
        for name, layer in self.named_layers.items():
            for index, weight in enumerate(layer.weights):
                key = f"{name}/{weight.name}"
                named[f"{key}_{index}" if key in named else key] = weight  # Inner layers' repeat.
        known = set(map(id, named.values()))
        others = [each for each in self.variables if id(each) not in known]
        return named | {f"keras/{index}/{each.name}": each for index, each in enumerate(others)}

    def with_hidden_state(
        self,
        inputs: Arrays,
        first: NDArray[np.bool_],
        hidden_state: NDArray[np.float32] | None = None,
    ) -> Arrays:
        """Returns `inputs` with what a recurrent network needs. None stands for zeros."""
        if not self.memory_shape:
            return inputs
        if hidden_state is None:
            agents = [self.interface.n_agents] if isinstance(self.interface, TeamInterface) else []
            hidden_state = np.zeros((len(first), *agents, *self.memory_shape), np.float32)
        return inputs | {"first": first, "hidden_state": hidden_state}

    def encode(self, inputs: Tensors, training: bool = False) -> Encoding:
        """Scales a Gymnasium env's observations, runs `call`, and checks what it returns."""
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
        _check_encoding(self, encoding)
        return encoding

    def trace(self, forward: Callable[[Tensors], object]) -> None:
        """Runs `forward` on the inputs of one step, which creates the weights that it uses."""
        inputs = inputs_for(self, map_arrays(np.ones_like, self.interface.empty_observation(1)))
        example = map_arrays(tf.constant, self.with_hidden_state(inputs, np.ones(1, bool)))
        with _seeding_keras(self.layer_seed + 1):
            if self.run_eagerly:
                forward(example)
            else:
                tf.function(forward, autograph=False).get_concrete_function(example)

    def as_graph(self, function: Callable[..., Any], xla: bool = True) -> Compiled:
        """Compiles a function that uses this network, with XLA if the network allows it."""
        return Compiled(function, xla and runs_under_xla(self), self.run_eagerly)


NetworkMaker = Callable[[AnyInterface], Network]


def make_network(
    maker: NetworkMaker, interface: AnyInterface, seed: int, eager: bool = False
) -> Network:
    """Returns `maker(interface)`, seeded and checked. It has no weights until it is traced."""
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
    hidden = [name for name in vars(network) if callable(vars(Network).get(name))]
    if hidden:
        raise UsageError(f"self.{hidden[0]} hides a method of Network. Give it another name.")
    _check_fit(network, interface)
    if network.communicates and kind_of(interface) != "teams":
        raise UsageError("A network that communicates is for a team's task, such as --map 3m.")
    network.layer_seed = seed
    network.run_eagerly = eager
    return network


def copy_weights(source: Network, target: Network) -> None:
    """Sets each of `target`'s variables to `source`'s of the same name."""
    variables = source.named_variables
    for name, variable in target.named_variables.items():
        variable.assign(variables[name])


def inputs_for(network: Network, observation: Nested) -> Arrays:
    """Returns what the network reads of a batch of observations, and what its heads need."""
    interface = network.interface
    if isinstance(interface, TeamInterface):  # `read` gets a row for each agent, and no state.
        teams = observation["available"].shape[:2]
        rows = {key: observation[key].reshape(math.prod(teams), -1) for key in OWN_KEYS}
        read = {
            key: each.reshape(teams + each.shape[1:]) for key, each in network.read(rows).items()
        }
        return dict(observation | read)
    inputs = network.read(observation)
    if isinstance(interface, Interface) and interface.orders:
        orders = {key: observation[key] for key in ("legal_who", "legal_where", "places", "areas")}
        return inputs | orders | {"legal_what": legal_whats(observation["legal_who"])}
    return inputs


def runs_under_xla(network: Network) -> bool:
    """Whether the network, all of its layers and the device allow XLA."""
    return network.use_xla and has_xla() and all(each.supports_jit for each in network.layers)


def kind_of(interface: AnyInterface) -> str:
    """Returns the word for this kind of env in `Network.fits`."""
    if isinstance(interface, TeamInterface):
        return "teams"
    if isinstance(interface, Interface):
        return "maps"
    return "images" if interface.is_image else "vectors"


def _check_fit(network: Network | NetworkMaker, interface: AnyInterface) -> None:
    kind = kind_of(interface)
    if kind not in getattr(network, "fits", Network.fits):
        name = getattr(network, "__name__", type(network).__name__)
        raise UsageError(f"The network {name} does not read {kind}. Use {_USUAL_NETWORKS[kind]}.")


def _check_encoding(network: Network, encoding: Encoding) -> None:
    name, pixels = type(network).__name__, encoding.pixels
    if not tf.is_tensor(encoding.state) or encoding.state.shape.rank != 2:
        raise UsageError(
            f"{name}.call must return [batch, features], or an Encoding with that as its "
            f"state, not {getattr(encoding.state, 'shape', type(encoding.state).__name__)}."
        )
    if pixels is not None:
        if not isinstance(network.interface, Interface):
            raise UsageError(f"{name}'s pixels are for clicks on a map. Leave them out here.")
        size = network.interface.screen_size.shape
        if pixels.shape[1:-1] != size:
            raise UsageError(f"{name}'s pixels must be [batch, *{size}, any], not {pixels.shape}.")
    if bool(network.memory_shape) == (encoding.memory is None):
        raise UsageError(f"{name} needs both a memory_shape and a memory in its Encoding.")


@contextmanager
def _seeding_keras(seed: int) -> Iterator[None]:
    """Keras' initialisers and dropout layers draw their seeds from Python's generator."""
    outer = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(outer)
