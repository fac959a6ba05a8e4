"""An admission webhook for the API server to call."""

from __future__ import annotations

import base64
import json
import socket
from collections.abc import Callable

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.certificates import SERVER_NAMES
from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.ports import LOOPBACK, port_of, reserve_port

from .api import Object
from .cluster import Cluster
from .http_messages import json_response, read_request
from .server import Server, running_test_code


class Webhook:
    """Refuses connections until `start`. The test registers it, using `url` and `ca_bundle`.

    `review` takes the `request` of an AdmissionReview and returns the fields of its `response`. `calls` keeps
    those requests.
    """

    def __init__(self, cluster: Cluster, review: Callable[[Object], Object | None] | None = None) -> None:
        self.calls: list[Object] = []
        self.ca_bundle = base64.b64encode(cluster.ca.pem).decode()
        self._review = review
        self._tls = cluster.ca.issue("webhook", hosts=SERVER_NAMES).server_context()
        bound = reserve_port()
        self._server = Server(bound, self._serve)
        self.port = port_of(bound)
        self.url = f"https://{LOOPBACK}:{self.port}/"

    def __enter__(self) -> Webhook:
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.close()

    def start(self) -> None:
        self._server.listen()

    def _serve(self, connection: socket.socket) -> None:
        with self._tls.wrap_socket(connection.dup(), server_side=True) as client, client.makefile("rb") as stream:
            while request := read_request(stream):
                client.sendall(json_response(200, self._answer(json.loads(request.body))))

    def _answer(self, admission_review: Object) -> Object:
        request = admission_review["request"]
        self.calls.append(request)
        with running_test_code():
            verdict = self._review(request) if self._review else None
        response = {"uid": request["uid"], "allowed": True, **(verdict or {})}
        return {"apiVersion": admission_review["apiVersion"], "kind": "AdmissionReview", "response": response}
