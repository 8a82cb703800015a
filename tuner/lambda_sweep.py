"""The same as `debias-tune sweep`."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    from tuner.cli import main

    sys.exit(main(["sweep", *sys.argv[1:]]))
