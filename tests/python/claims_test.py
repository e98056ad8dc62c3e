"""Workers and holds."""

import asyncio

import sluice
from sluice import Submission
from tests.python.fixture import PATIENCE, QueueCase, in_background
from tests.support.cluster.programs import wait_for


class Claims(QueueCase):
    def test_an_exception_fails_the_attempt_and_the_loop_goes_on(self):
        unit = self.queue.submit(backoff=0.01)
        with self.assertLogs("sluice") as logged:
            for claim in self.queue.claims(holder="me"):
                with claim:
                    raise KeyError(f"try {claim.attempt}")
                if claim.attempt == 3:
                    break
        self.assertEqual(len(logged.records), 3)
        with self.assertRaises(sluice.UnitFailed) as failed:
            unit.result(0)
        errors = failed.exception.state.errors
        self.assertEqual([(error.holder, error.message.splitlines()[0]) for error in errors],
                         [("me", f"KeyError: 'try {number}'") for number in (1, 2, 3)])
        self.assertIn("claims_test.py", errors[0].message)

    def test_a_final_error_skips_the_other_attempts_whatever_its_text(self):
        unit = self.queue.submit()
        with self.take():
            raise sluice.FinalError("\0\udc80\u2028" + "😀" * 100_000 + " the end")
        state = unit.state()
        self.assertEqual((state.outcome, state.failed_attempts), ("failed", 1))
        self.assertTrue(state.message.endswith("the end\n"))
        changes = self.client.watch(after=state.revision - 1)
        self.assertEqual(next(changes).unit.message, state.message)

    def test_a_result_that_is_too_large_is_not_made_again(self):
        unit = self.queue.submit()
        with self.take() as claim:
            claim.result = bytes(2 << 20)
        self.assertRaisesRegex(sluice.UnitFailed, "the limit is 1048576", unit.result, 0)

    def test_a_forgotten_with_is_pointed_out(self):
        self.queue.submit_many([Submission(name="reported"), Submission(name="forgotten")])
        with self.assertLogs("sluice") as logged:
            self.take().finish()
            self.take().result = "lost"
        (line,) = logged.output
        self.assertRegex(line, "unit forgotten was dropped.*with claim")

        self.queue.submit(name="last")
        with self.assertLogs("sluice") as logged:
            for claim in self.queue.claims(idle_timeout=0):
                claim.result = "late"
        (line,) = logged.output
        self.assertRegex(line, "unit last has a result that is not reported")
        claim.finish()

    def test_ctrl_c_gives_the_unit_back(self):
        unit = self.queue.submit(max_attempts=1)
        with self.assertRaises(KeyboardInterrupt), self.take():
            raise KeyboardInterrupt
        self.assertEqual((unit.state().holder, self.take().attempt), ("", 1))

    def test_heartbeats_keep_a_claim_but_not_one_that_was_dropped(self):
        kept, dropped = (self.queue.submit(max_attempts=1) for _ in range(2))
        with self.take(lease=2) as claim:
            self.remnant = self.take(lease=0.2)._inner._lease  # As a traceback would keep it.
            self.outlast(3)
            claim.result = "late"
        self.assertEqual(kept.result(0), b"late")
        self.assertEqual(dropped.wait(PATIENCE).outcome, "failed")

    def test_work_that_sees_an_eviction_is_given_back(self):
        unit = self.queue.submit(requests={"cpu": 4}, max_attempts=1)
        with self.take(lease=4) as claim:
            was_stopped = claim.should_stop()
            urgent = self.queue.submit(requests={"cpu": 4}, priority=9)
            claim.wait_for_stop(PATIENCE)
            claim.result = "half"
        state = unit.state()
        self.assertEqual((was_stopped, state.phase, state.failed_attempts), (False, "pending", 0))
        self.assertEqual(self.take().name, urgent.name)

    def test_work_that_ends_without_looking_keeps_its_result(self):
        unit = self.queue.submit()
        with self.take() as claim:
            self.server.ok(f"evict {unit.name}")
            claim.result = "whole"
        self.assertEqual(unit.result(0), b"whole")

    def test_a_former_holder_is_fenced_off(self):
        unit = self.queue.submit()
        old = self.take(lease=4)
        self.server.ok(f"release {unit.name} --force")
        new = self.take()
        self.assertGreater(new.epoch, old.epoch)
        with self.assertLogs("sluice") as logged, old:
            old.result = "old"
        self.assertIn("was lost", logged.output[0])
        self.assertRaises(sluice.Conflict, old.finish)
        with new:
            new.result = "new"
        self.assertEqual(unit.result(0), b"new")

    def test_a_lost_claim_and_a_silent_server_both_stop_the_work(self):
        unit = self.queue.submit()
        lost = self.take(lease=4)
        self.server.ok(f"release {unit.name} --force")
        self.assertTrue(lost.wait_for_stop(PATIENCE))
        lapsing = self.take(lease=0.5)
        self.server.kill()
        self.assertTrue(lapsing.wait_for_stop(PATIENCE))

    def test_follow_ups_are_submitted_with_the_success_or_never(self):
        unit = self.queue.submit(name="a", backoff=0)
        for name in ("a", "b"):
            with self.take() as claim:
                claim.submit_on_success(self.queue, Submission(name=name))
        state = unit.state()
        self.assertEqual((state.outcome, len(state.errors)), ("succeeded", 1))
        self.assertIn("already exists", state.errors[0].message)
        self.assertEqual(self.take().name, "b")

    def test_a_follow_up_of_a_wrong_type_fails_the_attempt_and_not_the_worker(self):
        for queue, follow_up in ((7, Submission()), ("q", Submission(labels={"a": b"b"}))):
            unit = self.queue.submit(max_attempts=1)
            with self.take() as claim:
                claim.submit_on_success(queue, follow_up)
            self.assertIn("TypeError", unit.state().errors[0].message)

    def test_a_queue_or_a_unit_of_another_namespace_is_not_taken_for_its_namesake(self):
        other = self.connect(self.server.address, namespace="other")
        self.queue.submit(name="a")
        self.assertRaises(sluice.Invalid, self.queue.submit, after=other.unit("a"))
        with self.take() as claim:
            self.assertRaises(sluice.Invalid, claim.submit_on_success, other.queue("q"),
                              Submission())

    def test_several_are_taken_at_once_by_priority(self):
        self.queue.submit_many(Submission(name=f"u{n}", priority=n) for n in range(3))
        self.assertEqual([claim.name for claim in self.queue.take(2)], ["u2", "u1"])

    def test_a_unit_that_was_claimed_ahead_is_given_back(self):
        self.queue.submit_many(Submission(max_attempts=1) for _ in range(60))

        def held():
            return [unit for unit in self.client.units(phase="admitted") if unit.holder]

        def work_until_one_is_ahead(claims):
            for claim in claims:
                claim.finish()
                if claim._inner._next is not None:
                    return
            self.fail("none was claimed ahead")

        claims = self.queue.claims(idle_timeout=0)
        work_until_one_is_ahead(claims)
        claims.close()
        self.assertEqual(held(), [])

        forgotten = self.queue.claims(idle_timeout=0, lease=4)
        work_until_one_is_ahead(forgotten)
        wait_for("its release", lambda: not held())
        self.assertEqual(list(self.client.units(outcome="failed")), [])


class Holds(QueueCase):
    def test_a_script_waits_for_quota_and_frees_it(self):
        def script():
            with self.queue.hold(requests={"cpu": 3}, name="second"):
                return self.client.unit("first").state().outcome

        with self.queue.hold(requests={"cpu": 3}, name="first", lease=2):
            seen = in_background(script)
            wait_for("the second", lambda: list(self.client.units(phase="pending")))
            self.outlast(3)
            self.assertEqual(self.queue.take(timeout=0), [])
        self.assertEqual(seen.result(PATIENCE), "succeeded")

    def test_a_script_and_a_worker_are_told_their_devices(self):
        self.server.ok("create queue gpus --devices nvidia.com/gpu=0-2")
        gpus = self.client.queue("gpus")
        with gpus.hold({"nvidia.com/gpu": 2}) as hold:
            one, _ = gpus.submit(requests={"nvidia.com/gpu": 1}), gpus.submit()
            units = [hold.unit, *(claim.unit for claim in gpus.take(2))]
        told = [(unit.devices, unit.environment["CUDA_VISIBLE_DEVICES"]) for unit in units]
        self.assertEqual(told, [(["0", "1"], "0,1"), (["2"], "2"), ([], "")])
        self.server.ok(f"finish {one.name} --force")
        self.assertEqual((one.state().devices, one.state().environment), ([], {}))

    def test_a_timeout_says_why_and_leaves_the_line(self):
        self.queue.submit(requests={"cpu": 4})
        with self.assertRaisesRegex(sluice.Timeout, "WaitingForQuota"):
            with self.queue.hold({"cpu": 1}, name="late", timeout=0.05):
                self.fail("it was let in")
        self.assertEqual(self.client.unit("late").state().outcome, "failed")

    def test_a_request_that_can_never_fit_is_refused_and_leaves_the_line(self):
        for requests, words in (({"cpu": 5}, "never fit.*5 cpu"), ({"gpu": 1}, "It .*gpu")):
            with self.assertRaisesRegex(sluice.Invalid, words):
                with self.queue.hold(requests, timeout=PATIENCE):
                    self.fail("it was let in")
        self.assertEqual([unit.outcome for unit in self.client.units()], ["failed"] * 2)

    def test_an_exception_passes_through_and_is_recorded(self):
        with self.assertRaises(ZeroDivisionError), self.queue.hold(name="a"):
            1 / 0
        self.assertRaisesRegex(sluice.UnitFailed, "ZeroDivision", self.client.unit("a").result, 0)

    def test_a_preemption_is_signalled(self):
        with self.queue.hold({"cpu": 4}, name="a", lease=4) as hold:
            urgent = self.queue.submit(requests={"cpu": 4}, priority=9)
            self.assertTrue(hold.wait_for_stop(PATIENCE))
            self.assertEqual(urgent.state().phase, "pending")
        self.assertEqual((self.client.unit("a").state().outcome, urgent.state().phase),
                         ("failed", "admitted"))


class Asyncio(QueueCase):
    def play(self, story):
        async def connected():
            async with await sluice.aio.connect(self.server.address) as client:
                return await asyncio.wait_for(story(client, client.queue("q")), PATIENCE)
        return asyncio.run(connected())

    def test_workers_share_a_loop_with_those_who_wait(self):
        async def work(queue):
            async for claim in queue.claims():
                async with claim:
                    claim.result = str(10 // int(claim.payload))

        async def story(client, queue):
            workers = [asyncio.create_task(work(queue)) for _ in range(3)]
            units = [await queue.submit(str(number), max_attempts=1) for number in range(6)]
            ends = await asyncio.gather(*(unit.result() for unit in units), return_exceptions=True)
            for worker in workers:
                worker.cancel()
            await asyncio.wait(workers)
            return ends, [unit.name async for unit in client.units(outcome="succeeded")]

        ends, succeeded = self.play(story)
        self.assertIsInstance(ends[0], sluice.UnitFailed)
        self.assertEqual((ends[1:], len(succeeded)), ([b"10", b"5", b"3", b"2", b"2"], 5))

    def test_a_misspelt_result_is_no_success(self):
        async def story(client, queue):
            unit = await queue.submit(max_attempts=1)
            async with (await queue.take())[0] as claim:
                claim.results = "lost"
            return await unit.result()

        self.assertRaisesRegex(sluice.UnitFailed, "AttributeError", self.play, story)

    def test_a_cancelled_task_gives_its_unit_back(self):
        async def story(client, queue):
            unit = await queue.submit(max_attempts=1)
            (claim,) = await queue.take()
            started = asyncio.Event()

            async def work():
                async with claim:
                    started.set()
                    await claim.wait_for_stop()
            task = asyncio.create_task(work())
            await started.wait()
            task.cancel()
            await asyncio.wait([task])
            return task.cancelled(), await unit.state()

        was_cancelled, state = self.play(story)
        self.assertEqual((was_cancelled, state.holder, state.outcome), (True, "", None))

    def test_a_blocked_loop_keeps_its_hold_and_hears_of_an_eviction(self):
        async def story(client, queue):
            start = await client.revision()
            async with queue.hold(name="a", lease=2) as hold:
                self.outlast(3)
                self.assertEqual((await client.unit("a").state()).phase, "admitted")
                self.server.ok("evict a")
                self.assertTrue(await hold.wait_for_stop())
            async for change in client.watch(queue="q", phase="finished", after=start):
                return change.unit.message

        self.assertEqual(self.play(story), "It was told to stop")
