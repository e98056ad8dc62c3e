"""The API server answers the gate with 409, 410, 429, or a refusal that lasts."""

import re
from collections import Counter
from contextlib import ExitStack, closing, suppress

from tests.support.cluster.api import Refused
from tests.support.cluster.gated import ADMISSION, Gate, has_condition
from tests.support.cluster.programs import HOST, wait_for
from tests.support.cluster.relays import ApiProxy
from tests.tools.gate.stories.story import BRIEF, URGENT, Story


class Answers(Story):
    """Each has a gate of its own, behind a proxy."""

    def setUp(self) -> None:
        stack = self.enterContext(ExitStack())
        stack.enter_context(self.without_the_gate())
        self.proxy = stack.enter_context(closing(ApiProxy(self.cluster)))
        self.proxied = Gate(self.cluster, "proxied", "--leader-elect=false",
                            f"--webhook={HOST}:{self.cluster.webhook_port}",
                            kubeconfig=self.proxy.kubeconfig)
        stack.callback(self.proxied.program.kill)
        self.cluster.wait_for_webhook()

    def play_a_preemption(self) -> None:
        team = self.team(1)
        self.api.create(team.job("victim"))
        team.running("victim", 1)
        self.api.create(team.pod("urgent", URGENT))
        self.end(team.running("urgent", 1))
        self.end(team.running("victim", 1))
        self.wait_until_settled(team)
        self.assertEqual(len(team.units()), 2)

    def test_409_another_writer_comes_before_every_other_patch(self) -> None:
        patches: Counter[str] = Counter()

        def write_first(method: str, path: str) -> None:
            if method == "PATCH":
                patches[path] += 1
                if patches[path] % 2:
                    with suppress(Refused):
                        self.api.call("PATCH", path.removesuffix("/status"), {
                            "metadata": {"annotations": {"edit": str(patches.total())}}})

        self.proxy.meddle = write_first
        self.play_a_preemption()
        self.assertGreaterEqual(self.proxied.metric('retries_total{cause="conflict"}'), 5)

    def test_410_the_changes_that_it_has_missed_are_found(self) -> None:
        team = self.team(1)
        first = self.api.create(team.job("first"))
        team.running("first", 1)
        self.proxy.meddle = lambda method, path: 429 if "watch=true" in path else None
        self.proxy.cut_watches()
        self.api.delete(first)
        second = self.api.create(team.job("second", template=BRIEF))
        wait_for("the first job's pod to go", lambda: not team.pods())
        self.assertEqual(len(team.units()), 1, "the gate has seen neither change")

        oldest_kept = int(second["metadata"]["resourceVersion"])

        def expire(method: str, path: str) -> int | None:
            watch = re.search(r"watch=true.*resourceVersion=(\d+)", path)
            return 410 if watch and int(watch[1]) < oldest_kept else None

        self.proxy.meddle = expire
        team.unit(second, "Finished")
        wait_for("the first unit to go", lambda: len(team.units()) == 1)

    def test_429_every_other_request_is_put_off(self) -> None:
        requests: Counter[str] = Counter()

        def throttle(method: str, path: str) -> int | None:
            requests[path] += 1
            return 429 if requests[path] % 2 else None

        self.proxy.meddle = throttle
        self.play_a_preemption()
        self.assertGreaterEqual(requests.total(), 10)


class Refusals(Story):
    def test_a_job_that_may_not_start_gives_up_its_quota(self) -> None:
        team = self.team(1)
        admission = {"apiVersion": ADMISSION.removeprefix("/apis/"), "metadata": {"name": "frozen"}}
        self.api.call("POST", f"{ADMISSION}/validatingadmissionpolicies", {
            **admission, "kind": "ValidatingAdmissionPolicy", "spec": {
                "matchConstraints": {
                    "objectSelector": {"matchLabels": {"frozen": "yes"}},
                    "resourceRules": [{"apiGroups": ["batch"], "apiVersions": ["v1"],
                                       "operations": ["UPDATE"], "resources": ["jobs"]}]},
                "validations": [{"expression": "false", "message": "the job is frozen"}]}})
        binding = self.api.create({
            **admission, "kind": "ValidatingAdmissionPolicyBinding",
            "spec": {"policyName": "frozen", "validationActions": ["Deny"]}})
        self.api.create(team.job("first"))
        pods = team.running("first", 1)
        frozen = self.api.create(team.job("frozen", labels={"frozen": "yes"}))

        def is_frozen() -> bool:
            try:
                self.api.patch(frozen, {"spec": {"suspend": False}}, "?dryRun=All")
            except Refused as refused:
                return "is frozen" in str(refused)
            return False

        wait_for("the API server to load the policy", is_frozen)
        team.unit(frozen)
        second = self.api.create(team.job("second", template=BRIEF))
        self.end(pods)
        team.unit(second, "Finished")
        self.wait_for_event(team, frozen, "Its unit is suspended")
        self.wait_for_event(team, frozen, "the job is frozen")
        self.assertFalse(has_condition(team.unit(frozen), "QuotaReserved"))

        self.api.delete(binding)
        wait_for("the API server to drop the policy", lambda: not is_frozen())
        self.cluster.store.patch(team.unit(frozen), {"spec": {"active": True}})
        team.running("frozen", 1)
