"""The blocking client. Each call runs its namesake in sluice.aio."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Generator, Iterable, Sequence
from types import TracebackType
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from . import aio
from ._claims import Leased
from ._io import BlockingIo, iterate, run
from ._nodes import File, Servers
from .values import Change, Data, Named, Seconds, Submission, UnitState, UnitSummary

if TYPE_CHECKING:
    from typing_extensions import Concatenate, ParamSpec
    P = ParamSpec("P")
R = TypeVar("R")
L = TypeVar("L", bound=Leased)


def like(model: Callable[Concatenate[Any, P], Any]
         ) -> Callable[[Callable[..., R]], Callable[Concatenate[Any, P], R]]:
    """Gives a method the parameters and the docstring of `model`, for checkers and for help()."""
    def decorate(method: Callable[..., R]) -> Callable[..., R]:
        returned = inspect.signature(method).return_annotation
        vars(method)["__signature__"] = inspect.signature(model).replace(return_annotation=returned)
        method.__doc__ = model.__doc__
        return method
    return decorate


def connect(server: str | Sequence[str] | None = None, *, namespace: str | None = None,
            timeout: Seconds = 30, ca_file: File = None, token_file: File = None,
            cert_file: File = None, key_file: File = None) -> Client:
    servers = Servers(server, ca_file, token_file, cert_file, key_file)
    return Client(run(aio.open_client(BlockingIo, servers, namespace, timeout)))


connect.__doc__ = aio.connect.__doc__


class Client:
    """The units and queues of one namespace. Threads and forked processes may share it."""

    def __init__(self, inner: aio.Client) -> None:
        self._inner = inner

    @like(aio.Client.queue)
    def queue(self, name: str) -> Queue:
        return Queue(self._inner.queue(name))

    @like(aio.Client.unit)
    def unit(self, name: str) -> Unit:
        return Unit(self._inner.unit(name))

    @like(aio.Client.revision)
    def revision(self) -> int:
        return run(self._inner.revision())

    @like(aio.Client.units)
    def units(self, **options: Any) -> Generator[UnitSummary, None, None]:
        return iterate(self._inner.units(**options))

    @like(aio.Client.watch)
    def watch(self, **options: Any) -> Generator[Change, None, None]:
        return iterate(self._inner.watch(**options))

    def close(self) -> None:
        run(self._inner.close())

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Queue:
    def __init__(self, inner: aio.Queue) -> None:
        self._inner = inner
        self.name, self.namespace = inner.name, inner.namespace

    @like(aio.Queue.submit)
    def submit(self, *arguments: Any, **options: Any) -> Unit:
        return Unit(run(self._inner.submit(*arguments, **options)))

    @like(aio.Queue.submit_many)
    def submit_many(self, units: Iterable[Submission]) -> list[Unit]:
        return [Unit(unit) for unit in run(self._inner.submit_many(units))]

    @like(aio.Queue.claims)
    def claims(self, **options: Any) -> Generator[Claim, None, None]:
        claims = iterate(self._inner.claims(**options))
        try:
            yield from map(Claim, claims)
        finally:
            claims.close()

    @like(aio.Queue.take)
    def take(self, *arguments: Any, **options: Any) -> list[Claim]:
        return [Claim(claim) for claim in run(self._inner.take(*arguments, **options))]

    @like(aio.Queue.hold)
    def hold(self, *arguments: Any, **options: Any) -> Hold:
        return Hold(self._inner.hold(*arguments, **options))


class Unit:
    def __init__(self, inner: aio.Unit) -> None:
        self._inner = inner
        self.name, self.namespace = inner.name, inner.namespace

    def __repr__(self) -> str:
        return repr(self._inner)

    def state(self) -> UnitState:
        return run(self._inner.state())

    @like(aio.Unit.wait)
    def wait(self, timeout: Seconds | None = None) -> UnitState:
        return run(self._inner.wait(timeout))

    @like(aio.Unit.result)
    def result(self, timeout: Seconds | None = None) -> bytes:
        return run(self._inner.result(timeout))

    @like(aio.Unit.retry)
    def retry(self) -> None:
        run(self._inner.retry())

    @like(aio.Unit.delete)
    def delete(self) -> None:
        run(self._inner.delete())


class BlockingLeased(Generic[L]):
    __slots__ = ("_inner",)  # So that a misspelt `claim.result` is an error.

    def __init__(self, inner: L) -> None:
        self._inner = inner

    @property
    def name(self) -> str:
        return self._inner.name

    @property
    def epoch(self) -> int:
        """The fencing token."""
        return self._inner.epoch

    @property
    def unit(self) -> UnitSummary:
        """As it was when it was claimed, or admitted."""
        return self._inner.unit

    @like(Leased.should_stop)
    def should_stop(self) -> bool:
        return self._inner.should_stop()

    @like(Leased.wait_for_stop)
    def wait_for_stop(self, timeout: Seconds | None = None) -> bool:
        return run(self._inner.wait_for_stop(timeout))


class Claim(BlockingLeased[aio.Claim]):
    """A unit to work on. Leaving its `with` block reports how that went."""

    __slots__ = ("payload", "attempt")

    def __init__(self, inner: aio.Claim) -> None:
        super().__init__(inner)
        self.payload, self.attempt = inner.payload, inner.attempt

    @property
    def result(self) -> Data | None:
        """Up to 1 MiB, stored with the success. A str is stored as UTF-8."""
        return self._inner.result

    @result.setter
    def result(self, value: Data | None) -> None:
        self._inner.result = value

    @like(aio.Claim.submit_on_success)
    def submit_on_success(self, queue: Named | str, unit: Submission) -> None:
        self._inner.submit_on_success(queue, unit)

    @like(aio.Claim.finish)
    def finish(self) -> None:
        run(self._inner.finish())

    @like(aio.Claim.fail)
    def fail(self, message: str, *, final: bool = False) -> None:
        run(self._inner.fail(message, final=final))

    @like(aio.Claim.release)
    def release(self) -> None:
        run(self._inner.release())

    def __enter__(self) -> Claim:
        run(self._inner.__aenter__())
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 trace: TracebackType | None) -> bool:
        return run(self._inner.__aexit__(kind, error, trace))


class Hold(BlockingLeased[aio.Hold]):
    """Quota, held from the start of its `with` block to the end."""

    def __enter__(self) -> Hold:
        run(self._inner.__aenter__())
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 trace: TracebackType | None) -> None:
        run(self._inner.__aexit__(kind, error, trace))
