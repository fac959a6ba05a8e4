"""Turn a dry run of add-ons into an approval, and check a later run's add-ons, cluster and input against it.

plan/approval.py checks each write of that run.
"""

from __future__ import annotations

import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from ..cluster.errors import Cause, ignoring
from ..common.errors import SlipwayError
from ..common.graphs import reachable
from ..common.objects import Identity, Json, identity_of, namespace_identity, uid_of
from ..common.resources import CONFIG_MAPS, NAMESPACES
from ..common.text import bounded, one_line, some
from ..common.threads import for_each
from ..plan.approval import FORMAT, Approved, facts_of
from ..plan.digests import DigestKey, render_digests
from .addon import Addon

_SALT_BYTES = 16
# A run that has no need to fetch the chart does not know it.
_STATE = "the option `state`"
_CONTENT = "the chart's content"


class ClusterUids:
    """Tells a cluster from any other, whatever its address, by the uid of an object that is as old as the cluster."""

    def __init__(self) -> None:
        self._uids: dict[tuple[object, Identity], str] = {}

    def choose(self, addon: Addon) -> Identity:
        """Return such an object that the add-on's user may read."""
        # Not kube-system, whose uid many tools publish. The second is for a user who is confined to namespaces.
        root_ca = Identity("", "ConfigMap", addon.context.policy.bundle_namespace, "kube-root-ca.crt")
        for each in (namespace_identity("kube-public"), root_ca):
            if self.uid(addon, each):
                return each
        raise SlipwayError(f"its user could read neither Namespace kube-public nor {root_ca}, to identify the cluster")

    def uid(self, addon: Addon, identifier: Identity) -> str:
        """Return the object's uid, or nothing if it does not exist or may not be read."""
        context, resource = addon.context, CONFIG_MAPS if identifier.namespace else NAMESPACES
        if (key := (context.session, identifier)) not in self._uids:
            live = None
            with ignoring(Cause.FORBIDDEN):
                read = partial(context.session.reader.get, resource, identifier.namespace, identifier.name)
                live = context.retry(f"reading {identifier}", read)
            self._uids[key] = uid_of(live) if live else ""
        return self._uids[key]


def approval_of(addons: Sequence[Addon]) -> Json:
    """Return the approval for a dry run. If none can be made, warn and return the reason: the plan is still useful."""
    salt, uids = secrets.token_hex(_SALT_BYTES), ClusterUids()
    planned = [each for each in addons if each.status in ("applied", "removed")]
    entries: Json = dict.fromkeys(each.name for each in planned)
    digests: set[str] = set()
    counts = Counter(write.operation.target.identity for each in planned for write in each.context.journal.writes)
    shared = {identity for identity, count in counts.items() if count > 1}

    def enter(addon: Addon) -> None:
        identifier, run, context = uids.choose(addon), addon.run, addon.context
        key = DigestKey(salt, uids.uid(addon, identifier))
        for write in context.journal.writes:
            digests.update([key.of(*each) for each in facts_of(write.operation, context.policy.field_manager, shared)])
        chart, rendered = run.chart, run.rendered()
        again = chart.render_again() if chart and chart.is_newly_rendered else rendered
        entries[addon.name] = {
            "witness": list(identifier),
            "cluster": key.of(),
            "input": {name: key.of(name, value) for name, value in _input(addon).items()},
            "chart": _chart(addon),
            "render": list(render_digests(rendered, again, key)),
            "is_open": _has_unknown_lookups(addon, addons),
            "is_checked": not chart or chart.renderer.is_checked,
            "untried_patches": [index for index, each in enumerate(context.journal.patches) if each.untried],
        }

    try:
        for each in planned:
            uids.choose(each)
        for_each(planned, enter, workers=len(planned))
    except SlipwayError as error:
        addons[0].context.warn(f"This plan cannot be approved: {error}")
        return {"format": FORMAT, "problem": one_line(str(error))}
    return {"format": FORMAT, "salt": salt, "addons": entries, "digests": sorted(digests)}


def digest_keys(addons: Sequence[Addon], approval: Json) -> dict[str, DigestKey]:
    """Return the digest key of each selected add-on. Refuse another cluster before anything else is asked of it."""
    keys, uids = {}, ClusterUids()
    selected = [each for each in addons if each.status == "selected"]
    _refuse(
        [f"{each.name}: the plan does not have this add-on" for each in selected if each.name not in approval["addons"]]
    )
    for addon in selected:
        stored = approval["addons"][addon.name]
        identifier = Identity(*stored["witness"])
        key = keys[addon.name] = DigestKey(approval["salt"], uids.uid(addon, identifier))
        if key.of() != stored["cluster"]:
            unknown = f"it knows its cluster by {identifier}, which cannot be read at {addon.server}"
            _refuse([f"it was made for another cluster than the one at {addon.server}" if key.cluster_uid else unknown])
    return keys


def report_refusals(addons: Sequence[Addon]) -> None:
    """Raise what the dry run before an approved run has found. If it failed for another reason, its result says why."""
    parts = [(each, each.context.approved) for each in addons if each.context.approved]
    seen = [(each, part) for each, part in parts if part.refusals or not each.went_wrong]
    # What follows from another input would only bury its cause.
    _refuse([f"{each.name}: {fault}" for each, part in seen for fault in _changed_input(each, part)])
    _refuse([f"{each.name}: {fault}" for each, part in parts for fault in part.refusals])


def _refuse(faults: Sequence[str]) -> None:
    if faults:
        first, *others = bounded([[one_line(each)] for each in dict.fromkeys(faults)])
        closing = "Nothing was written. Make a new plan, and have that approved."
        raise SlipwayError("\n".join([f"The approved plan is out of date: {first}", *others, closing]))


def _changed_input(addon: Addon, part: Approved) -> Iterator[str]:
    planned, given = part.stored["input"], _input(addon)
    if planned.get(_STATE) != (part.key.of(_STATE, given[_STATE]) if _STATE in given else None):
        yield f"{_STATE} differs from the plan's; an install and a teardown each need a plan of their own"
        return
    for name in {**given, **planned}:
        if name == _CONTENT and not (name in given and name in planned):
            continue
        if name not in planned:
            yield f"{name} was not in the plan's input"
        elif name not in given:
            yield f"{name} was in the plan's input, and is gone"
        elif planned[name] != part.key.of(name, given[name]):
            new, old = _chart(addon), part.stored["chart"]
            how = f": it is {new}, not {old}" if name == "the chart" and new not in ("", old) else ""
            yield f"{name} differs from the plan's{how}"


def _input(addon: Addon) -> Json:
    """Return each part of the input under the words that name it in a message."""
    given = addon.run.input
    parts: Json = {f"the option `{name}`": value for name, value in given.options.items()}
    for each in given.manifests or ():
        parts.setdefault(str(identity_of(each.body)), []).append(each.body)
    if given.chart and not addon.is_removed:
        chart = given.chart.open()
        parts["the chart"] = chart.reference()
        parts |= {f"the chart's value `{key}`": value for key, value in chart.values.items()}
        if chart.is_at_hand:
            parts[_CONTENT] = chart.content_digest
    return parts


def _chart(addon: Addon) -> str:
    chart = addon.run.report().chart
    return f"{chart['name']} {chart['version']}" if chart else ""


def _has_unknown_lookups(addon: Addon, addons: Sequence[Addon]) -> bool:
    """Return whether the chart may look up something that the plan could not show it, and warn of that."""
    chart = addon.run.chart
    if not (chart and chart.is_newly_rendered and (lookups := chart.render.lookups)):
        return False
    needed = reachable(addon.needs, {each.name: each.needs for each in addons})
    creators = {
        each.name
        for each in addons
        for history in each.context.journal
        if each.name in needed
        and history.is_new
        and ("*" in lookups or history.target.identity.kind in (*lookups, "Namespace"))
    }
    if creators:
        addon.context.warn(
            f"Not yet known: what the chart of {addon.name} looks up in objects that {some(sorted(creators))} will "
            "create. An approval of this plan covers what the chart makes of them."
        )
    return bool(creators) or not chart.renderer.is_checked
