#!/bin/sh
# Runs ruff or mypy from an environment of the project's own, made on first use.
set -eu
tools=node_modules/.cache/python-tools
if [ ! -x $tools/bin/mypy ]; then
  /usr/bin/python3 -m venv $tools
  $tools/bin/pip install -q ruff==0.17.8 mypy==2.5.0
fi
exec $tools/bin/python -m "$@"
