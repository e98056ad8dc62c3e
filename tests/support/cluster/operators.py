"""Stand-ins for the operators of other kinds of job, over real CRDs without schemas.

Each makes its job's pods, removes them while it is suspended, and reports as its model does.
"""

from contextlib import suppress
from typing import Callable, NamedTuple

from tests.support.cluster.api import Api, Json, Refused, path_of
from tests.support.cluster.gated import Team, template
from tests.support.cluster.kubelet import has_ended


def conditions(*kinds: str) -> Json:
    return {"conditions": [{"type": kind, "status": "True"} for kind in kinds]}


class Kind(NamedTuple):
    api_version: str
    name: str
    spec: Json  # Of a job with two pods.
    templates: Callable[[Json], list[Json]]  # One for each pod, from the spec.
    suspended: Callable[[Json], object]
    stopped: Json  # These three are statuses.
    running: Json
    succeeded: Json | None

    def definition(self) -> Json:
        group, version = self.api_version.split("/")
        plural = f"{self.name.lower()}s"
        schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        return {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
                "metadata": {"name": f"{plural}.{group}"},
                "spec": {"group": group, "scope": "Namespaced",
                         "names": {"kind": self.name, "plural": plural},
                         "versions": [{"name": version, "served": True, "storage": True,
                                       "subresources": {"status": {}},
                                       "schema": {"openAPIV3Schema": schema}}]}}

    def job(self, team: Team, name: str) -> Json:
        return {"apiVersion": self.api_version, "kind": self.name, "spec": self.spec,
                "metadata": team.metadata(name)}


def replicated(*roles: Json) -> list[Json]:
    return [role["template"] for role in roles for _ in range(role.get("replicas", 1))]


def training(api_version: str, name: str, field: str, *roles: str) -> Kind:
    return Kind(api_version, name,
                {field: {role: {"replicas": 1, "template": template()} for role in roles}},
                lambda spec: replicated(*spec[field].values()),
                lambda spec: spec.get("runPolicy", {}).get("suspend"),
                conditions("Suspended"), conditions("Running"), conditions("Succeeded"))


def ray_templates(spec: Json) -> list[Json]:
    return replicated(spec["headGroupSpec"], *spec["workerGroupSpecs"])


def suspended(spec: Json) -> object:
    return spec.get("suspend")


RAY: Json = {"headGroupSpec": {"template": template()},
             "workerGroupSpecs": [{"groupName": "small", "replicas": 1, "template": template()}]}
JOB_SET = Kind(
    "jobset.x-k8s.io/v1alpha2", "JobSet",
    {"replicatedJobs": [{"name": "work", "replicas": 2,
                         "template": {"spec": {"template": template()}}}]},
    lambda spec: [each["spec"]["template"] for each in replicated(*spec["replicatedJobs"])],
    suspended, {"replicatedJobsStatus": [{"name": "work", "active": 0}]},
    {"replicatedJobsStatus": [{"name": "work", "active": 2, "ready": 2}]}, conditions("Completed"))
# A kind that the gate knows only from its config file.
CONFIG = {"kinds": [{
    "group": "example.test", "version": "v1", "kind": "Render", "resource": "renders",
    "suspend": "spec.is-paused", "podSets": [{"object": "spec", "count": ["replicas"]}],
    "stopped": {"conditions": ["Paused"]}, "ready": {"conditions": ["Busy"]},
    "succeeded": {"conditions": ["Done"]}}]}
MPI_JOB = training("kubeflow.org/v2beta1", "MPIJob", "mpiReplicaSpecs", "Launcher", "Worker")
KUBEDL_JOB = training("training.kubedl.io/v1alpha1", "TFJob", "tfReplicaSpecs", "PS", "Worker")
RAY_JOB = Kind(
    "ray.io/v1", "RayJob",
    {"rayClusterSpec": RAY, "shutdownAfterJobFinishes": True, "submissionMode": "HTTPMode"},
    lambda spec: ray_templates(spec["rayClusterSpec"]), suspended,
    {"jobDeploymentStatus": "Suspended"},
    {"jobDeploymentStatus": "Running", "rayClusterStatus": {"state": "ready"}},
    {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"})
RAY_CLUSTER = Kind("ray.io/v1", "RayCluster", RAY, ray_templates, suspended,
                   {"state": "suspended"}, {"state": "ready"}, None)

KINDS = [
    Kind("example.test/v1", "Render", {"replicas": 2, "template": template()}, replicated,
         lambda spec: spec.get("is-paused"),
         conditions("Paused"), conditions("Busy"), conditions("Done")),
    training("kubeflow.org/v1", "PyTorchJob", "pytorchReplicaSpecs", "Master", "Worker"),
    JOB_SET, MPI_JOB, KUBEDL_JOB, RAY_JOB, RAY_CLUSTER,
    Kind("batch.volcano.sh/v1alpha1", "Job",
         {"tasks": [{"name": "work", "replicas": 2, "template": template()}]},
         lambda spec: replicated(*spec["tasks"]), lambda spec: False, {},
         {"state": {"phase": "Running"}}, {"state": {"phase": "Completed"}}),
]


def part_metadata(job: Json, name: str) -> Json:
    owner = job["metadata"]
    return {"name": name, "namespace": owner["namespace"], "ownerReferences": [{
        "apiVersion": job["apiVersion"], "kind": job["kind"], "name": owner["name"],
        "uid": owner["uid"], "controller": True}]}


def pod_of(job: Json, name: str, pod_template: Json) -> Json:
    return {"apiVersion": "v1", "kind": "Pod", "spec": pod_template["spec"],
            "metadata": {**pod_template.get("metadata", {}), **part_metadata(job, name)}}


def part_of(job: Json, name: str, spec: Json, api_version: str = "batch/v1",
            kind: str = "Job") -> Json:
    """It inherits the job's labels and annotations."""
    inherited = {key: job["metadata"].get(key, {}) for key in ("labels", "annotations")}
    return {"apiVersion": api_version, "kind": kind, "spec": spec,
            "metadata": {**inherited, **part_metadata(job, name)}}


def reconcile(api: Api, team: Team, kind: Kind, job: Json) -> None:
    """One step of the operator. A JobSet's pods come from real Jobs, which inherit its labels."""
    job = api.get(path_of(job))
    name, templates = job["metadata"]["name"], kind.templates(job["spec"])
    pods = team.pods(f"{name}-")
    is_held = kind.suspended(job["spec"])
    for index, each in enumerate(templates):
        part = (part_of(job, f"{name}-{index}", {"template": each}) if kind is JOB_SET
                else pod_of(job, f"{name}-{index}", each))
        try:
            if is_held:
                api.delete(part)
            else:
                api.create(part)
        except Refused as refused:
            if refused.status not in (404, 409) and "which is not running" not in str(refused):
                raise
    phases = [pod["status"]["phase"] for pod in pods]
    with suppress(Refused):
        if is_held and all(map(has_ended, pods)):
            api.patch(job, {"status": kind.stopped}, "/status")
        elif phases == ["Running"] * len(templates):
            api.patch(job, {"status": kind.running}, "/status")
        elif phases == ["Succeeded"] * len(templates):
            api.patch(job, {"status": kind.succeeded}, "/status")
