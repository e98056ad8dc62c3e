"""The two ways to wait.

The package is written once, as coroutines over an Io. With BlockingIo they never suspend, so run()
takes them to their end without an event loop.
"""

from __future__ import annotations

import asyncio
import os
import threading
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from functools import partial
from typing import Any, Protocol, TypeVar

import httpx

from ._nodes import Node, Servers

T = TypeVar("T")


def run(work: Awaitable[T]) -> T:
    try:
        work.__await__().send(None)
    except StopIteration as end:
        value: T = end.value
        return value
    raise AssertionError("a blocking call was suspended")


def iterate(items: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    try:
        while True:
            yield run(items.__anext__())
    except StopAsyncIteration:
        return
    finally:
        run(items.aclose())


class Signal(threading.Event):
    """One that event loops can wait for too."""

    def __init__(self) -> None:
        super().__init__()
        self.wakers: set[Callable[[], object]] = set()

    def set(self) -> None:
        super().set()
        for wake in self.wakers.copy():
            wake()


class Io(Protocol):
    async def send(self, node: Node, request: httpx.Request) -> httpx.Response:
        """Returns with the head. Read the body, or let go of it."""

    async def read(self, response: httpx.Response) -> bytes: ...
    def lines(self, response: httpx.Response) -> AsyncGenerator[bytes, None]: ...
    async def let_go(self, response: httpx.Response) -> None: ...
    async def sleep(self, seconds: float) -> None: ...
    async def wait(self, signal: Signal, seconds: float) -> None: ...
    async def close(self) -> None: ...


def transport_options(servers: Servers, node: Node) -> dict[str, Any]:
    # With a bound, calls that wait could starve those that end their wait.
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=60)
    return {"uds": node.socket, "verify": servers.tls, "limits": limits}


class Lines:
    """Splits at newlines only: httpx's own also does at characters that JSON leaves unescaped."""

    _rest = b""

    def add(self, piece: bytes) -> list[bytes]:
        *whole, self._rest = (self._rest + piece).split(b"\n")
        return whole


class BlockingIo:
    def __init__(self, servers: Servers) -> None:
        self._servers = servers
        # By process, since a forked child must not use its parent's connections.
        self._transports: dict[tuple[int, Node], httpx.HTTPTransport] = {}

    async def send(self, node: Node, request: httpx.Request) -> httpx.Response:
        key = os.getpid(), node
        transport = self._transports.get(key) or self._transports.setdefault(
            key, httpx.HTTPTransport(**transport_options(self._servers, node)))
        return transport.handle_request(request)

    async def read(self, response: httpx.Response) -> bytes:
        return response.read()

    async def lines(self, response: httpx.Response) -> AsyncGenerator[bytes, None]:
        lines = Lines()
        for piece in response.iter_raw():
            for line in lines.add(piece):
                yield line

    async def let_go(self, response: httpx.Response) -> None:
        response.close()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def wait(self, signal: Signal, seconds: float) -> None:
        signal.wait(seconds)

    async def close(self) -> None:
        for key in [key for key in self._transports if key[0] == os.getpid()]:
            self._transports.pop(key).close()


class AsyncIo:
    def __init__(self, servers: Servers) -> None:
        self._transports = {node: httpx.AsyncHTTPTransport(**transport_options(servers, node))
                            for node in servers.nodes}

    async def send(self, node: Node, request: httpx.Request) -> httpx.Response:
        return await self._transports[node].handle_async_request(request)

    async def read(self, response: httpx.Response) -> bytes:
        return await response.aread()

    async def lines(self, response: httpx.Response) -> AsyncGenerator[bytes, None]:
        lines = Lines()
        async for piece in response.aiter_raw():
            for line in lines.add(piece):
                yield line

    async def let_go(self, response: httpx.Response) -> None:
        await response.aclose()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def wait(self, signal: Signal, seconds: float) -> None:
        woken = asyncio.Event()
        wake = partial(asyncio.get_running_loop().call_soon_threadsafe, woken.set)
        signal.wakers.add(wake)
        try:
            if not signal.is_set():
                await asyncio.wait_for(woken.wait(), seconds)
        except asyncio.TimeoutError:
            pass
        finally:
            signal.wakers.discard(wake)

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()
