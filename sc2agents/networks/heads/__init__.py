"""What algorithms put on a network: a policy with a value, or Q-values."""
