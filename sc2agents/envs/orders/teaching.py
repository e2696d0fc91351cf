"""Lets a script, which speaks in functions, teach a learner that gives orders."""

import numpy as np
from numpy.typing import NDArray
from pysc2.lib.actions import SelectPointAct
from pysc2.lib.features import FeatureUnit

from sc2agents.envs.orders.rulebook import OWN, Aim, Flags, read_rulebook
from sc2agents.sim.enums import NONE
from sc2agents.sim.scenarios import Scenario
from sc2agents.spec.actions import Actions
from sc2agents.spec.agent import Agent
from sc2agents.spec.coordinates import CAMERA_WIDTH
from sc2agents.spec.interface import Interface, Observation
from sc2agents.spec.observations import unit_pixels
from sc2agents.spec.orders import GROUPS, POINTS, Group, points_around

_ILLEGAL = 1e6
_BUSY = 100.0  # Of several selected units, one with fewer orders wins over one that is nearer.
_STUCK_ORDERS = 8  # More than a worker ever has, so that any other is picked first.


class ScriptInOrders:
    """Gives the legal order that comes nearest to what a script would do in functions.

    Where `script` selects, it is asked again as if that were done. So it must keep no state.
    """

    def __init__(self, script: Agent, scenario: Scenario, interface: Interface) -> None:
        self._script, self._interface, self._layout = script, interface, interface.actions
        self._rules = read_rulebook(scenario, interface)
        self._verb_of = np.zeros(len(interface.functions), np.intp)
        for index, verb in enumerate(self._rules.verbs):
            self._verb_of[[f for f in verb[["function", "minimap_function"]] if f != NONE]] = index

    def act(self, observation: Observation, first: Flags) -> Actions:
        observation = self._with_stuck_workers_busy(observation)
        envs, units = np.arange(len(first)), observation["units"]
        kinds = self._rules.kinds[self._rules.kind_of_type[units[..., FeatureUnit.unit_type]]]
        pixels = unit_pixels(units, self._interface)
        is_own = units[..., FeatureUnit.alliance] == OWN
        idle = is_own & kinds["worker"] & (units[..., FeatureUnit.order_length] == 0)
        army = is_own & (kinds["army"] | (units[..., FeatureUnit.is_on_screen] == 0))
        groups = np.stack([army, idle], axis=1)

        functions = self._script.act(observation, first)
        selects, selected = self._selection(functions, units, pixels, groups)
        imagined = self._imagined(observation, functions, selected, groups)
        functions = np.where(selects[:, None], self._script.act(imagined, first), functions)

        what = self._verb_of[functions[:, 0]]
        what *= observation["legal_who"][envs, what].any(axis=1)
        goals = self._goals(functions, observation["areas"][:, 1])
        who = self._who(observation, what, selected, groups, goals)
        where = self._where(observation, what, who, goals, kinds["radius"])
        return np.stack([what, who, where], axis=1).astype(np.int32)

    def _with_stuck_workers_busy(self, observation: Observation) -> Observation:
        """Hides from the script the idle workers that are still selected from the last order.

        One that buildings have walled in is idle again at once, and would get every later order.
        """
        units, available = observation["units"].copy(), observation["available"].copy()
        kinds = self._rules.kinds[self._rules.kind_of_type[units[..., FeatureUnit.unit_type]]]
        idle = kinds["worker"] & (units[..., FeatureUnit.alliance] == OWN)
        idle &= units[..., FeatureUnit.order_length] == 0
        stuck = idle & (units[..., FeatureUnit.is_selected] > 0)
        units[stuck, FeatureUnit.order_length] = _STUCK_ORDERS
        if self._rules.select_idle_worker != NONE:
            available[:, self._rules.select_idle_worker] &= (idle & ~stuck).any(axis=1)
        return observation | {"units": units, "available": available}

    def _argument(self, functions: Actions, name: str) -> Actions:
        argument = self._layout.arguments.get(name)
        return functions[:, argument.columns] if argument else np.zeros((len(functions), 2), int)

    def _selection(
        self, functions: Actions, units: NDArray[np.int16], pixels: NDArray[np.int64], groups: Flags
    ) -> tuple[Flags, Flags]:
        """The envs in which the script selects, and the units that are selected afterwards."""
        rules, types = self._rules, units[..., FeatureUnit.unit_type]
        is_own = units[..., FeatureUnit.alliance] == OWN
        apart = np.abs(pixels - self._argument(functions, "screen")[:, None]).sum(axis=2)
        row = np.where(is_own, apart, _ILLEGAL).argmin(axis=1)[:, None]
        all_of_type = self._argument(functions, "select_point_act")[:, :1] >= int(
            SelectPointAct.select_all_type
        )
        alike = is_own & (types == np.take_along_axis(types, row, axis=1))
        clicked = np.where(all_of_type, alike, np.arange(units.shape[1]) == row)
        ways = rules.select_army, rules.select_idle_worker, rules.select_point
        uses = [functions[:, :1] == way for way in ways]
        before = units[..., FeatureUnit.is_selected] > 0
        return np.any(uses, axis=0)[:, 0], np.select(
            uses, [*groups.swapaxes(0, 1), clicked], before
        )

    def _imagined(
        self, seen: Observation, functions: Actions, selected: Flags, groups: Flags
    ) -> Observation:
        """Returns the observation as it would be after the script's select."""
        units, available = seen["units"].copy(), seen["available"].copy()
        units[..., FeatureUnit.is_selected] = selected
        shares = seen["places"][:, GROUPS:] / CAMERA_WIDTH + 0.5  # Where the select finds them.
        units[..., FeatureUnit.x : FeatureUnit.y + 1] = np.floor(
            shares * self._interface.screen_size
        )
        doers = np.hstack([self._are_selected(groups, selected), selected])
        can_do = (seen["legal_who"] & doers[:, None]).max(axis=2)
        commands = self._verb_of > 0
        available[:, commands] = can_do[:, self._verb_of[commands]]
        last = np.array(self._interface.functions)[functions[:, :1]]
        return seen | {"units": units, "available": available, "last_function": last}

    def _are_selected(self, groups: Flags, selected: Flags) -> Flags:
        """[env, group]. Units off the screen may be selected without showing it."""
        inside = np.asarray((groups >= selected[:, None]).all(axis=2))
        inside[:, Group.IDLE_WORKERS] &= selected.any(axis=1)
        inside[:, Group.ARMY] &= (selected.sum(axis=1) != 1) | (groups[:, 0].sum(axis=1) == 1)
        return np.pad(inside, [(0, 0), (0, GROUPS - inside.shape[1])])

    def _goals(self, functions: Actions, minimap: NDArray[np.float32]) -> NDArray[np.float64]:
        """Returns where the functions point, [env, (x, y)], as orders give places."""
        is_far = np.isin(functions[:, :1], self._rules.verbs["minimap_function"])
        areas = np.where(is_far[..., None], minimap, self._interface.screen_area)
        pixels = np.where(
            is_far, self._argument(functions, "minimap"), self._argument(functions, "screen")
        )
        shares = (pixels + 0.5) / self._interface.screen_size
        return np.asarray(areas[:, 0] + shares * (areas[:, 1] - areas[:, 0]))

    def _who(
        self,
        seen: Observation,
        what: Actions,
        selected: Flags,
        groups: Flags,
        goals: NDArray[np.float64],
    ) -> NDArray[np.intp]:
        """Returns the legal doer, [env]: a selected group, or the nearest selected unit."""
        costs = np.linalg.norm(seen["places"] - goals[:, None], axis=2)
        costs[:, GROUPS:] += _BUSY * (seen["units"][..., FeatureUnit.order_length] + 9 * ~selected)
        costs[:, :GROUPS] = np.where(self._are_selected(groups, selected), -1, _ILLEGAL / 2)
        legal = seen["legal_who"][np.arange(len(what)), what]
        return np.asarray(np.where(legal, costs, _ILLEGAL).argmin(axis=1))

    def _where(
        self,
        seen: Observation,
        what: Actions,
        who: NDArray[np.intp],
        goals: NDArray[np.float64],
        radii: NDArray[np.float32],
    ) -> NDArray[np.intp]:
        """Returns the legal point or unit nearest to each goal, [env]."""
        envs, places = np.arange(len(what)), seen["places"]
        points = points_around(places[envs, who], seen["areas"][:, 0])
        costs = np.linalg.norm(np.hstack([points, places[:, GROUPS:]]) - goals[:, None], axis=2)
        # A click names a unit only if it is on it, unless the verb takes nothing else.
        is_on = costs[:, POINTS:] <= np.maximum(radii, self._rules.pixel)
        takes_points = self._rules.verbs["aim"][what, None] != Aim.UNIT.value
        costs[:, POINTS:] += np.where(is_on, -_BUSY, _BUSY * takes_points)
        return np.asarray(np.where(seen["legal_where"][envs, what], costs, _ILLEGAL).argmin(axis=1))
