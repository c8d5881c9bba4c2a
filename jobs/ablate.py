"""Run the paper's Table 2, or a grid of settings. Takes the flags of `dream ablate`."""

import sys

from dream.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["ablate", *sys.argv[1:]]))
