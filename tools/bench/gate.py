"""Measures sluice-gate on a real control plane. docs/dev/benchmarks.md has the method."""

import argparse
import os
import queue
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Callable

from tests.support.cluster.api import Json
from tests.support.cluster.control_plane import missing_programs
from tests.support.cluster.gated import Gate, GatedCluster, Team, has_condition, template
from tests.support.cluster.kubelet import EXIT
from tests.support.cluster.programs import wait_for

BRIEF = template({EXIT: "0"})
PATIENCE = 600  # Seconds.


class Arrivals:
    """The times at which a team's Jobs first met a test, as a watch saw them."""

    def __init__(self, cluster: GatedCluster, team: Team, test: Callable[[Json], bool]) -> None:
        self._times: queue.SimpleQueue[float] = queue.SimpleQueue()
        seen: set[str] = set()

        def see(job: Json, gone: bool) -> None:
            if not gone and test(job) and job["metadata"]["uid"] not in seen:
                seen.add(job["metadata"]["uid"])
                self._times.put(time.monotonic())
        cluster.api.watch(f"/apis/batch/v1/namespaces/{team.name}/jobs", see)

    def next(self) -> float:
        return self._times.get(timeout=PATIENCE)


def is_started(job: Json) -> bool:
    return not job["spec"]["suspend"]


def create_jobs(cluster: GatedCluster, team: Team, count: int) -> None:
    def create(index: int) -> None:
        cluster.api.create(team.job(f"job-{index}", template=BRIEF))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(create, range(count)))


def cpu_seconds(gate: Gate) -> float:
    fields = Path(f"/proc/{gate.program.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_mebibytes(gate: Gate) -> float:
    status = Path(f"/proc/{gate.program.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def jobs_per_second(programs: Path, count: int, gated: bool) -> float:
    with ExitStack() as stack:
        cluster = GatedCluster(stack, programs)
        if gated:
            cluster.start_gate()
        team = Team(cluster, "rate", count)
        complete = Arrivals(cluster, team, lambda job: has_condition(job, "Complete"))
        start = time.monotonic()
        create_jobs(cluster, team, count)
        end = max(complete.next() for _ in range(count))
        if len(team.units()) != (count if gated else 0):
            raise AssertionError("the number of units is wrong")
    return count / (end - start)


def rate(options: argparse.Namespace) -> None:
    ungated = jobs_per_second(options.programs, options.jobs, gated=False)
    gated = jobs_per_second(options.programs, options.jobs, gated=True)
    print(f"{options.jobs} Jobs: {gated:.1f} a second gated, {ungated:.1f} ungated,"
          f" ratio {gated / ungated:.2f}")


def latency(options: argparse.Namespace) -> None:
    with ExitStack() as stack:
        cluster = GatedCluster(stack, options.programs)
        cluster.start_gate()
        team = Team(cluster, "latency", 1)
        started = Arrivals(cluster, team, is_started)
        delays = []
        for index in range(options.rounds):
            sent = time.monotonic()
            job = cluster.api.create(team.job(f"job-{index}", template=BRIEF))
            delays.append((started.next() - sent) * 1000)
            team.unit(job, "Finished")
        print(f"A lone Job is unsuspended after {statistics.median(delays):.0f} ms"
              f" (median of {len(delays)}; longest {max(delays):.0f} ms)")


def backlog(options: argparse.Namespace) -> None:
    with ExitStack() as stack:
        cluster = GatedCluster(stack, options.programs)
        gate = cluster.start_gate()
        waiting, other = Team(cluster, "waiting", 0), Team(cluster, "other", 1)
        started = Arrivals(cluster, other, is_started)
        create_jobs(cluster, waiting, options.waiting)

        def cpu_in(seconds: float) -> float:
            before = cpu_seconds(gate)
            time.sleep(seconds)
            return cpu_seconds(gate) - before
        wait_for("the gate to catch up",
                 lambda: cpu_in(2) <= 0.02 and len(waiting.units()) == options.waiting, PATIENCE)
        print(f"{options.waiting} waiting Jobs: {cpu_in(10) * 1000:.0f} ms of CPU in 10 s,"
              f" at most {peak_mebibytes(gate):.0f} MiB")

        killed = time.monotonic()
        gate.restart()
        wait_for("the webhook", lambda: cluster.api.create(other.job("after")))
        print(f"After a kill, a new Job starts in {started.next() - killed:.1f} s,"
              f" with at most {peak_mebibytes(gate):.0f} MiB")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parts = {part.__name__: part for part in (rate, latency, backlog)}
    parser = argparse.ArgumentParser("./dev bench gate", description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the build folder")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--jobs", type=positive, default=2000, help="for rate")
    parser.add_argument("--rounds", type=positive, default=50, help="for latency")
    parser.add_argument("--waiting", type=positive, default=10000, help="for backlog")
    options = parser.parse_args()
    if missing := missing_programs():
        sys.exit(f"this needs {', '.join(missing)} on PATH")
    for name, part in parts.items():
        if options.only in (None, name):
            part(options)


if __name__ == "__main__":
    main()
