"""Shows what agents do: the browser viewer, videos and the live window."""
