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


RAY = {"headGroupSpec": {"template": template()},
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
KINDS = [
    Kind("example.test/v1", "Render", {"replicas": 2, "template": template()}, replicated,
         lambda spec: spec.get("is-paused"),
         conditions("Paused"), conditions("Busy"), conditions("Done")),
    JOB_SET,
    training("kubeflow.org/v1", "PyTorchJob", "pytorchReplicaSpecs", "Master", "Worker"),
    training("kubeflow.org/v2beta1", "MPIJob", "mpiReplicaSpecs", "Launcher", "Worker"),
    training("training.kubedl.io/v1alpha1", "TFJob", "tfReplicaSpecs", "PS", "Worker"),
    Kind("ray.io/v1", "RayJob",
         {"rayClusterSpec": RAY, "shutdownAfterJobFinishes": True, "submissionMode": "HTTPMode"},
         lambda spec: ray_templates(spec["rayClusterSpec"]), suspended,
         {"jobDeploymentStatus": "Suspended"},
         {"jobDeploymentStatus": "Running", "rayClusterStatus": {"state": "ready"}},
         {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"}),
    Kind("ray.io/v1", "RayCluster", RAY, ray_templates, suspended,
         {"state": "suspended"}, {"state": "ready"}, None),
    Kind("batch.volcano.sh/v1alpha1", "Job",
         {"tasks": [{"name": "work", "replicas": 2, "template": template()}]},
         lambda spec: replicated(*spec["tasks"]), lambda spec: False, {},
         {"state": {"phase": "Running"}}, {"state": {"phase": "Completed"}}),
]


def reconcile(api: Api, team: Team, kind: Kind, job: Json) -> None:
    """One step of the operator. A JobSet's pods come from real Jobs, which inherit its labels."""
    job = api.get(path_of(job))
    name, templates = job["metadata"]["name"], kind.templates(job["spec"])
    pods = team.pods(f"{name}-")
    is_held = kind.suspended(job["spec"])
    for index, each in enumerate(templates):
        metadata = {"name": f"{name}-{index}", "namespace": team.name, "ownerReferences": [{
            "apiVersion": kind.api_version, "kind": kind.name, "name": name,
            "uid": job["metadata"]["uid"], "controller": True}]}
        part = {"apiVersion": "v1", "kind": "Pod", "spec": each["spec"],
                "metadata": {**each.get("metadata", {}), **metadata}}
        if kind is JOB_SET:
            part = {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": each},
                    "metadata": {**metadata, "labels": job["metadata"]["labels"]}}
        try:
            if is_held:
                api.delete(part)
            else:
                api.create(part)
        except Refused as refused:
            if refused.status not in (404, 409):
                raise
    phases = [pod["status"]["phase"] for pod in pods]
    with suppress(Refused):
        if is_held and all(map(has_ended, pods)):
            api.patch(job, {"status": kind.stopped}, "/status")
        elif phases == ["Running"] * len(templates):
            api.patch(job, {"status": kind.running}, "/status")
        elif phases == ["Succeeded"] * len(templates):
            api.patch(job, {"status": kind.succeeded}, "/status")
