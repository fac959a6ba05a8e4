"""Add a digest of their ConfigMaps and Secrets to the input's workloads, for `restart_on_change`.

The keys of those digests, and the digests of other add-ons' objects, are read from the cluster. transforms/restarts.py
has the rules.
"""

from __future__ import annotations

import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..cluster.errors import Cause, ignoring
from ..common.objects import Identity, Json
from ..common.resources import CONFIG_MAPS, SECRETS
from ..common.threads import for_each
from ..fields.fieldsets import fields_of, holds, own_entry, path_of
from ..plan.target import Target, bookkeeping
from ..transforms.restarts import (
    KEY_BYTES,
    content_digest,
    key_for,
    must_publish,
    published_digest,
    used_by,
    with_key,
    with_mark,
    with_published_digest,
)
from .context import Context
from .snapshot import read_all


class Restarts:
    def __init__(
        self, context: Context, given: Sequence[Target], followed: Collection[Identity], *, has_other_addons: bool
    ) -> None:
        """`followed` are those of `given` that another add-on's workloads may use."""
        self._context = context
        self._given = {each.identity: each for each in given}
        self._uses = {
            each.identity: used_by(each.identity, each.body) for each in given if context.policy.restart_on_change
        }
        self._digests: dict[Identity, str] = {}
        self._bodies: dict[Identity, Json] = {}
        used = {identity for identities in self._uses.values() for identity in identities}
        # What its workloads use, and its input does not have.
        self.foreign = used - self._given.keys() if has_other_addons else set()
        self._digest_own(used & self._given.keys(), followed)
        for_each(self.foreign, self._read_foreign, workers=context.policy.concurrency)

    def marked(self) -> list[Target]:
        """Return the input with its digests."""
        return list(map(self._with_digests, self._given.values()))

    def learn(self, written: Mapping[Identity, Json | None]) -> None:
        """Take digests from the objects that other add-ons have written in this run, which are newer than any read."""
        for identity in self.foreign & written.keys():
            self._digests[identity] = published_digest(written[identity])

    def _digest_own(self, used: Collection[Identity], followed: Collection[Identity]) -> None:
        context = self._context
        to_read = [
            each for key, each in self._given.items() if key in followed or (key in used and key.kind == "Secret")
        ]
        lives = read_all(context, to_read)
        for identity in {*used, *followed}:
            target, live = self._given[identity], lives.get(identity)
            ignored = [
                path for rule in context.policy.ignore_fields or () if target.matches(rule) for path in rule["paths"]
            ]
            publishes = identity in followed and must_publish(target.body, live, partial(self._owns, live), ignored)
            if publishes or identity in used:
                key = key_for(live, secrets.token_bytes(KEY_BYTES)) if identity.kind == "Secret" else ""
                if key:
                    context.session.secrets |= {key}
                digest = self._digests[identity] = content_digest(target.body, key, ignored)
                body = with_key(target.body, key) if key else target.body
                self._bodies[identity] = with_published_digest(body, digest) if publishes else body

    def _owns(self, live: Json | None, section: str, key: str) -> bool:
        return holds(fields_of(own_entry(live or {}, self._context.policy.field_manager)), path_of(section, key))

    def _read_foreign(self, identity: Identity) -> None:
        context, target = self._context, bookkeeping(SECRETS if identity.kind == "Secret" else CONFIG_MAPS, identity)
        with ignoring(Cause.FORBIDDEN):
            live = context.retry(f"reading {identity}", partial(context.cluster.find, target))
            self._digests[identity] = published_digest(live)
            return
        context.warn(f"`restart_on_change` cannot follow {identity}, which this user may not read")

    def _with_digests(self, target: Target) -> Target:
        if target.identity in self._bodies:
            return replace(target, body=self._bodies[target.identity])
        digests = {each: self._digests[each] for each in self._uses.get(target.identity, ()) if self._digests.get(each)}
        return replace(target, body=with_mark(target.body, digests)) if digests else target
