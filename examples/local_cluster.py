"""Runs a Kubernetes control plane on loopback, with sluice installed, until it is stopped.

Usage: python3 -m examples.local_cluster BUILD_FOLDER
"""

import shlex
import signal
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.support.cluster.installed import InstallableCluster
from tests.support.cluster.kubelet import EXIT


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        print("starting a control plane, and installing sluice", file=sys.stderr)
        cluster = InstallableCluster(stack, Path(sys.argv[1]))
        cluster.install("gate.replicas=1")
        cluster.wait_until_serving()
        print(f"export KUBECONFIG={shlex.quote(str(cluster.admin))}", flush=True)
        print(f"Pods run until they are deleted, or annotated with {EXIT}=0.\n"
              f"For `kubectl sluice`, put {cluster.programs} on PATH.\n"
              f"The logs are in {cluster.directory}. Ctrl-C stops it all, and removes them.",
              file=sys.stderr)
        signal.pause()


if __name__ == "__main__":
    main()
