"""Shows what agents do: the browser viewer, videos, the live window and plots."""
