"""The ways of watching a run: the live window, TensorBoard's clips, and replays."""

from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sc2agents.envs.placement import MapGames
from sc2agents.evaluation.recorder import Saved, record_episodes
from sc2agents.shell import command_line
from sc2agents.spec.agent import Agent
from sc2agents.spec.seeds import Purpose, derive_seeds
from sc2agents.spec.view import Moment
from sc2agents.training.config import Config
from sc2agents.training.run_folder import RunFolder
from sc2agents.training.task import MapTask, Task
from sc2agents.viewing.live import LiveView
from sc2agents.viewing.painter import Painter
from sc2agents.viewing.videos import gif_of

if TYPE_CHECKING:
    from sc2agents.algorithms.learner import Learner
    from sc2agents.training.pool import Activity

_CLIP_STEPS = 60
_CLIP_WIDTH = 240


def save_episodes(
    agent: Agent | str, player: str, games: MapGames, seeds: Sequence[int], folder: str | Path
) -> Iterator[Saved]:
    for saved in record_episodes(agent, player, games, seeds, Path(folder).expanduser()):
        recording = saved.recording
        print(f"Recorded an episode ({recording.game}, score {recording.score:g}). To watch it:")
        print(f"  {command_line('watch', saved.path)}", flush=True)
        if saved.replay_path:
            print(f"  For StarCraft II {recording.game}: {saved.replay_path}", flush=True)
        yield saved
    if not saved.replay_path:
        print("There is no .SC2Replay, since only the real game can make one.")


def record(learner: "Learner", player: str, config: Config, task: MapTask) -> None:
    agent = learner.explaining_agent(config.seed, greedy=False)
    seeds = derive_seeds(config.seed, Purpose.REPORTING, 1)
    list(save_episodes(agent, player, task.games, seeds, config.replay_dir))


class Audience:
    """Follows the first game of a run on a map."""

    def __init__(self, config: Config, task: Task, folder: RunFolder) -> None:
        self._config, self._task, self._player = config, task, folder.name
        self._recent = deque[Moment](maxlen=_CLIP_STEPS if config.log == "tensorboard" else 0)
        self._window = None
        if config.render and isinstance(task, MapTask):
            self._window = LiveView(task.interface, task.name, task.backend_label)

    def follow(self, activity: "Activity", steps: int, learner: "Learner") -> None:
        self._recent.extend(activity.moments)
        if self._window:
            self._window.show(activity.moments)
        every = self._config.replay_every
        if every and steps // every > (steps - activity.steps) // every:
            assert isinstance(self._task, MapTask)
            record(learner, f"{self._player} at {steps:,} steps", self._config, self._task)

    def clip(self, game: str) -> bytes | None:
        """The latest steps, as a GIF."""
        if not (self._recent and isinstance(self._task, MapTask)):
            return None
        painter = Painter(self._task.interface, self._task.name, game, _CLIP_WIDTH)
        return gif_of(map(painter.paint, self._recent))

    def close(self) -> None:
        if self._window:
            self._window.close()
