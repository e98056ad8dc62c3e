"""tidy.py BUILD FILE...: runs clang-tidy on the folders of those files, from the project's root.

Most of clang-tidy's time goes into library headers, so a folder is checked as one translation
unit, or as one for each main() that it has. A clean result is remembered under a hash of its
inputs that leaves out where the checkout is. Library headers are not among those inputs.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

ROOT = Path.cwd()
CONFIGURATION = ROOT / ".clang-tidy"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sluice" / "tidy"


@dataclass
class Batch:
    files: list[Path]  # Of one folder.
    flags: list[str]


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def parsing_flags(command: str, build: Path) -> list[str]:
    """Warnings are the compiler's job. Generated code counts as a library."""
    words = shlex.split(command.replace("-isystem ", "-isystem"))
    return [word.replace(f"-I{build}", f"-isystem{build}")
            for word in words if word.startswith(("-D", "-I", "-isystem"))]


def plan(build: Path, folders: set[Path]) -> Iterator[Batch]:
    entries = json.loads((build / "compile_commands.json").read_text("utf-8"))
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    for unity in [file for file in commands if file.parent.name == "Unity"]:
        for name in includes(unity):
            commands.setdefault(Path(name).resolve(), commands[unity])
    for folder in folders:
        sources = sorted(folder.glob("*.cc"))
        flags = ["-std=c++20", f"-I{ROOT}"]
        for source in sources:
            if source not in commands:
                sys.exit(f"{source}: error: no target builds this file")
            flags += [flag for flag in parsing_flags(commands[source], build) if flag not in flags]
        programs = [file for file in sources if "\nint main(" in file.read_text("utf-8")]
        shared = [file for file in sources if file not in programs[1:]]
        yield Batch(shared + sorted(folder.glob("*.h")), flags)
        yield from (Batch([program], flags) for program in programs[1:])


@functools.cache
def includes(file: Path) -> list[str]:
    return re.findall(r'^\s*#\s*include\s*"([^"]+)"', file.read_text("utf-8"), re.MULTILINE)


def fingerprint(batch: Batch, build: Path, tool: str) -> str:
    seen, waiting = set(batch.files), list(batch.files)
    while waiting:
        for name in includes(waiting.pop()):
            for header in (ROOT / name, build / name):
                if header not in seen and header.exists():
                    seen.add(header)
                    waiting.append(header)
    digest = hashlib.sha256(repr([tool, batch.flags, batch.files]).replace(str(ROOT), "").encode())
    for file in [CONFIGURATION, *sorted(seen)]:
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def check(batch: Batch, build: Path, tool: str) -> bool:
    mark = CACHE / fingerprint(batch, build, tool)
    if mark.exists():
        return True
    folder = batch.files[0].parent
    unit = build / "tidy" / batch.files[0].relative_to(ROOT).with_suffix(".cc")
    unit.parent.mkdir(parents=True, exist_ok=True)
    unit.write_text("".join(f'#include "{file}"  // NOLINT\n' for file in batch.files), "utf-8")
    started = time.monotonic()
    result = subprocess.run(
        ["clang-tidy", "--quiet", f"--config-file={CONFIGURATION}",
         f"--header-filter=^{re.escape(str(folder))}/[^/]*$", str(unit), "--", "-w",
         *batch.flags],
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(result.stdout, flush=True)
        return False
    print(f"clang-tidy: {folder.relative_to(ROOT)} is clean ({time.monotonic() - started:.0f} s)",
          flush=True)
    mark.touch()
    return True


def main(build: Path, files: list[str]) -> int:
    targets = output_of("ninja", "-C", str(build), "-t", "targets", "all")
    if generated := re.findall(r"^([^/].*\.capnp\.h):", targets, re.MULTILINE):
        output_of("ninja", "-C", str(build), *generated)
    CACHE.mkdir(parents=True, exist_ok=True)
    # The second line of --version onwards describes the processor.
    tool = output_of("clang-tidy", "--version").splitlines()[0] + Path(__file__).read_text("utf-8")
    batches = sorted(plan(build, {(ROOT / file).parent for file in files}),
                     key=lambda batch: -sum(file.stat().st_size for file in batch.files))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda batch: check(batch, build, tool), batches))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
