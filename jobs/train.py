"""Train one model. Takes the flags of `dream train`."""

import sys

from dream.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
