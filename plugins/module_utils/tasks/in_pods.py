"""The session and the retries that the tasks `exec`, `copy` and `logs` share."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import TypeVar

from ..cluster.session import Session
from ..common.errors import RetryableError, SlipwayError
from ..common.feedback import Feedback
from ..common.objects import Json
from ..common.retry import retry
from ..options.connection import DEFAULT_CONCURRENCY
from ..pods.find import ContainerSelection
from .selections import selection_of

Result = TypeVar("Result")


@contextlib.contextmanager
def pod_session(options: Json, feedback: Feedback) -> Iterator[tuple[Session, ContainerSelection]]:
    with contextlib.closing(Session(options, feedback, concurrency=DEFAULT_CONCURRENCY)) as session:
        selection = selection_of(options, session.default_namespace)
        yield session, ContainerSelection(selection, options["container"], options.get("all_pods", False))


def retry_in_pod(feedback: Feedback, step: Callable[[], Result], timeout: float) -> Result:
    """Retry a step while its error is transient, and say so in the progress lines."""
    try:
        return retry(step, timeout=timeout, feedback=feedback, doing="working")
    except RetryableError as error:
        raise SlipwayError(f"{error} (tried for {timeout:g}s)" if error.transient else str(error)) from None


def lines_of(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
