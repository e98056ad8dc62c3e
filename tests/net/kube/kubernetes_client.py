"""Kubernetes' Python client against the server in KUBECONFIG, whose queue "q" has one CPU."""

import datetime
import unittest

from kubernetes import client, config, watch

KUEUE = ("kueue.x-k8s.io", "v1beta2")
WORKLOADS = (*KUEUE, "default", "workloads")


def workload(name):
    container = {"name": "c", "resources": {"requests": {"cpu": "1000m"}}, "args": ["1.50", ""]}
    template = {"spec": {"containers": [container]}}
    return {
        "apiVersion": "/".join(KUEUE), "kind": "Workload", "metadata": {"name": name},
        "spec": {"queueName": "q", "podSets": [{"template": template}]},
    }


def true_conditions(unit):
    conditions = unit.get("status", {}).get("conditions", [])
    return {condition["type"] for condition in conditions if condition["status"] == "True"}


class PythonClient(unittest.TestCase):
    def refusal(self, call, *arguments):
        with self.assertRaises(client.ApiException) as caught:
            call(*arguments)
        return caught.exception.status

    def test_discovery(self):
        self.assertEqual(client.VersionApi().get_code().minor, "34")
        self.assertEqual(client.CoreApi().get_api_versions().versions, ["v1"])
        self.assertIn(KUEUE[0], [g.name for g in client.ApisApi().get_api_versions().groups])
        self.assertIn("events", [r.name for r in client.CoreV1Api().get_api_resources().resources])

    def test_a_finish_admits_the_next_unit(self):
        api = client.CustomObjectsApi()
        for name in "ab":
            created = api.create_namespaced_custom_object(*WORKLOADS, workload(name))
        self.assertEqual(created["spec"]["podSets"][0]["template"],
                         workload("b")["spec"]["podSets"][0]["template"])
        listed = api.list_namespaced_custom_object(*WORKLOADS)
        running = listed["items"][0]
        running["status"]["conditions"].append({
            "type": "Finished", "status": "True", "reason": "Succeeded", "message": "",
            "lastTransitionTime": datetime.datetime.now(datetime.timezone.utc)})
        finish = api.replace_namespaced_custom_object_status
        finish(*WORKLOADS, "a", running)
        self.assertEqual(self.refusal(finish, *WORKLOADS, "a", running), 409)

        events = watch.Watch().stream(api.list_namespaced_custom_object, *WORKLOADS,
                                      resource_version=listed["metadata"]["resourceVersion"])
        self.assertIn("Finished", true_conditions(next(events)["object"]))
        admitted = next(events)["object"]
        events.close()
        self.assertEqual(admitted["metadata"]["name"], "b")
        self.assertIn("Admitted", true_conditions(admitted))

        suspended = api.patch_namespaced_custom_object(*WORKLOADS, "b", {"spec": {"active": False}})
        self.assertEqual(suspended["metadata"]["generation"], 2)
        history = client.CoreV1Api().list_namespaced_event(
            "default", field_selector="involvedObject.name=a")
        self.assertEqual([e.reason for e in history.items], ["Created", "Admitted", "Finished"])

    def test_namespaces(self):
        core = client.CoreV1Api()
        core.create_namespace(client.V1Namespace(metadata=client.V1ObjectMeta(name="team")))
        labelled = core.patch_namespace("team", {"metadata": {"labels": {"tier": "gold"}}})
        self.assertEqual(labelled.status.phase, "Active")
        self.assertEqual(len(core.list_namespace(label_selector="tier=gold").items), 1)
        core.delete_namespace("team")
        self.assertEqual(self.refusal(core.read_namespace, "none"), 404)

    def test_a_lease_is_compared_and_swapped(self):
        api = client.CoordinationV1Api()
        now = datetime.datetime(2026, 1, 1, microsecond=123456, tzinfo=datetime.timezone.utc)
        lease = api.create_namespaced_lease("default", client.V1Lease(
            metadata=client.V1ObjectMeta(name="l"),
            spec=client.V1LeaseSpec(holder_identity="one", renew_time=now)))
        self.assertEqual(lease.spec.renew_time, now)
        lease.spec.holder_identity = "two"
        api.replace_namespaced_lease("l", "default", lease)
        self.assertEqual(self.refusal(api.replace_namespaced_lease, "l", "default", lease), 409)


if __name__ == "__main__":
    config.load_kube_config()
    unittest.main()
