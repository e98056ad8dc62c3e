"""tidy.py BUILD FILE...: runs clang-tidy on the folders of those files, from the project's root.

Most of clang-tidy's time goes into library headers, so the sources that a folder gives to one
target are checked as one translation unit. A clean result is remembered under a hash of its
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
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path.cwd()
CONFIGURATION = ROOT / ".clang-tidy"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sluice" / "tidy"


@dataclass
class Batch:
    folder: Path
    target: str
    flags: list[str]
    files: list[Path] = field(default_factory=list)


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def parsing_flags(command: str, build: Path) -> list[str]:
    """Warnings are the compiler's job. Generated code counts as a library."""
    words = shlex.split(command.replace("-isystem ", "-isystem"))
    return [word.replace(f"-I{build}", f"-isystem{build}")
            for word in words if word.startswith(("-D", "-I", "-isystem", "-std"))]


def plan(build: Path, folders: set[Path]) -> list[Batch]:
    batches: dict[tuple[Path, str], Batch] = {}
    for entry in json.loads((build / "compile_commands.json").read_text("utf-8")):
        source = Path(entry["file"]).resolve()
        if source.parent in folders:
            target = re.findall(r"CMakeFiles/([^/]+)\.dir/", entry["command"])[0]
            batch = Batch(source.parent, target, parsing_flags(entry["command"], build))
            batches.setdefault((source.parent, target), batch).files.append(source)
    for folder in sorted(folders):
        own = [batch for batch in batches.values() if batch.folder == folder]
        for stray in set(folder.glob("*.cc")).difference(*(batch.files for batch in own)):
            sys.exit(f"{stray}: error: no target builds this file")
        if not own:
            own = [batches.setdefault((folder, ""), Batch(folder, "", ["-std=c++20", f"-I{ROOT}"]))]
        own[0].files += sorted(folder.glob("*.h"))
    return list(batches.values())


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
    name = batch.folder.relative_to(ROOT)
    unit = build / "tidy" / name / f"{batch.target}.cc"
    unit.parent.mkdir(parents=True, exist_ok=True)
    unit.write_text("".join(f'#include "{file}"  // NOLINT\n' for file in batch.files), "utf-8")
    started = time.monotonic()
    result = subprocess.run(
        ["clang-tidy", "--quiet", f"--config-file={CONFIGURATION}",
         f"--header-filter=^{re.escape(str(batch.folder))}/[^/]*$", str(unit), "--", "-w",
         *batch.flags],
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(result.stdout, flush=True)
        return False
    print(f"clang-tidy: {name} is clean ({time.monotonic() - started:.0f} s)", flush=True)
    mark.touch()
    return True


def main(build: Path, files: list[str]) -> int:
    targets = output_of("ninja", "-C", str(build), "-t", "targets", "all")
    if generated := re.findall(r"^([^/].*\.capnp\.h):", targets, re.MULTILINE):
        output_of("ninja", "-C", str(build), *generated)
    CACHE.mkdir(parents=True, exist_ok=True)
    # The second line of --version onwards describes the processor.
    tool = output_of("clang-tidy", "--version").splitlines()[0] + Path(__file__).read_text("utf-8")
    batches = plan(build, {(ROOT / file).parent for file in files})
    batches.sort(key=lambda batch: -sum(file.stat().st_size for file in batch.files))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda batch: check(batch, build, tool), batches))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
