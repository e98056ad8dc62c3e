"""Prints storage/codec/json/kubernetes_fields.cc, from the OpenAPI of a real API server.

etcd, kube-apiserver and openssl must be on PATH. The servers listen on loopback, and end with this.
"""

import contextlib
import http.client
import json
import os
import secrets
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Iterator

Json = dict[str, Any]

HOST = "127.0.0.1"
ROOTS = ["io.k8s.api.batch.v1.CronJob", "io.k8s.api.batch.v1.Job", "io.k8s.api.core.v1.Pod"]
# They decode themselves, by rules that OpenAPI does not state. The checker knows them by name.
OWN_RULES = {"FieldsV1", "IntOrString", "Quantity", "Time"}
SCALARS = {("string", None): "string", ("boolean", None): "bool",
           ("integer", "int32"): "int32", ("integer", "int64"): "int64"}

TEMPLATE = """\
// Written by `./dev generate` from the OpenAPI of kube-apiserver {version}. Do not edit.

#include "storage/codec/json/kubernetes_fields.h"

namespace sluice::codec {{

std::span<const KubernetesField> kubernetes_fields() {{
  static constexpr KubernetesField fields[] = {{
{rows}
  }};
  return fields;
}}

}}  // namespace sluice::codec"""


@contextlib.contextmanager
def running(directory: Path, *command: str) -> Iterator[subprocess.Popen[bytes]]:
    # With PATH alone, no proxy or ETCD_* variable has a say.
    with open(directory / f"{command[0]}.log", "wb") as log, subprocess.Popen(
            command, cwd=directory, stdout=log, stderr=log,
            env={"PATH": os.environ["PATH"]}) as process:
        try:
            yield process
        finally:
            process.kill()


def get_openapi(port: int, authority: Path, token: str) -> Json:
    tls = ssl.create_default_context(cafile=authority)
    with contextlib.closing(http.client.HTTPSConnection(HOST, port, context=tls)) as connection:
        connection.request("GET", "/openapi/v2", headers={"Authorization": f"Bearer {token}"})
        response = connection.getresponse()
        if response.status != 200:
            raise ConnectionError(f"/openapi/v2: {response.status}")
        return dict(json.load(response))


def fetch_openapi(directory: Path) -> Json:
    with contextlib.ExitStack() as held:
        client, peer, port = (held.enter_context(socket.create_server((HOST, 0))).getsockname()[1]
                              for _ in range(3))
    client_url, peer_url = f"http://{HOST}:{client}", f"http://{HOST}:{peer}"
    token = secrets.token_hex()
    (directory / "tokens").write_text(f"{token},generator,1,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", directory / "key"], check=True)
    with running(
        directory, "etcd", f"--listen-client-urls={client_url}", f"--listen-peer-urls={peer_url}",
        f"--advertise-client-urls={client_url}", f"--initial-advertise-peer-urls={peer_url}",
        f"--initial-cluster=default={peer_url}",
    ), running(
        directory, "kube-apiserver", f"--etcd-servers={client_url}", "--cert-dir=.",
        f"--bind-address={HOST}", f"--advertise-address={HOST}", f"--secure-port={port}",
        "--endpoint-reconciler-type=none", "--service-cluster-ip-range=127.0.1.0/24",
        "--token-auth-file=tokens", "--authorization-mode=RBAC", "--service-account-issuer=none",
        "--service-account-key-file=key", "--service-account-signing-key-file=key",
    ) as server:
        deadline = time.monotonic() + 300
        while server.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                return get_openapi(port, directory / "apiserver.crt", token)
            time.sleep(0.5)
    log = (directory / "kube-apiserver.log").read_text()
    sys.exit(f"kube-apiserver did not start:\n{log[-2000:]}")


class Table:
    """The fields of the types that have been added, and of all that those hold."""

    def __init__(self, definitions: Json) -> None:
        self.rows: list[tuple[str, str, str]] = []
        self._definitions = definitions
        self._full_names: dict[str, str] = {}

    def add(self, full_name: str) -> str:
        name = full_name.rpartition(".")[2]
        if name not in self._full_names and name not in OWN_RULES:
            self._full_names[name] = full_name
            for field, schema in self._definitions[full_name]["properties"].items():
                self.rows.append((name, field, self._go_type(schema)))
        if self._full_names.get(name, full_name) != full_name:
            sys.exit(f"two types are named {name}")
        return name

    def _go_type(self, schema: Json) -> str:
        if "$ref" in schema:
            return self.add(schema["$ref"].rpartition("/")[2])
        if schema["type"] == "array":
            return "[]" + self._go_type(schema["items"])
        if schema["type"] == "object":
            return "map[string]" + self._go_type(schema["additionalProperties"])
        return SCALARS[schema["type"], schema.get("format")]


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        openapi = fetch_openapi(Path(directory))
    table = Table(openapi["definitions"])
    for root in ROOTS:
        table.add(root)
    rows = "\n".join(f"{{{json.dumps(row)[1:-1]}}}," for row in sorted(table.rows))
    print(TEMPLATE.format(version=openapi["info"]["version"], rows=rows))


if __name__ == "__main__":
    main()
