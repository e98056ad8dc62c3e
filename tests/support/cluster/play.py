"""The main function of tests that share one control plane."""

import os
import sys
import unittest
from contextlib import ExitStack
from pathlib import Path
from typing import Callable

from tests.support.cluster.control_plane import missing_programs

SKIPPED = 77


def play(modules: list[str], set_stage: Callable[[ExitStack, Path], None],
         also_needed: str = "") -> int:
    """The command line has the build folder, and then parts of the names of the tests to run."""
    if missing := missing_programs(also_needed):
        print(f"skipped: no {', '.join(missing)} on PATH; with micromamba, ./dev test gets them")
        return 1 if os.environ.get("CI") else SKIPPED
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{word}*" for word in sys.argv[2:] or [""]]
    with ExitStack() as stack:
        set_stage(stack, Path(sys.argv[1]))
        result = unittest.TextTestRunner(verbosity=2).run(loader.loadTestsFromNames(modules))
    return 0 if result.wasSuccessful() and result.testsRun else 1
