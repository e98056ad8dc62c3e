"""Compares the Python package's workers with RQ's. docs/dev/benchmarks.md has the method."""

import argparse
import multiprocessing
import os
import statistics
import subprocess
import time
from contextlib import ExitStack
from functools import partial
from multiprocessing.synchronize import Barrier
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Callable, NamedTuple, Protocol

import redis
import rq

import sluice
from tests.support.cluster.programs import Program

BATCH = 1000
TASK = "os.getpid"
KEPT = 24 * 3600  # Seconds, as sluice keeps a finished unit.


class Rates(NamedTuple):
    """In tasks a second."""

    single: float
    batched: float
    done: float


class System(Protocol):
    server: Program

    def submit_one(self) -> None: ...
    def submit_batch(self, count: int) -> None: ...
    def work(self, start: Barrier) -> None: ...
    def succeeded(self) -> int: ...


class Sluice:
    def __init__(self, stack: ExitStack, directory: Path, program: Path) -> None:
        self._address = f"unix:{directory}/socket"
        self.server = Program(directory, "sluice", str(program), "serve", "--data=store",
                              f"--socket={directory}/socket")
        stack.callback(self.server.kill)
        create = [str(program), "create", "queue", "q", "--quota=cpu=1000000",
                  f"--server={self._address}"]
        self.server.wait_until(
            "sluice", lambda: subprocess.run(create, capture_output=True).returncode == 0)
        self._client = stack.enter_context(sluice.connect(self._address))
        self._queue = self._client.queue("q")

    def submit_one(self) -> None:
        self._queue.submit(requests={"cpu": 1})

    def submit_batch(self, count: int) -> None:
        self._queue.submit_many(sluice.Submission(requests={"cpu": 1}) for _ in range(count))

    def work(self, start: Barrier) -> None:
        queue = sluice.connect(self._address).queue("q")
        start.wait()
        for claim in queue.claims(idle_timeout=0):
            with claim:
                os.getpid()

    def succeeded(self) -> int:
        return sum(1 for _ in self._client.units(outcome="succeeded"))


class Rq:
    def __init__(self, stack: ExitStack, directory: Path) -> None:
        self._socket = f"{directory}/socket"
        self.server = Program(directory, "redis", "redis-server", "--port", "0", "--unixsocket",
                              self._socket, "--appendonly", "yes", "--appendfsync", "always",
                              "--save", "")
        stack.callback(self.server.kill)
        self.server.wait_until("Redis", Path(self._socket).exists)
        self._queue = self._connect()

    def _connect(self) -> rq.Queue:
        return rq.Queue("q", connection=redis.Redis(unix_socket_path=self._socket))

    def submit_one(self) -> None:
        self._queue.enqueue(TASK, result_ttl=KEPT)

    def submit_batch(self, count: int) -> None:
        self._queue.enqueue_many(
            [rq.Queue.prepare_data(TASK, result_ttl=KEPT) for _ in range(count)])

    def work(self, start: Barrier) -> None:
        queue = self._connect()
        worker = rq.SimpleWorker([queue], connection=queue.connection)
        start.wait()
        worker.work(burst=True, logging_level="WARNING")

    def succeeded(self) -> int:
        return int(self._queue.finished_job_registry.count)


def measure(system: System, tasks: int, workers: int) -> Rates:
    singles = tasks // 10
    began = time.perf_counter()
    for _ in range(singles):
        system.submit_one()
    middle = time.perf_counter()
    for done in range(singles, tasks, BATCH):
        system.submit_batch(min(BATCH, tasks - done))
    ended = time.perf_counter()

    start = multiprocessing.Barrier(workers + 1)
    processes = [multiprocessing.Process(target=system.work, args=[start], daemon=True)
                 for _ in range(workers)]
    for process in processes:
        process.start()
    start.wait(timeout=60)
    started = time.perf_counter()
    for process in processes:
        process.join()
    elapsed = time.perf_counter() - started
    if (count := system.succeeded()) != tasks or any(each.exitcode for each in processes):
        raise SystemExit(f"{count} of {tasks} tasks have succeeded:\n{system.server.tail()}")
    return Rates(singles / (middle - began), (tasks - singles) / (ended - middle), tasks / elapsed)


def show(what: str, pairs: list[tuple[Rates, Rates]], rate: str) -> None:
    ours, theirs = (statistics.median(getattr(run, rate) for run in side) for side in zip(*pairs))
    print(f"{what:<24}{ours:>10,.0f}{theirs:>12,.0f}{ours / theirs:>8.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench python", description=__doc__)
    parser.add_argument("--sluice", type=Path, required=True, help="the server to measure")
    parser.add_argument("--tasks", type=int, default=5000, help="in each run (default: 5000)")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4],
                        help="numbers of worker processes (default: 1 2 4)")
    parser.add_argument("--rounds", type=int, default=3, help="for the median (default: 3)")
    parser.add_argument("--dir", default="/var/tmp", help="the disk to use (default: /var/tmp)")
    options = parser.parse_args()
    if options.tasks < 10 or min(options.rounds, *options.workers) < 1:
        parser.error("--tasks must be at least 10, and --workers and --rounds at least 1")

    def run(make: Callable[[ExitStack, Path], System], workers: int) -> Rates:
        with TemporaryDirectory(dir=options.dir) as directory, ExitStack() as stack:
            rates = measure(make(stack, Path(directory).resolve()), options.tasks, workers)
        return rates

    print(f"{'tasks a second':<24}{'sluice':>10}{'RQ ' + rq.VERSION:>12}{'ratio':>8}")
    ours = partial(Sluice, program=options.sluice.resolve())
    pairs = []
    for workers in options.workers:
        pairs += [(run(ours, workers), run(Rq, workers)) for _ in range(options.rounds)]
        show(f"done by {workers} worker{'s' * (workers > 1)}", pairs[-options.rounds:], "done")
    show("submitted one by one", pairs, "single")
    show(f"submitted by {BATCH:,}", pairs, "batched")


if __name__ == "__main__":
    main()
