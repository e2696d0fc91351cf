"""SMAC's maps, by name, and how the SHA-256 begins of each file in oxwhirl/smac at d6aab33."""

SMAC_FOLDER = "SMAC_Maps"  # In the game's Maps.
SMAC_MAPS = {
    "3m": "d6e086e190a80fa4",
    "8m": "fe806ea90ddb9192",
    "25m": "94106cd699579019",
    "5m_vs_6m": "ca31d3f570e173b9",
    "8m_vs_9m": "15c9e65efefde407",
    "10m_vs_11m": "774ad6f26136380d",
    "27m_vs_30m": "ce84853869c37ce6",
    "MMM": "4d2c471baa1432b3",
    "MMM2": "797df232260bc506",
    "2s3z": "928d21db08191009",
    "3s5z": "20ce045f7442eba0",
    "3s5z_vs_3s6z": "9265fe0a54ca0568",
    "1c3s5z": "17628884bbd11a0c",
    "3s_vs_3z": "273328b0a78a8b78",
    "3s_vs_4z": "ebb01d82bf7f57d5",
    "3s_vs_5z": "d63c713a3404b057",
    "2m_vs_1z": "c7dff4eb87b0f949",
    "bane_vs_bane": "863932de531a1dda",
    "2s_vs_1sc": "1936277d8a1cd490",
    "6h_vs_8z": "2510f604d5a5e60a",
    "corridor": "5ca2caf7acda480e",
    "so_many_baneling": "f35849b0a0ecb731",
    "2c_vs_64zg": "0c303b28240a8fba",
}

# SMACv2 plays everything on one file, here as in oxwhirl/smacv2 at 577ab5a.
SMACV2_FIELD, SMACV2_DIGEST = "32x32_flat", "c6dc0ce9eb59387a"
_RACES = ("protoss", "terran", "zerg")
SMACV2_MAPS = tuple(f"10gen_{race}" for race in _RACES)  # These need a `capability_config`.
SMACV2_SCENARIOS = tuple(
    f"{race}_{sizes}"
    for race in _RACES
    for sizes in ("5_vs_5", "10_vs_10", "20_vs_20", "10_vs_11", "20_vs_23")
)
TEAM_MAPS = (*SMAC_MAPS, *SMACV2_SCENARIOS)  # All that can be played by name alone.
