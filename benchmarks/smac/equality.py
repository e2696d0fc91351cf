"""Unmodified SMAC plays our server, and our class the batched simulator, from the same seed.

Every value that either gives is compared, in every step. SMAC's declared sizes are one short with
`obs_timestep_number`, so they are corrected first.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from benchmarks.records import write_table
from sc2agents.envs.sc2.installation import allow_unparsed_flags, prepare_backend, simulator_as_game
from sc2agents.smac import MAP_NAMES, StarCraft2Env

EPISODES = 2
# Each argument is changed on each map, in one of these sets,
TOGETHER: dict[str, dict[str, Any]] = {
    "defaults": {},
    "more": {
        "obs_last_action": True, "obs_pathing_grid": True, "obs_terrain_height": True,
        "obs_timestep_number": True, "state_timestep_number": True, "reward_only_positive": False,
        "reward_death_value": 7, "reward_win": 50, "reward_defeat": -30, "reward_scale_rate": 5,
        "reward_negative_scale": 0.3, "move_amount": 3, "step_mul": 12, "continuing_episode": True,
    },
    "less": {
        "obs_all_health": False, "obs_own_health": False, "state_last_action": False,
        "obs_instead_of_state": True, "reward_sparse": True, "reward_scale": False,
        "heuristic_ai": True, "heuristic_rest": True,
    },
}  # fmt: skip
# and alone on two, which between them have shields, types and a healer.
ALONE = {name: {name: value} for each in TOGETHER.values() for name, value in each.items()}
TRIALS = {f"{name}-{key}": (name, each) for name in MAP_NAMES for key, each in TOGETHER.items()}
TRIALS |= {f"{name}-{key}": (name, each) for name in ("2s3z", "MMM") for key, each in ALONE.items()}
GETTERS = (
    "get_obs", "get_state", "get_avail_actions", "get_visibility_matrix", "get_state_dict",
    "get_env_info", "get_unit_types", "get_obs_move_feats_size", "get_obs_enemy_feats_size",
    "get_obs_ally_feats_size", "get_obs_own_feats_size",
)  # fmt: skip


@contextmanager
def our_server() -> Iterator[None]:
    """In this context, the game that PySC2 launches is the protocol server."""
    allow_unparsed_flags()
    with simulator_as_game():
        prepare_backend("sc2")
        yield


def write_summary(page: str, table: str, compared: dict[str, Any], episodes: int) -> None:
    """`compared` has what `compare` returned, by trial, for `episodes` each."""
    steps, wins = (sum(each[name] for each in compared.values()) for name in ("steps", "wins"))
    worst = max(each["largest_difference"] for each in compared.values())
    header = ["Maps and arguments", "Episodes", "Won", "Steps", "Largest difference"]
    row = [len(compared), len(compared) * episodes, wins, f"{steps:,}", f"{worst:.0e}"]
    print(write_table(page, table, header, [row]))


def differences(ours: Any, theirs: Any) -> Iterator[float]:
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys(), (ours, theirs)
        for key in theirs:
            yield from differences(ours[key], theirs[key])
        return
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert ours.shape == theirs.shape, (ours, theirs)
    if theirs.dtype.kind == "U":
        assert (ours == theirs).all()
    elif theirs.size:
        yield float(np.abs(ours.astype(float) - theirs).max())


def compare(map_name: str, arguments: dict[str, Any]) -> dict[str, float]:
    from smac.env import StarCraft2Env as Original

    random, worst, steps = np.random.default_rng(0), 0.0, 0
    with (
        closing(StarCraft2Env(map_name, seed=5, **arguments)) as ours,
        closing(Original(map_name, seed=5, **arguments)) as theirs,
    ):
        true_size = theirs.get_obs_size() + theirs.obs_timestep_number
        theirs.get_obs_size = lambda: true_size
        for _ in range(EPISODES):
            pairs, ended = [*zip(ours.reset(), theirs.reset(), strict=True)], False
            assert all(np.asarray(a).dtype == np.asarray(b).dtype for a, b in pairs)
            while not ended:
                masks = np.array(theirs.get_avail_actions())
                eager = masks * np.where(np.arange(masks.shape[1]) < 6, 1, 2)  # So that some win.
                actions = (eager * random.random(masks.shape)).argmax(axis=1)
                chosen = actions.tolist(), actions.tolist()
                results = ours.step(chosen[0]), theirs.step(chosen[1])
                pairs += [chosen, *zip(*results, strict=True)]
                pairs += [(getattr(ours, name)(), getattr(theirs, name)()) for name in GETTERS]
                ended, steps = results[1][1], steps + 1
            pairs.append((ours.get_stats(), theirs.get_stats()))
            worst = max(worst, *(each for pair in pairs for each in differences(*pair)))
        return {"steps": steps, "wins": theirs.battles_won, "largest_difference": worst}
