"""Workers that run envs or actors: in threads, in processes, or on a Ray cluster."""
