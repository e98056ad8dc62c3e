"""Fills the server of page_test.cc, through the command line."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
LONG_NAME = "a-very-long-name-" * 12 + "end"
FLAVORS = [f"nvidia-a100-sxm4-80gb-us-east1-b-{kind}" for kind in ("reserved", "spot")]


def secret(name):
    return os.path.join(os.environ["SECRETS"], name)


def sluice(line, *more, user=None, stdin=None):
    if user:
        more += ("--server", os.environ["TLS_SERVER"], "--ca-file", secret("ca.crt"),
                 "--token-file", secret(user + ".token"))
    subprocess.run([os.environ["PROGRAM"], *line.split(), *more], check=True, input=stdin,
                   text=True, stdout=subprocess.DEVNULL)


def apply(*objects):
    sluice("apply -f -", stdin="\n---\n".join(map(json.dumps, objects)))


def stored(kind, name, spec, **metadata):
    return {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind,
            "metadata": {"name": name, **metadata}, "spec": spec}


def queue(name, flavors, **spec):
    quotas = [{"name": each, "resources": [{"name": "cpu", "nominalQuota": 2}]} for each in flavors]
    groups = [{"coveredResources": ["cpu"], "flavors": quotas}]
    return [stored("ClusterQueue", name,
                   {"namespaceSelector": {}, "resourceGroups": groups, **spec}),
            stored("LocalQueue", name, {"clusterQueue": name})]


def submit_many(names, queue_name, namespace="default"):
    pod = {"spec": {"containers": [{"name": "c", "resources": {"requests": {"cpu": 1}}}]}}
    spec = {"queueName": queue_name, "podSets": [{"name": "main", "count": 1, "template": pod}]}
    apply(*(stored("Workload", name, spec, namespace=namespace) for name in names))


def cohort():
    """Three teams have four CPUs each. One uses ten, so that another has to wait."""
    for team in "abc":
        sluice(f"create queue {team} -n {team} --quota cpu=4 --cohort lab")
    sluice("submit train -n a -q a -r cpu=8 --expected-duration 13h30m", user="ann")
    sluice("submit tune -n a -q a -r cpu=2 --expected-duration 90m", user="bob")
    sluice("submit render -n b -q b -r cpu=12 --expected-duration 2h", user="bob")
    sluice("submit encode -n b -q b -r cpu=11 --expected-duration 1h", user="ann")
    sluice("submit sweep -n a -q a -r cpu=12 --expected-duration 3h", user="ann")


def all_phases():
    sluice("create queue gpus --flavor h100 --devices nvidia.com/gpu=0-3 --quota memory=256Gi")
    sluice("submit big -q gpus -r nvidia.com/gpu=2,memory=250G", user="ann")
    sluice("submit bigger -q gpus -r memory=260G", user="bob")
    sluice("submit leaving -q gpus -r nvidia.com/gpu=1")
    sluice("evict leaving")
    sluice("submit paused -q gpus -r nvidia.com/gpu=4")
    sluice("suspend paused")
    sluice("submit done -q gpus", user="bob")
    sluice("finish done")
    sluice("submit crashed -q gpus --claimable --max-attempts 1", user="ann")
    sluice("claim crashed --holder node-7")
    sluice("fail crashed --force -m", MARKUP)
    sluice(f"submit {LONG_NAME} -q gpus -r nvidia.com/gpu=4")
    sluice("submit lost -q nowhere")

    checks = {"admissionChecks": [{"name": "budget"}]}
    apply(stored("AdmissionCheck", "budget", {"controllerName": "example.com/budget"}),
          *(stored("ResourceFlavor", name, {}) for name in FLAVORS),
          *queue("checked", FLAVORS, admissionChecksStrategy=checks),
          *queue("stopped", FLAVORS[:1], stopPolicy="Hold"), *queue("broken", ["missing"]))
    sluice("condition admissioncheck/budget --set Active")
    sluice("submit audited -q checked -r cpu=1")
    sluice("check audited --check budget --state Pending -m", "Finance has been asked")


@contextmanager
def traffic():
    """Units keep coming, starting and finishing, at the top of each list of `gpus`."""
    stop = threading.Event()

    def run():
        count = 0
        while not stop.wait(0.3):
            count += 1
            sluice(f"submit busy-{count} -q gpus --priority {count}")
            if count > 2:
                sluice(f"finish busy-{count - 2}")

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
