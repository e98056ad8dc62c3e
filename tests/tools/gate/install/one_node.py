"""One node, from the rendered manifest: what the cluster's users and controllers can do."""

import json
import re

from tests.support.cluster.api import Api, Json, Refused, collection_of, path_of
from tests.support.cluster.gated import (KUEUE, OWN_NAMESPACE, Team, has_condition, kueue_object,
                                         namespace, template, unlabelled)
from tests.support.cluster.installed import API_SERVICES, DEPLOY
from tests.support.cluster.operators import KINDS
from tests.support.cluster.play import alone
from tests.support.cluster.programs import wait_for
from tests.tools.gate.install.story import OWN, InstallStory, uids

RBAC = "rbac.authorization.k8s.io"

# As most published manifests are: in v1beta1, and with the namespace beside its queue.
QUEUES = """
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: older}
spec:
  cohort: all
  namespaceSelector: {matchLabels: {team: older}}
  resourceGroups:
  - coveredResources: [cpu]
    flavors: [{name: spot, resources: [{name: cpu, nominalQuota: 1}]}]
---
apiVersion: v1
kind: Namespace
metadata: {name: older}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata: {name: older, namespace: older}
spec: {clusterQueue: older}
"""


def workload(space: str, name: str) -> Json:
    return kueue_object("Workload", name, metadata={"name": name, "namespace": space}, spec={
        "queueName": space, "podSets": [{"name": "main", "count": 1, "template": template()}]})


def grants(role: Json) -> set[tuple[str, ...]]:
    return {(group, resource, name, verb) for rule in role["rules"] for group in rule["apiGroups"]
            for resource in rule["resources"] for name in rule.get("resourceNames", [""])
            for verb in rule["verbs"]}


class OneNode(InstallStory):
    """Those that must be alone run in the order of their names."""

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.cluster.kubectl("apply", "-f", "sluice.yaml")
        cls.cluster.wait_until_serving()
        cls.cluster.restart_clients()  # For the garbage collector.
        cls.cluster.create_flavor_and_class()

    def member_of(self, team: Team, user: str, role: str) -> Api:
        """Also writes USER.kubeconfig, whose context is in the team's namespace."""
        self.api.create({"apiVersion": f"{RBAC}/v1", "kind": "RoleBinding",
                         "metadata": {"name": user, "namespace": team.name},
                         "roleRef": {"kind": "ClusterRole", "name": f"kueue-batch-{role}-role"},
                         "subjects": [{"kind": "User", "name": f"people:{user}"}]})
        self.cluster.issue(user, f"/CN=people:{user}")
        self.cluster.kubeconfig(user, {"client-certificate": f"{user}.crt",
                                       "client-key": f"{user}.key"}, team.name)
        member = self.api.acting_as(f"people:{user}")
        self.addCleanup(member.close)
        wait_for("the role", lambda: member.get(collection_of(workload(team.name, "any"))))
        return member

    def test_1_queues_of_v1beta1_follow_their_namespace(self) -> None:
        kubectl = self.cluster.kubectl
        kubectl("apply", "-f", "-", stdin=QUEUES)
        self.assertNotIn("created", kubectl("apply", "-f", "-", stdin=QUEUES))
        self.assertEqual(kubectl("get", "cq", "older", "-ojsonpath={.spec.cohortName}"), "all")
        unit = self.api.create(workload("older", "first"))
        self.assertFalse(has_condition(self.fresh(unit), "Admitted"))
        self.api.patch(namespace("older"), {"metadata": {"labels": {"team": "older"}}})
        kubectl("wait", "--for=condition=Admitted", "workload/first", "-n", "older")

        self.api.delete(namespace("older"))
        wait_for("the namespace to go", lambda: self.is_gone(path_of(namespace("older"))))
        self.assertTrue(self.is_gone(path_of(unit)))
        with self.assertRaisesRegex(Refused, "^40[34]"):
            self.api.create(workload("older", "late"))
        self.api.create(namespace("older"))
        anew = wait_for("room for a unit", lambda: self.api.create(workload("older", "anew")))
        self.assertEqual(uids(self.api.items(collection_of(anew))), uids([anew]))

    def test_1_the_example_of_the_manual_works(self) -> None:
        self.cluster.kubectl("apply", "-f", str(DEPLOY.parent / "examples/cluster.yaml"))
        waiting = wait_for("a unit to wait",
                           lambda: self.plugin("get", "units", "--phase", "pending", "-o", "name"))
        self.assertIn("It needs 3 cpu", self.plugin("explain", waiting.strip()))
        wait_for("a pod", lambda: self.api.items("/api/v1/namespaces/default/pods"))
        self.cluster.kubectl("annotate", "pods", "--all", "stand-in/exit=0")
        self.cluster.kubectl("wait", "--for=condition=Admitted",
                             waiting.strip().replace("unit/", "workload/"))

    def test_1_the_teams_of_the_manual_borrow_and_take_back(self) -> None:
        manual = (DEPLOY.parent / "docs/cluster.md").read_text()
        queues, job = re.findall(r"(?s)```yaml\n(.*?)```", manual)
        for name in ("red", "blue"):
            self.cluster.kubectl("apply", "-f", "-", stdin=queues.replace("red\n", f"{name}\n")
                                 .replace("red}", f"{name}}}"))

        def submit(space: str, name: str) -> None:
            self.cluster.kubectl("create", "-f", "-",
                                 stdin=job.replace("train", name).replace("red\n", f"{space}\n"))

        def wait_for_pods(space: str, count: int) -> None:
            wait_for(f"{count} pods in {space}",
                     lambda: len(self.api.items(f"/api/v1/namespaces/{space}/pods")) == count)
        submit("red", "first")
        submit("red", "second")
        wait_for_pods("red", 2)
        submit("blue", "third")
        wait_for_pods("blue", 1)
        wait_for_pods("red", 1)

    def test_1_the_cluster_keeps_its_own_schemas(self) -> None:
        def explains(field: str) -> bool:
            return "FIELDS:" in self.cluster.kubectl("explain", field)
        wait_for("sluice's schemas", lambda: explains("clusterqueue.spec"))
        self.assertIn("cohort\t<string>", self.cluster.kubectl(
            "explain", "clusterqueue.spec", f"--api-version={KUEUE}/v1beta1"))
        for _ in range(6):  # It would pick one of the two at random.
            self.assertIn("/api/v1/pods", self.api.text("GET", "/openapi/v3/api/v1"))

    def test_1_rbac_decides_and_the_user_is_recorded(self) -> None:
        team, other = self.team(1), self.team(1)
        user, admin = self.member_of(team, "ada", "user"), self.member_of(team, "grace", "admin")
        unit = admin.create(workload(team.name, "by-hand"))
        self.assertEqual(unit["metadata"]["owner"], "people:grace")
        self.assertEqual(user.get(path_of(unit) + "/history")["items"][0]["principal"],
                         "people:grace")
        waiting = team.unit(user.create(team.job("train")))
        visibility = f"/apis/visibility.{KUEUE}/v1beta2"
        line = user.items(f"{visibility}/namespaces/{team.name}/localqueues/{team.name}"
                          "/pendingworkloads")
        self.assertEqual([each["metadata"]["name"] for each in line], [waiting["metadata"]["name"]])
        wait_for("an Event", lambda: "insufficient unused quota" in self.cluster.kubectl(
            "describe", "workload", waiting["metadata"]["name"], "-n", team.name
        ).partition("Events:")[2])
        with self.assertRaisesRegex(Refused, "^403"):
            user.create(workload(team.name, "more"))
        for path in (collection_of(workload(other.name, "any")), f"/apis/{KUEUE}/v1beta2/workloads",
                     path_of(self.api.create(workload(other.name, "theirs"))) + "/explanation",
                     f"{visibility}/clusterqueues/{team.name}/pendingworkloads"):
            with self.subTest(path), self.assertRaisesRegex(Refused, "^403"):
                user.get(path)

    def test_1_kubectl_sluice_reads_and_explains(self) -> None:
        team, other = self.team(1), self.team(0)
        self.member_of(team, "alan", "user")
        self.api.create(kueue_object("LocalQueue", "", spec={"clusterQueue": team.name},
                                     metadata={"name": "shared", "namespace": other.name}))
        secret = workload(other.name, "secret-plan")
        secret["spec"].update(queueName="shared", maximumExecutionTimeSeconds=3600)
        self.api.create(secret)
        self.api.create(workload(team.name, "train"))

        self.assertRegex(self.plugin("get", "units", user="alan"), r"train +\S+ +pending")
        explanation = self.plugin("explain", "train", user="alan")
        self.assertIn("It needs 1 cpu", explanation)
        self.assertNotIn("secret-plan", explanation)
        self.assertIn("admin", self.plugin("describe", "train", user="alan"))
        self.assertRegex(self.plugin("history", "train", user="alan"), "admin +created")
        self.assertIn("train", self.plugin("get", "positions", team.name, user="alan"))
        self.assertIn("train", self.plugin("get", "estimates", team.name, user="alan"))
        self.assertRegex(self.plugin("get", "units", "-A"), "secret-plan .* admitted")
        with self.assertRaisesRegex(OSError, "(?i)forbidden"):
            self.plugin("get", "units", "-A", user="alan")
        with self.assertRaisesRegex(OSError, "only get, describe, explain and history"):
            self.plugin("finish", "train")

    def test_1_kubectl_sluice_takes_the_names_that_kubectl_prints(self) -> None:
        team, _, _ = self.start_two()
        self.member_of(team, "edsger", "user")
        self.assertIn("It needs 1 cpu", self.plugin("explain", "job/second", user="edsger"))
        names = self.cluster.kubectl("get", "jobs,workloads", "-oname", "-n", team.name).split()
        units = self.plugin("get", *names, "-o", "name", user="edsger").split()
        self.assertEqual(units, 2 * [f"unit/{unit['metadata']['name']}" for unit in team.units()])

    def test_1_kubectl_sluice_offers_only_what_it_can_do(self) -> None:
        commands = self.plugin("--help").partition("Commands:\n")[2].partition("\n\n")[0]
        self.assertEqual(re.findall(r"(?m)^  (\S+)", commands),
                         ["get", "describe", "explain", "history"])
        of_get = self.plugin("get", "--help")
        self.assertIn("  kubectl sluice get queues -A", of_get)
        self.assertNotRegex(of_get, "--server|--at")

    def test_1_a_default_queue_and_its_namespace_come_and_go_without_a_warning(self) -> None:
        team, _, _ = self.start_two()
        before = self.cluster.pods.logs("sluice-gate")
        team.add_default_queue()
        wait_for("the default queue", team.labels_new_jobs)
        team.unit(self.api.create(unlabelled(team.pod("lone"))))
        self.api.delete(namespace(team.name))
        wait_for("the namespace to go", lambda: self.is_gone(path_of(namespace(team.name))))
        self.assertTrue(before)
        for name, log in self.cluster.pods.logs("sluice-gate").items():
            self.assertNotRegex(log.removeprefix(before[name]), "(?i)warn")

    def test_1_the_garbage_collector_follows_the_propagation_policy(self) -> None:
        team = self.team(0)

        def owned_by(owner: Json, item: Json) -> Json:
            item["metadata"]["ownerReferences"] = [{
                "apiVersion": owner["apiVersion"], "kind": owner["kind"],
                "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"],
                "blockOwnerDeletion": True}]
            return self.api.create(item)

        def config_map(name: str, **metadata: object) -> Json:
            return {"apiVersion": "v1", "kind": "ConfigMap",
                    "metadata": {"name": name, "namespace": team.name, **metadata}}

        owner = self.api.create(config_map("owner"))
        unit = owned_by(owner, workload(team.name, "owned"))
        self.api.delete(owner)
        wait_for("the unit to go", lambda: self.is_gone(path_of(unit)))

        unit = self.api.create(workload(team.name, "orphaning"))
        orphan = owned_by(unit, config_map("orphan"))
        self.api.delete(unit, "Orphan")
        wait_for("the unit to go", lambda: self.is_gone(path_of(unit)))
        self.assertNotIn("ownerReferences", self.fresh(orphan)["metadata"])

        unit = self.api.create(workload(team.name, "waiting"))
        slow = owned_by(unit, config_map("slow", finalizers=["example.com/slow"]))
        self.api.delete(unit, "Foreground")
        wait_for("the deletion", lambda: "deletionTimestamp" in self.fresh(slow)["metadata"])
        self.assertEqual(self.fresh(unit)["metadata"]["finalizers"], ["foregroundDeletion"])
        self.api.patch(slow, {"metadata": {"finalizers": None}})
        wait_for("the unit to go", lambda: self.is_gone(path_of(unit)))

    def test_1_the_gate_has_just_the_permissions_that_it_asks_for(self) -> None:
        asked = self.cluster.output(str(self.cluster.programs / "sluice-gate"), "--print-rbac",
                                    "--follow-namespaces", f"--namespace={OWN_NAMESPACE}")
        roles = self.cluster.kubectl("create", "--dry-run=client", "-f", "-",
                                     '-ojsonpath={@}{"\\n"}', stdin=asked)
        with_rules = [role for role in map(json.loads, roles.splitlines()) if "rules" in role]
        self.assertEqual(len(with_rules), 2)
        for role in with_rules:
            self.assertEqual(grants(self.fresh(role)), grants(role))

    @alone
    def test_2_a_new_authority_replaces_a_deleted_one(self) -> None:
        def trusted() -> str:
            return str(self.api.get(f"{API_SERVICES}/v1beta2.{KUEUE}")["spec"]["caBundle"])
        before = trusted()
        self.api.call("DELETE", f"{OWN}/secrets/sluice-authority")
        self.cluster.kubectl("rollout", "restart", "deploy/sluice-certifier", "-n", OWN_NAMESPACE)
        wait_for("another authority", lambda: trusted() != before)
        wait_for("sluice", lambda: self.api.create(kueue_object("ResourceFlavor", "after")))
        self.cluster.wait_until_serving()
        team = self.team(1)
        self.api.create(team.job("after"))
        team.running("after", 1)

    @alone
    def test_3_jobs_outlast_an_outage(self) -> None:
        team, pods, _ = self.start_two()
        self.cluster.pods.down.add("sluice-0")
        wait_for("the outage", lambda: not self.cluster.pods.is_ready("sluice-0"))
        with self.assertRaisesRegex(Refused, "^503"):
            team.units()
        self.assertEqual(self.api.text("GET", "/readyz"), "ok")
        self.assertTrue(self.api.create(team.job("third"))["spec"]["suspend"])
        self.assertEqual(uids(team.running("", 1)), uids(pods))
        self.api.create(namespace("meanwhile"))

        self.cluster.pods.down.clear()
        wait_for("sluice", team.units)
        self.cluster.wait_until_serving()
        self.cluster.kubelet.end(pods[0])
        team.running("second", 1)
        self.api.create(workload("meanwhile", "after"))
        self.assertEqual(self.cluster.kubelet.most_live[team.name], 1)

    @alone
    def test_4_an_uninstall_strands_no_job(self) -> None:
        team, pods, _ = self.start_two()
        team.unit(self.api.create(team.pod("lone")))
        paused = self.api.create(team.job("paused"))
        self.api.patch(team.unit(paused), {"spec": {"active": False}})
        kind = next(each for each in KINDS if each.api_version.startswith("batch.volcano.sh/"))
        self.api.create(kind.definition())
        gated = wait_for("the CRD", lambda: self.api.create(kind.job(team, "gated")))

        def uninstall(outcome: str) -> None:
            self.cluster.kubectl("replace", "--force", "-f", "sluice-uninstall.yaml")
            wait_for(f"the uninstall to be {outcome}", lambda: has_condition(self.api.get(
                f"/apis/batch/v1/namespaces/{OWN_NAMESPACE}/jobs/sluice-uninstall"), outcome))
        uninstall("Failed")
        self.assertIn(f"Job {team.name}/gated",
                      "".join(self.cluster.pods.logs("sluice-uninstall").values()))
        self.assertTrue(self.api.create(team.job("last"))["spec"]["suspend"])

        self.api.delete(gated)
        uninstall("Complete")
        self.assert_unregistered()
        self.assertEqual("".join(self.cluster.pods.logs("sluice-uninstall").values()).count(
            f"starting Job {team.name}/second"), 1)
        self.assertLess(uids(pods), uids(team.running("", 4)))
        self.assertTrue(self.fresh(paused)["spec"]["suspend"])
        self.assertEqual([pod["metadata"].get("finalizers") for pod in team.pods("lone")], [None])
        self.delete_manifests("sluice.yaml")
