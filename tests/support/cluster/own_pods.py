"""Stands in for the kubelet, the DNS and the Services of sluice's own namespace."""

import os
import random
import re
import threading
from contextlib import suppress
from pathlib import Path

from tests.support.cluster.api import Json, path_of
from tests.support.cluster.control_plane import ControlPlane
from tests.support.cluster.local_pod import LocalPod, Site

WATCHED = "secrets configmaps persistentvolumeclaims services pods".split()


class OwnPods:
    """A Service becomes an ExternalName for one ready pod, since no endpoint may be on loopback."""

    def __init__(self, cluster: ControlPlane, namespace: str, programs: Path) -> None:
        self._cluster, self._api, self._namespace = cluster, cluster.api, namespace
        self._network = f"127.{random.randrange(16, 255)}.{random.randrange(256)}"
        self._addresses: dict[str, str] = {}
        self._objects: dict[tuple[str, str], Json] = {}
        self._site = Site(cluster.directory, f"{programs}:{os.environ['PATH']}", self._objects,
                          self._resolve, self._kubeconfig_of)
        self._pods: dict[str, LocalPod] = {}  # By uid.
        self._lock = threading.RLock()
        self._stopped = threading.Event()
        self.down: set[str] = set()  # These pods are killed, and stay so, as on a dead machine.
        self.preferred: set[str] = set()  # A Service leads to one of these if it can.
        for plural in WATCHED:
            self._api.watch(f"/api/v1/namespaces/{namespace}/{plural}", self._see)
        # It starts the programs, which die with it.
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()
        for pod in self._pods.values():
            pod.kill()

    def address_of(self, pod: str) -> str:
        with self._lock:
            return self._addresses.setdefault(pod, f"{self._network}.{len(self._addresses) + 1}")

    def is_ready(self, pod: str) -> bool:
        return any(local.name == pod and local.is_ready for local in list(self._pods.values()))

    def logs(self, prefix: str = "sluice") -> dict[str, str]:
        return {log.stem: log.read_text(errors="replace")
                for log in sorted(self._cluster.directory.glob(f"{prefix}*.log"))}

    def _see(self, item: Json, gone: bool) -> None:
        key = item["kind"], item["metadata"]["name"]
        if gone:
            self._objects.pop(key, None)
        else:
            self._objects[key] = item

    def _resolve(self, text: str) -> str:
        """The Service's name stays where it has no port, as that is what a certificate needs."""
        domain = rf"\.{self._namespace}\.svc"
        text = re.sub(rf"\b(sluice[a-z-]*-\d+)\.sluice-\w+{domain}",
                      lambda name: self.address_of(name[1]), text)
        return re.sub(rf"\bsluice{domain}:", lambda _: f"{self.address_of('sluice-0')}:", text)

    def _kubeconfig_of(self, account: str) -> Path:
        request = self._api.call(
            "POST", f"/api/v1/namespaces/{self._namespace}/serviceaccounts/{account}/token",
            {"spec": {"expirationSeconds": 365 * 24 * 3600}})
        return self._cluster.kubeconfig(f"{account}-{len(self._addresses)}",
                                        {"token": request["status"]["token"]})

    def _all(self, kind: str) -> list[Json]:
        return [item for item in list(self._objects.values()) if item["kind"] == kind]

    def _run(self) -> None:
        while not self._stopped.wait(0.05):
            pods = {pod["metadata"]["uid"]: pod for pod in self._all("Pod")}
            for uid in self._pods.keys() - pods.keys():
                self._pods.pop(uid).kill()
            # A refusal means that a watch is behind, and the next round knows better.
            for pod in pods.values():
                with suppress(OSError):
                    self._tend(pod)
            for service in self._all("Service"):
                with suppress(OSError):
                    self._route(service, pods)

    def _tend(self, pod: Json) -> None:
        metadata = pod["metadata"]
        if "nodeName" not in pod["spec"]:
            return
        if metadata["uid"] not in self._pods:
            self._pods[metadata["uid"]] = LocalPod(self._site, pod,
                                                   self.address_of(metadata["name"]))
        local = self._pods[metadata["uid"]]
        if local.name in self.down:
            local.kill()
        if "deletionTimestamp" in metadata:
            local.stop()
        elif local.name not in self.down:
            local.step()
        ready = {"type": "Ready", "status": str(local.is_ready)}
        shown = [{name: each[name] for name in ready} for each in pod["status"]["conditions"]]
        if pod["status"]["phase"] != local.phase or ready not in shown:
            self._api.patch(pod, {"metadata": {"resourceVersion": metadata["resourceVersion"]},
                                  "status": {"phase": local.phase, "conditions": [ready]}},
                            "/status")
        elif local.phase in ("Succeeded", "Failed") and metadata.get("deletionGracePeriodSeconds"):
            self._api.call("DELETE", path_of(pod), {"gracePeriodSeconds": 0,
                                                    "preconditions": {"uid": metadata["uid"]}})

    def _route(self, service: Json, pods: dict[str, Json]) -> None:
        spec = service["spec"]
        if spec.get("clusterIP") == "None":
            return
        ready = [local for uid, local in self._pods.items() if local.is_ready
                 and spec["selector"].items() <= pods[uid]["metadata"]["labels"].items()]
        choices = [local.address for local in ready if local.name in self.preferred]
        choices = choices or [local.address for local in ready]
        if choices and spec.get("externalName") not in choices:
            self._api.patch(service, {"spec": {"type": "ExternalName", "externalName": choices[0]}})
