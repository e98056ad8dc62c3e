"""Plain data, and its form in JSON."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from math import ceil, inf, isfinite
from time import monotonic
from typing import Any, Protocol, SupportsFloat, Union

from .errors import Invalid

Json = dict[str, Any]
Seconds = Union[float, timedelta]
Data = Union[bytes, bytearray, memoryview, str]
Requests = Mapping[str, Union[int, float, str]]
Selector = Union[str, Mapping[str, str]]


class Named(Protocol):
    @property
    def name(self) -> str: ...


Dependencies = Union[Named, str, Iterable[Union[Named, str]]]


def name_of(thing: Named | str, what: str, namespace: str) -> str:
    name = thing if isinstance(thing, str) else getattr(thing, "name", None)
    if not isinstance(name, str):
        raise TypeError(f"expected {what} or its name, not {thing!r}")
    if getattr(thing, "namespace", namespace) != namespace:
        raise Invalid(f"expected {what} of namespace {namespace}, and {name} is of another")
    return name


def seconds(span: Seconds) -> float:
    if isinstance(span, timedelta):
        return span.total_seconds()
    if not isinstance(span, SupportsFloat):
        raise TypeError(f"a duration must be a number of seconds or a timedelta, not {span!r}")
    return float(span)


def deadline_after(timeout: Seconds | None) -> float:
    return inf if timeout is None else monotonic() + seconds(timeout)


def duration(span: Seconds) -> str:
    length = seconds(span)
    if not isfinite(length):
        raise Invalid(f"a duration must be finite, not {length}")
    return f"{ceil(length * 1000)}ms"


def to_bytes(data: Data, what: str) -> bytes:
    if isinstance(data, str):
        return data.encode()
    if not isinstance(data, (bytes, bytearray, memoryview)):
        raise TypeError(f"{what} must be bytes or str, not {type(data).__name__}")
    return bytes(data)


def base64(data: bytes) -> str:
    return b64encode(data).decode()


def selector_text(labels: Selector | None) -> str | None:
    if not isinstance(labels, Mapping):
        return labels
    for name, value in labels.items():
        # The server would read it as further requirements.
        if not {*"=,!"}.isdisjoint(f"{name}{value}"):
            raise Invalid(f"{name!r}: {value!r} is not a valid label")
    return ",".join(f"{name}={value}" for name, value in labels.items())


def parse_time(text: str) -> datetime:
    # Before Python 3.11, fromisoformat() takes neither a Z nor every length of fraction.
    return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S" + (".%f%z" if "." in text else "%z"))


@dataclass(frozen=True)
class Submission:
    """A unit to be submitted. What is left out has the server's default."""

    payload: Data = b""  # A str is stored as UTF-8.
    requests: Requests | None = None  # Of each pod, as {"cpu": 1, "memory": "8Gi"}.
    name: str | None = None
    count: int | None = None  # The number of pods.
    priority: int | None = None
    priority_class: str | None = None
    labels: Mapping[str, str] | None = None
    time_limit: Seconds | None = None
    max_attempts: int | None = None
    backoff: Seconds | None = None
    delay: Seconds | None = None
    not_before: datetime | None = None  # Local time, unless it has a zone.
    after: Dependencies | None = None  # Units that must succeed first.

    def to_json(self, namespace: str) -> Json:
        if self.requests is not None and not isinstance(self.requests, Mapping):
            raise TypeError(f'requests must be as {{"cpu": 1}}, not {self.requests!r}')
        if self.not_before is not None and not isinstance(self.not_before, datetime):
            raise TypeError(f"not_before must be a datetime, not {self.not_before!r}")
        after = () if self.after is None else self.after
        if isinstance(after, str) or not isinstance(after, Iterable):
            after = [after]
        spans = {"timeLimit": self.time_limit, "backoff": self.backoff, "delay": self.delay}
        fields = {
            "payload": base64(to_bytes(self.payload, "a payload")),
            "requests": {name: str(amount) for name, amount in (self.requests or {}).items()},
            "name": self.name, "count": self.count, "priority": self.priority,
            "priorityClass": self.priority_class, "labels": dict(self.labels or {}),
            "maxAttempts": self.max_attempts,
            "notBefore": self.not_before and self.not_before.astimezone(timezone.utc).isoformat(),
            "after": [name_of(unit, "a unit", namespace) for unit in after],
            **{name: duration(span) for name, span in spans.items() if span is not None},
        }
        return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def submission_json(unit: Submission, namespace: str) -> Json:
    if not isinstance(unit, Submission):
        raise TypeError(f"a unit must be a sluice.Submission, not {type(unit).__name__}")
    return unit.to_json(namespace)


@dataclass(frozen=True)
class FailedAttempt:
    time: datetime
    holder: str
    message: str


@dataclass(frozen=True)
class UnitSummary:
    """One version of a unit, as a list, a watch or a claim has it. UnitState has the rest."""

    name: str
    uid: str
    revision: int
    queue: str
    owner: str
    labels: dict[str, str]
    priority: int
    phase: str  # pending, reserved, admitted, evicting, finished or inactive.
    outcome: str | None  # succeeded or failed.
    reason: str
    message: str
    epoch: int
    holder: str
    failed_attempts: int
    devices: list[str]  # Their names, while it has quota.
    environment: dict[str, str] = field(repr=False)  # The variables that keep a program to them.

    @staticmethod
    def from_json(unit: Json) -> UnitSummary:
        get = unit.get
        return UnitSummary(
            name=unit["name"], uid=unit["uid"], revision=int(unit["revision"]),
            queue=get("queue", ""), owner=get("owner", ""), labels=get("labels", {}),
            priority=get("priority", 0), phase=unit["phase"], outcome=get("outcome"),
            reason=get("reason", ""), message=get("message", ""), epoch=int(get("epoch", 0)),
            holder=get("holder", ""), failed_attempts=get("failedAttempts", 0),
            devices=get("devices", []), environment=get("environment", {}))


@dataclass(frozen=True)
class UnitState(UnitSummary):
    """All of one version of a unit."""

    payload: bytes = field(repr=False)
    result: bytes = field(repr=False)
    errors: list[FailedAttempt] = field(repr=False)
    after: list[str] = field(repr=False)
    awaited: list[str] = field(repr=False)  # Those of `after` that have yet to succeed.

    @staticmethod
    def from_json(unit: Json) -> UnitState:
        get = unit.get
        return UnitState(
            **vars(UnitSummary.from_json(unit)),
            payload=b64decode(get("payload", "")), result=b64decode(get("result", "")),
            errors=[FailedAttempt(parse_time(each["time"]), each.get("holder", ""), each["message"])
                    for each in get("errors", [])],
            after=get("after", []), awaited=get("awaited", []))


@dataclass(frozen=True)
class Change:
    revision: int
    type: str  # created, updated, deleted, or left if it no longer matches.
    cause: str  # As in admitted, claimed or finished.
    unit: UnitSummary
