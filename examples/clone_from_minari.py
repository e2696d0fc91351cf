"""Offline learning: puts a team's dataset into Minari, and clones a policy from what Minari loads.

pip install 'minari[hdf5]'
python run_agents.py eval --map 3m --agent pretrained --episodes 500 --save_dataset 3m.npz
python examples/clone_from_minari.py 3m.npz
"""

import os
import sys
import tempfile

import keras
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer

import sc2agents


def into_minari(data, dataset_id):
    minari.create_dataset_from_buffers(
        dataset_id,
        (EpisodeBuffer(**episode._asdict()) for episode in data),
        observation_space=data.observation_space,
        action_space=data.action_space,
        algorithm_name=data.description["agent"],
        description=f"{data.description['map']} ({data.description['game']})",
    )
    return minari.load_dataset(dataset_id)


def agent_rows(observation):
    """Returns each agent's features and its mask of actions, as [step * agent, ...]."""
    steps, agents, actions = observation["available"].shape
    last_action = observation["recent_actions"][..., :1] == np.arange(actions)
    number = np.broadcast_to(np.eye(agents), (steps, agents, agents))
    features = np.concatenate([observation["observation"], last_action, number], 2, dtype="float32")
    return features.reshape(steps * agents, -1), observation["available"].reshape(-1, actions) > 0


class Clone:
    """One network for all agents, which learns to predict the dataset's actions."""

    def __init__(self, dataset, epochs):
        examples = []
        for episode in dataset.iterate_episodes():
            before = {name: array[:-1] for name, array in episode.observations.items()}
            examples.append((*agent_rows(before), episode.actions.ravel()))
        features, available, actions = map(np.concatenate, zip(*examples, strict=True))

        inputs = [keras.Input(features.shape[1:]), keras.Input(available.shape[1:], dtype="bool")]
        hidden = keras.layers.Dense(128, activation="relu")(inputs[0])
        hidden = keras.layers.Dense(128, activation="relu")(hidden)
        logits = keras.ops.where(inputs[1], keras.layers.Dense(available.shape[1])(hidden), -1e9)
        self.model = keras.Model(inputs, logits)
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        self.model.compile(keras.optimizers.Adam(3e-3), loss)
        self.model.fit([features, available], actions, 256, epochs, verbose=0)

    def act(self, observation, first):
        logits = self.model.predict_on_batch(list(agent_rows(observation)))
        return logits.argmax(axis=1).reshape(len(first), -1)


def main(path, seed=0, epochs=20):
    keras.utils.set_random_seed(seed)
    data = sc2agents.Dataset(path)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MINARI_DATASETS_PATH"] = folder  # Leave this out to keep it in ~/.minari.
        dataset = into_minari(data, "sc2agents/team-v0")
        print(f"Minari holds {dataset.total_episodes} episodes, {dataset.total_steps} steps.")
        clone = Clone(dataset, epochs)
    unseen = data.description["seed"] + 1
    scores = sc2agents.evaluate(map=data.description["map"], agent=clone, episodes=256, seed=unseen)
    print(f"The clone: {scores}")
    return scores


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:3]))
