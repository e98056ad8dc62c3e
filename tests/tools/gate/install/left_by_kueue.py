"""Objects as Kueue has and leaves them in a cluster. Kueue itself does not run."""

import hashlib
import time

from tests.support.cluster.api import Json
from tests.support.cluster.control_plane import NODE_LABELS, NODE_TAINT
from tests.support.cluster.gated import KUEUE, Team, kueue_object, template

IN_USE = f"{KUEUE}/resource-in-use"
PLURALS = {"AdmissionCheck": "admissionchecks", "ClusterQueue": "clusterqueues",
           "Cohort": "cohorts", "LocalQueue": "localqueues", "ResourceFlavor": "resourceflavors",
           "Workload": "workloads", "WorkloadPriorityClass": "workloadpriorityclasses"}
SERVICE = {"namespace": "kueue-system", "name": "kueue-webhook-service"}
MANAGER = {"app.kubernetes.io/name": "kueue", "control-plane": "controller-manager"}

DEPLOYMENT: Json = {
    "apiVersion": "apps/v1", "kind": "Deployment",
    "metadata": {"name": "kueue-controller-manager", "namespace": "kueue-system"},
    "spec": {"selector": {"matchLabels": MANAGER},
             "template": {**template(restartPolicy="Always"), "metadata": {"labels": MANAGER}}}}

# Nothing serves it, so it is ignored.
WEBHOOKS: Json = {
    "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
    "metadata": {"name": "kueue-mutating-webhook-configuration"},
    "webhooks": [{
        "name": "mworkload.kb.io", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"service": {**SERVICE, "path": "/mutate-kueue-x-k8s-io-v1beta2-workload"}},
        "failurePolicy": "Ignore"}]}


def definitions() -> list[Json]:
    """Only the stored version can be used, since the webhook that converts is away."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return [{
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{KUEUE}"},
        "spec": {"group": KUEUE, "names": {"kind": kind, "plural": plural},
                 "scope": "Namespaced" if kind in ("LocalQueue", "Workload") else "Cluster",
                 "conversion": {"strategy": "Webhook", "webhook": {
                     "conversionReviewVersions": ["v1"], "clientConfig": {"service": SERVICE}}},
                 "versions": [{"name": version, "served": True, "storage": version == "v1beta2",
                               "schema": schema, "subresources": {"status": {}}}
                              for version in ("v1beta1", "v1beta2")]}}
            for kind, plural in PLURALS.items()]


def started(job: Json) -> Json:
    """A Job or a Pod, with its flavor's selector and tolerations."""
    pod = job["spec"].get("template", job)
    pod["metadata"].setdefault("labels", {})[f"{KUEUE}/podset"] = "main"
    pod["spec"].update(nodeSelector=NODE_LABELS, tolerations=[NODE_TAINT])
    return job


def managed(pod: Json) -> Json:
    pod["metadata"]["labels"][f"{KUEUE}/managed"] = "true"
    pod["metadata"]["finalizers"] = [f"{KUEUE}/managed"]
    return pod


def workload_of(team: Team, job: Json) -> Json:
    kind, name, uid = job["kind"], job["metadata"]["name"], job["metadata"]["uid"]
    identity = "\n".join([kind, job["apiVersion"].rpartition("/")[0], name, uid])
    pod = job["spec"].get("template", job)["spec"]
    asked = {field: pod[field] for field in pod.keys() - {"nodeSelector", "tolerations"}}
    return kueue_object("Workload", "", metadata={
        "name": f"{kind.lower()}-{name}-{hashlib.sha1(identity.encode()).hexdigest()[:5]}",
        "namespace": team.name, "labels": {f"{KUEUE}/job-uid": uid}, "finalizers": [IN_USE],
        "ownerReferences": [{"apiVersion": job["apiVersion"], "kind": kind, "name": name,
                             "uid": uid, "controller": True, "blockOwnerDeletion": True}],
    }, spec={"queueName": team.name, "priority": 0, "active": True,
             "podSets": [{"name": "main", "count": 1, "template": {"spec": asked}}]})


def condition(kind: str, status: bool, reason: str) -> Json:
    return {"type": kind, "status": str(status), "reason": reason, "message": "",
            "observedGeneration": 1,
            "lastTransitionTime": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())}


def admitted(team: Team) -> Json:
    return {"conditions": [condition(kind, True, kind) for kind in ("QuotaReserved", "Admitted")],
            "admission": {"clusterQueue": team.name, "podSetAssignments": [{
                "name": "main", "count": 1, "flavors": {"cpu": "spot"},
                "resourceUsage": {"cpu": "1"}}]}}


def pending() -> Json:
    return {"conditions": [condition("QuotaReserved", False, "Pending")],
            "resourceRequests": [{"name": "main", "resources": {"cpu": "1"}}]}
