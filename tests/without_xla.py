"""`run_agents.py` for runs so short that compiling would be most of them."""

import runpy
import sys

from sc2agents.networks import NETWORKS, prepare_tensorflow

if __name__ == "__main__":
    prepare_tensorflow("mlp")
    NETWORKS.update(
        {name: each._replace(large_convolutions=True) for name, each in NETWORKS.items()}
    )
    sys.argv[0] = "run_agents.py"
    runpy.run_path("run_agents.py", run_name="__main__")
