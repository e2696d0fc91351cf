"""The agents' orders in real replays, given again in the simulator, with no correction."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.fidelity.recordings import smac_folder
from sc2agents.envs.teams.battles import SimulatedBattles
from sc2agents.envs.teams.options import TeamOptions
from sc2agents.sim.enums import ENEMY
from sc2agents.sim.rules.roster import split_tag
from sc2agents.sim.scenarios import load_team_scenario
from sc2agents.sim.teams.tables import FIRST_MOVE, FIRST_TARGET, MOVES, NO_OP, STOP

MAPS = ("3m", "8m", "2s3z", "MMM2", "corridor", "2c_vs_64zg")
STEP_LOOPS = 8
STEPS = 25  # Enough for the first death.
LATER = 5  # Steps after the first shot.
_STOP, _MOVE, _ATTACK, _HEAL = 1, 2, 3, 4  # In a replay's `order`.
_EAST = FIRST_MOVE + MOVES.index((1, 0))
_BY_STEP = ("order", "target", "point", "pos")


class Course(NamedTuple):
    """How some episodes went. Units are in the order of their making."""

    places: NDArray[np.float64]  # [episode, step, unit, 2], with NaN where it is not known.
    death_loops: NDArray[np.float64]  # [episode, unit], infinite for one that lived.


def recorded(map_name: str, held_out: bool) -> dict[str, Any]:
    """The replays' arrays, for the first steps. Every third episode was kept out of the fitting."""
    files = [np.load(path) for path in sorted(smac_folder().glob(f"replays/{map_name}__*.npz"))]
    arrays = {
        name: np.concatenate(
            [file[name][:, :STEPS] if name in _BY_STEP else file[name] for file in files]
        )
        for name in (*_BY_STEP, "owner", "death_loop", "survived")
    }
    chosen = (np.arange(len(arrays["order"])) % 3 == 2) == held_out
    return {name: array[chosen] for name, array in arrays.items()}


def _begin(map_name: str, episodes: dict[str, Any], seed: int) -> SimulatedBattles:
    """The agents start where they did, which the last episode's dead can change."""
    count = len(episodes["order"])
    battles = SimulatedBattles(load_team_scenario(map_name), TeamOptions(step_mul=1), count, 1)
    battles.start(range(seed * count, (seed + 1) * count))
    battles.teams[0].arrays.side["episode_limit"] = STEPS * STEP_LOOPS + 1
    places = episodes["pos"][:, 0, : battles.teams[0].n_agents]
    for axis, name in enumerate("xy"):
        column = battles.games.state["units"][name][:, : places.shape[1]]
        column[:] = np.where(np.isnan(places[..., axis]), column, places[..., axis])
    return battles


def _give_orders(battles: SimulatedBattles, episodes: dict[str, Any], step: int) -> None:
    team = battles.teams[0]
    fighters, agents = team.arrays.fighters, team.n_agents
    rows, slots = np.arange(len(fighters))[:, None], split_tag(fighters["tag"])[1]
    order, target, point = (episodes[name][rows, step, slots[:, :agents]] for name in _BY_STEP[:3])
    aimed = np.argsort(slots, axis=1)[rows, target]
    is_aimed = np.isin(order, (_ATTACK, _HEAL)) & (fighters["health"][rows, aimed] > 0)
    team.arrays.orders[:] = np.select(
        [order == _STOP, order == _MOVE, is_aimed],
        [STOP, _EAST, FIRST_TARGET + aimed - agents * (order == _ATTACK)],
        NO_OP,
    )
    # A move is to the recorded point: a step east, from where that would end there.
    fighters["x"][:, :agents], fighters["y"][:, :agents] = point[..., 0] - 2, point[..., 1]


def replay(map_name: str, episodes: dict[str, Any], seed: int) -> tuple[Course, NDArray[np.intp]]:
    """Returns how they went, and in which step of each the first hit landed."""
    battles = _begin(map_name, episodes, seed)
    state, count = battles.games.state, episodes["order"].shape[2]
    units, arrays = state["units"][:, :count], battles.teams[0].arrays
    places, deaths, was_hit = [], np.full(units.shape, np.inf), []
    for step in range(episodes["order"].shape[1]):
        here = np.stack([units["x"], units["y"]], axis=2)
        places.append(np.where(np.isinf(deaths)[..., None], here, np.nan))
        _give_orders(battles, episodes, step)
        for loop in range(step * STEP_LOOPS + 1, (step + 1) * STEP_LOOPS + 1):
            battles.step()
            arrays.orders[:], arrays.reports["decided"] = NO_OP, False
            deaths[~units["alive"] & np.isinf(deaths)] = loop
        was_hit.append((units["shields_rest_until"] > 0).any(axis=1))
    return Course(np.stack(places, axis=1), deaths), np.argmax(was_hit, axis=0)


def _distances(first: Course, second: Course, chosen: NDArray[np.bool_]) -> NDArray[np.float64]:
    apart = np.linalg.norm(first.places - second.places, axis=3)[chosen]
    return apart[~np.isnan(apart)]


def _differences(first: Course, second: Course, later: NDArray[np.bool_]) -> list[float]:
    """Means: the distance at those places, the first death's loops apart, a different victim."""
    loops = [
        np.minimum(each.death_loops.min(axis=1), STEPS * STEP_LOOPS) for each in (first, second)
    ]
    victims = [
        each.death_loops == loop[:, None] for each, loop in zip((first, second), loops, strict=True)
    ]
    return [
        _distances(first, second, later).mean(),
        np.abs(loops[0] - loops[1]).mean(),
        1 - (victims[0] & victims[1]).any(axis=1).mean(),
    ]


def measure(map_name: str, held_out: bool, seeds: int = 8) -> dict[str, Any]:
    """Our distance from the real episodes, and that between two of our seeds."""
    episodes = recorded(map_name, held_out)
    real = Course(episodes["pos"], np.where(episodes["survived"], np.inf, episodes["death_loop"]))
    runs, first_hits = zip(
        *(replay(map_name, episodes, seed) for seed in range(seeds)), strict=True
    )
    steps, first_hit = np.arange(real.places.shape[1])[:, None], np.median(first_hits, axis=0)
    is_known, first_hit = ~np.isnan(real.places[..., 0]), first_hit.astype(int)[:, None, None]
    before = is_known & ((steps > 0) | (episodes["owner"][:, None] == ENEMY)) & (steps <= first_hit)
    later = is_known & (steps == first_hit + LATER)
    errors = np.concatenate([_distances(run, real, before) for run in runs])
    from_real = np.mean([_differences(run, real, later) for run in runs], axis=0)
    between = np.mean([_differences(runs[i - 1], runs[i], later) for i in range(seeds)], axis=0)
    pairs = zip(from_real.tolist(), between.tolist(), strict=True)
    figures = dict(zip(("places", "death_loop", "victim"), pairs, strict=True))
    return {"episodes": len(real.places), "before": np.median(errors), **figures}
