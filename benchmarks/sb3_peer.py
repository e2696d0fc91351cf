"""Our `polar` network for Stable-Baselines3, layer for layer, on maps with plain ground."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecEnv
from torch.distributions import Categorical

from sc2agents.networks import polar as ours
from sc2agents.networks.polar_features import ENEMY, SCALE, SIDES
from sc2agents.networks.polar_inputs import Reader
from sc2agents.spec.orders import DIRECTIONS, GROUPS, HEADINGS, REACHES, Group, legal_whats

UNIT, STATE, VIEW = ours.PolarNetwork.unit_width, ours.STATE_WIDTH, ours.PolarNetwork.view_width


class OrdersForPeer(VecEnv):
    """`env` is one from `make_env`, so the games are as fast for the peer as for us."""

    def __init__(self, env: Any) -> None:
        self._env, self._read = env, Reader(env.interface)
        seen = {key: spaces.Box(0, 1, a.shape[1:], a.dtype) for key, a in self.reset().items()}
        super().__init__(env.num_envs, spaces.Dict(seen), env.action_space)

    def _inputs(self, observation: Any) -> Any:
        legal = {key: observation[key] for key in ("legal_who", "legal_where")}
        legal["legal_what"] = legal_whats(observation["legal_who"]).astype(np.int8)
        return self._read(observation) | legal

    def reset(self) -> Any:
        return self._inputs(self._env.reset())

    def step_async(self, actions: Any) -> None:
        self._env.step_async(actions)

    def step_wait(self) -> Any:
        observation, rewards, dones, _ = self._env.step_wait()
        return self._inputs(observation), rewards, dones, [{} for _ in dones]

    def close(self) -> None:
        self._env.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [None] * self.num_envs  # Only `render_mode` is asked for.

    set_attr = env_method = env_is_wrapped = None


class PolarPolicy(BasePolicy):
    def __init__(self, observations: Any, actions: Any, schedule: Any, **_: Any) -> None:
        super().__init__(observations, actions)
        self.layers = torch.nn.ModuleDict()
        example = {key: torch.ones(1, *box.shape).long() for key, box in observations.items()}
        self._decide(example | {key: example[key].float() for key in ("places", "areas", "vector")})
        self.optimizer = torch.optim.Adam(self.parameters(), schedule(1), fused=True)

    def _dense(self, name: str, inputs: Any, units: int = VIEW) -> Any:
        if name not in self.layers:
            self.layers[name] = torch.nn.Linear(inputs.shape[-1], units)
        return self.layers[name](inputs)

    def _torso(self, seen: Any) -> Any:
        batch = len(seen["listed"])
        games, places = seen["listed"].nonzero(as_tuple=True)
        listed = seen["listed"][games, places].long() - 1
        units = self._dense("unit_1", seen["figures"][games, places] / SCALE, UNIT).relu()
        units = self._dense("unit_2", units, UNIT).relu()
        sizes = torch.bincount(games * SIDES + listed % SIDES, minlength=batch * SIDES)
        means = torch.segment_reduce(units, "sum", lengths=sizes) / sizes.clamp(1)[:, None]
        maxima = torch.segment_reduce(units, "max", lengths=sizes, initial=0)
        summary = torch.cat([means.view(batch, -1), maxima.view(batch, -1), seen["vector"]], 1)
        critic = self._dense("critic_2", self._dense("critic_1", summary, STATE).relu(), STATE)
        return units, games, listed, summary, self._dense("value", critic.relu(), 1)

    def _decide(self, seen: Any, actions: Any = None) -> Any:
        units, games, listed, summary, values = self._torso(seen)
        rows = listed // SIDES
        every, heads, chosen = torch.arange(len(summary)), [], []

        def choose(logits: Any, legal: Any) -> Any:
            heads.append(
                Categorical(logits=logits.masked_fill(legal == 0, -1e9), validate_args=False)
            )
            chosen.append(heads[-1].sample() if actions is None else actions[:, len(chosen)].long())
            return chosen[-1]

        def pointer(name: str, features: Any, prior: Any = 0.0) -> Any:
            logits = self._dense(name, features, 1)[:, 0] + prior
            return torch.zeros(seen["listed"].shape).index_put((games, rows), logits)

        state, verbs = self._dense("state", summary, STATE).relu(), seen["legal_what"].shape[1]
        what = choose(self._dense("what", state, verbs), seen["legal_what"])
        context = (state + self._dense("verb", torch.eye(verbs)[what], STATE)).relu()
        shifts = self._dense("who_shift", context, VIEW).index_select(0, games)
        doers = pointer("who", (self._dense("who_unit", units, VIEW) + shifts).relu())
        logits = torch.cat([self._dense("groups", context, GROUPS), doers], 1)
        who = choose(logits, seen["legal_who"][every, what])

        is_doer = rows == who[games] - GROUPS
        doer = torch.zeros(len(who), UNIT).index_add(0, games[is_doer], units[is_doer])
        group = (who[:, None] == torch.arange(GROUPS)).float()
        context = self._dense("context", torch.cat([context, doer, group], 1), STATE).relu()
        origins = seen["places"][every, who]
        right, down = (seen["places"][games, rows + GROUPS] - origins[games]).T
        distances = torch.hypot(right, down)
        rings = torch.from_numpy(ours.RINGS)[
            (distances.sqrt() * ours.PER_ROOT).long().clamp(max=len(ours.RINGS) - 1)
        ]
        others = self._dense("unit", units) + self._dense("rings", rings)
        others = (others + self._dense("shift", context).index_select(0, games)).relu()
        turn = torch.atan2(-down, right) * (HEADINGS / math.tau) + HEADINGS
        cells = torch.zeros((HEADINGS + 1) * len(who), VIEW)
        for shift in (0.25, 0.75):
            bins = ((turn + shift).long() % HEADINGS).masked_fill(is_doer, HEADINGS)
            cells = cells.index_add(0, bins * len(who) + games, others)
        points = self._points(cells.view(HEADINGS + 1, -1)[:-1], context, origins, seen)
        prior = ours.NEAR_ENEMY - 4 * (distances - ours.SIGHT)
        prior = prior.clamp(ours.FAR_ENEMY, ours.NEAR_ENEMY) + points.logsumexp(1)[games]
        whom = pointer("whom", others, prior * (listed % SIDES == ENEMY))
        choose(torch.cat([points, whom], 1), seen["legal_where"][every, what])
        log_probs = sum(head.log_prob(each) for head, each in zip(heads, chosen, strict=True))
        entropy = None if actions is None else sum(head.entropy() for head in heads)
        return torch.stack(chosen, 1), values, log_probs, entropy

    def _points(self, cells: Any, context: Any, origins: Any, seen: Any) -> Any:
        field, onward = seen["areas"][:, 0], seen["places"][:, Group.QUEUED] - origins
        directions = torch.from_numpy(DIRECTIONS)[:, None]
        edges = torch.where(directions > 0, field[:, 1], field[:, 0]) - origins
        room = (edges.abs() / directions.abs().clamp(1e-3)).amin(2)
        outward = 2 * (origins - field[:, 0]) / (field[:, 1] - field[:, 0] + 1e-6) - 1
        ways = [(each * outward).sum(2) for each in (directions, directions.flip(2))]
        ways.append((directions * torch.nn.functional.normalize(onward, eps=1.0)).sum(2))
        ground = torch.stack([(room / 8).clamp(max=2), (1 - room / 4).relu(), *ways], 2)
        headings = self._dense("ground", ground) + self._dense("heading", context)
        for name, kernel in ({"ahead": None} | ours.MIXES).items():
            mixed = cells if kernel is None else torch.from_numpy(kernel) @ cells
            headings = headings + self._dense(name, mixed.view(HEADINGS, -1, VIEW))
        points = self._dense("points", self._dense("second", headings.relu()).relu(), len(REACHES))
        return (points + self._dense("reach", context, len(REACHES))).permute(1, 2, 0).flatten(1)

    def forward(self, seen: Any, deterministic: bool = False) -> Any:
        return self._decide(seen)[:3]

    def evaluate_actions(self, seen: Any, actions: Any) -> Any:
        return self._decide(seen, actions)[1:]

    def predict_values(self, seen: Any) -> Any:
        return self._torso(seen)[-1]

    def _predict(self, observation: Any, deterministic: bool = False) -> Any:
        return self._decide(observation)[0]
