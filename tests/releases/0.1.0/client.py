"""Takes one unit through its lifecycle, with nothing of sluice but its two schema files.

Usage: client.py SOCKET LOCAL_QUEUE NAME    (needs pycapnp)
"""

import socket
import struct
import sys
from pathlib import Path
from typing import Any

import capnp

ROOT = Path(__file__).resolve().parent / "schemas"
# pycapnp keeps Cap'n Proto's own schemas in its package.
IMPORTS = [str(ROOT), str(Path(capnp.__file__).parents[1])]
protocol = capnp.load(str(ROOT / "net/protocol/protocol.capnp"), imports=IMPORTS)
model = capnp.load(str(ROOT / "storage/codec/model.capnp"), imports=IMPORTS)


class Connection:
    """Sends requests, and reads responses with the records that follow them."""

    def __init__(self, path: str) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(path)
        self.input = self.socket.makefile("rb")
        self.last_id = 0
        self.send(hello={"version": protocol.protocolVersion})
        self.receive()

    def send(self, **request: object) -> None:
        self.last_id += 1
        self.socket.sendall(protocol.Request.new_message(id=self.last_id, **request).to_bytes())

    def receive(self) -> tuple[Any, list[Any]]:
        response = self.read_message(protocol.Response)
        if response.which() == "error":
            raise SystemExit(f"{response.error.code}: {response.error.message}")
        return response, [self.read_message(model.Record) for _ in range(response.records)]

    def read_message(self, schema: Any) -> Any:
        """Reads Cap'n Proto's stream framing: a table of segment sizes, then the segments."""
        count = struct.unpack("<I", self.read(4))[0] + 1
        sizes = struct.unpack(f"<{count | 1}I", self.read(4 * (count | 1)))[:count]
        return schema.from_segments([self.read(8 * words) for words in sizes])

    def read(self, size: int) -> bytes:
        data = self.input.read(size)
        if len(data) < size:
            raise SystemExit("the server closed the connection")
        return data


def main(path: str, queue: str, name: str) -> None:
    server = Connection(path)
    key = {"kind": "unit", "namespace": "default", "name": name}
    pod = {"requests": [{"name": "cpu", "value": {"units": 1}}]}
    unit = {"key": key, "spec": {"unit": {"queueName": queue, "podSets": [{"template": pod}]}}}

    server.send(watch={"filter": {"queue": queue, "fields": [{"field": "name", "value": name}]}})
    server.receive()  # The watch has started.
    server.send(transact={"operations": [{"create": {"definition": unit}}]})
    while True:
        _, records = server.receive()  # Receipts have none.
        for record in records:
            print(record.key.name, record.cause, flush=True)
            if record.cause == "admitted":
                server.send(transact={"operations": [{"key": key, "finish": {}}]})
            if record.cause == "finished":
                return


if __name__ == "__main__":
    if len(sys.argv) != 4:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
