"""Runs a benchmark: python -m tests.benchmarks NAME [--help]."""

import sys
from importlib import import_module

NAMES = (
    "window",
    "wide",
    "batch",
    "inputs",
    "interfaces",
    "service",
    "formats",
    "signals",
    "suggestions",
    "view",
    "first_result",
    "charts",
)

if len(sys.argv) < 2 or sys.argv[1] not in NAMES:
    sys.exit(f"{__doc__} NAME is one of: {', '.join(NAMES)}")
import_module(f"tests.benchmarks.{sys.argv[1]}").main(sys.argv[2:])
