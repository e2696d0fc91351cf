"""Your own network: write the torso in Keras, and the algorithm adds masked action heads.

python examples/own_network.py [MAP]
python run_agents.py --map MoveToBeacon --algorithm ppo --network examples.own_network.MyNetwork
"""

import sys

import keras

import sc2agents


class MyNetwork(sc2agents.Network):
    def __init__(self, interface):
        super().__init__(interface)
        self.convolutions = keras.Sequential(
            [
                keras.layers.Conv2D(8, 3, padding="same", activation="relu"),
                keras.layers.Conv2D(8, 3, padding="same", activation="relu"),
            ]
        )
        self.pool = keras.layers.GlobalMaxPooling2D()
        self.hidden = keras.layers.Dense(64, activation="relu")
        self.norm = keras.layers.LayerNormalization()

    def call(self, inputs):
        pixels = self.convolutions(self.image(inputs, "screen"))  # [batch, row, column, 8]
        summary = keras.ops.concatenate([self.pool(pixels), inputs["vector"]], axis=1)
        # The state chooses the function and gives the value. The pixels choose where to click.
        return sc2agents.Encoding(state=self.norm(self.hidden(summary)), pixels=pixels)


def main(map_name="MoveToBeacon", timesteps=60_000):
    env = sc2agents.make_env(map_name, num_envs=32, backend="sim", resolution=16)
    config = sc2agents.PPOConfig(lr=5e-3, gamma=0.9, nsteps=16, normalize_reward=True)
    with sc2agents.PPO(env, MyNetwork, config) as ppo:
        ppo.learn(timesteps, callbacks=[sc2agents.ProgressBar()])
    scores = sc2agents.evaluate(map=map_name, agent=ppo.agent(), backend="sim")
    print(f"{scores}, with no teacher.")
    return scores


if __name__ == "__main__":
    main(*sys.argv[1:2])
