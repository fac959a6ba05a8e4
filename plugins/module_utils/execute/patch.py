"""Patch what a selection names, for the module `patch` and for add-ons: find the targets, patch them, wait."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace

from ..cluster.errors import Cause
from ..cluster.session import Session
from ..common.errors import RetryableError, SlipwayError, TransientError
from ..common.objects import Json
from ..common.redaction import redact
from ..common.retry import retrying
from ..plan.outcome import Action, Outcome, Report
from ..plan.patch import check_fit
from ..readiness.api import Readiness
from ..readiness.goal import Goal
from ..readiness.selection import Expected, Selection, select_each
from ..readiness.user_rules import rule_from
from .patcher import patch_all
from .targets import Target, describe_absence, find_targets, selection_of


class _MissingError(TransientError):
    """Nothing is selected yet."""


def patch_selection(session: Session, options: Json, *, dry_run: bool, label: str = "") -> Report:
    selection = selection_of(options, session.default_namespace)
    try:
        targets = _await_targets(session, selection, options, look_once=dry_run, label=label)
    except _MissingError as missing:
        if dry_run:
            # What would have created it was only checked too.
            message = f"Check mode could not try the patch: {missing}. A real run waits for it."
            session.feedback.warn(f"{label}: {message}" if label else message)
            return Report([], untried=message)
        return Report([], [f"Nothing to patch after {options['retry_timeout']:g}s: {missing}"])
    except SlipwayError as error:
        return Report([], [str(error)])

    outcomes = patch_all(session, targets, selection, options, dry_run=dry_run, label=label)
    if not options["wait"] or dry_run or any(outcome.error for outcome in outcomes):
        return Report(outcomes)
    outcomes, problems = _await_readiness(session, outcomes, options, label)
    return Report(outcomes, problems, awaited="ready")


def _await_targets(
    session: Session, selection: Selection, options: Json, *, look_once: bool, label: str
) -> list[Target]:
    progress = f"looking for {selection.kind}"

    def look() -> list[Target]:
        try:
            resource = session.discovery.search(selection.kind, selection.api_version)
            check_fit(resource, options)
            targets = find_targets(session, resource, selection)
        except RetryableError as error:
            if getattr(error, "cause", None) is Cause.KIND_NOT_SERVED:
                raise _MissingError(str(error)) from None
            raise
        if not targets:
            raise _MissingError(describe_absence(resource, selection))
        return targets

    def on_retry(error: RetryableError) -> None:
        nonlocal progress
        if look_once and isinstance(error, _MissingError):
            raise error
        progress = f"waiting to patch: {error}"

    with session.feedback.activity(label, lambda: progress):
        return retrying(look, timeout=options["retry_timeout"], on_retry=on_retry)


def _await_readiness(
    session: Session, outcomes: Sequence[Outcome], options: Json, label: str
) -> tuple[list[Outcome], list[str]]:
    started = time.monotonic()
    expected = (
        Expected(each.api_version, *each.identity[1:]) for each in outcomes if each.action is not Action.SKIPPED
    )
    readiness = Readiness(session, rule_from(options["readiness"]))
    status = readiness.wait(select_each(expected), Goal(), options["wait_timeout"], label=label)
    if status.is_met:
        return list(outcomes), []
    reasons = {each.identity: f"not ready: {redact(each.verdict.reason, session.secrets)}" for each in status.unready}
    explained = [replace(outcome, reason=reasons.get(outcome.identity, outcome.reason)) for outcome in outcomes]
    return explained, [readiness.diagnose(status, Goal(), time.monotonic() - started)]
