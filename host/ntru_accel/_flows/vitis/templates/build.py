#!/usr/bin/env python3
"""Builds this project. It needs AMD's tools on the PATH and Python 3.8, and nothing else."""

import argparse
import sys
from pathlib import Path

from flow import build
from flow.errors import Error
from flow.system import unwinding_on_signals

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--lenient", action="store_true", help="only warn of a missed II or a pragma")
parser.add_argument("--force", action="store_true", help="replace the results, and keep no copy")

try:
    with unwinding_on_signals():
        built = build(Path(__file__).resolve().parent, **vars(parser.parse_args()))
except (Error, OSError) as error:
    sys.exit(f"build.py: {error}")
except KeyboardInterrupt:
    sys.exit(130)
sys.stdout.reconfigure(errors="backslashreplace")
print("Built", built)
