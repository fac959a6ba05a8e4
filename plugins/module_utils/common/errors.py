"""Failures that end a task with a message for the user rather than a traceback."""

from __future__ import annotations

from collections.abc import Sequence

_MAX_FAULTS_SHOWN = 25


class SlipwayError(Exception):
    """Its text names the place and the cause, and is safe to print."""


class InputError(SlipwayError):
    """The task's options or manifests are wrong. Trying again cannot help."""


def raise_faults(faults: Sequence[str]) -> None:
    """Report all faults at once, so that the user needs one round of fixes."""
    if not faults:
        return
    lines = list(faults[:_MAX_FAULTS_SHOWN])
    if len(faults) > len(lines):
        lines.append(f"... and {len(faults) - len(lines)} more faults")
    raise InputError("\n".join(lines))


class RetryableError(SlipwayError):
    """A failure that knows whether trying again can help."""

    transient = False
    # Someone else has written since the object was read.
    is_conflict = False
    retry_after = 0.0


class TransientError(RetryableError):
    transient = True


class OvertakenError(Exception):
    """Another run has written to the bundle since this one read it. This one must start over, and does not fail."""
