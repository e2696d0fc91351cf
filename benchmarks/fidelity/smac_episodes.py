"""2,000 episodes of the real 3m: one step from each recorded state."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from benchmarks.fidelity import recordings
from benchmarks.fidelity.rows import Row, below, fitted, near
from sc2agents.envs.teams.battles import SimulatedBattles
from sc2agents.envs.teams.options import TeamOptions
from sc2agents.sim.scenarios import load_team_scenario

LIFE, COOLDOWN, SPAN, CENTRE = 45, 15, 28, 16  # What the state is divided by, and measured from.


@cache
def _episodes() -> dict[str, Any]:
    """With `x`, `y`, `health` and `cooldown` by [episode, step, unit], agents first."""
    recorded = dict(np.load(recordings.smac_folder() / "episodes_3m.npz"))
    state = recorded["state"].astype(float)
    allies = state[..., :12].reshape(*state.shape[:2], 3, 4)
    enemies = state[..., 12:21].reshape(*state.shape[:2], 3, 3)
    health, x, y = np.moveaxis(np.concatenate([allies[..., [0, 2, 3]], enemies], axis=2), 3, 0)
    return recorded | {
        "x": x * SPAN + CENTRE,
        "y": y * SPAN + CENTRE,
        "health": np.rint(health * LIFE),
        "cooldown": allies[..., 1] * COOLDOWN,
        "actions": recorded["actions"].reshape(*state.shape[:2], 3),
        "reward": recorded["reward"].reshape(state.shape[:2]),
    }


def _battles(games: int) -> SimulatedBattles:
    battles = SimulatedBattles(load_team_scenario("3m"), TeamOptions(), games, 1)
    battles.start(range(games))
    return battles


def _number_enemies_as_recorded(battles: SimulatedBattles) -> None:
    recorded, enemies = _episodes(), battles.teams[0].arrays.fighters[:, 3:]
    apart = sum((recorded[a][:, 0, 3:, None] - enemies[a][:, None]) ** 2 for a in "xy")
    enemies[:] = np.take_along_axis(enemies, apart.argmin(axis=2), axis=1)


def _put_as_recorded(battles: SimulatedBattles, step: int) -> None:
    """What the state leaves out, such as enemies' cooldowns, carries over from the last step."""
    recorded, arrays = _episodes(), battles.teams[0].arrays
    fighters, units = arrays.fighters, battles.games.state["units"]
    rows = np.arange(len(fighters))[:, None], fighters["tag"] & 0xFFFF
    alive = recorded["health"][:, step] > 0
    for name in "xy":
        fighters[name] = units[name][rows] = np.where(
            alive, recorded[name][:, step], units[name][rows]
        )
    # The living get life to spare, so that one who dies only here is not missing from later steps.
    units["health"][rows] = fighters["health"] = alive * (recorded["health"][:, step] + 1000)
    battles.games.state["casualties"] = True
    units["cooldown"][rows[0], rows[1][:, :3]] = recorded["cooldown"][:, step]
    arrays.reports["decided"] = arrays.reports["timed_out"] = False


def _one_step_samples() -> dict[str, Any]:
    """Simulated and real values of [sample, unit], with NaN for a unit that is dead in either."""
    recorded = _episodes()
    battles = _battles(len(recorded["won"]))
    _number_enemies_as_recorded(battles)
    arrays, samples = battles.teams[0].arrays, []
    for step in range(recorded["length"].max()):
        _put_as_recorded(battles, step)
        arrays.actions[:] = recorded["actions"][:, step]
        battles.step()
        before, after = recorded["health"][:, step], recorded["health"][:, step + 1]
        fighters, lives = arrays.fighters, np.where(after > 0, 1, np.nan)
        sample = {
            "position": lives * np.hypot(*(fighters[a] - recorded[a][:, step + 1] for a in "xy")),
            "damage": np.minimum(before + 1000 - fighters["health"], before),
            "real_damage": before - after,
            "cooldown": lives[:, :3] * fighters["readiness"][:, :3],
            "real_cooldown": lives[:, :3] * recorded["cooldown"][:, step + 1],
        }
        samples.append({key: each[step < recorded["length"]] for key, each in sample.items()})
    return {key: np.concatenate([sample[key] for sample in samples]) for key in samples[0]}


def _one_step_rows() -> Iterator[Row]:
    samples = _one_step_samples()
    what = "3m, a step from each of 50,000 recorded states: mean position error"
    yield below(what, np.nanmean(samples["position"]), 0.1)
    yield below("The same: 90th percentile", np.nanpercentile(samples["position"], 90), 0.1)
    for side, units in ("agents", slice(3)), ("enemies", slice(3, None)):
        real, ours = (samples[key][:, units].sum(axis=1) for key in ("real_damage", "damage"))
        yield near(f"The same: mean damage to the {side}", real.mean(), ours.mean(), 0.05, 2)
    errors = np.abs(samples["damage"] - samples["real_damage"])
    yield below("The same: mean error in an enemy's damage", errors[:, 3:].mean(), 0.5)
    yield below("The same, an agent's; enemies' cooldowns are not known", errors[:, :3].mean(), 2)
    errors = np.abs(samples["cooldown"] - samples["real_cooldown"])
    yield below(
        "The same: mean cooldown error, in loops; each period varies by 3", np.nanmean(errors), 1
    )


def recorded_steps() -> Iterator[Row]:
    return fitted(*_one_step_rows())
