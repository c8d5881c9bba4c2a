#!/usr/bin/env bash
# Starts a Ray head for `ray job submit`, or with `stop` ends it. See --help.
set -euo pipefail
cd "$(dirname "$0")/.."  # jobs run in the folder where the head started
python=.venv/bin/python
[ -x "$python" ] || python=python
exec "$python" -m dream.engine.head "$@"
