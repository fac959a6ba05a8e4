"""Patch live objects, each in its own retry loop: read, decide, try it as a dry run, and write if that differs."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from ..cluster.errors import Cause, ClusterError
from ..cluster.session import Session
from ..common.errors import SlipwayError, TransientError
from ..common.objects import Json, same_json
from ..common.redaction import distinctive, redact, secret_values
from ..plan.outcome import Action, Outcome
from ..plan.patch import Patch, plan_patch, without_bookkeeping
from ..readiness.selection import Selection
from .read_only import READ_ONLY_WARNING, LocalValidation
from .scheduler import Scheduler, Step
from .targets import Target, find_again, names_one

# A busy object is best read again at once: backing off does not make its other writers any quieter.
_CONFLICTS_BEFORE_BACKOFF = 5


def patch_all(
    session: Session, targets: Sequence[Target], selection: Selection, options: Json, *, dry_run: bool, label: str
) -> list[Outcome]:
    local = LocalValidation(session.client)
    patchers = [_Patcher(session, target, selection, options, local, dry_run=dry_run) for target in targets]
    steps = [patcher.step for patcher in patchers]
    scheduler = Scheduler(steps, workers=options["concurrency"], retry_timeout=options["retry_timeout"])
    with session.feedback.activity(label, scheduler.summary):
        scheduler.run()
    return [patcher.outcome() for patcher in patchers]


class _Patcher:
    def __init__(
        self,
        session: Session,
        target: Target,
        selection: Selection,
        options: Json,
        local: LocalValidation,
        *,
        dry_run: bool,
    ) -> None:
        self._local = local
        self._is_read_only = False
        self._session = session
        self._target = target
        self._selection = selection
        self._options = options
        self._dry_run = dry_run
        self._path = target.path + (f"/{options['subresource']}" if options["subresource"] else "")
        self._unused_read: Json | None = target.body
        self._secrets: set[str] = set()
        if target.identity.built_in_kind == "Secret":
            given = [options["merge"], *(operation.get("value") for operation in options["json_patch"] or ())]
            self._secrets = {spelling for text in _texts(given) for spelling in (text, json.dumps(text)[1:-1])}
        # The patch whose dry run showed a change, and the object on either side of it.
        self._tried: Patch | None = None
        self._before: Json | None = None
        self._after: Json | None = None
        self._changed = False
        self._is_gone = False
        self.step = Step(str(target.identity), self._attempt)

    def outcome(self) -> Outcome:
        action, reason = Action.UPDATED if self._changed else Action.UNCHANGED, ""
        if self.step.error:
            action = Action.FAILED
        elif self._is_gone and not self._changed:
            action, reason = Action.SKIPPED, "it is gone, or no longer matches"
        return Outcome(
            self._target.identity,
            self._target.resource.api_version,
            "patch",
            action,
            changed=self._changed,
            attempts=self.step.attempts,
            reason=reason,
            error=self.step.error,
            before=self._before,
            after=self._after,
        )

    def _attempt(self) -> None:
        for remaining in reversed(range(_CONFLICTS_BEFORE_BACKOFF)):
            try:
                return self._converge()
            except ClusterError as error:
                if error.cause is not Cause.STALE or not remaining:
                    raise
        return None

    def _converge(self) -> None:
        live = self._read()
        if live is None:
            self._is_gone = True
            return
        self._secrets |= secret_values(live)
        self._session.secrets |= distinctive(self._secrets)
        patch = plan_patch(self._target.resource, live, self._options, partial(self._changes_nothing, live))
        if patch is None:
            return
        # After a conflict the same patch needs no second dry run, which would only give others time for the next.
        if patch != self._tried:
            before, after = without_bookkeeping(live), self._try(patch, live)
            if same_json(before, after):
                return
            self._tried, self._before, self._after = patch, before, after
        if self._is_read_only:
            self._session.feedback.warn(READ_ONLY_WARNING)
        self._changed |= self._dry_run or self._write(patch, live)

    def _read(self) -> Json | None:
        live = self._unused_read or find_again(self._session, self._target, self._selection)
        self._unused_read = None
        if live is None and not self._changed and names_one(self._target.resource, self._selection):
            raise TransientError("it does not exist")
        if live is None or self._options["subresource"] != "scale":
            return live
        try:
            return self._session.client.get(self._path)
        except ClusterError as error:
            if error.cause not in (Cause.NOT_FOUND, Cause.KIND_NOT_SERVED):
                raise
        if self._session.client.find(self._target.path):
            raise SlipwayError(f"{self._target.resource.kind} has no subresource scale")
        raise TransientError("it does not exist")

    def _changes_nothing(self, live: Json, patch: Patch) -> bool:
        try:
            return same_json(without_bookkeeping(live), self._try(patch, live))
        except ClusterError as error:
            if error.transient:
                raise
            return False

    def _try(self, patch: Patch, live: Json) -> Json:
        try:
            reply = self._send(patch, live, dry_run=True)
        except ClusterError as error:
            if not (self._dry_run and error.may_not_write):
                raise
            self._is_read_only, reply = True, self._local.patched(live, patch)
        if _version(reply) != _version(live):
            # What differs may be the other writer's doing.
            raise ClusterError(Cause.STALE, "others keep changing it")
        self._secrets |= secret_values(reply)
        return without_bookkeeping(reply)

    def _write(self, patch: Patch, live: Json) -> bool:
        try:
            reply = self._send(patch, live, dry_run=False)
        except ClusterError as error:
            if error.outcome_unknown:
                self._changed, self._tried = True, None
            raise
        return not same_json(without_bookkeeping(live), without_bookkeeping(reply))

    def _send(self, patch: Patch, live: Json, *, dry_run: bool) -> Json:
        manager = self._options["field_manager"]
        query = {"fieldManager": manager, "fieldValidation": "Strict", "dryRun": "All" if dry_run else None}
        try:
            return self._session.client.send(
                "PATCH", self._path, patch.for_object(live), query, content_type=patch.content_type, warn=self._warn
            )[1]
        except ClusterError as error:
            is_stale = error.cause is Cause.NOT_FOUND or (not error.transient and self._is_outdated(patch, live, error))
            cause = Cause.STALE if is_stale else error.cause
            raise ClusterError(cause, self._printable(str(error)), retry_after=error.retry_after) from None

    def _is_outdated(self, patch: Patch, live: Json, refusal: ClusterError) -> bool:
        """The server runs a patch before it looks at the version, so a path that another removed is no conflict."""
        if any(complaint.field == "metadata.uid" for complaint in refusal.complaints):
            return True
        if not patch.needs_lock or refusal.cause is not Cause.INVALID or refusal.complaints:
            return False
        now = self._session.client.find(self._target.path)
        return now is None or _version(now) != _version(live)

    def _warn(self, message: str) -> None:
        self._session.feedback.warn(f"{self._target.identity}: {self._printable(message)}")

    def _printable(self, message: str) -> str:
        return redact(message, self._secrets)


def _version(body: Json) -> Any:
    return body["metadata"].get("resourceVersion")


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, (dict, list)):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _texts(child)
    elif value is not None:
        yield str(value)
