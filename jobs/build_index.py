"""`ray job submit -- python jobs/build_index.py CORPUS --index DIR`: the same as `dream index`."""

import sys

from dream.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["index", *sys.argv[1:]]))
