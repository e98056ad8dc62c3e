"""What each guide takes for granted, so that its own commands can be played.

A page that is not named here is played too, against a new server. Keys are regular expressions,
which are looked for in the page's commands.
"""

import re
from dataclasses import dataclass, field

from tests.docs.shell import Blocks, Step, commands_of, steps_of

# The tests of tests/tools/gate, tests/tools/run/lab.sh and `./dev check` stand for these.
NEED_ROOT_OR_A_CLUSTER = ("cluster", "gate", "lab", "sidecar")

# Commands for root, those that are shown only in part, and those that read a cluster's objects.
NEVER_PLAYED = (r"\b(sudo|systemctl|apt|docker|helm|etcdctl|sluice-gate)\b|\s\.\.\.(\s|$)"
                r"|-f (cluster.yaml|queues.yaml --capacity)")

SERVER = "sluice serve --data data --http 127.0.0.1:7401"
GPUS = "sluice create queue gpus --quota cpu=8,gpu=4,nvidia.com/gpu=4"
PAST = f"""sluice serve --data DIR
{GPUS}
sluice submit train -q gpus -r cpu=1"""


@dataclass
class Guide:
    server: str = SERVER
    given: str = ""  # Commands that come first.
    before: dict[str, str] = field(default_factory=dict)  # Commands that come before the page's.
    replaced: dict[str, str] = field(default_factory=dict)
    varies: str = ""  # Output that the page can only give an example of.
    then: str = ""  # Commands that check what the page does not show.
    needs: tuple[str, ...] = ()  # Programs.

    def steps(self, blocks: Blocks) -> list[Step]:
        own = [part for step in steps_of(blocks) for part in self._adapted(step)]
        first, last = (map(Step, commands_of(text))
                       for text in (f"{self.server}\n{self.given}", self.then))
        return [*first, *own, *last] if own else []

    def _adapted(self, step: Step) -> list[Step]:
        # In the foreground, a server takes the place of the guide's.
        command, shown = re.sub(r"^(sluice serve .*) &\Z", r"\1", step.command), step.shown
        for pattern, other in self.replaced.items():
            command = re.sub(pattern, other, command)
        is_for_a_cluster = "kubectl" in command and "kubectl" not in self.needs
        if is_for_a_cluster or re.search(NEVER_PLAYED, command):
            return []
        if shown and self.varies:
            shown = re.sub(self.varies, "...", shown)
        # A page may leave all of a command's output out.
        return [*(Step(first) for pattern, first in self.before.items()
                  if re.search(pattern, step.command)), Step(command, shown or None)]


NEW_STORE = {r"^sluice store .* NEW\b": "stop && rm -rf NEW"}

GUIDES = {
    "access": Guide(
        server="", needs=("kubectl", "openssl"),
        before={"--unix-group": "unset SLUICE_CA_FILE SLUICE_TOKEN_FILE"},
        replaced={"DNS:localhost": "IP:127.0.0.1", "--unix-group lab": "--unix-group $(id -gn)"}),
    "admission": Guide(given=f"{GPUS}\nsluice submit train -q gpus -r cpu=1"),
    "cli": Guide(
        given="sluice create queue encode --quota cpu=1",
        before={"^sluice set train": "sluice delete train && sluice submit train -q gpus -r cpu=1",
                "^sluice delete -l": "sluice submit a -q gpus --label sweep=7"},
        replaced={"--epoch 42": "--epoch $(sluice get unit clip-7 -o json | jq -r .status.epoch)"},
        varies=r"(?s)(?<=DETAILS\n).+(?=\n)|, 14 skipped[^\n]*|Delete 200.*(?=\n)|(?<=epoch )42",
        needs=("jq",)),
    "detached": Guide(
        given=f"{GPUS}\ntouch train.py sweep.py",
        replaced={"^systemctl .*# or: ": "", "--array 1-200": "--array 1-5"},
        then="sluice wait train --for succeeded"),
    "explain": Guide(
        given=f"""{GPUS}
        for team in vision speech; do
          sluice create queue $team --quota gpu=16 --flavor h100 --cohort research \\
            --preempt LowerPriority
        done
        sluice submit asr -q speech -r gpu=16 --time-limit 9h
        sluice submit pretrain -q vision -r gpu=8 --priority 50 --time-limit 9h
        sluice submit sweep -q vision -r gpu=4 --time-limit 6h
        sluice submit finetune -q vision -r gpu=8
        sluice get unit finetune -o json | jq .spec.priority=10 >finetune-at-priority-10.yaml""",
        varies=r"in \d+h\d+m \(.*\)", needs=("jq",)),
    "http": Guide(needs=("curl", "jq")),
    "kubernetes": Guide(needs=("kubectl",)),
    "migrating": Guide(
        given="sed -n '/^apiVersion: batch/,/^---/p' examples/cluster.yaml >job.yaml"),
    "python": Guide(
        given="""sluice create queue gpus --quota nvidia.com/gpu=2
        cat >reader.py <<END
import asyncio, functools, os, signal, sluice, sys, types
for kind in (sluice.Queue, sluice.aio.Queue):
    kind.claims = functools.partialmethod(kind.claims, idle_timeout=0)
queue = sluice.connect().queue("renders")
def steps_of(payload): return [types.SimpleNamespace(run=payload.decode)]
def train(until): assert not until()
async def render(payload): return payload
END""",
        before={r"submit_many": "kill %python && ! wait %python",
                r"^python -c[^$]*claims\(": "sluice submit -q renders --claimable task-$RANDOM"},
        replaced={"^python -c '": "python -c 'from reader import *\n",
                  r"with queue\.hold": 'with sluice.connect().queue("gpus").hold'},
        then="""test -z "$(sluice get units --phase admitted -o name)"
        ! sluice get units -o json | grep failedAttempts"""),
    "recovery": Guide(
        server="", given=f"""{PAST}
        {SERVER}
        sluice create queue team -n team --quota cpu=2
        sluice submit train -n team -q team && sluice submit eval -n team -q team
        sluice delete eval train -n team""",
        before=NEW_STORE,
        replaced={r"--at \w+": "--at 7", "--since 1200 --until 1300": "--since 3 --until 7",
                  "(store backup .*/backups/)sluice": r"\1offline"},
        varies=r"revision \d+, .*"),
    "replay": Guide(
        given="""echo '1 0 0 60 2 -1 -1 2 90 -1 1 1 1 -1 1 -1 -1 -1' >kth-sp2.swf
        for order in strict best-effort arrival shortest; do
          cp examples/queues.yaml $order.yaml
        done"""),
    "replication": Guide(
        server="", needs=("etcd",),
        replaced={"^etcd --data-dir": "etcd --listen-peer-urls http://127.0.0.1:7408 "
                  "--{listen,advertise}-client-urls=http://127.0.0.1:7409 --data-dir",
                  ":2379": ":7409"},
        before={"store leave": "until sluice status --server unix:/tmp/node1.sock; do sleep 0.05; "
                               "done && kill %2 && wait %2"}),
    "run": Guide(given="touch train.py"),
    "server": Guide(
        server="",
        given="mkdir -p /etc/sluice/queues && cp examples/queues.yaml /etc/sluice/queues",
        before={"store restore": "until backup=$(ls -d {,var/}backups/sluice/backup-* 2>/dev/null "
                                 "| grep .); do sleep 0.05; done"},
        replaced={r"\S*/backup-0000\S*": "$backup"}),
    "usage": Guide(server="", given=f"{PAST}\n{SERVER}", needs=("curl",)),
}
