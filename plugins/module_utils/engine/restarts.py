"""Mark the workloads of the input for `restart_on_change`, with the keys that its Secrets have in the cluster."""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..common.objects import Identity
from ..common.resources import SECRETS
from ..common.threads import for_each
from ..plan.desired import Desired
from ..transforms.restarts import KEY_BYTES, content_digest, key_for, used_by, with_key, with_mark
from .context import Context


def mark_for_restarts(context: Context, objects: Sequence[Desired]) -> list[Desired]:
    given = {each.identity: each for each in objects}
    uses = {each.identity: used_by(each.identity, each.body) & given.keys() for each in objects}
    used = {identity for identities in uses.values() for identity in identities}
    keys: dict[Identity, str] = {}

    def read_key(identity: Identity) -> None:
        find = partial(context.session.client.find, SECRETS.path_of(identity))
        keys[identity] = key_for(context.retry(f"reading {identity}", find), secrets.token_bytes(KEY_BYTES))

    def digest(each: Desired) -> str:
        ignored = [path for rule in context.policy.ignore_fields or () if each.matches(rule) for path in rule["paths"]]
        return content_digest(each.body, keys.get(each.identity, ""), ignored)

    def marked(each: Desired) -> Desired:
        if each.identity in keys:
            return replace(each, body=with_key(each.body, keys[each.identity]))
        own = {identity: digests[identity] for identity in uses[each.identity]}
        return replace(each, body=with_mark(each.body, own)) if own else each

    for_each([each for each in used if each.kind == "Secret"], read_key, workers=context.policy.concurrency)
    context.session.secrets |= set(keys.values())
    digests = {identity: digest(given[identity]) for identity in used}
    return [marked(each) for each in objects]
