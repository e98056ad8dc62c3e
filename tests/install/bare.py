"""Runs the README's commands and the steps of deploy/Dockerfile, each on a bare Debian 12.

It needs root. The last commit is what it checks. Each command runs in a mount namespace of its own,
so nothing is mounted outside it, and nothing is left running. The roots share this machine's
network and its compiler cache.
"""

import argparse
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator

PROJECT = Path(__file__).resolve().parents[2]
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def step(text: str) -> None:
    print(f"check: {text}", file=sys.stderr, flush=True)


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@dataclass
class Root:
    """A file system, and what a Dockerfile has said of the commands that run in it."""

    path: Path
    directory: str = "/"
    user: str = ""
    variables: dict[str, str] = field(default_factory=lambda: {"PATH": PATH, "HOME": "/root"})
    programs: dict[str, list[str]] = field(default_factory=dict)

    def __truediv__(self, inner: str) -> Path:
        return self.path / inner.lstrip("/")

    def command(self, *words: str) -> list[str]:
        line = ["bwrap", "--bind", str(self.path), "/", "--dev", "/dev", "--proc", "/proc",
                "--perms", "1777", "--tmpfs", "/dev/shm", "--unshare-pid", "--die-with-parent",
                "--chdir", self.directory, "--clearenv"]
        for name, value in self.variables.items():
            line += ["--setenv", name, value]
        if self.user:
            uid, gid = self.user.split(":")
            return [*line, "setpriv", "--reuid", uid, "--regid", gid, "--clear-groups", *words]
        if shutil.which("ccache"):
            cache = Path(output_of("ccache", "--get-config", "cache_dir").strip())
            if cache.is_dir():
                line += ["--bind", str(cache), "/root/.cache/ccache"]
        return [*line, *words]


def bootstrap(path: Path) -> None:
    mirrors = output_of("apt-get", "indextargets", "--format", "$(REPO_URI)",
                        "Origin: Debian", "Codename: bookworm").split()
    if not mirrors:
        sys.exit("check: apt has no source for Debian 12 here; run apt-get update")
    proxy = output_of("apt-config", "dump", "--format", "%v", "Acquire::http::Proxy")
    if proxy:
        os.environ.setdefault("http_proxy", proxy)
    run("debootstrap", "--variant=minbase", "bookworm", path, mirrors[0])
    if proxy := os.environ.get("http_proxy", ""):
        (path / "etc/apt/apt.conf.d/90proxy").write_text(f'Acquire::http::Proxy "{proxy}";\n')
    # With the security updates, which debootstrap leaves out.
    sources = output_of("apt-get", "indextargets", "--format", "deb $(REPO_URI) $(RELEASE) main",
                        "Origin: Debian", "Identifier: Packages").splitlines()
    (path / "etc/apt/sources.list").write_text("\n".join(sorted(set(sources))) + "\n")
    # An installer or a container engine writes this; debootstrap does not.
    (path / "etc/hosts").write_text("127.0.0.1 localhost\n")
    # As in Debian's container images: installing a package syncs nothing and starts no service.
    (path / "etc/dpkg/dpkg.cfg.d/unsafe-io").write_text("force-unsafe-io\n")
    policy = path / "usr/sbin/policy-rc.d"
    policy.write_text("#!/bin/sh\nexit 101\n")
    policy.chmod(0o755)


def fresh_root(base: Path, name: str) -> Root:
    run("cp", "-a", base, base.with_name(name))
    return Root(base.with_name(name))


def check_readme(base: Path, source: Path) -> None:
    root = fresh_root(base, "readme")
    run("cp", "-a", source, root / "/src")
    root.directory = "/src"
    for command in ("demo", "test"):
        step(f"./dev {command}")
        run(*root.command("./dev", command))


def instructions(dockerfile: Path) -> Iterator[tuple[str, str]]:
    lines = [line for line in dockerfile.read_text().splitlines() if not line.startswith("#")]
    for line in "\n".join(lines).replace("\\\n", "").splitlines():
        if line:
            verb, rest = line.split(" ", 1)
            yield verb, rest


def build_image(base: Path, source: Path) -> Root:
    """Knows as much of a Dockerfile as ours uses, and refuses the rest."""
    stages: dict[str, Root] = {}
    for verb, rest in instructions(source / "deploy/Dockerfile"):
        step(f"{verb} {rest}")
        words = shlex.split(rest)
        if verb == "FROM" and words[0] == "debian:12-slim":
            name = words[2] if len(words) > 1 else "image"
            root = stages[name] = fresh_root(base, name)
        elif verb == "COPY" and words[0] == ".":
            run("cp", "-a", source, root / words[1])
        elif verb == "COPY" and words[0].startswith("--from="):
            stage = stages[words[0].removeprefix("--from=")]
            run("cp", *stage.path.glob(words[1].lstrip("/")), root / words[2])
        elif verb == "RUN":
            run(*root.command("sh", "-c", rest))
        elif verb == "WORKDIR":
            root.directory = rest
        elif verb == "USER":
            root.user = rest
        elif verb == "ENV":
            root.variables.update(word.partition("=")[::2] for word in words)
        elif verb in ("ENTRYPOINT", "CMD", "HEALTHCHECK"):
            root.programs[verb] = json.loads(rest.removeprefix("CMD"))
        elif verb != "VOLUME":
            sys.exit(f"check: cannot follow {verb} {rest}")
    return root


def check_image(base: Path, source: Path) -> None:
    image = build_image(base, source)
    entry = image.programs["ENTRYPOINT"]
    step("the image has the system's authorities")
    run(*image.command("test", "-s", "/etc/ssl/certs/ca-certificates.crt"))
    step("the image serves, passes its health check and admits a unit, and not as root")
    server = subprocess.Popen(image.command(*entry, *image.programs["CMD"]))
    try:
        deadline = time.monotonic() + 120
        while subprocess.run(image.command(*image.programs["HEALTHCHECK"])).returncode != 0:
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit("check: the server did not become healthy")
            time.sleep(0.5)
        run(*image.command(*entry, "apply", "-f", "/usr/share/doc/sluice/examples/queues.yaml"))
        run(*image.command(*entry, "submit", "first", "--queue", "gpus", "--request", "cpu=1"))
        run(*image.command(*entry, "wait", "first", "--for", "admitted", "--timeout", "60s"))
    finally:
        server.kill()
        server.wait()
    if (image / image.variables["SLUICE_DATA"]).stat().st_uid == 0:
        sys.exit("check: the server ran as root")


def main() -> int:
    checks = {"image": check_image, "readme": check_readme}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=checks)
    only = parser.parse_args().only
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the roots are removed.

    with tempfile.TemporaryDirectory(prefix="sluice-bare-", dir="/var/tmp") as scratch:
        base, source = Path(scratch, "base"), Path(scratch, "source")
        git = ["git", "-c", f"safe.directory={PROJECT}", "-C", str(PROJECT)]
        run(*git, "archive", "--prefix=source/", "--output", f"{source}.tar", "HEAD")
        run("tar", "-xf", f"{source}.tar", "-C", scratch)
        bootstrap(base)
        failed = False
        for name in [only] if only else checks:
            try:
                checks[name](base, source)
                step(f"{name} passed")
            except subprocess.CalledProcessError as error:
                step(f"{name} failed: {shlex.join(map(str, error.cmd))}")
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
