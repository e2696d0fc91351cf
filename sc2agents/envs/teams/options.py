"""The arguments of SMAC's that shape a task, with its names and defaults."""

from dataclasses import dataclass, fields
from typing import Any

from sc2agents.errors import UsageError, check_range, choose

_LIMITS: dict[str, tuple[float, float]] = {
    "step_mul": (1, 1024),
    "move_amount": (0.01, 64.0),
    "reward_scale_rate": (1e-6, 1e6),
}
_REWARDS = (-1e6, 1e6)


@dataclass(frozen=True)
class TeamOptions:
    step_mul: int = 8
    move_amount: float = 2
    obs_all_health: bool = True
    obs_own_health: bool = True
    obs_last_action: bool = False
    obs_pathing_grid: bool = False
    obs_terrain_height: bool = False
    obs_instead_of_state: bool = False
    obs_timestep_number: bool = False
    state_last_action: bool = True
    state_timestep_number: bool = False
    reward_sparse: bool = False
    reward_only_positive: bool = True
    reward_death_value: float = 10
    reward_win: float = 200
    reward_defeat: float = 0
    reward_negative_scale: float = 0.5
    reward_scale: bool = True
    reward_scale_rate: float = 20


# The attributes that may be set on an env at any time.
SETTINGS = frozenset({"episode_limit", *(field.name for field in fields(TeamOptions))})


def team_options(**given: Any) -> TeamOptions:
    kinds, values = {field.name: field.type for field in fields(TeamOptions)}, {}
    for typed, value in given.items():
        name = choose("argument", typed, kinds)
        if kinds[name] is bool:
            values[name] = checked_flag(name, value)
        else:
            values[name] = check_range(name, value, *_LIMITS.get(name, _REWARDS))
    if values.get("obs_all_health", True):
        values["obs_own_health"] = True
    options = TeamOptions(**values)
    if options.move_amount % 1 and (options.obs_pathing_grid or options.obs_terrain_height):
        raise UsageError(
            "obs_pathing_grid and obs_terrain_height count cells by move_amount. Make it whole."
        )
    return options


def checked_flag(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise UsageError(f"{name} must be True or False, not {value!r}.")
    return bool(value)
