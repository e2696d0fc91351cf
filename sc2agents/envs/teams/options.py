"""The arguments of SMAC and SMACv2 that shape a task, and their checks."""

from dataclasses import dataclass, fields
from typing import Any

from sc2agents.errors import UsageError, check_range, choose
from sc2agents.sim.scenarios import Scenario

_LIMITS: dict[str, tuple[float, float]] = {
    "step_mul": (1, 1024),
    "move_amount": (0.01, 64.0),
    "reward_scale_rate": (1e-6, 1e6),
    "min_attack_range": (0.0, 1000.0),
    "num_fov_actions": (1, 360),
    "prob_obs_enemy": (0.0, 1.0),
}
_REWARDS = (-1e6, 1e6)


@dataclass(frozen=True)
class TeamOptions:
    """The arguments of SMAC's that shape a task, with its names and defaults."""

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
    # SMACv2's. Their defaults leave a task as it is in SMAC.
    use_unit_ranges: bool = False
    min_attack_range: float = 2
    obs_own_pos: bool = False
    obs_starcraft: bool = True
    conic_fov: bool = False
    num_fov_actions: int = 12
    fully_observable: bool = False
    prob_obs_enemy: float = 1.0
    action_mask: bool = True
    # Ours. SMACv2 has done this since June 2023, and did not for its paper's results.
    blank_earlier_enemies: bool = True

    @property
    def n_fov_actions(self) -> int:
        """The number of actions that turn an agent's field of view."""
        return self.num_fov_actions if self.conic_fov else 0


# The attributes of an env that its battles follow.
SETTINGS = frozenset({"episode_limit", *(field.name for field in fields(TeamOptions))})


def team_options(scenario: Scenario, /, **given: Any) -> TeamOptions:
    """Returns those arguments, checked, with the scenario's own for any that are left out."""
    assert scenario.team
    kinds, values = {field.name: field.type for field in fields(TeamOptions)}, {}
    for typed, value in (scenario.team.arguments | given).items():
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
    if not (options.obs_starcraft or options.obs_timestep_number):
        raise UsageError(
            "Without obs_starcraft nothing is observed. Give obs_timestep_number=True."
        )
    for name in ("prob_obs_enemy", "blank_earlier_enemies"):
        if getattr(options, name) != getattr(TeamOptions, name) and not scenario.draws_teams:
            raise UsageError(
                f"{name} is for SMACv2's scenarios, and has no effect on {scenario.name}. "
                "Leave it out."
            )
    return options


def checked_flag(name: str, value: Any) -> bool:
    """Returns `value` if it is True or False."""
    if value not in (True, False):
        raise UsageError(f"{name} must be True or False, not {value!r}.")
    return bool(value)
