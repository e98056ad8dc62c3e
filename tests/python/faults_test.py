"""Lost answers, and servers that are killed."""

import signal
from collections import Counter
from contextlib import closing
from http.client import HTTPConnection

import sluice
from tests.python.fixture import PATIENCE, AnswerLoser, Case, QueueCase, in_background
from tests.support.cluster.programs import HOST, Program, free_port, wait_for

WORKER = """
import sluice, sys
queue = sluice.connect(sys.argv[1]).queue("q")
for claim in queue.claims():
    with claim:
        print(claim.payload.decode(), flush=True)
        claim.result = claim.payload * 2
"""
ASYNC_WORKER = """
import asyncio, sluice, sys
async def main():
    queue = (await sluice.aio.connect(sys.argv[1])).queue("q")
    async for claim in queue.claims():
        async with claim:
            print(claim.payload.decode(), flush=True)
            claim.result = claim.payload * 2
asyncio.run(main())
"""


class LostAnswers(QueueCase):
    def test_each_write_takes_effect_once(self):
        with closing(AnswerLoser(self.server)) as proxy:
            queue = self.connect(proxy.address).queue("q")
            proxy.lose_answer_to(b"/workloads ")
            unit = queue.submit(b"x" * 1000, backoff=0)
            other = self.queue.submit(priority=-1)
            proxy.lose_answer_to(b"/claims")
            (claim,) = queue.take()
            self.assertEqual((claim.name, claim.payload), (unit.name, b"x" * 1000))
            proxy.lose_answer_to(b"/transactions")
            claim.fail("once")
            self.assertEqual(proxy.losses, 3)
        self.assertEqual({each.name: (each.failed_attempts, each.holder)
                          for each in self.client.units()},
                         {unit.name: (1, ""), other.name: (0, "")})

    def test_an_error_says_whether_the_write_may_have_happened(self):
        queue = self.connect(self.server.address, timeout=1).queue("q")
        self.server.process.send_signal(signal.SIGSTOP)
        self.assertRaises(sluice.OutcomeUnknown, queue.submit)
        self.server.kill()
        self.assertRaisesRegex(sluice.Unavailable, "cannot connect", queue.submit)


class UnderLoad(Case):
    def check_farm(self, address, faults):
        """Each fault comes while units are submitted, worked on and watched."""
        client = self.connect(address, timeout=PATIENCE)
        queue, start = client.queue("q"), client.revision()
        workers = [self.script(f"worker-{n}", text, address)
                   for n, text in enumerate((WORKER, ASYNC_WORKER))]

        def done():
            return [line for worker in workers for line in worker.log.read_text().splitlines()
                    if line.isdigit()]

        for worker in workers:
            worker.wait_until("its first unit", lambda: queue.submit("0") and worker.tail())
        units: list[sluice.Unit] = []
        finishes, is_over = [], False

        def submit():
            while not is_over:
                units.append(queue.submit(str(len(units) + 1), requests={"cpu": 1}))
            queue.submit("0", name="last", after=units[-9000:])

        def watch():
            for change in client.watch(phase="finished", after=start):
                finishes.append(change.unit.name)
                if change.unit.name == "last":
                    return

        tasks = [in_background(submit), in_background(watch)]
        try:
            for fault in (*faults, lambda: None):
                enough = len(finishes) + 30
                wait_for("progress", lambda: len(finishes) > enough, PATIENCE)
                fault()
        finally:
            is_over = True
        for task in tasks:
            task.result(PATIENCE)

        numbers = [str(number + 1) for number in range(len(units))]
        self.assertEqual([unit.result(0).decode() for unit in units], [n * 2 for n in numbers])
        self.assertEqual(Counter(n for n in done() if n != "0"), Counter(numbers))
        self.assertEqual(sorted(finishes), [unit.name for unit in client.units()])

    def test_a_server_that_is_killed_loses_and_repeats_nothing(self):
        server = self.serve()
        server.ok("create queue q --quota cpu=8")
        self.check_farm(server.address, [server.restart] * 4)

    def start_group(self):
        etcd, peer = (f"http://{HOST}:{free_port()}" for _ in range(2))
        self.started(Program(self.directory, "etcd", "etcd", f"--listen-client-urls={etcd}",
                             f"--advertise-client-urls={etcd}", f"--listen-peer-urls={peer}",
                             "--snapshot-count=1000"))
        places = [f"{HOST}:{free_port()}" for _ in range(2)]
        nodes = [self.serve(f"--etcd={etcd}", f"--listen={HOST}:{free_port()}", f"--http={place}",
                            name=f"node-{n}") for n, place in enumerate(places)]
        nodes[0].ok("create queue q --quota cpu=8")
        return nodes, [f"http://{place}" for place in places]

    def test_a_follower_that_stops_does_not_wait_for_a_blocked_claim(self):
        nodes, urls = self.start_group()
        with closing(HTTPConnection(urls[1].removeprefix("http://"))) as blocked:
            blocked.request("POST", "/sluice/v1/namespaces/default/localqueues/q/claims",
                            '{"wait": "1h"}')
            self.connect(urls[1])
            nodes[1].process.terminate()
            self.assertEqual(nodes[1].process.wait(PATIENCE), 0)

    def test_a_group_whose_leader_is_killed_loses_and_repeats_nothing(self):
        nodes, urls = self.start_group()

        def kill_leader():
            (leader,) = [node for node in nodes if '"leader"' in role_of(node)]
            leader.kill()
            (other,) = [node for node in nodes if node is not leader]
            other.wait_until("its lead", lambda: '"leader"' in role_of(other))
            leader.start()
            leader.await_ready()

        self.check_farm(",".join(urls), [kill_leader] * 2)


def role_of(node):
    return node.run("status -o json").stdout.partition('"role":')[2].partition(",")[0]
