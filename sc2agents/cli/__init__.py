"""The command line. Nothing else reads flags."""
