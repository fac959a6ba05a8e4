"""Run one command in a container."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Iterable, Iterator, Sequence

from ..cluster.channels import STATUS, STDERR, STDOUT, exchange
from ..cluster.client import Client
from ..cluster.errors import ClusterError
from ..common.errors import SlipwayError, TransientError
from ..common.objects import mappings
from ..common.text import one_line
from .find import Container

MAX_OUTPUT_MIB = 16


class CutOffError(TransientError):
    """The command may have started, so only a caller that knows it to be harmless may send it again."""


class NotStartedError(SlipwayError):
    """The container's runtime could not run it."""


class Command:
    def __init__(self, client: Client, container: Container, argv: Sequence[str], timeout: float | None) -> None:
        self._client = client
        self._container = container
        self._argv = list(argv)
        self._timeout = timeout
        self.stderr = bytearray()
        # None until the container has said so.
        self.rc: int | None = None
        self.may_have_run = False

    def output(self, stdin: Iterable[bytes] | None) -> Iterator[bytes]:
        """Standard output as it comes. It ends without an error only once `rc` is known."""
        container, deadline = self._container, time.monotonic() + (self._timeout or math.inf)
        streams = dict.fromkeys(("stdout", "stderr", *(() if stdin is None else ("stdin",))), "true")
        query, status = {"container": container.name, "command": self._argv, **streams}, b""
        self.may_have_run = True
        try:
            for channel, data in exchange(self._client, f"{container.path}/exec", query, stdin, deadline):
                if channel == STDOUT:
                    yield data
                elif channel == STDERR:
                    self.keep(self.stderr, data)
                elif channel == STATUS:
                    status += data
        except ClusterError as error:
            if error.outcome_unknown:
                raise CutOffError(f"{container}: {error}; the command may have started") from None
            self.may_have_run = False
            raise ClusterError(error.cause, f"{container}: {error}", retry_after=error.retry_after) from None
        if not status and time.monotonic() >= deadline:
            raise SlipwayError(f"{container}: the command has not ended after {self._timeout:g}s, and may still run")
        self.rc = self._exit_code(status)

    def keep(self, kept: bytearray, data: bytes) -> None:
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
        self.may_have_run = False
        raise NotStartedError(
            f"{self._container}: {self._argv[0]} could not be run: {one_line(str(status.get('message')))}"
        )
