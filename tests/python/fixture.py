"""Real servers for the tests of the Python package."""

import logging
import os
import select
import socket
import subprocess
import sys
import threading
import unittest
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import sluice
from tests.support.cluster.programs import Program, environment

PATIENCE = 90  # Seconds. Only a failing test waits this long.


def in_background(work):
    """On a thread that does not keep a failed test's process alive."""
    future: Future = Future()

    def run():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
    threading.Thread(target=run, daemon=True).start()
    return future


class Server(Program):
    def __init__(self, directory, name, *flags):
        self.socket = str(directory / f"{name}.sock")
        self.address = f"unix:{self.socket}"
        super().__init__(directory, name, os.environ["TESTED_SLUICE"], "serve", f"--data={name}",
                         f"--socket={self.socket}", *flags)

    def run(self, line):
        command = [os.environ["TESTED_SLUICE"], *line.split(), f"--server={self.address}"]
        return subprocess.run(command, capture_output=True, text=True,
                              env=environment(self.log.parent))

    def ok(self, line):
        done = self.run(line)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def await_ready(self):
        self.wait_until("the server", lambda: self.run("status").returncode == 0)

    def restart(self):
        self.kill()
        self.start()
        self.await_ready()


class AnswerLoser:
    """A proxy that keeps one answer from its client, and hangs up."""

    def __init__(self, server):
        self._server, self._marker = server, None
        self.address = f"{server.address}.proxy"
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(f"{server.socket}.proxy")
        self._listener.listen()
        self.losses = 0
        in_background(self._accept)

    def lose_answer_to(self, marker):
        self._marker = marker

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        while True:
            in_background(partial(self._carry, self._listener.accept()[0]))

    def _carry(self, client):
        is_doomed = False
        with client, socket.socket(socket.AF_UNIX) as server:
            server.connect(self._server.socket)
            while True:
                source = select.select([client, server], [], [])[0][0]
                piece = source.recv(1 << 16)
                if source is client and self._marker and self._marker in piece:
                    is_doomed, self._marker = True, None
                if not piece or (is_doomed and source is server):
                    self.losses += is_doomed
                    return
                (server if source is client else client).sendall(piece)


class Case(unittest.TestCase):
    def setUp(self):
        directory = TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.directory = Path(directory.name)
        logging.getLogger("sluice").handlers = [logging.NullHandler()]

    def started(self, program):
        self.addCleanup(program.kill)
        return program

    def serve(self, *flags, name="server"):
        server = self.started(Server(self.directory, name, *flags))
        server.await_ready()
        return server

    def connect(self, address, **options):
        client = sluice.connect(address, **options)
        self.addCleanup(client.close)
        return client

    def script(self, name, text, *arguments):
        return self.started(Program(self.directory, name, sys.executable, "-c", text, *arguments))


class QueueCase(Case):
    """A server with the queue "q", where higher priorities preempt."""

    def setUp(self):
        super().setUp()
        self.server = self.serve()
        self.server.ok("create queue q --quota cpu=4 --preempt LowerPriority")
        self.client = self.connect(self.server.address)
        self.queue = self.client.queue("q")

    def take(self, **options):
        (claim,) = self.queue.take(timeout=PATIENCE, **options)
        return claim

    def outlast(self, lease):
        """Takes as long as a lease of that length does, by the server's own clock."""
        self.server.ok("create queue clock --quota cpu=1")
        tick = self.client.queue("clock").submit(max_attempts=1)
        self.server.ok(f"claim {tick.name} --lease {lease}s")
        tick.wait(PATIENCE)
