"""What all stories share."""

import itertools
import json
import unittest

from tests.support.cluster.api import Api, Json, path_of
from tests.support.cluster.gated import KUEUE, Gate, GatedCluster, Team, has_condition, template
from tests.support.cluster.kubelet import EXIT, LINGER
from tests.support.cluster.operators import CONFIG
from tests.support.cluster.programs import wait_for

URGENT = {f"{KUEUE}/priority-class": "urgent"}
LINGERING = template({LINGER: ""})
BRIEF = template({EXIT: "0"})


class Story(unittest.TestCase):
    """Each ends by checking that its teams never had more live pods than quota."""

    cluster: GatedCluster
    gate: Gate
    api: Api
    _numbers = itertools.count()

    @staticmethod
    def set_stage(cluster: GatedCluster) -> None:
        Story.cluster, Story.api = cluster, cluster.api
        (cluster.directory / "gate.json").write_text(json.dumps(CONFIG))
        # So all stories run while the certificates rotate, and a restart waits for no lease.
        Story.gate = cluster.start_gate("--webhook-certificate-life=30s", "--leader-elect=false",
                                        "--config=gate.json")

    def run(self, result: unittest.TestResult | None = None) -> unittest.TestResult | None:
        assert result is not None
        faults = len(result.failures) + len(result.errors)
        super().run(result)
        if len(result.failures) + len(result.errors) > faults:
            print(f"The end of the gate's log:\n{self.gate.program.tail()}", flush=True)
        return result

    def team(self, cpus: int) -> Team:
        team = Team(self.cluster, f"team-{next(self._numbers)}", cpus)
        self.addCleanup(lambda: self.assertLessEqual(
            self.cluster.kubelet.most_live[team.name], cpus, "more live pods than quota"))
        return team

    def fresh(self, item: Json) -> Json:
        return self.api.get(path_of(item))

    def end(self, pods: list[Json], code: int = 0) -> None:
        for pod in pods:
            self.cluster.kubelet.end(pod, code)

    def wait_until_deleted(self, team: Team, prefix: str, count: int) -> None:
        wait_for(f"the deletion of the pods of {prefix}", lambda: count == sum(
            "deletionTimestamp" in pod["metadata"] for pod in team.pods(prefix)))

    def assert_stays_waiting(self, team: Team, job: Json) -> None:
        """Another job's whole life gives the gate the time to make a mistake."""
        other = self.team(1)
        other.unit(self.api.create(other.job("other", template=BRIEF)), "Finished")
        self.assertFalse(has_condition(team.unit(job), "Admitted"))

    def wait_until_settled(self, team: Team) -> None:
        wait_for("every unit to be finished or gone, and without finalizers", lambda: all(
            has_condition(unit, "Finished") and not unit["metadata"].get("finalizers")
            for unit in team.units()))
        wait_for("pods without finalizers", lambda: not any(
            pod["metadata"].get("finalizers") for pod in team.pods()))
