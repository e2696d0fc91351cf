"""The contract between games and agents: only what PySC2 gives an agent, as batched arrays."""

from sc2agents.errors import require

require("pysc2")  # This package needs it first, and the light install gets it in a step of its own.
