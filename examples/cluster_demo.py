"""Plays a short story with real Jobs, on a control plane of its own that it removes afterwards.

Usage, from the project's root: python3 -m examples.cluster_demo BUILD_FOLDER
"""

import sys
import time
from contextlib import ExitStack
from pathlib import Path

from tests.support.cluster.control_plane import missing_programs
from tests.support.cluster.gated import KUEUE, GatedCluster, Team
from tests.support.cluster.programs import wait_for


def say(text: str) -> None:
    if sys.stdout.isatty():
        time.sleep(1)  # Time to read what came before.
    print(f"\n# {text}", flush=True)


def play(cluster: GatedCluster) -> None:
    gate = cluster.start_gate("--lease=2s")
    team = Team(cluster, "research", cpus=4)

    def kubectl(*arguments: str) -> None:
        print("$ kubectl", *arguments)
        print(cluster.kubectl(*arguments, "-n", team.name), end="")

    def show() -> None:
        kubectl("get", "jobs")
        print("$ sluice get units")
        print(cluster.output(str(cluster.programs / "sluice"), "get", "units", "-n", team.name,
                             "--server", cluster.server), end="")

    say("A queue has four CPUs. Two Jobs with its label ask for three each, so one has to wait.")
    cluster.api.create(team.job("train", 3))
    team.running("train", 3)
    sweep = cluster.api.create(team.job("sweep", 3))
    wait_for("the reason", lambda: any("quota" in each["message"] for each in team.events(sweep)))
    show()
    kubectl("events", "--for", "job/sweep")

    say("An urgent Job preempts the first, and starts once that one's pods are gone.")
    cluster.api.create(team.job("hotfix", 4, {f"{KUEUE}/priority-class": "urgent"}))
    pods = team.running("hotfix", 4)
    show()

    say("Kill the gate. The urgent Job ends while it is away, and a new gate carries on.")
    gate.program.kill()
    for pod in pods:
        cluster.kubelet.end(pod)
    gate.restart()

    def finish_pods() -> bool:
        phases = []
        for each in team.pods():
            phases.append(each["status"]["phase"])
            if phases[-1] == "Running":
                cluster.kubelet.end(each)
        return phases.count("Succeeded") == 10
    wait_for("all pods", finish_pods)
    for name in ("train", "sweep"):
        team.unit(cluster.api.get(f"/apis/batch/v1/namespaces/{team.name}/jobs/{name}"), "Finished")
    show()
    say(f"The most pods that were live at once: {cluster.kubelet.most_live[team.name]}.")


def main() -> None:
    if missing := missing_programs():
        sys.exit(f"this needs {', '.join(missing)} on PATH")
    say("Start Kubernetes' control plane, sluice and the gate. A stand-in plays the kubelet.")
    with ExitStack() as stack:
        play(GatedCluster(stack, Path(sys.argv[1])))


if __name__ == "__main__":
    main()
