"""Run a Job with a TTL only once for each input.

Such a Job is deleted when it ends, so its inventory entry remembers for which input it ran.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

from ..common.objects import Json, canonical_json, dig, is_terminating, mappings
from ..formats.record import InventoryEntry
from .journal import History
from .target import Target

# The server tells its time in whole seconds.
_CLOCK_LAG_SECONDS = 2


def input_digest(objects: Sequence[Target]) -> str:
    """Return a digest of a bundle's input.

    Secrets count by name alone, since a digest of their values would let a reader of the record guess them. So a change
    to only a Secret's value does not run a Job again.
    """
    digest = hashlib.sha256()
    for each in sorted(objects, key=lambda each: each.identity):
        is_secret = each.identity.built_in_kind == "Secret"
        content = {key: value for key, value in each.body.items() if key not in ("status", "metadata")}
        metadata = [each.body["metadata"].get(key) for key in ("labels", "annotations")]
        digest.update(canonical_json([each.identity, None if is_secret else [content, metadata]]).encode())
    return digest.hexdigest()[:16]


def has_run(entry: InventoryEntry | None, live: Json | None, digest: str, now: float, *, must_succeed: bool) -> bool:
    """Return whether a Job ran for this input, and its TTL has deleted it or is deleting it.

    `now` is the time on the server's clock.
    """
    if entry is None or entry.ran_for != digest or (live and not is_terminating(live)):
        return False
    conditions = mappings(live, "status", "conditions")
    if any((each.get("type"), each.get("status")) == ("Complete", "True") for each in conditions):
        return True
    if not entry.unverified:
        return True
    # If it is gone before its TTL could have expired, someone has deleted it.
    return not must_succeed and now + _CLOCK_LAG_SECONDS >= entry.expires


def with_run(entry: InventoryEntry, job: History, digest: str, *, is_new: bool, is_awaited: bool) -> InventoryEntry:
    """Note in a Job's entry that it has run. One that is awaited and not seen to succeed must run again."""
    if job.outcome().is_ready:
        return without_run(entry)._replace(ran_for=digest)
    if job.why_not_ready or (job.writes and is_awaited):
        return without_run(entry)
    if not is_awaited and (job.writes or is_new):
        ttl = dig(job.target.body, "spec", "ttlSecondsAfterFinished")
        expires = int(job.created_at + ttl) if job.created_at else 0
        return entry._replace(ran_for=digest, unverified=True, expires=expires)
    return entry


def without_run(entry: InventoryEntry) -> InventoryEntry:
    return entry._replace(ran_for="", unverified=False, expires=0)
