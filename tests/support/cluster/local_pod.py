"""Runs a pod of sluice's own as processes, with the commands, variables and files of its spec.

There is no container. So its mounts become folders, and 0.0.0.0 a loopback address of its own.
"""

import base64
import http.client
import re
import shlex
import shutil
import time
from pathlib import Path
from typing import Callable, NamedTuple

from tests.support.cluster.api import Json
from tests.support.cluster.programs import Program

RESTART_DELAY = 1.0


class Site(NamedTuple):
    """What the pods of a namespace share."""

    directory: Path
    path: str  # With sluice and sluice-gate.
    sources: dict[tuple[str, str], Json]  # Secrets and ConfigMaps, by kind and name.
    resolve: Callable[[str], str]  # Replaces the names of pods and Services in a text.
    kubeconfig_of: Callable[[str], Path]  # A service account.


def files_of(source: Json) -> dict[str, bytes]:
    is_secret = source["kind"] == "Secret"
    return {name: base64.b64decode(text) if is_secret else text.encode()
            for name, text in source.get("data", {}).items()}


def project(files: dict[str, bytes], folder: Path) -> None:
    """As a kubelet does: all files change at once, through one link."""
    version = folder / f"..{time.monotonic_ns()}"
    version.mkdir(parents=True)
    for name, content in files.items():
        (version / name).touch(0o640)
        (version / name).write_bytes(content)
    old = (folder / "..data").resolve()
    (folder / "..data_tmp").symlink_to(version.name)
    (folder / "..data_tmp").replace(folder / "..data")
    for name in files:
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(f"..data/{name}")
    shutil.rmtree(old, ignore_errors=True)


class LocalPod:
    """Its init containers run in turn, and then its one container."""

    def __init__(self, site: Site, pod: Json, address: str) -> None:
        self.name, self.address = pod["metadata"]["name"], address
        self.phase, self.is_ready = "Pending", False
        self.program: Program | None = None
        self._site, self._spec = site, pod["spec"]
        self._namespace = pod["metadata"]["namespace"]
        self._folder = site.directory / "pods" / pod["metadata"]["uid"][:8]
        self._containers = [*self._spec.get("initContainers", []), *self._spec["containers"]]
        self._projected: dict[str, str] = {}
        self._next_start = self._next_probe = 0.0
        self._is_stopping = False

    def step(self) -> None:
        if self.phase in ("Succeeded", "Failed") or not self._update_volumes():
            return
        if self.program is None:
            if time.monotonic() >= self._next_start:
                self._start(self._containers[0])
        elif (code := self.program.process.poll()) is not None:
            self._follow_exit(code)
        elif len(self._containers) == 1:
            self.phase = "Running"
            if time.monotonic() >= self._next_probe:
                self.is_ready = self._probe()
                self._next_probe = time.monotonic() + (1 if self.is_ready else 0.1)

    def stop(self) -> None:
        """Call it until the phase is final."""
        self.is_ready = False
        if self.program is None or self.program.process.poll() is not None:
            self.phase = "Succeeded" if self.phase == "Succeeded" else "Failed"
        elif not self._is_stopping:
            self._is_stopping = True
            self.program.process.terminate()

    def kill(self) -> None:
        if self.program is not None:
            self.program.kill()
        self.is_ready = False

    def _follow_exit(self, code: int) -> None:
        self.program, self.is_ready = None, False
        if code == 0 and len(self._containers) > 1:
            self._containers.pop(0)
        elif self._spec["restartPolicy"] == "Never":
            self.phase = "Failed" if code else "Succeeded"
        else:
            self._next_start = time.monotonic() + RESTART_DELAY

    def _folder_of(self, name: str) -> Path:
        volume = next(each for each in self._spec["volumes"] if each["name"] == name)
        if claim := volume.get("persistentVolumeClaim"):
            claimed = self._site.sources["PersistentVolumeClaim", claim["claimName"]]
            return self._site.directory / "volumes" / str(claimed["spec"]["volumeName"])
        return self._folder / name

    def _update_volumes(self) -> bool:
        """Whether the pod has all that it needs."""
        for volume in self._spec.get("volumes", []):
            name, settings = volume["name"], volume.get("secret") or volume.get("configMap")
            if claim := volume.get("persistentVolumeClaim"):
                claimed = self._site.sources.get(("PersistentVolumeClaim", claim["claimName"]), {})
                if "volumeName" not in claimed.get("spec", {}):
                    return False
            if not settings:
                continue
            source = self._site.sources.get(
                ("Secret", settings["secretName"]) if "secret" in volume
                else ("ConfigMap", settings["name"]))
            if source and source["metadata"]["resourceVersion"] != self._projected.get(name):
                project(files_of(source), self._folder_of(name))
                self._projected[name] = source["metadata"]["resourceVersion"]
            if name not in self._projected and not settings.get("optional"):
                return False
        return True

    def _start(self, container: Json) -> None:
        variables = {each["name"]: each.get("value", self.name)  # The only field that is used.
                     for each in container.get("env", [])}
        mounts = {each["mountPath"]: self._folder_of(each["name"])
                  for each in container.get("volumeMounts", [])}
        for folder in mounts.values():
            folder.mkdir(parents=True, exist_ok=True)

        def localise(word: str) -> str:
            word = re.sub(r"\$\((\w+)\)", lambda name: variables.get(name[1], name[0]), word)
            if mounts:
                word = re.sub("|".join(map(re.escape, mounts)),
                              lambda path: str(mounts[path[0]]), word)
            return self._site.resolve(word).replace("0.0.0.0", self.address)

        self.program = Program(
            self._site.directory, self.name, "env", f"PATH={self._wrappers()}:{self._site.path}",
            *(f"{name}={value}" for name, value in variables.items()),
            *map(localise, container["command"] + container.get("args", [])))

    def _wrappers(self) -> Path:
        """The service account cannot be mounted in /var/run, so the gate is told where it is."""
        folder = self._folder / "bin"
        if self._spec.get("automountServiceAccountToken", True) and not folder.exists():
            kubeconfig = self._site.kubeconfig_of(self._spec["serviceAccountName"])
            real = shlex.quote(str(shutil.which("sluice-gate", path=self._site.path)))
            folder.mkdir(parents=True)
            (folder / "sluice-gate").touch(0o700)
            (folder / "sluice-gate").write_text(
                f'#!/bin/sh\nexec {real} "$@" --kubeconfig={shlex.quote(str(kubeconfig))} '
                f"--namespace={self._namespace}\n")
        return folder

    def _probe(self) -> bool:
        container = self._containers[0]
        if "readinessProbe" not in container:
            return True
        probe = container["readinessProbe"]["httpGet"]
        ports = {each["name"]: each["containerPort"] for each in container["ports"]}
        connection = http.client.HTTPConnection(self.address, ports[probe["port"]], timeout=5)
        try:
            connection.request("GET", probe["path"])
            return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False
        finally:
            connection.close()
