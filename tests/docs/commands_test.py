"""Plays the commands of the manual in a shell, with the program that $TESTED_SLUICE names.

Each line of an `sh` block is a command, and so is each that starts with "$ " in a `console` block.
All must succeed. The latter must also print what the block shows, where "..." stands for any text
within a line or, on a line of its own, for any lines. Columns may be of any width.
"""

import os
import re
import signal
import subprocess
import unittest
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Optional

from tests.docs.pages import PROJECT, code_blocks, section
from tests.support.cluster.programs import environment

PATIENCE = 120  # Seconds. Only a failing test waits this long.

START_SERVER = """PATH=$PWD/build/release:$PATH
sluice serve --data data &
until sluice status; do sleep 0.1; done"""

Blocks = list[tuple[str, str]]


@dataclass
class Step:
    command: str
    shown: Optional[str] = None


def steps_of(blocks: Blocks) -> list[Step]:
    steps: list[Step] = []
    for language, block in blocks:
        if language == "sh":
            steps += map(Step, block.splitlines())
        elif language == "console":
            for part in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                steps.append(Step(*part.split("\n", 1)))
    return steps


def matches(shown: str, printed: str) -> bool:
    def lines(text: str) -> list[str]:
        return [" ".join(line.split()) + "\n" for line in text.splitlines()]
    pattern = "".join("(?:.*\n)*" if line == "...\n" else
                      ".*".join(map(re.escape, line.split("..."))) for line in lines(shown))
    return re.fullmatch(pattern, "".join(lines(printed))) is not None


def run_shell(home: Path, script: str) -> None:
    """In a stand-in for a built checkout, and away from the user's own socket and ports."""
    (home / "build/release").mkdir(parents=True)
    (home / "build/release/sluice").symlink_to(Path(os.environ["TESTED_SLUICE"]).resolve())
    variables = {**environment(home), "TMPDIR": str(home),
                 "SLUICE_SOCKET": f"{home}/socket", "SLUICE_SERVER": f"unix:{home}/socket"}
    script = re.sub(r"127\.0\.0\.1:\d+", "127.0.0.1:0", script)
    with subprocess.Popen(["bash", "-c", script], cwd=home, env=variables,
                          stdin=subprocess.DEVNULL, start_new_session=True) as shell:
        try:
            with suppress(subprocess.TimeoutExpired):  # play() names the step that hangs.
                shell.wait(PATIENCE)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


def play(blocks: Blocks) -> None:
    steps = steps_of(blocks)
    assert steps, "the page has no commands"
    with TemporaryDirectory() as directory:
        home = Path(directory)
        run_shell(home, "trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT\n" + "".join(
            f"{{ {step.command}\n}} >~/{n}.out 2>&1 && touch ~/{n}.ok || exit\n"
            for n, step in enumerate(steps)))
        for n, step in enumerate(steps):
            printed = (home / f"{n}.out").read_text()
            report = f"$ {step.command}\n{printed}"
            assert (home / f"{n}.ok").exists(), f"this failed, or did not end:\n{report}"
            assert step.shown is None or matches(step.shown, printed), (
                f"\n{report}\nbut the page shows:\n{step.shown}")


def page(path: str) -> str:
    return (PROJECT / path).read_text("utf-8")


class Commands(unittest.TestCase):
    def test_the_quick_start(self):
        play(code_blocks(section(page("README.md"), "Quick start")))

    def test_the_tutorial(self):
        play(code_blocks(page("docs/tutorial.md")))

    def test_the_opening_examples_of_guides(self):
        for guide in ("workers", "backfill"):
            with self.subTest(guide):
                opening = code_blocks(page(f"docs/{guide}.md"))[:2]
                self.assertEqual([language for language, _ in opening], ["sh", "console"])
                play([("sh", START_SERVER), *opening])

    def test_a_command_that_fails_is_found(self):
        with self.assertRaisesRegex(AssertionError, r"this failed.*\n\$ false"):
            play([("sh", "true\nfalse\ntrue\n")])

    def test_other_output_is_found(self):
        for shown in ("", "a b\n", "a ...\n", "a c\nd\n", "...\ne\n", "a b\nd\ne\n"):
            with self.subTest(shown), self.assertRaisesRegex(AssertionError, "the page shows"):
                play([("console", f"$ echo a b; echo d\n{shown}")])
