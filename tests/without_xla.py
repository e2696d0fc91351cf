"""`run_agents.py` for runs so short that compiling would be most of them."""

import runpy
import sys

from sc2agents.networks import prepare_tensorflow

if __name__ == "__main__":
    prepare_tensorflow("mlp")
    import tensorflow as tf

    from sc2agents import Network

    Network.use_xla = False
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    sys.argv[0] = "run_agents.py"
    runpy.run_path("run_agents.py", run_name="__main__")
