"""Unmodified SMACv2 plays our server, and our class the batched simulator, from the same seed.

SMACv2 draws each episode, and ours is given the same. Every value that either gives is compared,
in every step. SMACv2 also draws who spots an enemy, from generators that no seed reaches, so it is
handed our draws, in a first call of `get_obs`. The values compared are those of the next call.

Run it as `python -m benchmarks.smac.equality_v2`, with oxwhirl/smacv2 at 577ab5a importable. It
needs a process of its own, since PySC2 refuses that package's maps beside those of `smac`.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from copy import deepcopy
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.records import Results
from benchmarks.smac import equality
from sc2agents.sim.rules import chance
from sc2agents.sim.scenarios import load_team_scenario
from sc2agents.sim.teams.tables import Stream
from sc2agents.smac import V2_MAP_NAMES, StarCraftCapabilityEnvWrapper

EPISODES = 3
_PUBLISHED = {"use_unit_ranges": True, "obs_own_pos": True}
_LESS = equality.TOGETHER["less"].copy()
del _LESS["obs_instead_of_state"]  # SMACv2 refuses it.
_CHANGES: dict[str, dict[str, Any]] = {
    "more": equality.TOGETHER["more"] | {"min_attack_range": 5.5},
    "less": _LESS | {"use_unit_ranges": False, "obs_own_pos": False},
    "cone": {"conic_fov": True},
    "wide cone": {"conic_fov": True, "num_fov_actions": 3, "action_mask": False},
    "spotter only": {"prob_obs_enemy": 0.0, "action_mask": False},
    "half told": {"prob_obs_enemy": 0.5},
    "all seen": {"fully_observable": True},
    "open loop": {"obs_starcraft": False, "obs_timestep_number": True},
    "heuristic": {"heuristic_ai": True},
}
_CAPABILITIES: dict[str, dict[str, Any]] = {
    "fewer enemies": {"n_enemies": 3},
    "masked": {"enemy_mask": {"dist_type": "mask", "mask_probability": 0.5}},
}
# Each scenario as published, and each change on the three smallest.
_SMALL = [name for name in V2_MAP_NAMES if name.endswith("_5_vs_5")]
TRIALS: dict[str, tuple[Any, ...]] = {name: (name, {}, {}, True) for name in V2_MAP_NAMES}
for _name in _SMALL:
    TRIALS |= {f"{_name}-{key}": (_name, each, {}, True) for key, each in _CHANGES.items()}
    TRIALS |= {f"{_name}-{key}": (_name, {}, each, False) for key, each in _CAPABILITIES.items()}
_GETTERS = (
    *equality.GETTERS, "get_capabilities", "get_obs_feature_names", "get_state_feature_names",
)  # fmt: skip


def _env_args(
    name: str, changes: dict[str, Any], capabilities: dict[str, Any], observe: bool
) -> dict[str, Any]:
    config = deepcopy(load_team_scenario(name).team.capability_config) | deepcopy(capabilities)
    config["team_gen"]["observe"] = observe
    config["start_positions"] |= {"map_x": 32, "map_y": 32}
    task = {"map_name": f"10gen_{name.partition('_')[0]}", "capability_config": config, "seed": 5}
    return task | _PUBLISHED | changes


@contextmanager
def _with_our_draws(ours: StarCraftCapabilityEnvWrapper, theirs: Any) -> Iterator[None]:
    """Stands in for the order in which SMACv2's agents look, and for the draws of who is told."""
    agents, told = ours.n_agents, []

    def draw(index: int) -> float:
        with np.errstate(over="ignore"):
            key = chance.branch(ours._report["key"], Stream.SPOTTING)
            return chance.draw_at(chance.branch(key, ours._episode_steps), index)

    class Spotters(list[int | None]):
        def __setitem__(self, enemy: Any, spotter: Any) -> None:
            super().__setitem__(enemy, spotter)
            first = (agents + enemy) * agents
            told[:] = [draw(first + agent) for agent in range(agents) if agent != spotter]

    theirs.enemy_tags = Spotters(theirs.enemy_tags)
    with (
        patch("random.shuffle", lambda order: order.sort(key=draw)),
        patch("numpy.random.rand", lambda: told.pop(0)),
    ):
        yield
    theirs.enemy_tags = list(theirs.enemy_tags)


def compare(*trial: Any) -> dict[str, float]:
    from smacv2.env import StarCraftCapabilityEnvWrapper as Original

    random, worst, steps = np.random.default_rng(0), 0.0, 0
    with ExitStack() as stack:
        ours = stack.enter_context(closing(StarCraftCapabilityEnvWrapper(**_env_args(*trial))))
        theirs = stack.enter_context(closing(Original(**_env_args(*trial))))

        def values() -> list[tuple[Any, Any]]:
            with _with_our_draws(ours, theirs.env):
                theirs.get_obs()
            return [(getattr(ours, name)(), getattr(theirs, name)()) for name in _GETTERS]

        for _ in range(EPISODES):
            with patch.object(theirs.env, "get_obs"):  # It would spot before ours has drawn.
                theirs.reset()
            ours.reset(theirs.episode_config)
            pairs, ended = values(), False
            assert all(np.asarray(a).dtype == np.asarray(b).dtype for a, b in pairs[:2])
            while not ended:
                masks = np.array(theirs.get_avail_actions())
                aims = np.arange(masks.shape[1]) >= theirs.n_actions_no_attack
                eager = masks * np.where(aims, 3, 1)  # So that some win.
                actions = (eager * random.random(masks.shape)).argmax(axis=1)
                chosen = actions.tolist(), actions.tolist()
                results = ours.step(chosen[0]), theirs.step(chosen[1])
                pairs += [chosen, *zip(*results, strict=True), *values()]
                ended, steps = results[1][1], steps + 1
            pairs += [(ours.get_stats(), theirs.get_stats()), (ours.max_reward, theirs.max_reward)]
            worst = max(worst, *(each for pair in pairs for each in equality.differences(*pair)))
        return {"steps": steps, "wins": theirs.battles_won, "largest_difference": worst}


def main() -> None:
    with equality.our_server():
        compared = {name: compare(*trial) for name, trial in TRIALS.items()}
    Results("smac").keep("equality_v2", compared)
    equality.write_summary("smacv2.md", "equality_v2", compared, EPISODES)


if __name__ == "__main__":
    main()
