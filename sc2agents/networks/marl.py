"""The agents' networks in a team's task, and the code that runs one for a whole team.

All agents share one set of weights. The network gets each agent as a row of its own and never the
state, so play is decentralised, unless the network says that it `communicates`.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.errors import UsageError
from sc2agents.networks.base import OUTPUT_GAIN, Encoding, Network, inputs_for
from sc2agents.networks.distributions import masked
from sc2agents.networks.graphs import Compiled, Tensors
from sc2agents.spec.agent import Thought
from sc2agents.spec.batches import Arrays, map_arrays
from sc2agents.spec.interface import TeamInterface, living

PYTORCH_GAIN = 3**-0.5  # Weights start as widely spread as PyTorch's do.
_UNIT_GAIN = 2.0


class TeamOutput(NamedTuple):
    """What the agents make of their observations. A batch's row is one step of one team."""

    encoding: Encoding  # As the network gave it, with [batch * agent] rows.
    action_values: tf.Tensor  # [batch, agent, action]: logits or Q-values; -inf if unavailable.
    alive: tf.Tensor  # [batch, agent], of booleans.
    hidden_state: tf.Tensor | None  # [env, agent, ...], after the last step.

    @property
    def features(self) -> tf.Tensor:
        """Each agent's last layer or hidden state, [batch, agent, features]."""
        return tf.reshape(self.encoding.state, [*self.alive.shape, -1])

    @property
    def greedy_actions(self) -> tf.Tensor:
        """Each agent's best available action, [batch, agent]."""
        return tf.argmax(self.action_values, axis=2, output_type=tf.int32)

    @property
    def max_values(self) -> tf.Tensor:
        """The Q-values of `greedy_actions`, [batch, agent]. They are 0 for the dead."""
        return self.chosen_values(self.greedy_actions)

    def chosen_values(self, actions: tf.Tensor) -> tf.Tensor:
        """Returns the Q-values of `actions`, both [batch, agent].

        They are 0 for the dead, and in padding, where no action is available.
        """
        is_chosen = tf.range(self.action_values.shape[2]) == actions[..., None]
        is_chosen &= self.alive[..., None] & (self.action_values != -np.inf)
        return tf.reduce_sum(tf.where(is_chosen, self.action_values, 0.0), axis=2)


def team_interface(network: Network) -> TeamInterface:
    """Returns the interface of a network that was made for a team."""
    assert isinstance(network.interface, TeamInterface)
    return network.interface


def run_agents(network: Network, inputs: Tensors, training: bool = False) -> TeamOutput:
    """Runs the network on `inputs` of [batch, agent, ...], as rows of [batch * agent, ...]."""
    interface = team_interface(network)
    rows = {
        key: tf.reshape(each, [-1, *each.shape[2:]])
        for key, each in inputs.items()
        if key not in ("state", "first")
    }
    if "first" in inputs:
        rows["first"] = tf.repeat(inputs["first"], interface.n_agents)
    rows["agent"] = tf.tile(tf.eye(interface.n_agents), [inputs["available"].shape[0], 1])
    rows["alive"] = tf.cast(living(rows["available"]), tf.float32)
    last_action = tf.one_hot(rows["recent_actions"][:, 0], interface.n_actions)
    rows.setdefault("vector", tf.concat([rows["observation"], last_action, rows["agent"]], axis=1))
    encoding = network.encode(rows, training)
    values = masked(network.action_values(encoding, rows), rows["available"] > 0)
    hidden_state = None if encoding.memory is None else network.by_team(encoding.memory)
    return TeamOutput(encoding, network.by_team(values), living(inputs["available"]), hidden_state)


def check_decentralised(network: Network) -> None:
    """Refuses a network whose agents read each other's rows, unless it `communicates`.

    It changes what all but one agent observe, and looks whether that one's values move.
    """
    if network.communicates:
        return
    random = np.random.default_rng(0)
    observation = map_arrays(np.ones_like, network.interface.empty_observation(1))
    observation["available"][..., 0] = 0  # All are alive.
    observation["observation"][:] = random.random(observation["observation"].shape)

    def first_agents_values() -> NDArray[np.float32]:
        inputs = network.with_hidden_state(inputs_for(network, observation), np.ones(1, bool))
        output = run_agents(network, map_arrays(tf.constant, inputs))
        return np.asarray(output.action_values[0, 0, 1:])

    before = first_agents_values()
    is_noisy = (first_agents_values() != before).any()
    observation["observation"][0, 1:] = random.random(observation["observation"][0, 1:].shape)
    if not (is_noisy or np.allclose(first_agents_values(), before, atol=1e-7)):
        raise UsageError(
            f"In {type(network).__name__}, an agent's output depends on what its allies observe. "
            "If that is meant, set communicates = True in the class, so that its results say so."
        )


def compile_greedy(network: Network) -> Compiled:
    """Returns a function from inputs to the best `actions`, [env, agent], and any hidden state."""

    def decide(inputs: Tensors) -> Tensors:
        output = run_agents(network, inputs)
        result = {"actions": output.greedy_actions}
        if output.hidden_state is not None:
            result["hidden_state"] = output.hidden_state
        return result

    return network.as_graph(decide)


class TeamAgent:
    """Plays greedily, as SMAC's test episodes do. `decide` comes from `compile_greedy`."""

    step_mul: int | None = None  # That it was trained with, if that is known.

    def __init__(self, network: Network, decide: Compiled) -> None:
        self._network = network
        self._decide = decide
        self.communicates = network.communicates
        self.hidden_state: NDArray[np.float32] | None = None

    def act(self, observation: Arrays, first: NDArray[np.bool_]) -> NDArray[np.int32]:
        """Returns actions, [env, agent]. `first`, [env], marks the starts of episodes."""
        inputs = inputs_for(self._network, observation)
        inputs.pop("state", None)
        result = self._decide(self._network.with_hidden_state(inputs, first, self.hidden_state))
        self.hidden_state = result.get("hidden_state")
        return np.array(result["actions"])


class ExplainingTeamAgent(TeamAgent):
    """Can also tell the viewer what it thought. `explain_step` runs, and is compiled, only then."""

    def __init__(self, network: Network, decide: Compiled, explain_step: Compiled, measure: str):
        super().__init__(network, decide)
        self._explain, self._measure = explain_step, measure

    def act(self, observation: Arrays, first: NDArray[np.bool_]) -> NDArray[np.int32]:
        self._last = observation, first, self.hidden_state
        return super().act(observation, first)

    def explain(self) -> Thought:
        """Returns each agent's probabilities or Q-values, and the team's value."""
        observation, first, hidden_state = self._last
        inputs = inputs_for(self._network, observation)
        weights, values = self._explain(
            self._network.with_hidden_state(inputs, first, hidden_state)
        )
        return Thought(self._measure, [], weights[0], float(values[0].mean()))


def gru(network: Network, features: tf.Tensor, inputs: Tensors) -> tuple[tf.Tensor, tf.Tensor]:
    """Runs PyTorch's GRU over `features`, and returns what `Network.unroll` does.

    Each gate has layers of its own. Keras' cell splits one layer, and XLA is slow to join the
    gradients of that.
    """

    def gates(source: str, values: tf.Tensor) -> list[tf.Tensor]:
        width = network.memory_shape[0]
        names = (f"gru_{gate}_{source}" for gate in ("reset", "update", "new"))
        return [network.named_dense(name, values, width, PYTORCH_GAIN) for name in names]

    def cell(features: tf.Tensor, hidden: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        reset, update, new = gates("input", features)
        hidden_reset, hidden_update, hidden_new = gates("memory", hidden)
        new = tf.tanh(new + tf.sigmoid(reset + hidden_reset) * hidden_new)
        hidden = new + tf.sigmoid(update + hidden_update) * (hidden - new)
        return hidden, hidden

    return network.unroll(cell, features, inputs)


def pool_units(units: tf.Tensor) -> tf.Tensor:
    """Sums [batch, unit, feature] over the units, scaled so that any number gives a like size."""
    return tf.reduce_sum(units, axis=1) / units.shape[1] ** 0.5


class RNNAgent(Network):
    """PyMARL's agent (arXiv 1902.04043): a layer and a GRU over the flat `vector`."""

    fits = ("teams",)
    interface: TeamInterface
    memory_shape = (64,)

    def call(self, inputs: Tensors) -> Encoding:
        hidden = tf.nn.relu(self.named_dense("hidden", inputs["vector"], 64, PYTORCH_GAIN))
        features, hidden_state = gru(self, hidden, inputs)
        return Encoding(features, memory=hidden_state)

    def action_values(self, encoding: Encoding, inputs: Tensors) -> tf.Tensor:
        return self.named_dense("actions", encoding.state, self.interface.n_actions, PYTORCH_GAIN)


class SetNetwork(Network):
    """Reads allies and enemies as sets, and scores a target from that unit's own features.

    What it learns about one enemy then holds for all of them (compare HPN, arXiv 2203.05285).
    Where teams are drawn, no weight depends on their sizes.
    """

    fits = ("teams",)
    interface: TeamInterface
    width = 64
    enemy_width = 32
    ally_width = 16

    def call(self, inputs: Tensors) -> Encoding:
        interface, recent = self.interface, inputs["recent_actions"]
        counts = 1, interface.n_enemies, interface.n_agents - 1, 1
        sizes = np.multiply(interface.observation_blocks, counts).tolist()
        moves, enemies, allies, own = tf.split(inputs["observation"], sizes, axis=1)
        was_target = tf.one_hot(recent[:, 0] - interface.first_target, interface.n_enemies)
        sets = {"enemies": self._encode_units("enemies", enemies, self.enemy_width, was_target)}
        if interface.n_agents > 1:
            unmarked = tf.zeros([allies.shape[0], interface.n_agents - 1])
            sets["allies"] = self._encode_units("allies", allies, self.ally_width, unmarked)
        pooled = map(pool_units, sets.values())
        # All attacks count as one action here.
        history = tf.one_hot(tf.minimum(recent, interface.first_target), interface.first_target + 1)
        history = tf.reshape(history, [recent.shape[0], -1])
        number = [] if interface.is_drawn else [inputs["agent"]]
        features = tf.concat([*pooled, moves, own, history, *number], axis=1)
        hidden = tf.nn.relu(self.named_dense("hidden", features, self.width))
        if self.memory_shape:
            recalled, hidden_state = gru(self, hidden, inputs)
            return Encoding(recalled + hidden, memory=hidden_state, extras=sets)
        return Encoding(tf.nn.relu(self.named_dense("state", hidden, self.width)), extras=sets)

    def action_values(self, encoding: Encoding, inputs: Tensors) -> tf.Tensor:
        interface = self.interface
        plain = self.named_dense("actions", encoding.state, interface.first_target + 1, OUTPUT_GAIN)
        targets = self._target_scores("enemies", encoding)
        if interface.has_healers and interface.n_agents > 1:
            # An agent's list of allies skips itself, and its actions do not.
            allies, number = self._target_scores("allies", encoding), inputs["agent"]
            is_later = tf.cumsum(number, axis=1, exclusive=True) > 0
            is_later = tf.pad(is_later, [[0, 0], [0, targets.shape[1] - interface.n_agents]])
            patients = tf.where(is_later, tf.roll(allies, 1, axis=1), allies)
            own = inputs["observation"][:, -interface.observation_blocks[-1] :]
            flags = own if interface.healer_bits else number
            flags = tf.gather(flags, interface.healer_bits or interface.healers, axis=1)
            heals = tf.reduce_sum(flags, 1, keepdims=True)
            targets = tf.where(heals > 0, patients, targets)
        return tf.concat([plain[:, :-1], plain[:, -1:] + targets], axis=1)

    def _encode_units(self, name: str, units: tf.Tensor, width: int, marks: tf.Tensor) -> tf.Tensor:
        """Returns [batch, unit, width], with zeros for a unit that is out of sight.

        `units` are [batch, unit * feature], and `marks`, [batch, unit], are one more feature.
        """
        units = tf.reshape(units, [*marks.shape, -1])
        in_reach, distance = units[..., :1], units[..., 1:2]
        in_sight = tf.cast(in_reach + distance > 0, tf.float32)
        units = tf.concat([units, marks[..., None] * in_sight, in_sight], axis=2)
        kernel = self.named_dense(name, tf.eye(units.shape[2]), width, _UNIT_GAIN)
        rows = tf.nn.relu(tf.reshape(units, [-1, units.shape[2]]) @ kernel)
        return tf.reshape(rows, [*marks.shape, width])

    def _target_scores(self, name: str, encoding: Encoding) -> tf.Tensor:
        """Returns [batch, target], padded with zeros to the number of actions that have one."""
        units = encoding.extras[name]
        query = self.named_dense(f"{name}_query", encoding.state, units.shape[2], OUTPUT_GAIN)
        scores = tf.reduce_sum(units * query[:, None], axis=2)
        padding = self.interface.n_actions - self.interface.first_target - units.shape[1]
        return tf.pad(scores, [[0, 0], [0, padding]])


class RecurrentSetNetwork(SetNetwork):
    """With a GRU, for tasks in which units must be remembered once they are out of sight."""

    memory_shape = (SetNetwork.width,)
