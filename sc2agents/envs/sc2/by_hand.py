"""A person plays the simulator in PySC2's own window. Importing this loads pygame."""

import os
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
import pygame
from pysc2.lib import features
from pysc2.lib.renderer_human import ActionCmd, RendererHuman
from s2clientprotocol import sc2api_pb2 as api

from sc2agents.envs.sc2.env import launch
from sc2agents.errors import UsageError
from sc2agents.sim.scenarios import Scenario
from sc2agents.sim.server.match import LOOPS_PER_REAL_SECOND

_PIXELS = features.Dimensions(screen=192, minimap=64)  # A click lands within 1/8 of a unit.
_UNSHADED, _SHADED = (255, 255, 255), (80, 80, 80)


class Window(RendererHuman):  # type: ignore[misc]
    """PySC2's window for people, which also shows walls."""

    def __init__(self) -> None:
        super().__init__(render_feature_grid=False)

    def draw_base_map(self, surf: Any) -> None:
        """PySC2 shows the ground by its height alone, which a wall does not change."""
        super().draw_base_map(surf)
        is_open = features.SCREEN_FEATURES.pathable.unpack(self._obs.observation)
        shades = np.where(is_open.T[..., None], _UNSHADED, _SHADED)
        shade = pygame.transform.scale(pygame.surfarray.make_surface(shades), surf.surf.get_size())
        surf.surf.blit(shade, (0, 0), special_flags=pygame.BLEND_RGB_MULT)

    def save_replay(self, *_: Any) -> None:
        print("There is no replay: only the real game can make one.")


def check_display() -> None:
    """Refuses to go on without a display, where SDL would open a window that nobody sees."""
    try:
        pygame.display.init()
    except pygame.error as error:
        raise UsageError(f"play cannot open a window: {error}.") from None
    is_unseen = pygame.display.get_driver() in ("offscreen", "dummy")
    if is_unseen and "SDL_VIDEODRIVER" not in os.environ:
        raise UsageError("play found no display. Run it on a desktop, or connect with ssh -X.")


def play(
    scenario: Scenario, seed: int | None, speed: float, episodes: int | None
) -> Iterator[tuple[str, int]]:
    """Yields the result and score of each episode that is played to its end."""
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")  # The window is silent, but looks for sound.
    view = features.AgentInterfaceFormat(_PIXELS, use_raw_units=True, crop_to_playable_area=True)
    with launch(scenario, view, 1, seed, backend="sim") as env, closing(Window()) as window:
        finished = 0
        with env.explaining("playing"):
            while finished != episodes:
                last, command = _play_episode(window, env.controller, speed)
                if command == ActionCmd.QUIT:
                    return
                if results := last.player_result:
                    finished += 1
                    yield api.Result.Name(results[0].result), last.observation.score.score
                env.controller.restart()


def _play_episode(window: Window, controller: Any, speed: float) -> tuple[Any, Any]:
    """Returns the last observation, and what the person last asked of the window."""
    window.init(controller.game_info(), controller.data())
    pace = pygame.time.Clock()
    while True:
        controller.step()
        window.render(seen := controller.observe())
        command = ActionCmd.RESTART if seen.player_result else window.get_actions(None, controller)
        if command != ActionCmd.STEP:
            return seen, command
        pace.tick(LOOPS_PER_REAL_SECOND * speed)
