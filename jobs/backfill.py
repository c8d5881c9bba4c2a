"""Check a file of claims. Takes the flags of `dream backfill`."""

import sys

from dream.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["backfill", *sys.argv[1:]]))
