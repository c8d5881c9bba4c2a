"""Index, train, score and submit. Takes the flags of `dream run`."""

import sys

from dream.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["run", *sys.argv[1:]]))
