"""SMACv2's envs with chosen teams and places, for tests."""

from sc2agents.smac import StarCraftCapabilityEnvWrapper as Wrapper

TERRANS = {
    "dist_type": "weighted_teams",
    "unit_types": ["marine", "marauder", "medivac"],
    "weights": [0.45, 0.45, 0.1],
    "exception_unit_types": ["medivac"],
    "observe": True,
}


PLACES = {"dist_type": "surrounded_and_reflect", "p": 0.5, "map_x": 32, "map_y": 32}


def config(n_units=5, n_enemies=5, **entries):
    sizes = {"n_units": n_units, "n_enemies": n_enemies}
    return sizes | {"team_gen": TERRANS, "start_positions": PLACES} | entries


def staged(agents, enemies, kind=Wrapper, capabilities=None, **arguments):
    """Each side is [(type, x, y)]."""
    capabilities = config(len(agents), len(enemies), **capabilities or {})
    env = kind("terran_5_vs_5", capability_config=capabilities, **{"seed": 0} | arguments)
    names, places = (
        [[u[part] for u in side] for side in (agents, enemies)] for part in (0, slice(1, 3))
    )
    env.reset({
        "team_gen": {"ally_team": names[0], "enemy_team": names[1]},
        "ally_start_positions": {"item": places[0]},
        "enemy_start_positions": {"item": places[1]},
    })  # fmt: skip
    return env
