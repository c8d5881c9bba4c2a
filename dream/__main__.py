"""`python -m dream`."""

import sys

from dream.cli.main import main

sys.exit(main())
