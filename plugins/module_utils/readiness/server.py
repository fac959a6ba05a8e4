"""Wait for the API server itself."""

from __future__ import annotations

import time

from ..cluster.errors import ClusterError
from ..cluster.session import Session
from ..common.text import one_line, some
from ..common.time_limit import TimeLimit


def wait_for_server(session: Session, *, timeout: float, poll_interval: float, steady_for: float) -> str:
    """Nothing once /readyz answers, or else why it does not."""
    limit = TimeLimit(timeout)
    ready_since: float | None = None
    trouble = "no answer yet"
    with limit.applied(), session.feedback.activity("", lambda: f"waiting for the API server: {trouble}"):
        while True:
            try:
                session.reader.check_readyz()
            except ClusterError as error:
                failing = error.failing_checks
                ready_since, trouble = None, f"failing checks: {some(failing)}" if failing else one_line(str(error))
                if not error.transient:
                    return trouble
            else:
                ready_since = ready_since or time.monotonic()
                if time.monotonic() - ready_since >= steady_for:
                    return ""
                trouble = f"ready for less than {steady_for:g}s so far"
            remaining = limit.remaining()
            if remaining <= 0:
                return trouble
            time.sleep(min(poll_interval, remaining))
