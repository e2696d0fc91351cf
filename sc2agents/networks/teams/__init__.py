"""Networks for teams: what each agent acts by, and the mixers and critics of training."""
