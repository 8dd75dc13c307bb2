#!/usr/bin/env python3
"""Builds this project. It needs AMD's tools on the PATH and Python 3.8, and nothing else."""

import sys
from pathlib import Path

from flow import Failure, build

try:
    print("Built", build(Path(__file__).resolve().parent))
except (Failure, OSError) as error:
    sys.exit(f"build.py: {error}")
except KeyboardInterrupt:
    sys.exit(130)
