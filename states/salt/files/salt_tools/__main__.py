"""Runs the tool that the first argument names. Only that one is imported, which keeps the health check cheap."""

import importlib
import os
import sys

sys.path[0] = os.path.dirname(sys.path[0])
importlib.import_module(f"salt_tools.{sys.argv[1]}").main(sys.argv[2:])
