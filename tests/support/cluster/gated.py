"""A control plane with sluice and sluice-gate, and the objects that stories about it need."""

import urllib.request
from contextlib import ExitStack
from pathlib import Path

from tests.support.cluster.api import Api, Json, collection_of
from tests.support.cluster.control_plane import NODE_LABELS, NODE_TAINT, ControlPlane
from tests.support.cluster.programs import HOST, free_port, wait_for

KUEUE = "kueue.x-k8s.io"
QUEUE = f"{KUEUE}/queue-name"
OWN_NAMESPACE = "sluice-system"
ADMISSION = "/apis/admissionregistration.k8s.io/v1"


def template(annotations: Json | None = None, **spec: object) -> Json:
    """Of a pod that asks for one CPU."""
    container = {"name": "main", "image": "none", "resources": {"requests": {"cpu": "1"}}}
    return {"metadata": {"annotations": annotations or {}},
            "spec": {"restartPolicy": "Never", "containers": [container], **spec}}


def has_condition(item: Json, kind: str) -> bool:
    return any(each["type"] == kind and each["status"] == "True"
               for each in item.get("status", {}).get("conditions", []))


def kueue_object(kind: str, name: str, **rest: object) -> Json:
    return {"apiVersion": f"{KUEUE}/v1beta2", "kind": kind, "metadata": {"name": name}, **rest}


def namespace(name: str) -> Json:
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def unlabelled(item: Json) -> Json:
    return {**item, "metadata": {**item["metadata"], "labels": {}}}


class Gate:
    def __init__(self, cluster: "GatedCluster", name: str, *flags: str,
                 kubeconfig: Path | None = None) -> None:
        self._probes = f"{HOST}:{free_port()}"
        kubeconfig = kubeconfig or cluster.gate_kubeconfig
        self.program = cluster.run(
            name, str(cluster.programs / "sluice-gate"), f"--kubeconfig={kubeconfig}",
            f"--server={cluster.server}", f"--namespace={OWN_NAMESPACE}",
            f"--metrics={self._probes}", *flags)
        self.wait_until_ready()

    def get(self, path: str) -> str:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self._probes}{path}", timeout=30) as response:
            return str(response.read().decode())

    def metric(self, name: str) -> int:
        """`name` is what follows sluice_gate_, with the labels."""
        return int(self.get("/metrics").partition(f"\nsluice_gate_{name} ")[2].split()[0])

    def wait_until_ready(self) -> None:
        self.program.wait_until("the gate", lambda: self.get("/readyz"))

    def restart(self) -> None:
        self.program.kill()
        self.program.start()
        self.wait_until_ready()


class ClusterWithSluice(ControlPlane):
    store: Api  # It reaches sluice's objects.

    def create_flavor_and_class(self) -> None:
        self.store.create(kueue_object("ResourceFlavor", "spot", spec={
            "nodeLabels": NODE_LABELS, "tolerations": [NODE_TAINT]}))
        self.store.create(kueue_object("WorkloadPriorityClass", "urgent", value=100))

    def wait_for_webhook(self) -> None:
        trial = {"metadata": {"name": "trial", "labels": {QUEUE: "any"}},
                 "spec": {"template": template()}}
        wait_for("the webhook", lambda: self.api.call(
            "POST", "/apis/batch/v1/namespaces/default/jobs?dryRun=All", trial)["spec"]["suspend"])


class GatedCluster(ClusterWithSluice):
    """`programs` is the folder of sluice and sluice-gate. No gate runs before start_gate()."""

    def __init__(self, stack: ExitStack, programs: Path) -> None:
        super().__init__(stack)
        self.programs = programs.resolve()
        self.server = f"unix:{self.directory}/socket"
        self.webhook_port, port = free_port(), free_port()
        self.store = Api(port)
        stack.callback(self.store.close)
        self.sluice = self.run("sluice", str(self.programs / "sluice"), "serve", "--data=store",
                               f"--socket={self.directory}/socket", f"--http={HOST}:{port}")
        self.wait_for_sluice()
        self.api.create(namespace(OWN_NAMESPACE))
        self.create_flavor_and_class()

    def wait_for_sluice(self) -> None:
        self.store.disconnect()
        self.sluice.wait_until("sluice", lambda: self.store.text("GET", "/readyz"))

    def start_gate(self, *flags: str) -> Gate:
        """With the permissions that it asks for. Returns once the API server calls its webhook."""
        flags = (f"--webhook={HOST}:{self.webhook_port}", *flags)
        self.kubectl("create", "-f", "-", stdin=self.output(
            str(self.programs / "sluice-gate"), "--print-rbac", f"--namespace={OWN_NAMESPACE}",
            *flags))
        token = self.kubectl("create", "token", "sluice-gate", "-n", OWN_NAMESPACE)
        self.gate_kubeconfig = self.kubeconfig("gate", {"token": token.strip()})
        gate = Gate(self, "gate", *flags)
        self.wait_for_webhook()
        return gate


class Team:
    """A namespace, and a queue of the same name in which higher priorities preempt."""

    def __init__(self, cluster: ClusterWithSluice, name: str, cpus: int) -> None:
        self.name, self.cpus = name, cpus
        self._api, self._store = cluster.api, cluster.store
        self._api.create(namespace(name))
        if self._store is not self._api:
            self._store.create(namespace(name))
        flavor = {"name": "spot", "resources": [{"name": "cpu", "nominalQuota": cpus},
                                                {"name": "memory", "nominalQuota": "1Ti"}]}
        self._store.create(kueue_object("ClusterQueue", name, spec={
            "namespaceSelector": {}, "preemption": {"withinClusterQueue": "LowerPriority"},
            "resourceGroups": [{"coveredResources": ["cpu", "memory"], "flavors": [flavor]}]}))
        self._add_queue(name)

    def _add_queue(self, name: str) -> Json:
        return self._store.create(kueue_object(
            "LocalQueue", name, spec={"clusterQueue": self.name},
            metadata={"name": name, "namespace": self.name}))

    def add_default_queue(self) -> Json:
        return self._add_queue("default")

    def labels_new_jobs(self) -> bool:
        job = unlabelled(self.job("trial"))
        stored = self._api.call("POST", collection_of(job) + "?dryRun=All", job)
        return QUEUE in stored["metadata"].get("labels", {})

    def metadata(self, name: str, labels: Json | None = None,
                 annotations: Json | None = None) -> Json:
        return {"name": name, "namespace": self.name, "annotations": annotations or {},
                "labels": {QUEUE: self.name, **(labels or {})}}

    def job(self, name: str, pods: int = 1, labels: Json | None = None,
            annotations: Json | None = None, **spec: object) -> Json:
        return {"apiVersion": "batch/v1", "kind": "Job",
                "metadata": self.metadata(name, labels, annotations),
                "spec": {"parallelism": pods, "completions": pods, "template": template(), **spec}}

    def pod(self, name: str, labels: Json | None = None, annotations: Json | None = None) -> Json:
        return {"apiVersion": "v1", "kind": "Pod", "spec": template()["spec"],
                "metadata": self.metadata(name, labels, annotations)}

    def pods(self, prefix: str = "") -> list[Json]:
        return [{"apiVersion": "v1", "kind": "Pod", **pod}
                for pod in self._api.items(f"/api/v1/namespaces/{self.name}/pods")
                if pod["metadata"]["name"].startswith(prefix)]

    def running(self, prefix: str, count: int) -> list[Json]:
        """Waits until just so many pods run whose names start so, and none of them is deleted."""
        def found() -> list[Json] | None:
            pods = [pod for pod in self.pods(prefix) if pod["status"]["phase"] == "Running"
                    and "deletionTimestamp" not in pod["metadata"]]
            return pods if len(pods) == count else None
        return wait_for(f"{count} running pods of {prefix}", found)

    def units(self) -> list[Json]:
        return self._store.items(f"/apis/{KUEUE}/v1beta2/namespaces/{self.name}/workloads")

    def unit(self, job: Json, condition: str = "") -> Json:
        """Waits until the job or pod has a unit, with that condition if one is named."""
        def found() -> Json | None:
            for unit in self.units():
                owners = [owner["uid"] for owner in unit["metadata"].get("ownerReferences", [])]
                if job["metadata"]["uid"] in owners and (
                        not condition or has_condition(unit, condition)):
                    return unit
            return None
        return wait_for(f"a unit of {job['metadata']['name']} {condition}", found)

    def events(self, job: Json) -> list[Json]:
        return self._api.items(f"/api/v1/namespaces/{self.name}/events"
                               f"?fieldSelector=involvedObject.uid%3D{job['metadata']['uid']}")
