"""Battles as a vec-env, which is how our algorithms, workers and evaluations meet them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sc2agents.envs.teams.battles import Battles
from sc2agents.envs.vector import Spaces, Step, StepInfo, VecEnv, VecEnvWrapper
from sc2agents.spec.agent import Agent
from sc2agents.spec.batches import Arrays, Nested, prefixed, section

OPPONENT = "opponent"


class TeamVecEnv(VecEnv):
    """Battles as a vec-env, in which an action is [env, agent].

    With both sides, an observation has the enemies' under "opponent", and their actions follow the
    agents' in each row.
    """

    def __init__(self, battles: Battles, seeds: Sequence[int], watched: bool = False) -> None:
        self._battles, self._seeds, self._watched = battles, seeds, watched
        self.num_envs, self._scores = len(seeds), np.zeros(len(seeds))
        self.spaces = Spaces.of_interface(battles.teams[0].interface)

    def reset(self) -> Nested:
        self._battles.start(self._seeds)
        self.game, self._scores = self._battles.game, np.zeros(self.num_envs)
        return self._observe()

    def _observe(self) -> Nested:
        return _of_all_sides([team.observation() for team in self._battles.teams])

    def step_async(self, actions: Any) -> None:
        (own, *others), actions = self._battles.teams, np.asarray(actions)
        own.choose(actions[:, : own.n_agents] if others else actions)
        for other in others:
            other.choose(actions[:, own.n_agents :], "The opponent's actions")

    def step_wait(self) -> Step:
        battles, arrays = self._battles, self._battles.teams[0].arrays
        battles.step()
        reports, extras = arrays.reports.copy(), list[dict[str, Any]]()
        done, scores = reports["decided"] | reports["timed_out"], self._scores + reports["reward"]
        if self._watched:
            view, played, words, _ = battles.moment(float(scores[0]), arrays.actions[0])
            extras = [{"view": view, "played": played, "order": words}, *[{}] * (self.num_envs - 1)]
        final = self._restart(np.flatnonzero(done)) if done.any() else None
        self._scores = scores * ~done
        endings = reports["decided"], reports["timed_out"], scores, reports["steps"]
        info = StepInfo(*endings, final, extras, wins=reports["won"])
        return Step(self._observe(), reports["reward"].astype(np.float32), done, info)

    def _restart(self, rows: NDArray[np.intp]) -> Nested:
        """Resets those envs, and returns the observations that their episodes ended with."""
        finals = []
        for team in self._battles.teams:
            finals.append(team.interface.empty_observation(self.num_envs))
            for name, array in team.observation(rows).items():
                finals[-1][name][rows] = array
        self._battles.restart_games(rows.tolist())
        return _of_all_sides(finals)

    def snapshot(self) -> Arrays:
        battles = self._battles.snapshot()
        return battles and prefixed("battles", battles) | {"scores": self._scores}

    def resume(self, snapshot: Arrays) -> Nested | None:
        if not self._battles.resume(section("battles", snapshot)):
            return None
        self._scores = snapshot["scores"]
        return self._observe()

    def close(self) -> None:
        self._battles.close()


class Against(VecEnvWrapper):
    """Turns envs of both sides into envs of one, by having `opponent` play the enemies."""

    def __init__(self, venv: VecEnv, opponent: Agent) -> None:
        super().__init__(venv)
        self._opponent = opponent

    def _own_side(self, observation: Nested, first: NDArray[np.bool_]) -> Nested:
        self._theirs, self._first = observation[OPPONENT], first
        return _without_opponent(observation)

    def reset(self) -> Nested:
        return self._own_side(super().reset(), np.ones(self.num_envs, bool))

    def step_async(self, actions: Any) -> None:
        super().step_async(np.hstack([actions, self._opponent.act(self._theirs, self._first)]))

    def step_wait(self) -> Step:
        observation, reward, done, info = super().step_wait()
        if info.final_observation is not None:
            info = replace(info, final_observation=_without_opponent(info.final_observation))
        return Step(self._own_side(observation, done), reward, done, info)

    def snapshot(self) -> Arrays:
        envs = super().snapshot()
        return envs and envs | {"first": self._first}

    def resume(self, snapshot: Arrays) -> Nested | None:
        observation = super().resume(snapshot)
        return observation and self._own_side(observation, snapshot["first"])


def _of_all_sides(sides: list[Nested]) -> Nested:
    return sides[0] | ({OPPONENT: sides[1]} if len(sides) > 1 else {})


def _without_opponent(observation: Nested) -> Nested:
    return {name: array for name, array in observation.items() if name != OPPONENT}
