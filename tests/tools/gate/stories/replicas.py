"""Two replicas serve the webhook behind one Service."""

import base64
import os
import random
import socket
import ssl
from contextlib import ExitStack, closing

from tests.support.cluster.api import Refused, collection_of
from tests.support.cluster.gated import ADMISSION, OWN_NAMESPACE, Gate
from tests.support.cluster.programs import HOST, free_port, wait_for
from tests.support.cluster.relays import Balancer
from tests.tools.gate.stories.story import BRIEF, Story


class Replicas(Story):
    def start_service(self, stack: ExitStack, ports: list[int]) -> None:
        try:
            balancer = wait_for("a free address", lambda: Balancer(
                f"127.0.2.{random.randrange(20, 250)}", ports), seconds=1)
        except AssertionError:
            if os.environ.get("CI"):
                raise
            self.skipTest("it may not listen on port 443")
        stack.enter_context(closing(balancer))
        stack.callback(self.api.delete, self.api.create({
            "apiVersion": "v1", "kind": "Service",
            "metadata": {"name": "replicas", "namespace": OWN_NAMESPACE},
            "spec": {"clusterIP": balancer.server_address[0], "ports": [{"port": 443}]}}))

    def trusted_certificate(self, port: int) -> bytes | None:
        """What the replica serves, checked as the API server would check it now."""
        registered = self.api.get(f"{ADMISSION}/mutatingwebhookconfigurations/sluice-gate")
        bundle = base64.b64decode(registered["webhooks"][0]["clientConfig"]["caBundle"])
        tls = ssl.create_default_context(cadata=bundle.decode())
        with socket.create_connection((HOST, port), timeout=30) as plain:
            with tls.wrap_socket(plain, server_hostname=f"replicas.{OWN_NAMESPACE}.svc") as secure:
                return secure.getpeercert(binary_form=True)

    def test_both_stay_trusted_through_rotations_and_either_is_enough(self) -> None:
        team, ports = self.team(1), [free_port(), free_port()]
        stack = self.enterContext(ExitStack())
        self.start_service(stack, ports)
        stack.enter_context(self.without_the_gate())
        replicas = []
        for port in ports:
            replicas.append(Gate(self.cluster, f"replica-{port}", f"--webhook={HOST}:{port}",
                                 "--webhook-service=replicas", "--webhook-certificate-life=30s"))
            stack.callback(replicas[-1].program.kill)
        self.cluster.wait_for_webhook()
        served: dict[int, set[bytes | None]] = {port: set() for port in ports}
        job = team.job("job", template=BRIEF)

        def both_have_rotated_twice() -> bool:
            try:
                trial = self.api.call("POST", collection_of(job) + "?dryRun=All", job)
                self.assertTrue(trial["spec"]["suspend"])
                for port in ports:
                    served[port].add(self.trusted_certificate(port))
            except (Refused, ssl.SSLError) as error:
                self.fail(str(error))
            return len(served[ports[0]] & served[ports[1]]) > 2

        wait_for("two rotations", both_have_rotated_twice)
        leaders = wait_for("a leader", lambda: [each for each in replicas if each.metric("leader")])
        self.assertEqual(len(leaders), 1)
        leaders[0].program.kill()
        self.cluster.wait_for_webhook()
        team.unit(self.api.create(job), "Finished")
