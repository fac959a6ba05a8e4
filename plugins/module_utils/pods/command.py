"""Run one command in a container, for `exec` and for the scripts of `copy`."""

from __future__ import annotations

import json
import math
import re
import time
from collections.abc import Iterable, Iterator, Sequence

from ..cluster.channels import STATUS, STDERR, STDOUT, exchange
from ..cluster.errors import ClusterError
from ..cluster.session import Session
from ..common.errors import SlipwayError, TransientError
from ..common.objects import identity_of, mappings
from ..common.resources import PODS
from ..common.text import one_line
from .find import Container

MAX_OUTPUT_MIB = 16
# How the API server says that it got no stream from the kubelet, and how a runtime says that it started nothing.
_NOT_REACHED = re.compile("error dialing backend|error sending request|unable to upgrade connection")
_NOT_STARTED = re.compile("failed to (start|create) exec|OCI runtime|executable file|container is in \\w+ state")


class CutOffError(TransientError):
    """The command may have started, so only a caller that knows it to be harmless may send it again."""


class NoProgramError(SlipwayError):
    """The image does not have the program."""


class Command:
    def __init__(self, session: Session, container: Container, argv: Sequence[str], timeout: float | None) -> None:
        self._client = session.client
        self._container = container
        self._argv = list(argv)
        self._timeout = timeout
        self.stderr = bytearray()
        # None until the container has said so.
        self.rc: int | None = None
        self.may_have_run = False

    def output(self, stdin: Iterable[bytes] | None) -> Iterator[bytes]:
        """Run the command, and yield its standard output as it comes.

        This ends without an error only once `rc` is known.
        """
        container, deadline = self._container, time.monotonic() + (self._timeout or math.inf)
        query = {"container": container.name, "command": self._argv, "stdout": "true", "stderr": "true"}
        if stdin is not None:
            query["stdin"] = "true"
        status = b""
        path = f"{PODS.path_of(identity_of(container.pod))}/exec"
        self.may_have_run = True
        try:
            for channel, data in exchange(self._client, path, query, stdin, deadline):
                if channel == STDOUT:
                    yield data
                elif channel == STDERR:
                    self.keep(self.stderr, data)
                elif channel == STATUS:
                    status += data
        except ClusterError as error:
            if error.outcome_unknown and not _NOT_REACHED.search(str(error)):
                raise CutOffError(f"{container}: {error}; the command may have started") from None
            self.may_have_run = False
            raise ClusterError(error.cause, f"{container}: {error}", retry_after=error.retry_after) from None
        if not status and time.monotonic() >= deadline:
            raise SlipwayError(f"{container}: the command has not ended after {self._timeout:g}s, and may still run")
        self.rc = self._exit_code(status)

    def keep(self, kept: bytearray, data: bytes) -> None:
        """Append `data` to `kept`, and fail if that grows too large."""
        kept += data
        if len(kept) > MAX_OUTPUT_MIB * 2**20:
            kept.clear()
            advice = "write it to a file, and fetch that with slipway.k8s.copy"
            raise SlipwayError(f"{self._container}: the output is larger than {MAX_OUTPUT_MIB} MiB; {advice}")

    def _exit_code(self, data: bytes) -> int:
        cut = f"{self._container}: the stream ended before the exit status, so the command may have run or still run"
        try:
            status = json.loads(data)
        except ValueError:
            raise CutOffError(cut) from None
        if status.get("status") == "Success":
            return 0
        for cause in mappings(status, "details", "causes"):
            if cause.get("reason") == "ExitCode":
                return int(cause["message"])
        # The kubelet's URL has the whole command in it, and would crowd out the cause.
        message = one_line(re.sub(r'Post "https?://\S*": ', "", str(status.get("message"))))
        if _NOT_STARTED.search(message):
            self.may_have_run = False
            error = NoProgramError if "executable file" in message else SlipwayError
            raise error(f"{self._container}: {self._argv[0]} could not be run: {message}")
        if _NOT_REACHED.search(message):
            self.may_have_run = False
            raise TransientError(f"{self._container}: the API server cannot reach it through the kubelet: {message}")
        raise CutOffError(f"{cut}: {message}")
