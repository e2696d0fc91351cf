"""The sc2agents command line, from a checkout: `python run_agents.py --help`."""

import sys

if __name__ == "__main__":
    from sc2agents.cli.main import main

    sys.exit(main())
