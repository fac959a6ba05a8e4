"""Jobs that remove themselves run once for each input. The record remembers what the cluster no longer shows."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

from ..bundles.record import Member
from ..common.objects import Json, canonical_json, is_terminating, mappings
from .desired import Desired
from .outcome import Outcome


def input_digest(objects: Sequence[Desired]) -> str:
    """Secrets count by name alone, since a digest of their values would let a reader of the record guess them."""
    digest = hashlib.sha256()
    for each in sorted(objects, key=lambda each: each.identity):
        is_secret = each.identity.built_in_kind == "Secret"
        content = {key: value for key, value in each.body.items() if key not in ("status", "metadata")}
        marks = [each.body["metadata"].get(key) for key in ("labels", "annotations")]
        digest.update(canonical_json([each.identity, None if is_secret else [content, marks]]).encode())
    return digest.hexdigest()[:16]


def has_run(member: Member | None, live: Json | None, digest: str, *, must_succeed: bool) -> bool:
    """Whether a Job ran for this very input, and its TTL has removed it or is removing it."""
    if member is None or member.ran_for != digest or (live and not is_terminating(live)):
        return False
    conditions = mappings(live, "status", "conditions")
    is_complete = any((each.get("type"), each.get("status")) == ("Complete", "True") for each in conditions)
    return is_complete or not (must_succeed and member.unverified)


def with_run(member: Member, job: Outcome, digest: str, *, is_new: bool, is_awaited: bool, has_failed: bool) -> Member:
    """A Job that is awaited and not seen to succeed must run again once it is gone."""
    if job.is_settled and not has_failed:
        return member._replace(ran_for=digest, unverified=False)
    if has_failed or (job.changed and is_awaited):
        return member._replace(ran_for="", unverified=False)
    if not is_awaited and (job.changed or is_new):
        return member._replace(ran_for=digest, unverified=True)
    return member
