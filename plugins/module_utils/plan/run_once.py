"""Jobs that remove themselves run once for each input. The record remembers what the cluster no longer shows."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

from ..bundles.record import Member
from ..common.objects import Json, canonical_json, dig, is_terminating, mappings
from .desired import Desired
from .journal import History

# The server tells its time in whole seconds.
_CLOCK_LAG_SECONDS = 2


def input_digest(objects: Sequence[Desired]) -> str:
    """Secrets count by name alone, since a digest of their values would let a reader of the record guess them."""
    digest = hashlib.sha256()
    for each in sorted(objects, key=lambda each: each.identity):
        is_secret = each.identity.built_in_kind == "Secret"
        content = {key: value for key, value in each.body.items() if key not in ("status", "metadata")}
        marks = [each.body["metadata"].get(key) for key in ("labels", "annotations")]
        digest.update(canonical_json([each.identity, None if is_secret else [content, marks]]).encode())
    return digest.hexdigest()[:16]


def has_run(member: Member | None, live: Json | None, digest: str, now: float, *, must_succeed: bool) -> bool:
    """Whether a Job ran for this very input, and its TTL has removed it or is removing it. `now` is the server's."""
    if member is None or member.ran_for != digest or (live and not is_terminating(live)):
        return False
    conditions = mappings(live, "status", "conditions")
    if any((each.get("type"), each.get("status")) == ("Complete", "True") for each in conditions):
        return True
    return not member.unverified or not (must_succeed or now + _CLOCK_LAG_SECONDS < member.expires)


def with_run(member: Member, job: History, digest: str, *, is_new: bool, is_awaited: bool) -> Member:
    """A Job that is awaited and not seen to succeed must run again once it is gone."""
    if job.outcome().is_settled:
        return without_run(member)._replace(ran_for=digest)
    if job.unsettled or (job.writes and is_awaited):
        return without_run(member)
    if not is_awaited and (job.writes or is_new):
        ttl = dig(job.target.body, "spec", "ttlSecondsAfterFinished")
        expires = int(job.created_at + ttl) if job.created_at else 0
        return member._replace(ran_for=digest, unverified=True, expires=expires)
    return member


def without_run(member: Member) -> Member:
    return member._replace(ran_for="", unverified=False, expires=0)
