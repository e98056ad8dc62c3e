"""The client for asyncio. The blocking one runs this same code.

    async with await sluice.aio.connect() as client:
        unit = await client.queue("renders").submit(b"frame 7")
        print(await unit.result(timeout=60))
"""

from __future__ import annotations

import os
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping, Sequence
from datetime import datetime
from math import inf
from time import monotonic

from ._claims import Claim, Hold, Taker
from ._connection import WAIT_MAX, Connection, patience_until, segment, with_query
from ._io import AsyncIo, Io
from ._leases import Heartbeats
from ._nodes import File, Servers
from ._standing import standing
from .errors import NotFound, Timeout, UnitFailed
from .values import (Change, Data, Dependencies, Requests, Seconds, Selector, Submission, UnitState,
                     UnitSummary, seconds, selector_text, submission_json)

__all__ = ["Claim", "Client", "Hold", "Queue", "Unit", "connect"]

DEFAULT_LEASE = 30.0


async def connect(server: str | Sequence[str] | None = None, *, namespace: str | None = None,
                  timeout: Seconds = 30, ca_file: File = None, token_file: File = None,
                  cert_file: File = None, key_file: File = None) -> Client:
    """Raises Unavailable at once if no server is there.

    `server` is unix:PATH or a URL, or several for a group; by default $SLUICE_SERVER, or else the
    user's own socket. The namespace is by default $SLUICE_NAMESPACE, or else "default". Each file
    has a variable too, as $SLUICE_CA_FILE. `timeout` is how long a call goes on trying.
    """
    servers = Servers(server, ca_file, token_file, cert_file, key_file)
    return await open_client(AsyncIo, servers, namespace, timeout)


async def open_client(io: Callable[[Servers], Io], servers: Servers, namespace: str | None,
                      timeout: Seconds) -> Client:
    if namespace is None:
        namespace = os.environ.get("SLUICE_NAMESPACE") or "default"
    client = Client(Connection(io(servers), servers, namespace, seconds(timeout)))
    try:
        await client.revision()
    except BaseException:
        await client.close()
        raise
    return client


class Client:
    """The units and queues of one namespace."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._heartbeats = Heartbeats(connection)

    def queue(self, name: str) -> Queue:
        """The local queue of that name. It is not looked for until it is used."""
        return Queue(self._connection, self._heartbeats, name)

    def unit(self, name: str) -> Unit:
        """Whichever unit has that name when it is used."""
        return Unit(self._connection, name)

    async def revision(self) -> int:
        """The store's newest."""
        return int((await self._connection.read("workloads?limit=1"))["revision"])

    async def units(self, *, queue: str | None = None, phase: str | None = None,
                    outcome: str | None = None,
                    labels: Selector | None = None) -> AsyncGenerator[UnitSummary, None]:
        """Those that match, by name, as of one revision.

        `labels` is as {"team": "a"}, or a selector such as "team=a,tier!=low".
        """
        query = {"queue": queue, "phase": phase, "outcome": outcome,
                 "labelSelector": selector_text(labels)}
        while True:
            page = await self._connection.read(with_query("workloads", query))
            for unit in page["units"]:
                yield UnitSummary.from_json(unit)
            if "continue" not in page:
                return
            query["continue"] = page["continue"]

    async def watch(self, *, queue: str | None = None, phase: str | None = None,
                    outcome: str | None = None, labels: Selector | None = None,
                    after: int | None = None) -> AsyncGenerator[Change, None]:
        """Each change of the units that match, once and in order, across restarts and leaders.

        It starts after the revision `after`, or else when the first change is asked for.
        """
        query = {"queue": queue, "phase": phase, "outcome": outcome,
                 "labelSelector": selector_text(labels)}
        lines = self._connection.changes(query, await self.revision() if after is None else after)
        try:
            async for line in lines:
                if "unit" in line:
                    yield Change(int(line["revision"]), line["type"], line["cause"],
                                 UnitSummary.from_json(line["unit"]))
        finally:
            await lines.aclose()

    async def close(self) -> None:
        await self._connection.io.close()

    async def __aenter__(self) -> Client:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


class Queue:
    def __init__(self, connection: Connection, heartbeats: Heartbeats, name: str) -> None:
        self._connection, self._heartbeats = connection, heartbeats
        self.name, self.namespace = name, connection.namespace

    async def submit(self, payload: Data = b"", *, requests: Requests | None = None,
                     name: str | None = None, count: int | None = None,
                     priority: int | None = None, priority_class: str | None = None,
                     labels: Mapping[str, str] | None = None, time_limit: Seconds | None = None,
                     max_attempts: int | None = None, backoff: Seconds | None = None,
                     delay: Seconds | None = None, not_before: datetime | None = None,
                     after: Dependencies | None = None) -> Unit:
        """Adds a unit for workers, and returns when it is durable. Submission has the fields."""
        (unit,) = await self.submit_many([Submission(
            payload, requests, name, count, priority, priority_class, labels, time_limit,
            max_attempts, backoff, delay, not_before, after)])
        return unit

    async def submit_many(self, units: Iterable[Submission]) -> list[Unit]:
        """Adds all of up to 10,000 units, in order, or none."""
        answer = await self._connection.write(
            f"localqueues/{segment(self.name)}/workloads",
            {"units": [submission_json(unit, self.namespace) for unit in units]})
        return [Unit(self._connection, unit["name"], unit["uid"]) for unit in answer["units"]]

    def claims(self, *, idle_timeout: Seconds | None = None, lease: Seconds = DEFAULT_LEASE,
               holder: str | None = None) -> AsyncGenerator[Claim, None]:
        """One claim after another, until none has come for `idle_timeout` seconds."""
        return self._taker(holder, lease).each(idle_timeout)

    async def take(self, count: int = 1, *, timeout: Seconds | None = None,
                   lease: Seconds = DEFAULT_LEASE, holder: str | None = None) -> list[Claim]:
        """Up to `count` claims, as soon as there is one. Empty after `timeout` seconds."""
        return await self._taker(holder, lease).take(count, timeout)

    def hold(self, requests: Requests | None = None, *, timeout: Seconds | None = None,
             lease: Seconds = DEFAULT_LEASE, name: str | None = None, count: int | None = None,
             priority: int | None = None, priority_class: str | None = None,
             labels: Mapping[str, str] | None = None, time_limit: Seconds | None = None) -> Hold:
        """For a `with` block, which starts once the quota is granted.

        It raises Timeout instead, or Invalid if the requests can never fit.
        """
        unit = Submission(b"", requests, name, count, priority, priority_class, labels, time_limit)
        return Hold(self._connection, self._heartbeats, self.name, unit, seconds(lease), timeout)

    def _taker(self, holder: str | None, lease: Seconds) -> Taker:
        return Taker(self._connection, self._heartbeats, self.name, holder, seconds(lease))


class Unit:
    def __init__(self, connection: Connection, name: str, uid: str | None = None) -> None:
        self._connection, self._uid = connection, uid
        self._path = f"workloads/{segment(name)}"
        self.name, self.namespace = name, connection.namespace

    def __repr__(self) -> str:
        return f"<unit {self._connection.namespace}/{self.name}>"

    async def state(self) -> UnitState:
        return await self._read()

    async def wait(self, timeout: Seconds | None = None) -> UnitState:
        """Returns once it has finished, in whatever way. Raises Timeout after so many seconds."""
        timeout = inf if timeout is None else seconds(timeout)
        deadline = monotonic() + timeout
        wait = 0.0  # The server waits by name, which another unit may have taken since.
        while True:
            unit = await self._read(wait, patience_until(deadline - wait))
            if unit.outcome is not None:
                return unit
            if monotonic() >= deadline:
                raise Timeout(f"unit {self.name} has not finished within {timeout:g} s; it is "
                              f"{await standing(self._connection, unit)}")
            wait = max(min(deadline - monotonic(), WAIT_MAX), 0)

    async def result(self, timeout: Seconds | None = None) -> bytes:
        """As wait(), but returns the result, or raises UnitFailed."""
        unit = await self.wait(timeout)
        if unit.outcome != "succeeded":
            raise UnitFailed(unit)
        return unit.result

    async def retry(self) -> None:
        """Queues a failed unit again, with all of its attempts."""
        unit = await self.state()
        await self._connection.write(f"{self._path}/retry", {"after": unit.after})

    async def delete(self) -> None:
        """A worker that has claimed it is told to stop."""
        await self.state()
        await self._connection.write(self._path, None)

    async def _read(self, wait: float = 0, timeout: float | None = None) -> UnitState:
        unit = UnitState.from_json(await self._connection.read(self._path, wait, timeout))
        if self._uid not in (None, unit.uid):
            raise NotFound(f"unit {self.name} was deleted, and another has its name")
        return unit
