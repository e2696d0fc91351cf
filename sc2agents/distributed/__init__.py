"""Worker groups on this machine or on Ray, and their recovery. It knows nothing of games."""
