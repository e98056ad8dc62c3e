"""Plays stories with the real gate on one real control plane.

Usage: python3 -m tests.tools.gate.stories BUILD_FOLDER [PART_OF_A_NAME]...
"""

import os
import sys
import unittest
from contextlib import ExitStack
from pathlib import Path

from tests.support.cluster.control_plane import missing_programs
from tests.support.cluster.gated import GatedCluster
from tests.tools.gate.stories.story import Story

SKIPPED = 77
# Faults come last, since a cluster takes a while to recover from them.
MODULES = [f"tests.tools.gate.stories.{name}" for name in ("jobs", "kinds", "webhook", "faults")]


def main() -> int:
    if missing := missing_programs():
        print(f"skipped: no {', '.join(missing)} on PATH; with micromamba, ./dev test gets them")
        return 1 if os.environ.get("CI") else SKIPPED
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{word}*" for word in sys.argv[2:] or [""]]
    with ExitStack() as stack:
        Story.set_stage(GatedCluster(stack, Path(sys.argv[1])))
        result = unittest.TextTestRunner(verbosity=2).run(loader.loadTestsFromNames(MODULES))
    return 0 if result.wasSuccessful() and result.testsRun else 1


if __name__ == "__main__":
    sys.exit(main())
