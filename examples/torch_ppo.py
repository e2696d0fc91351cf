"""Independent PPO in PyTorch, on SMAC's batched env. It needs no TensorFlow.

python examples/torch_ppo.py --map 3m
"""

import argparse

import torch
from torch import nn
from torch.distributions import Categorical

import sc2agents
from sc2agents.smac import BatchedEnv

NUM_ENVS, NSTEPS, EPOCHS, MINIBATCHES = 256, 16, 2, 4
GAMMA, GAE_LAMBDA, CLIP_RANGE, ENT_COEF = 0.99, 0.9, 0.2, 0.02


class Agents(nn.Module):
    """One actor and one critic, which all agents share."""

    def __init__(self, obs_size, n_actions):
        super().__init__()
        self.torso = nn.Sequential(nn.Linear(obs_size, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU())
        self.actor, self.critic = nn.Linear(64, n_actions), nn.Linear(64, 1)

    def forward(self, obs, avail_actions):
        """Returns the policy and the values, [..., agent], from arrays of [..., agent, any]."""
        features = self.torso(torch.as_tensor(obs))
        logits = self.actor(features).masked_fill(torch.as_tensor(avail_actions) == 0, -1e9)
        return Categorical(logits=logits, validate_args=False), self.critic(features)[..., 0]


@torch.no_grad()
def collect(env, agents, step):
    """Plays on from `step`. Returns tensors of [sample, agent, ...], and the last step."""
    rows, (policy, values) = [], agents(step.obs, step.avail_actions)
    for _ in range(NSTEPS):
        actions = policy.sample()
        row = {"obs": torch.as_tensor(step.obs), "avail": torch.as_tensor(step.avail_actions)}
        row |= {"actions": actions, "log_probs": policy.log_prob(actions), "values": values}
        # After an episode's end, a step only begins the next one, so it is no sample.
        row["played"] = torch.as_tensor(~(step.terminated | step.truncated))
        step = env.step(actions.numpy())
        policy, values = agents(step.obs, step.avail_actions)
        next_values = values * torch.as_tensor(~step.terminated)[:, None]
        targets = torch.as_tensor(step.reward).float()[:, None] + GAMMA * next_values
        rows.append(row | {"td_errors": targets - row["values"]})
    advantages = 0.0
    for row in reversed(rows):
        advantages = (row["td_errors"] + GAMMA * GAE_LAMBDA * advantages) * row["played"][:, None]
        row["advantages"] = advantages
    return {key: torch.cat([row[key][row["played"]] for row in rows]) for key in rows[0]}, step


def update(agents, optimizer, samples):
    """Takes clipped gradient steps. A dead agent has only the no-op, and is in no policy loss."""
    advantages, returns = samples["advantages"], samples["advantages"] + samples["values"]
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(returns)).chunk(MINIBATCHES):
            policy, values = agents(samples["obs"][rows], samples["avail"][rows])
            ratios = (policy.log_prob(samples["actions"][rows]) - samples["log_probs"][rows]).exp()
            clipped = ratios.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE)
            gains = torch.minimum(ratios * advantages[rows], clipped * advantages[rows])
            is_alive = samples["avail"][rows][..., 0] == 0
            loss = -(gains + ENT_COEF * policy.entropy())[is_alive].mean()
            loss += 0.02 * (values - returns[rows]).square().mean()
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(agents.parameters(), 1.0)
            optimizer.step()


def main(map_name, timesteps, seed):
    torch.manual_seed(seed)
    env = BatchedEnv(map_name, num_envs=NUM_ENVS, seed=seed)
    sizes = env.get_env_info()
    agents = Agents(sizes["obs_shape"], sizes["n_actions"])
    optimizer = torch.optim.Adam(agents.parameters(), lr=3e-3)
    updates, step = max(timesteps // (NUM_ENVS * NSTEPS), 1), env.reset()
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, updates)
    for _ in range(updates):
        samples, step = collect(env, agents, step)
        update(agents, optimizer, samples)
        schedule.step()

    def greedy(step):
        return agents(step.obs, step.avail_actions)[0].logits.argmax(dim=2).numpy()

    print(sc2agents.evaluate(map=map_name, agent=greedy, episodes=256))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--map", default="3m")
    parser.add_argument("--timesteps", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()
    main(flags.map, flags.timesteps, flags.seed)
