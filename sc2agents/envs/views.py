"""Takes what a spectator sees from the batched simulator, from the protocol, or from a team."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.sim.enums import ENEMY, Outcome
from sc2agents.sim.scenarios import Scenario
from sc2agents.spec.view import NO_ACTION, UNIT, Agents, Area, Ending, View

if TYPE_CHECKING:
    from sc2agents.envs.teams.team import Team
    from sc2agents.sim.batch import Games

TAG_MASK = 2**32 - 1
ENDINGS = {Outcome.VICTORY: Ending.WON, Outcome.DEFEAT: Ending.LOST, Outcome.TIE: Ending.TIED}


def view_of_first(games: "Games") -> View:
    """Returns a spectator's view of the first game of a batch."""
    game, reports = games.state[0], games.report_first()
    order, ordered = reports["orders"][:, 0], reports["order_count"] > 0
    units = np.zeros(len(reports), UNIT)
    for name in ("tag", "unit_type", "alliance", "x", "y", "radius", "facing"):
        units[name] = reports[name]
    engaged = reports["engaged_target_tag"]
    units["target"] = np.where(engaged, engaged, order["target_tag"] * ordered)
    units["selected"], units["firing"] = reports["is_selected"], reports["weapon_cooldown"] > 0
    units["health"] = reports["health"] / reports["health_max"]
    for name, amount in ("shields", "shield"), ("energy", "energy"):
        most = reports[f"{amount}_max"]
        units[name], units[f"has_{name}"] = reports[amount] / np.where(most, most, 1), most > 0
    units["flying"] = reports["is_flying"]
    units["built"] = reports["build_progress"]
    for axis in "xy":
        units[f"goal_{axis}"] = np.where(ordered & order["has_point"], order[axis], 0)
    _add_enemy_orders(units, game)
    camera, scenario = (float(game["camera_x"]), float(game["camera_y"])), games.scenario
    seen = camera, scenario.playable, game["sight"].copy(), _by_tag(units)
    view = View(int(game["loop"]), float(game["score"]), *seen, has_enemy_orders=True)
    return on_ground_of(scenario, view)


def _add_enemy_orders(units: NDArray[np.void], game: np.void) -> None:
    """Fills in whom each enemy fights or heals. Like the protocol, the reports omit that."""
    slots = game["listing"][: len(units)]  # Of the units that were just reported, in their order.
    tags = dict(zip(slots.tolist(), units["tag"].tolist(), strict=True))
    is_enemy = game["units"]["owner"][slots] == ENEMY
    enemies = game["units"][slots[is_enemy]]
    aims = np.maximum(enemies["target"], enemies["patient"])
    units["target"][is_enemy] = [tags.get(slot, 0) for slot in aims.tolist()]
    units["firing"][is_enemy] = enemies["cooldown"] > 0


def on_ground_of(scenario: Scenario, view: View) -> View:
    """Returns `view` with what only the scenario knows: the ground, and its unit types' names."""
    ground = scenario.terrain.ground
    return view._replace(ground=ground if ground.any() else None, names=scenario.own_types)


def _by_tag(units: NDArray[np.void]) -> NDArray[np.void]:
    """The game shuffles its list, which would make overlapping units flicker."""
    return units[np.argsort(units["tag"])]


def view_of_observation(observation: Any, score: float, area: Area) -> View:
    """Returns a spectator's view of the protocol's `Observation` message."""
    raw = observation.raw_data
    visibility, camera = raw.map_state.visibility, raw.player.camera
    sight = np.frombuffer(visibility.data, np.uint8).reshape(visibility.size.y, visibility.size.x)
    units = np.array([_unit_row(unit) for unit in raw.units], UNIT)
    return View(observation.game_loop, score, (camera.x, camera.y), area, sight, _by_tag(units))


def _unit_row(unit: Any) -> tuple[Any, ...]:
    target, goal = unit.engaged_target_tag, (0.0, 0.0)
    for order in unit.orders[:1]:
        target = target or order.target_unit_tag
        goal = order.target_world_space_pos.x, order.target_world_space_pos.y
    health = unit.health / unit.health_max if unit.health_max else 1.0
    return (
        *(unit.tag & TAG_MASK, unit.unit_type, unit.alliance, target & TAG_MASK),
        *(unit.is_selected, unit.weapon_cooldown > 0),
        *(unit.pos.x, unit.pos.y, unit.radius, unit.facing, health, unit.build_progress, *goal),
        *(unit.shield / (unit.shield_max or 1), unit.energy / (unit.energy_max or 1)),
        *(unit.shield_max > 0, unit.energy_max > 0, unit.is_flying, 0),
    )


# Teams.


def agents_of(team: "Team", actions: Any = ()) -> Agents:
    """Returns a copy of what the first env's agents see, with any `actions` that they chose.

    The viewer numbers actions as SMAC does, so a turn of the field of view is shown as none.
    """
    arrays, units = team.arrays, team.arrays.fighters[0, : team.n_agents]
    shown = np.arange(team.n_actions)
    shown[team.turns] = NO_ACTION
    shown[team.first_target :] -= team.n_fov_actions
    return Agents(
        np.array(shown[[*actions]] if len(actions) else [NO_ACTION] * team.n_agents, np.int16),
        units["heals"].copy(),
        np.delete(arrays.avail_actions[0], team.turns, axis=1),
        arrays.obs[0, :, : None if team.options.obs_starcraft else 0].astype(np.float16),
        np.stack([units["sight_range"], units["shooting_range"]], axis=1).astype(np.float32),
    )


def ending_of(team: "Team") -> str:
    """Returns the `Ending` of the first env's battle, or "" while it goes on."""
    report = team.arrays.reports[0]
    return Ending.OUT_OF_TIME if report["timed_out"] else ENDINGS.get(report["outcome"], "")
