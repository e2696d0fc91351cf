"""What the simulator costs, beside another checkout."""
