"""For an owner of the game: `python -m benchmarks.fidelity.real_game [EPISODES]`.

Plays fixed policies on the installed game and on the simulator, and prints the table that sets them
side by side. It keeps each row in the folder `runs`, so it can be stopped and continued.
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

from benchmarks.fidelity.policies import SCRIPTED
from sc2agents import GameError, UsageError, evaluate
from sc2agents.spec.minigames import MINI_GAMES

KEPT = Path(__file__).parents[2] / "runs" / "fidelity.json"
POLICIES = [
    *((name, agent, None) for agent in ("random", "scripted", "pretrained") for name in MINI_GAMES),
    *((name, f"pysc2.agents.scripted_agent.{name}", pixels) for name, pixels in SCRIPTED),
]


def measure(name: str, agent: str, pixels: int | None, episodes: int) -> dict[str, Any]:
    real, simulated = (
        evaluate(map=name, agent=agent, resolution=pixels, backend=backend, episodes=episodes)
        for backend in ("sc2", "sim")
    )
    errors = [scores.std / math.sqrt(episodes) for scores in (real, simulated)]
    allowed = max(0.15 * abs(real.mean), 2, 3 * math.hypot(*errors))
    return {
        "Installed game": f"{real.mean:.1f} ± {errors[0]:.1f} ({real.game})",
        "Simulator": f"{simulated.mean:.1f} ± {errors[1]:.1f}",
        "Holds": "yes" if abs(real.mean - simulated.mean) <= allowed else "**no**",
    }


def main(episodes: int = 30) -> None:
    rows = json.loads(KEPT.read_text()) if KEPT.exists() else {}
    KEPT.parent.mkdir(exist_ok=True)
    print("| Check | Installed game | Simulator | Holds |\n|---|---|---|---|")
    for name, agent, pixels in POLICIES:
        check = f"{name}: {agent}{f' at {pixels} pixels' if pixels else ''}, {episodes} episodes"
        if check not in rows:
            rows[check] = measure(name, agent, pixels, episodes)
            KEPT.write_text(json.dumps(rows, indent=1))
        print(f"| {check} | {' | '.join(rows[check].values())} |", flush=True)


if __name__ == "__main__":
    try:
        main(*map(int, sys.argv[1:2]))
    except (UsageError, GameError) as error:
        sys.exit(f"Error: {error}")
