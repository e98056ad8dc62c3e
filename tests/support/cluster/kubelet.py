"""Stands in for the kubelet of every node. No container runs.

A pod that is bound becomes Running and Ready, and ends as Failed once it is deleted. Annotations
change that: with EXIT it ends with that code, and with LINGER it ignores its deletion until then.
"""

import queue
import threading
import time
from collections import Counter, defaultdict

from tests.support.cluster.api import Api, Json, Refused, path_of

EXIT = "stand-in/exit"
LINGER = "stand-in/linger"


def has_ended(pod: Json) -> bool:
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def is_live(pod: Json) -> bool:
    """Whether it runs or is free to."""
    return not has_ended(pod) and not pod["spec"].get("schedulingGates")


class Kubelet:
    def __init__(self, api: Api, spared: str = "") -> None:
        self._api, self._spared = api, spared
        self._live: dict[str, set[str]] = defaultdict(set)
        self._work: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        # For each namespace, the most pods that were ever live at once. One watch sees all changes
        # in their order, so this misses no moment.
        self.most_live: Counter[str] = Counter()
        self._workers = [threading.Thread(target=self._serve, daemon=True) for _ in range(4)]
        for worker in self._workers:
            worker.start()
        api.watch("/api/v1/pods", self._see)

    def stop(self) -> None:
        workers, self._workers = self._workers, []
        for _ in workers:
            self._work.put(None)

    def end(self, pod: Json, code: int = 0) -> None:
        self._api.patch({"apiVersion": "v1", "kind": "Pod", **pod},
                        {"metadata": {"annotations": {EXIT: str(code)}}})

    def _see(self, pod: Json, gone: bool) -> None:
        namespace, uid = pod["metadata"]["namespace"], pod["metadata"]["uid"]
        live = self._live[namespace]
        if is_live(pod) and not gone:
            live.add(uid)
        else:
            live.discard(uid)
        self.most_live[namespace] = max(self.most_live[namespace], len(live))
        if not gone and "nodeName" in pod["spec"] and namespace != self._spared:
            self._work.put(pod)

    def _serve(self) -> None:
        while (pod := self._work.get()) is not None:
            try:
                self._step(pod)
            except OSError as error:
                # After these two, the watch brings the pod's newer state.
                outdated = isinstance(error, Refused) and error.status in (404, 409)
                if not outdated and self._workers:
                    time.sleep(0.1)
                    self._work.put(pod)

    def _step(self, pod: Json) -> None:
        metadata = pod["metadata"]
        asked = metadata.get("annotations", {})
        if has_ended(pod):
            if metadata.get("deletionGracePeriodSeconds"):
                self._api.call("DELETE", path_of(pod), {
                    "gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}})
        elif EXIT in asked:
            self._report(pod, "Succeeded" if asked[EXIT] == "0" else "Failed")
        elif "deletionTimestamp" in metadata and LINGER not in asked:
            self._report(pod, "Failed")
        elif pod["status"]["phase"] == "Pending":
            self._report(pod, "Running")

    def _report(self, pod: Json, phase: str) -> None:
        others = [each for each in pod["status"].get("conditions", []) if each["type"] != "Ready"]
        ready = {"type": "Ready", "status": str(phase == "Running")}
        self._api.patch(pod, {
            "metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]},
            "status": {"phase": phase, "conditions": [*others, ready]}}, "/status")
