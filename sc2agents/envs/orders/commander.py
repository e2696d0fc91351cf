"""Carries out an agent's orders in PySC2's functions, on the batched simulator or on any game."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from sc2agents.envs.orders import clicks, survey
from sc2agents.envs.orders.rulebook import Aim, Flags, read_rulebook
from sc2agents.envs.sim import SimVecEnv
from sc2agents.envs.vector import ORDER_KEYS
from sc2agents.sim.enums import NONE
from sc2agents.sim.scenarios import Scenario
from sc2agents.spec.actions import Actions, checked_rows
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import map_arrays, stack, take
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.orders import GROUPS, HEADINGS, POINTS, REACHES, Group, legal_whats

PLANNED_BY = ("units", "places", "areas", "legal_who", "legal_where")


class Commander:
    """Turns a batch's orders into functions, by `annotate`, `plan` and then `functions`.

    `memory`, [env, number], is all that lasts from order to order.
    """

    def __init__(self, scenario: Scenario, interface: Interface, num_envs: int) -> None:
        assert interface.orders
        self.interface, self.layout = interface, interface.orders
        self.rules, self._scenario = read_rulebook(scenario, interface), scenario
        self._fog_shape = self.layout.arrays.get("unseen_for", ((0, 0),))[0]
        self.memory = np.zeros((num_envs, 2 + np.prod(self._fog_shape)), np.float32)
        self._plans = np.zeros(num_envs, clicks.PLAN)
        self._is_selected = np.zeros((num_envs, self.layout.sizes[1]), bool)
        self._span, self._top = float(max(scenario.size)), scenario.size[1]
        start = scenario.setup["camera_x"], self._top - scenario.setup["camera_y"]
        self._cameras = np.tile(start, (num_envs, 1))  # From the minimap's top left corner.
        left, right, bottom, top = scenario.playable
        field = (left, self._top - top), (right, self._top - bottom)
        self._areas = np.array([field, [(0, 0), (self._span, self._span)]])
        spare, arguments = len(interface.actions.sizes), interface.actions.arguments
        self._columns = clicks.Columns._make(
            arguments[name].column if name in arguments else spare
            for name in clicks.Columns._fields
        )
        self._builds = np.flatnonzero(self.rules.verbs["aim"] == Aim.SITE.value)
        self.forget(np.ones(num_envs, bool))

    @property
    def _goals(self) -> NDArray[np.float32]:
        """Of the last order to the selection, or NaN."""
        return self.memory[:, :2]

    def forget(self, chosen: Flags) -> None:
        """Clears the memory of the `chosen` envs, whose episodes begin."""
        self.memory[chosen] = 0
        self._goals[chosen] = np.nan

    def annotate(self, observation: Observation, chosen: Flags) -> None:
        """Fills in the arrays about orders, which `observation` must have, where `chosen`."""
        self._read_minimap(observation, chosen)
        seen = survey.Seen._make(observation[name] for name in survey.Seen._fields)
        survey.survey(self.rules, seen, chosen, self._goals, self._is_selected)
        for verb in self._builds:
            asked = chosen & observation["legal_who"][:, verb].any(axis=1)
            sites = np.zeros((len(asked), 2), np.float32)
            self._find_sites(np.where(asked, verb, NONE), observation, sites)
            observation["legal_who"][np.isnan(sites[:, 0]), verb] = 0

    def _read_minimap(self, observation: Observation, chosen: Flags) -> None:
        names, screen = self.interface.minimap_layers, self.interface.screen_size
        layers = {name: observation["minimap"][:, index] for index, name in enumerate(names)}
        if self._scenario.camera_moves:
            shape = screen.height / screen.width
            survey.locate_cameras(layers["camera"], chosen, self._span, shape, self._cameras)
        areas, units = observation["areas"], observation["units"]
        areas[chosen] = self._areas - self._cameras[chosen, None, None]
        if "player_relative" in layers:
            survey.list_dots(
                layers["player_relative"], chosen, areas, (screen.width, screen.height), units
            )
        if "visibility_map" in layers:
            seen_at = self.memory[:, 2:].reshape(-1, *self._fog_shape)
            loops, ages = observation["game_loop"], observation["unseen_for"]
            survey.age_ground(layers["visibility_map"], chosen, loops, seen_at, ages)

    def _find_sites(
        self, verbs: NDArray[np.intp], observation: Observation, goals: NDArray[np.float32]
    ) -> None:
        products = np.where(verbs == NONE, NONE, self.rules.verbs["product"][verbs])
        cameras = self._cameras * (1, -1) + (0, self._top)
        fields = observation["areas"][:, 0]
        seen = observation["units"], observation["places"], fields
        survey.nearest_sites(self.rules, products, *seen, cameras, goals)

    def plan(self, orders: Actions, observation: Observation) -> NDArray[np.int64]:
        """Plans `orders`, [env, 3], by the last annotated `observation`.

        Returns the steps that each takes.
        """
        plans, seen = self._plans, tuple(observation[name] for name in PLANNED_BY)
        clicks.make_plans(self.rules, orders, seen, self._is_selected, plans)
        verbs = self.rules.verbs[plans["verb"]]
        if (builds := verbs["aim"] == Aim.SITE.value).any():
            goals = plans["goal"].copy()
            self._find_sites(np.where(builds, plans["verb"], NONE), observation, goals)
            plans["goal"] = goals
        has_goal = verbs["commands_units"] & (verbs["aim"] != Aim.NOTHING.value)
        acts = plans["verb"] > 0
        self._goals[acts] = np.where(has_goal[acts, None], plans["goal"][acts], np.nan)
        return np.asarray(np.maximum(1 + plans["selects"], self.interface.order_steps))

    @property
    def selects(self) -> Flags:
        """The orders whose first step selects. Their second needs to see what that led to."""
        return self._plans["selects"]

    def functions(self, step: int, observation: Observation) -> Actions:
        """Returns the functions, [env, column], for a step of the orders, counted from 0."""
        layout, size = self.interface.actions, self.interface.minimap_size
        rows = np.zeros((len(self._plans), len(layout.sizes) + 2), np.int32)
        rows[:, 0] = layout.index("no_op")
        seen = observation["units"], observation["areas"]
        clicks.write_functions(self.rules, self._plans, step, seen, size, self._columns, rows)
        return np.ascontiguousarray(rows[:, :-2])

    def in_words(self, orders: Actions, observation: Observation) -> str:
        """Returns the first env's order in words, once it is planned."""
        plan, where = self._plans[0], orders[0, 2]
        verb, words = self.rules.verbs[plan["verb"]], [self.layout.verbs[plan["verb"]].name]
        if plan["who"] >= GROUPS:
            words.append(f"one {self._name_of(observation['units'][0, plan['who'] - GROUPS, 0])}")
        elif verb["commands_units"]:
            words.append(Group(plan["who"]).name.lower().replace("_", " "))
        order = " ".join(words)
        if plan["has_target"]:
            return f"{order}, target {self._name_of(plan['target_type'])}"
        if verb["aim"] != Aim.NOTHING.value and where < POINTS:
            reach, degrees = REACHES[where // HEADINGS], 360 * (where % HEADINGS) / HEADINGS
            return f"{order}, {reach:g} cells at {degrees:.0f} degrees"
        return order

    def _name_of(self, type_id: int) -> str:
        return (*self._scenario.type_names, "a dot")[int(self.rules.kind_of_type[type_id])]


# The batched simulator.


class OrdersVecEnv(SimVecEnv):
    """The batched simulator, an order a step. Each env plays as long as its order takes."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._commanders = {
            share.start: Commander(self._scenario, self.interface, share.stop - share.start)
            for share in self._shares
        }
        self._memory = np.concatenate([each.memory for each in self._commanders.values()])
        for share in self._shares:
            self._commanders[share.start].memory = self._memory[share]
        # Copies, since the caller may write into the observation that it was given.
        blank = self.interface.empty_observation(self.num_envs)
        self._seen = {name: blank[name] for name in PLANNED_BY}

    def begin(self, chosen: NDArray[np.bool_]) -> None:
        super().begin(chosen)
        for share in self._shares:
            self._commanders[share.start].forget(chosen[share])

    def _look(self, share: slice, out: Observation, chosen: NDArray[np.bool_]) -> None:
        super()._look(share, out, chosen)
        self._commanders[share.start].annotate(out, chosen)
        rows = slice(None) if chosen.all() else chosen
        for name, kept in self._seen.items():
            kept[share][rows] = out[name][rows]

    def action_masks(self) -> NDArray[np.bool_]:
        """A column's value is allowed if some legal order has it."""
        who, where = self._seen["legal_who"], self._seen["legal_where"]
        whats = legal_whats(who)
        return np.hstack([whats, who.any(axis=1), (where & whats[..., None]).any(axis=1)])

    def step_async(self, actions: Any) -> None:
        assert self.interface.orders
        self._orders = checked_rows(actions, len(self.available), self.interface.orders.sizes)
        self._durations = np.zeros(self.num_envs, np.int64)
        self._step_rewards = np.zeros((self.num_envs, self.interface.most_order_steps), np.float32)

    def _play(self, share: slice, observation: Observation) -> None:
        commander, games, out = self._commanders[share.start], self.games, take(observation, share)
        seen, scores = take(self._seen, share), games.scores[share]
        steps = commander.plan(self._orders[share], seen)
        if is_watched := self._is_watched and share.start == 0:
            self._shown = {"order": commander.in_words(self._orders, seen)}
        # A select looks into these, and leaves the other games' rows as they were planned by.
        out["available"][:] = self.available[share]
        selected = out | {"units": seen["units"]}
        for step in range(steps.max()):
            playing, functions = (
                (steps > step) & ~games.over[share],
                commander.functions(step, seen),
            )
            if is_watched and step <= commander.selects[0]:
                self._shown["played"] = functions[0]
            before, counts = scores.copy(), games.loops[share] > 0
            games.step(share, games.to_calls(functions, out["available"]), playing)
            self._step_rewards[share, step] = (scores - before) * counts
            self._durations[share] += playing
            if step == 0:
                games.look(share, selected, commander.selects.copy())
        self._look(share, out, np.ones(len(steps), bool))

    def play(self) -> tuple[Observation, NDArray[np.float32]]:
        return super().play()[0], self._step_rewards.sum(axis=1)

    def order_info(self) -> dict[str, Any]:
        return dict(zip(ORDER_KEYS, (self._durations, self._step_rewards), strict=True))


def open_simulator(
    scenario: Scenario, interface: Interface, seeds: Sequence[int], threads: int, **options: bool
) -> SimVecEnv:
    """Returns the batched simulator, for functions or for orders. `options` are `SimVecEnv`'s."""
    kind = OrdersVecEnv if interface.orders else SimVecEnv
    return kind(scenario, interface, seeds, threads, **options)


# Games that go a function at a time: through PySC2, or in a program's own loop.


_ONE = np.ones(1, bool)


class Relay:
    """One env's commander. Observations and actions have no batch axis."""

    def __init__(self, scenario: Scenario, interface: Interface) -> None:
        self._commander, self._interface = Commander(scenario, interface, 1), interface
        self.words, self._step, self._steps = "", 0, 0

    @property
    def is_busy(self) -> bool:
        """Whether an order is under way."""
        return self._step < self._steps

    def annotated(self, observation: Observation, first: bool) -> Observation:
        """Returns `observation` with the arrays about orders, and ends any order under way."""
        self._commander.forget(_ONE & first)
        self._seen = self._interface.empty_observation(1) | stack([observation])
        self._commander.annotate(self._seen, _ONE)
        self._steps = 0
        annotated: Observation = map_arrays(np.copy, take(self._seen, 0))
        return annotated

    def give(self, order: Actions) -> None:
        """Begins an order."""
        orders = checked_rows([order], 1, self._commander.layout.sizes)
        self._step, self._steps = 0, self._commander.plan(orders, self._seen)[0]
        self.words = self._commander.in_words(orders, self._seen)

    def next_function(self, observation: Observation) -> Actions:
        """Returns the order's next function, given what the game shows now."""
        seen = self._seen | {"units": observation["units"][None]}
        self._step += 1
        return np.asarray(self._commander.functions(self._step - 1, seen)[0])


class OrdersWrapper(gymnasium.Wrapper[Observation, Actions, Observation, Actions]):
    """Takes orders for an `env` that takes functions. Infos have `steps` and `step_rewards`."""

    def __init__(self, env: gymnasium.Env[Any, Any], scenario: Scenario, interface: Interface):
        super().__init__(env)
        self.interface, self._relay = interface, Relay(scenario, interface)
        self.observation_space = interface.observation_space()
        self.action_space = interface.action_space()

    def reset(self, **arguments: Any) -> tuple[Observation, dict[str, Any]]:
        self._plain, info = self.env.reset(**arguments)
        return self._relay.annotated(self._plain, first=True), info

    def step(self, action: Actions) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        relay, rewards = self._relay, np.zeros(self.interface.most_order_steps, np.float32)
        relay.give(action)
        steps, ended, cut, played = 0, False, False, None
        while relay.is_busy and not (ended or cut):
            function = relay.next_function(self._plain)
            played = function if function[0] or played is None else played
            self._plain, rewards[steps], ended, cut, info = self.env.step(function)
            steps += 1
        info |= {"steps": steps, "step_rewards": rewards}
        if "view" in info:
            info |= {"played": played, "order": relay.words}
        return relay.annotated(self._plain, first=False), float(rewards.sum()), ended, cut, info


class ObeyingAgent:
    """Plays one game in functions for an `agent` that gives orders. `words` has the last one."""

    def __init__(self, agent: Agent, scenario: Scenario, interface: Interface) -> None:
        self._agent, self._relay = agent, Relay(scenario, interface)

    @property
    def words(self) -> str:
        """The last order, in words."""
        return self._relay.words

    def act(self, observation: Observation, first: NDArray[np.bool_]) -> Actions:
        relay, plain = self._relay, take(observation, 0)
        if first[0] or not relay.is_busy:
            relay.give(self._agent.act(stack([relay.annotated(plain, first[0])]), first)[0])
        return relay.next_function(plain)[None]
