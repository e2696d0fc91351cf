"""Your own callbacks: a curriculum that changes the env, and a rule that stops a run early.

python examples/own_callback.py [MAP]
"""

import sys

import sc2agents


class Curriculum(sc2agents.Callback):
    """Moves on to a harder env once a share of the run is done."""

    def __init__(self, harder_env, share):
        self.harder_env, self.share = harder_env, share
        self.stage = 0

    def on_update(self, algorithm, metrics):
        if self.stage == 0 and algorithm.progress >= self.share:
            algorithm.set_env(self.harder_env)
            self.stage = 1
        metrics["stage"] = self.stage  # The callbacks after this one see it, and a Logger logs it.


class EarlyStopping(sc2agents.Callback):
    """Stops after `patience` evaluations in a row without a new best."""

    def __init__(self, patience):
        self.patience, self.scores = patience, []

    def on_update(self, algorithm, metrics):
        if "eval_score" in metrics:  # Here, Optuna's trial.report and trial.should_prune would go.
            self.scores.append(metrics["eval_score"])
            best = self.scores.index(max(self.scores))
            if len(self.scores) - 1 - best >= self.patience:
                algorithm.stop()


def main(map_name="MoveToBeacon", timesteps=60_000):
    plain, varied = (
        sc2agents.make_env(map_name, num_envs=32, backend="sim", resolution=16, vary_rules=varies)
        for varies in (False, True)
    )
    config = sc2agents.PPOConfig(gamma=0.9, nsteps=16, normalize_reward=True)
    curriculum, stopping = Curriculum(varied, share=0.5), EarlyStopping(patience=3)
    evaluation = sc2agents.Evaluation(every=timesteps // 6, episodes=16)
    with sc2agents.PPO(plain, "fullyconv-fast", config) as ppo:
        ppo.learn(timesteps, callbacks=[curriculum, evaluation, stopping, sc2agents.ProgressBar()])
    scores = ", ".join(f"{score:.1f}" for score in stopping.scores)
    print(f"Evaluations in the simulator, with no teacher: {scores}")
    return curriculum, stopping


if __name__ == "__main__":
    main(*sys.argv[1:2])
