"""The training loop, which every algorithm shares: play, update, record, evaluate, save."""

import time
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np

from sc2agents.evaluation.scores import rules_version_of
from sc2agents.networks.devices import use_device
from sc2agents.scripted import make_expert
from sc2agents.spec.seeds import Purpose, derive_seeds
from sc2agents.training.checkpoints import Checkpoint, Counters
from sc2agents.training.config import Config
from sc2agents.training.display import Display
from sc2agents.training.interrupts import stop_requests
from sc2agents.training.metrics import Recorder
from sc2agents.training.pool import Pool
from sc2agents.training.run_folder import RunFolder
from sc2agents.training.task import make_learner, score, task_of

_SECONDS_BETWEEN_ROWS = 2
_SECONDS_BETWEEN_SAVES = 30
# For choosing the best checkpoint: evaluations per run, and episodes in each.
_CHOOSING = {"sim": (8, 64), "sc2": (2, 10)}


class Trainer:
    def __init__(self, config: Config, folder: RunFolder, resumed: Checkpoint | None) -> None:
        use_device(config.device)
        self.config, self.folder = config, folder
        self.task = task_of(config, resumed.interface if resumed else None)
        self.random = np.random.default_rng(derive_seeds(config.seed, Purpose.LEARNER, 4))
        self.learner = make_learner(config, self.task, self.random)
        self.counters = replace(resumed.counters) if resumed else Counters()
        if resumed:
            resumed.restore(self.learner)
            self.random.bit_generator.state = resumed.random_state

    @property
    def progress(self) -> float:
        return self.config.progress(self.counters.steps, self.counters.seconds)

    def run(self) -> bool:
        """False if it was asked to stop early. However it ends, it saves the last good update."""
        config = self.config
        with ExitStack() as opened:
            pool = self._open_pool(opened)
            self._game = pool.env.game
            self.folder.create()
            self._save()  # Before the config, so that a folder that holds a run can always resume.
            self.folder.write_config(config, self._game, rules_version_of(self._game))
            live = config.log == "tensorboard"
            recorder = Recorder(
                self.folder,
                self.counters,
                self.task.name,
                self._game,
                config.games,
                self.learner.metric_names,
                live,
            )
            self._recorder = opened.enter_context(closing(recorder))
            self._display = opened.enter_context(Display(live, self.progress))
            stop = opened.enter_context(stop_requests())
            self._last_row, self._last_save = -np.inf, self.counters.seconds
            try:
                while self.progress < 1 and not stop.is_set():
                    self._iterate(pool)
            finally:
                self._record()
                self._save()
        return self.progress == 1

    def _open_pool(self, opened: ExitStack) -> Pool:
        config = self.config
        imitates = config.settings.imitation_weight > 0
        script = make_expert(config.scenario.base, self.task.interface) if imitates else None
        # A resumed run meets new episodes, not its first ones again.
        seeds = derive_seeds(config.seed, Purpose.TRAINING, config.games, self.counters.updates)
        env = opened.enter_context(self.task.open(seeds))
        return Pool(env, script, config.num_agents, config.reward_scale)

    def _iterate(self, pool: Pool) -> None:
        counters, progress, started = self.counters, self.progress, time.perf_counter()
        evaluations = self._evaluations_due()
        rollout, activity = pool.collect(self.learner, progress)
        metrics = self.learner.update(rollout, progress)
        counters.seconds += time.perf_counter() - started
        self._recorder.add(activity, metrics)
        if self._evaluations_due() > evaluations or self.progress == 1:
            self._keep_if_best()
        elif counters.seconds - self._last_row >= _SECONDS_BETWEEN_ROWS:
            self._record()
        if counters.seconds - self._last_save >= _SECONDS_BETWEEN_SAVES:
            self._record()
            self._save()
            self._last_save = counters.seconds

    def _evaluations_due(self) -> int:
        if self.config.eval_every:
            return self.counters.steps // self.config.eval_every
        return int(self.progress * _CHOOSING[self.config.backend][0])

    def _keep_if_best(self) -> None:
        config, counters = self.config, self.counters
        episodes = min(_CHOOSING[config.backend][1], config.episodes)
        agent = self.learner.agent(config.seed, greedy=False)
        mean = score(agent, self.task, episodes, config.seed, Purpose.CHOOSING_BEST).mean
        self._record(mean)
        if counters.best_score is None or mean >= counters.best_score:
            counters.best_score = mean
            self._checkpoint().save(self.folder.best)
        self._save()

    def _record(self, eval_score: float | None = None) -> None:
        self._last_row = self.counters.seconds
        if row := self._recorder.write_row(eval_score):
            self._display.show(row, self.progress)

    def _checkpoint(self) -> Checkpoint:
        state, arrays = dict(self.random.bit_generator.state), Checkpoint.arrays_of(self.learner)
        return Checkpoint(
            self.config, self.task.interface, self._game, self.counters, state, arrays
        )

    def _save(self) -> None:
        self._checkpoint().save(self.folder.latest)
