"""Gather the evidence on whose an object is, for plan/ownership.py to judge."""

from __future__ import annotations

import threading

from ..bundles.record import DamagedRecordError, Member, Origin, Record
from ..bundles.store import Bundle
from ..cluster.errors import ClusterError
from ..common.complaints import Fault
from ..common.objects import Json, uid_of
from ..fields.nulls import without_nulls
from ..fields.proof import proves_unchanged
from ..plan.apply import Existing
from ..plan.membership import Finding, with_input
from ..plan.outcome import Action
from ..plan.ownership import CREATED, THEIRS, Ownership, ownership_for_apply
from .context import Context
from .progress import Progress
from .requests import Requests


def confirmed(ownership: Ownership, requests: Requests) -> Ownership:
    if ownership.if_complete is not None and not requests.is_complete(ownership.if_complete):
        return THEIRS
    return ownership if all(_is_incomplete(part, requests) for part in ownership.if_incomplete) else THEIRS


def _is_incomplete(part: Json, requests: Requests) -> bool:
    """Whether the server finds a required field missing. If it will not say, that is a no."""
    try:
        requests.check_creatable(part)
    except ClusterError as error:
        if error.transient:
            raise
        return any(each.fault is Fault.REQUIRED for each in error.complaints)
    return False


class Owners:
    def __init__(self, context: Context, bundle: Bundle | None) -> None:
        self._context = context
        self._policy = context.policy
        self._bundle = bundle
        self._others: list[Record] | None = None
        self._lock = threading.Lock()

    def line_of(self, progress: Progress) -> Member | None:
        if {progress.in_doubt, progress.begun} & {Action.CREATED, Action.RECREATED}:
            return Member("", origin=Origin.CREATING)
        return self._bundle.members.get(progress.planned.identity) if self._bundle else None

    def is_open_question(self, progress: Progress, live: Json) -> bool:
        """Whether the bundle meets this object for the first time."""
        line = self.line_of(progress)
        return self._bundle is not None and not (line and line.uid and line.is_about(live))

    def of(self, requests: Requests, live: Json) -> Ownership:
        progress = requests.progress
        if self._context.session.created_namespaces.get(uid_of(live)) == self._policy.field_manager:
            # An add-on that needs the Namespace came before the one that lists it.
            return CREATED
        line = self.line_of(progress)
        wanted = Existing(progress.desired, live, THEIRS, self._policy).wanted
        elsewhere = self._lines_elsewhere(progress) if self.is_open_question(progress, live) else ()
        ownership = ownership_for_apply(wanted, live, line, elsewhere, self._policy)
        is_moot = not self.is_open_question(progress, live) and not (line and line.part)
        if (
            is_moot
            and ownership.if_complete
            and proves_unchanged(without_nulls(wanted), live, self._policy.field_manager)
        ):
            # With nothing to change and nothing to record, the answer is not worth a request.
            return Ownership(ownership.origin)
        return confirmed(ownership, requests)

    def record_as_theirs(self, progress: Progress, live: Json) -> None:
        """Before the first write, after which the object may no longer show whose it is."""
        line = self.line_of(progress)
        if self._bundle and not (line and line.part and line.is_about(live)):
            found = {
                progress.planned.identity: Finding(progress.desired.api_version, uid=uid_of(live), ownership=THEIRS)
            }
            self._bundle.update(lambda members: with_input(members, found, self._policy.field_manager))

    def _lines_elsewhere(self, progress: Progress) -> list[Member]:
        with self._lock:
            if self._others is None:
                try:
                    self._others = self._context.other_bundles() or []
                except DamagedRecordError:
                    # Another bundle's record must not stop this one's apply.
                    self._others = []
        return [other.members[progress.identity] for other in self._others if progress.identity in other.members]
