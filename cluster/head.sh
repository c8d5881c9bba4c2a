#!/usr/bin/env bash
# Starts a Ray head for `ray job submit`: on loopback only, with token authentication, calling
# nobody. Flags go on to `ray start`; with --block it stays in the foreground until Ctrl-C.
# `cluster/head.sh stop` ends what this script started, and no other Ray on the machine.
set -euo pipefail
cd "$(dirname "$0")/.."  # jobs run in the folder where the head started
python=.venv/bin/python
[ -x "$python" ] || python=python
exec "$python" -m dream.engine.head "$@"
