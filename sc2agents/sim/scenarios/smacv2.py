"""SMACv2's maps and scenarios, each of which is its one field with another `[team]` table."""

from importlib import resources

from sc2agents.spec.smac_maps import SMACV2_FIELD, SMACV2_MAPS

# In the order of their type bits, with the types that may not make up a whole team.
_RACES = {
    "protoss": (["stalker", "zealot", "colossus"], []),
    "terran": (["marine", "marauder", "medivac"], ["medivac"]),
    "zerg": (["zergling", "hydralisk", "baneling"], ["baneling"]),
}
_PUBLISHED = """
arguments = {{ use_unit_ranges = true, obs_own_pos = true }}

[team.capability_config]
n_units = {n_units}
n_enemies = {n_enemies}
start_positions = {{ dist_type = "surrounded_and_reflect", p = 0.5 }}

[team.capability_config.team_gen]
dist_type = "weighted_teams"
unit_types = {unit_types}
weights = [0.45, 0.45, 0.1]
exception_unit_types = {exceptions}
"""


def smacv2_text(name: str) -> str:
    """Returns the scenario file of `protoss_5_vs_5`, `10gen_protoss` or the field itself."""
    field = resources.files(__package__).joinpath("smac", f"{SMACV2_FIELD}.toml").read_text("utf-8")
    if name == SMACV2_FIELD:
        every_type = [each for unit_types, _ in _RACES.values() for each in unit_types]
        return f"{field}\n[team]\nunit_types = {every_type}\n"
    if name in SMACV2_MAPS:
        return f"{field}\n[team]\nunit_types = {_RACES[name.removeprefix('10gen_')][0]}\n"
    race, n_units, _, n_enemies = name.split("_")
    unit_types, exceptions = _RACES[race]
    return smacv2_text(f"10gen_{race}") + _PUBLISHED.format(
        n_units=n_units, n_enemies=n_enemies, unit_types=unit_types, exceptions=exceptions
    )
