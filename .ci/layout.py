"""Holds the includes of the given files, named from the project's root, to the layout."""

import re
import sys
from pathlib import Path
from typing import Iterator, NamedTuple

# Each may include itself and those before it.
LAYERS = [
    "engine/model/", "engine/validation/", "engine/quota/", "engine/books/", "engine/admission/",
    "engine/lifecycle/", "engine/explain/", "engine/", "storage/codec/", "storage/db/",
    "storage/usage/", "storage/", "storage/offline/",
    "net/address/", "net/tls/", "net/protocol/", "net/client/", "net/loop/", "net/http/",
    "net/service/", "net/replication/", "net/native/", "net/kube/", "net/rest/", "net/web/",
    "net/monitor/", "net/dispatch/", "tools/", "examples/", "tests/",
]


class Ban(NamedTuple):
    """Files whose path matches `where` include nothing that matches `what`."""

    where: str
    what: str
    reason: str


# They need a rule about one object: its size, or a unit's charge or time of finishing.
USE_OBJECT_RULES = r"(usage/accounting|snapshot(_search)?|live_table|unloaded)\.cc"

BANS = [
    # A failed check prints its place before it aborts.
    Ban(r"engine/(?!model/check\.cc)",
        r"(cstdio|stdio\.h|iostream|fstream|filesystem|unistd\.h|fcntl\.h|sys/.*|spdlog/.*)$",
        "the engine does no I/O"),
    Ban(r"engine/", r"(thread|mutex|shared_mutex|condition_variable|future|pthread\.h)$",
        "the engine has no threads"),
    Ban(r"engine/", r"(capnp|kj|nlohmann|yaml-cpp|protozero)/|simdjson",
        "the engine knows no wire format"),
    Ban(r"(?!storage/db/|storage/offline/salvage\.cc|tests/)", r"rocksdb/",
        "only storage/db/ and the salvage of damaged files see RocksDB"),
    Ban(rf"storage/(?!codec/|offline/|{USE_OBJECT_RULES})", r"engine/(?!model/)",
        "the live store sees only the model"),
    Ban(rf"storage/{USE_OBJECT_RULES}",
        r"engine/(?!model/|books/unit_state\.h|validation/)", "the live store sees no engine"),
    Ban(r"(?!storage/(snapshot|loading\.cc|offline/(table|live)_check\.cc))",
        r"storage/snapshot_tables\.h", "read a snapshot through storage/snapshot.h"),
    Ban(r"engine/|storage/|net/service/", r"uv\.h|uv/|net/(loop|http|client)/",
        "libuv is used only by the servers, the client and the tools"),
    Ban(r"net/(address|tls|loop|http|protocol|client)/", r"storage/(?!codec/)|engine/(?!model/)",
        "a client links neither the store nor the engine"),
]


def layer_of(path: str) -> int | None:
    """The rank of the innermost folder that holds the path."""
    folders = [folder for folder in LAYERS if path.startswith(folder)]
    return LAYERS.index(max(folders, key=len)) if folders else None


def faults_of_line(path: str, line: str) -> Iterator[str]:
    if path.startswith("engine/") and re.search(r"_clock::now\b", line):
        yield "the engine reads no clock"
    include = re.match(r'\s*#\s*include\s*([<"])([^>"]+)', line)
    if include is None:
        return
    quote, header = include.groups()
    own, used = layer_of(path), layer_of(header)
    if own is None:
        yield "this folder is not in the layout"
    elif quote == '"' and (used is None or ".." in header):
        yield f"{header} must be named from the project's root"
    elif used is not None and used > own:
        yield f"{LAYERS[own]} may not use {LAYERS[used]}"
    for ban in BANS:
        if re.match(ban.where, path) and re.match(ban.what, header):
            yield f"{header}: {ban.reason}"


def main(paths: list[str]) -> int:
    faults = [
        f"{path}:{number}: error: {fault}"
        for path in paths
        for number, line in enumerate(Path(path).read_text("utf-8").splitlines(), 1)
        for fault in faults_of_line(path, line)
    ]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
