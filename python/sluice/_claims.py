"""A worker's claim on a unit, and a script's hold on quota."""

from __future__ import annotations

import json
import os
import socket
import traceback
from base64 import b64decode
from collections.abc import AsyncGenerator
from math import inf
from time import monotonic
from types import TracebackType

from ._connection import WAIT_MAX, Connection, log, patience_until, segment
from ._leases import PARTING_TIMEOUT, Heartbeats, Lease
from ._standing import can_never_fit, standing
from .errors import (Conflict, Error, FinalError, Invalid, NotFound, OutcomeUnknown, ResultTooLarge,
                     Timeout, Unauthenticated)
from .values import (Data, Json, Named, Seconds, Submission, UnitSummary, base64, deadline_after,
                     duration, name_of, seconds, submission_json, to_bytes)

RESULT_BYTES_MAX = 1 << 20
# For tasks this short, in a loop that does nothing else, a report also claims the next unit.
SHORT_TASK = 0.1
SHORT_GAP = 0.01


def holder_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def shortened(message: str) -> str:
    """Within the server's 32 KiB in any script. A traceback ends with its cause."""
    text = message.encode(errors="backslashreplace").decode()
    return text if len(text) <= 8000 else f"{text[:2000]}\n[...]\n{text[-5900:]}"


def describe(error: BaseException) -> str:
    summary = traceback.format_exception_only(type(error), error)[-1].strip().partition("\n")[0]
    trace = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    return f"{summary[:500]}\n{trace}"


class Leased:
    """A unit whose lease this process renews."""

    __slots__ = ("_connection", "_heartbeats", "_lease", "_has_seen_stop", "unit")
    unit: UnitSummary  # As it was when it was claimed, or admitted.

    def __init__(self, connection: Connection, heartbeats: Heartbeats, lease: Lease) -> None:
        self._connection, self._heartbeats, self._lease = connection, heartbeats, lease
        self._has_seen_stop = False

    @property
    def name(self) -> str:
        return self._lease.name

    @property
    def epoch(self) -> int:
        """The fencing token. Pass it on to other systems that must refuse a former holder."""
        return self._lease.epoch

    def should_stop(self) -> bool:
        """Whether the unit is evicted or lost, or its lease is running out.

        Once it has said so, the work counts as stopped, and not as done.
        """
        self._has_seen_stop |= self._lease.ended.is_set() or monotonic() >= self._lease.stop_time
        return self._has_seen_stop

    async def wait_for_stop(self, timeout: Seconds | None = None) -> bool:
        """As should_stop(), but first waits up to `timeout` seconds for that."""
        deadline = deadline_after(timeout)
        while not self.should_stop() and monotonic() < deadline:
            left = min(deadline, self._lease.stop_time) - monotonic()
            await self._connection.io.wait(self._lease.ended, max(left, 0))
        return self._has_seen_stop

    def _step(self, action: str, **fields: object) -> Json:
        return {"name": self.name, action: {"epoch": str(self.epoch), **fields}}


class Claim(Leased):
    """A unit to work on. Leaving its `with` block reports how that went."""

    # So that a misspelt `claim.result` is an error.
    __slots__ = ("payload", "attempt", "_taker", "_result", "_follow_ups", "_began",
                 "_ended", "_may_claim_next", "_next", "_is_handed_out", "_is_entered")

    def __init__(self, taker: Taker, claimed: Json, sent: float) -> None:
        self._is_handed_out = self._is_entered = False
        unit = UnitSummary.from_json(claimed)
        super().__init__(taker.connection, taker.heartbeats,
                         Lease(unit.name, unit.epoch, taker.lease, sent))
        self.unit = unit
        self.payload = b64decode(claimed.get("payload", ""))
        self.attempt = unit.failed_attempts + 1
        self._taker = taker
        self._result = b""
        self._follow_ups: list[Json] = []
        self._began = monotonic()
        self._ended: float | None = None
        self._may_claim_next = False
        self._next: Claim | None = None

    def __del__(self) -> None:
        if self._is_handed_out and self._ended is None:
            self._lease.is_abandoned = True
            log.warning("the claim on unit %s was dropped with no report, so the attempt fails "
                        "when its lease ends; do the work within `with claim:`", self.name)

    @property
    def result(self) -> Data | None:
        """Up to 1 MiB, stored with the success. A str is stored as UTF-8."""
        return self._result

    @result.setter
    def result(self, value: Data | None) -> None:
        result = b"" if value is None else to_bytes(value, "a result")
        if len(result) > RESULT_BYTES_MAX:
            raise ResultTooLarge(
                f"the result has {len(result)} bytes; the limit is {RESULT_BYTES_MAX}")
        self._result = result

    def submit_on_success(self, queue: Named | str, unit: Submission) -> None:
        """Submits the unit in the transaction that records this one's success, or never."""
        namespace = self._connection.namespace
        step = {"queue": name_of(queue, "a queue", namespace),
                "submit": submission_json(unit, namespace)}
        json.dumps(step)  # So that a wrong type fails this attempt, and not the worker's loop.
        self._follow_ups.append(step)

    async def finish(self) -> None:
        """Records the success and the result now. Raises Conflict if the claim has ended."""
        await self._report([self._step("finish", result=base64(self._result)), *self._follow_ups])

    async def fail(self, message: str, *, final: bool = False) -> None:
        """Counts the attempt. With `final`, the unit gets no other."""
        await self._report([self._step("fail", message=shortened(message), final=final)])

    async def release(self) -> None:
        """Gives the unit back, and counts no attempt."""
        await self._report([self._step("release")])

    async def __aenter__(self) -> Claim:
        self._is_entered = True
        return self

    async def __aexit__(self, kind: type[BaseException] | None, error: BaseException | None,
                        trace: TracebackType | None) -> bool:
        is_interrupted = error is not None and not isinstance(error, Exception)
        if error is not None and not is_interrupted:
            log.warning("attempt %d of unit %s raised", self.attempt, self.name, exc_info=error)
        try:
            if self._ended is None and is_interrupted:
                await self._lease.give_back(self._connection)
            elif self._ended is None:
                await self._conclude(error)
        except (Conflict, NotFound, OutcomeUnknown) as loss:
            log.warning("the claim on unit %s was lost: %s", self.name, loss)
        finally:
            self._end()
        return not is_interrupted

    async def _conclude(self, error: BaseException | None) -> None:
        if self._has_seen_stop:
            return await self.release()
        if error is not None:
            return await self.fail(describe(error), final=isinstance(error, FinalError))
        try:
            await self.finish()
        except (OutcomeUnknown, Unauthenticated):
            raise
        except Error as refusal:
            if self._ended is not None or not self._follow_ups:
                raise
            log.warning("what unit %s submits was refused: %s", self.name, refusal)
            await self.fail(f"What it submits was refused: {refusal}")

    async def _report(self, steps: list[Json]) -> None:
        if self._ended is not None:
            raise Conflict(f"the claim on unit {self.name} has ended")
        body: Json = {"operations": steps}
        sent = monotonic()
        if self._may_claim_next and sent - self._began < SHORT_TASK:
            body["claim"] = {"queue": self._taker.queue, **self._taker.terms()}
        try:
            # It is worth any wait, since without it the work is done again.
            answer = await self._connection.write("transactions", body, timeout=inf)
        except (Conflict, NotFound) as refusal:
            if "claim" in body and refusal.operation:
                self._may_claim_next = False
                return await self._report(steps)
            if not refusal.operation:
                self._end()
            raise
        self._end()
        for unit in answer["units"][len(steps):]:
            self._next = Claim(self._taker, unit, sent)
            self._heartbeats.keep(self._next._lease, is_spare=True)

    def _end(self) -> None:
        self._heartbeats.drop(self._lease)
        self._ended = self._ended or monotonic()

    def _take_next(self) -> Claim | None:
        self._may_claim_next = False
        spare, self._next = self._next, None
        return spare if spare is not None and self._heartbeats.drop(spare._lease) else None


class Taker:
    """Claims the units of one queue."""

    def __init__(self, connection: Connection, heartbeats: Heartbeats, queue: str,
                 holder: str | None, lease: float) -> None:
        self.connection, self.heartbeats = connection, heartbeats
        self.queue, self._holder, self.lease = queue, holder, lease

    def terms(self) -> Json:
        return {"holder": self._holder or holder_name(), "lease": duration(self.lease)}

    async def take(self, count: int, timeout: Seconds | None) -> list[Claim]:
        deadline = deadline_after(timeout)
        while True:
            sent = monotonic()
            wait = max(min(deadline - sent, WAIT_MAX), 0)
            try:
                answer = await self.connection.write(
                    f"localqueues/{segment(self.queue)}/claims", {"max": count, **self.terms()},
                    wait, patience_until(deadline - wait))
            except OutcomeUnknown:
                if monotonic() >= deadline:
                    raise
                continue
            claims = await self._start([Claim(self, unit, sent) for unit in answer["units"]])
            if claims or monotonic() >= deadline:
                return claims

    async def each(self, idle_timeout: Seconds | None) -> AsyncGenerator[Claim, None]:
        claims: list[Claim] = []
        is_brisk = False
        while claims := claims or await self.take(1, idle_timeout):
            claim = claims[0]
            claim._may_claim_next = is_brisk
            try:
                yield claim
            except BaseException:
                if (unwanted := claim._take_next()) is not None:
                    await unwanted._lease.give_back(self.connection)
                raise
            # The loop's variable keeps it from being dropped until another unit comes.
            if claim._result and claim._ended is None and not claim._is_entered:
                log.warning("unit %s has a result that is not reported; set it within "
                            "`with claim:`", claim.name)
            is_brisk = claim._ended is not None and monotonic() - claim._ended < SHORT_GAP
            spare = claim._take_next()
            claims = [] if spare is None else await self._start([spare])

    async def _start(self, claims: list[Claim]) -> list[Claim]:
        """Leaves out those that have ended on the way."""
        started = []
        for claim in claims:
            lease = claim._lease
            try:
                # After a long wait, there is no telling how much of the lease is left.
                if monotonic() - lease.began > self.lease / 4:
                    await lease.renew(self.connection, inf)
            except (Conflict, NotFound):
                continue
            self.heartbeats.keep(lease)
            claim._began, claim._is_handed_out = monotonic(), True
            started.append(claim)
        return started


class Hold(Leased):
    """Quota, held from the start of its `with` block to the end."""

    def __init__(self, connection: Connection, heartbeats: Heartbeats, queue: str, unit: Submission,
                 lease: float, timeout: Seconds | None) -> None:
        super().__init__(connection, heartbeats, Lease(unit.name or queue, 0, lease, -inf))
        self._queue, self._submission = queue, unit
        self._timeout = inf if timeout is None else seconds(timeout)

    async def __aenter__(self) -> Hold:
        sent, length = monotonic(), self._lease.length
        terms = {"holder": holder_name(), "lease": duration(length)}
        answer = await self._connection.write(
            f"localqueues/{segment(self._queue)}/workloads",
            {"units": [{**self._submission.to_json(self._connection.namespace), "hold": terms}]})
        unit = UnitSummary.from_json(answer["units"][0])
        self._lease, self._has_seen_stop = Lease(unit.name, unit.epoch, length, sent), False
        try:
            await self._await_admission(sent + self._timeout)
        except BaseException as error:
            await self._end("fail", PARTING_TIMEOUT, message=shortened(f"It gave up: {error!r}"))
            raise
        self._heartbeats.keep(self._lease)
        return self

    async def __aexit__(self, kind: type[BaseException] | None, error: BaseException | None,
                        trace: TracebackType | None) -> None:
        is_exit = isinstance(error, SystemExit) and not error.code
        if error is not None and not is_exit:
            await self._end("fail", PARTING_TIMEOUT, message=shortened(describe(error)))
        elif self._has_seen_stop:
            await self._end("fail", PARTING_TIMEOUT, message="It was told to stop")
        else:
            await self._end("finish", self._connection.timeout)

    async def _await_admission(self, deadline: float) -> None:
        lease, connection = self._lease, self._connection
        wait, is_first = 0.0, True
        while True:
            patience = patience_until(deadline - wait)
            answer = await connection.read(f"{lease.path}?for=admitted", wait, patience)
            unit = UnitSummary.from_json(answer)
            # This also shows that the unit is still ours, so its epoch is too.
            phase = await lease.renew(connection, patience)
            lease.epoch = unit.epoch
            if unit.phase == phase == "admitted":
                self.unit = unit
                return
            if unit.phase == "evicting":
                await lease.give_back(connection)
            # Later it keeps its place, since the quota may have been lowered only for a time.
            if is_first and can_never_fit(unit):
                raise Invalid(f"unit {unit.name} is {await standing(connection, unit)}")
            if monotonic() >= deadline:
                raise Timeout(f"unit {unit.name} was not admitted within {self._timeout:g} s; "
                              f"it is {await standing(connection, unit)}")
            wait, is_first = max(min(deadline - monotonic(), lease.interval), 0), False

    async def _end(self, action: str, timeout: float, **fields: object) -> None:
        try:
            await self._connection.write(
                "transactions", {"operations": [self._step(action, **fields)]}, timeout=timeout)
        except Error as error:
            log.warning("unit %s could not be finished, and fails when its lease ends: %s",
                        self.name, error)
        finally:
            self._heartbeats.drop(self._lease)
