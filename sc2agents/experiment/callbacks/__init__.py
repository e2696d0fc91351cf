"""What a run does besides learning. Each is a `Callback`, like a user's own."""

from sc2agents.experiment.callbacks.evaluation import Evaluation
from sc2agents.experiment.callbacks.health import Health
from sc2agents.experiment.callbacks.logger import Logger
from sc2agents.experiment.callbacks.progress_bar import ProgressBar
from sc2agents.experiment.callbacks.saving import Saving
from sc2agents.experiment.callbacks.watching import Watching

__all__ = ["Evaluation", "Health", "Logger", "ProgressBar", "Saving", "Watching"]
