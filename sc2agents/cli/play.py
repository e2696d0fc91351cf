"""The `play` command."""

from sc2agents.cli.command import Command, Flag
from sc2agents.envs.sc2.installation import prepare_backend
from sc2agents.envs.sc2.real_maps import RealMap, load_map
from sc2agents.errors import UsageError, check_range
from sc2agents.spec.seeds import MAX_SEED

_CONTROLS = (
    "Click or drag to select, and right-click to move, attack or mine. The window lists the "
    "orders' keys, and ? shows the others. F5 starts again, and F4 quits."
)


def _run(
    map: str = "CollectMineralShards",
    seed: int | None = None,
    speed: float = 1.0,
    episodes: int | None = None,
) -> None:
    from sc2agents.envs.sc2 import by_hand

    scenario = load_map(map)
    if isinstance(scenario, RealMap):
        raise UsageError(
            f"The simulator plays scenario files and the seven mini-games. For {scenario.name}, "
            "install the real game and run: python -m sc2agents.compat pysc2.bin.play --map NAME"
        )
    if scenario.team:
        raise UsageError(f"{scenario.name} is a team task. Watch one with `eval --render`.")
    seed = None if seed is None else check_range("seed", seed, 0, MAX_SEED)
    episodes = None if episodes is None else check_range("episodes", episodes, 1, 10**6)
    speed = check_range("speed", speed, 0.1, 100.0)
    by_hand.check_display()
    prepare_backend("sim")
    print(_CONTROLS, flush=True)
    for number, (result, score) in enumerate(by_hand.play(scenario, seed, speed, episodes), 1):
        print(f"Episode {number}: {result.lower()}, score {score} on the simulator.", flush=True)


COMMAND = Command(
    "Play a mini-game or scenario yourself, on the simulator, with mouse and keyboard.",
    {
        "map": Flag(str, "A mini-game or scenario file; CollectMineralShards by default."),
        "seed": Flag(int, "Fixes the episodes; random by default."),
        "speed": Flag(float, "1, the default, is the real game's pace; 0.5 is half of it."),
        "episodes": Flag(int, "Stop after this many; by default, when the window is closed."),
    },
    _run,
)
