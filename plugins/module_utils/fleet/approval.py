"""Write down what a dry run of add-ons would do, and hold a later run to that."""

from __future__ import annotations

import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from ..cluster.errors import Cause, ClusterError
from ..common.errors import SlipwayError
from ..common.graphs import reachable
from ..common.objects import Identity, Json, identity_of, namespace_identity, uid_of
from ..common.resources import CONFIG_MAPS, NAMESPACES
from ..common.text import bounded, one_line
from ..common.threads import for_each
from ..plan.approval import FORMAT, Approved, Proposal, sealed
from ..plan.seals import Seal
from ..release.install import Install
from .addon import Addon

_SALT_BYTES = 16


class Witnesses:
    """Objects whose uids tell a cluster from any other, by whatever address it is reached."""

    def __init__(self) -> None:
        self._uids: dict[tuple[object, Identity], str] = {}

    def choose(self, addon: Addon) -> Identity:
        # Not kube-system, whose uid many tools publish. The second is for a user who is confined to namespaces.
        root_ca = Identity("", "ConfigMap", addon.context.policy.bundle_namespace, "kube-root-ca.crt")
        for each in (namespace_identity("kube-public"), root_ca):
            if self.uid(addon, each):
                return each
        raise SlipwayError(f"its user could read neither Namespace kube-public nor {root_ca}, to identify the cluster")

    def uid(self, addon: Addon, witness: Identity) -> str:
        """Empty if it is not there, or may not be read."""
        context, path = addon.context, (CONFIG_MAPS if witness.namespace else NAMESPACES).path_of(witness)
        if (key := (context.session, witness)) not in self._uids:
            try:
                live = context.retry(f"reading {witness}", partial(context.session.client.find, path))
            except ClusterError as error:
                if error.cause is not Cause.FORBIDDEN:
                    raise
                live = None
            self._uids[key] = uid_of(live) if live else ""
        return self._uids[key]


def approval_of(addons: Sequence[Addon]) -> Json:
    """After a dry run. What stands in the way of an approval does not make it a worse plan to read."""
    salt, witnesses = secrets.token_hex(_SALT_BYTES), Witnesses()
    planned = [each for each in addons if each.status in ("applied", "removed")]
    entries: Json = dict.fromkeys(each.name for each in planned)

    def enter(addon: Addon) -> None:
        witness = witnesses.choose(addon)
        seal = Seal(salt, witnesses.uid(addon, witness))
        again = addon.run.second_answer() if isinstance(addon.run, Install) else None
        entries[addon.name] = {"witness": list(witness), "cluster": seal.of(), **sealed(_proposal(addon), again, seal)}

    try:
        for each in planned:
            witnesses.choose(each)
        for_each(planned, enter, workers=len(planned))
    except SlipwayError as error:
        addons[0].context.warn(f"This plan cannot be approved: {error}")
        return {"format": FORMAT, "problem": one_line(str(error))}
    return {"format": FORMAT, "salt": salt, "addons": entries}


def approved_parts(addons: Sequence[Addon], approval: Json) -> dict[str, Approved]:
    """For those that are selected. It refuses another cluster before anything else is asked of it."""
    parts, witnesses = {}, Witnesses()
    selected = [each for each in addons if each.status == "selected"]
    _refuse(
        [f"{each.name}: the plan does not have this add-on" for each in selected if each.name not in approval["addons"]]
    )
    for addon in (each for each in addons if each.name in approval["addons"]):
        stored = approval["addons"][addon.name]
        witness = Identity(*stored["witness"])
        seal = Seal(approval["salt"], witnesses.uid(addon, witness) if addon in selected else "")
        if addon in selected and seal.of() != stored["cluster"]:
            unknown = f"it knows its cluster by {witness}, which cannot be read at {addon.server}"
            _refuse([f"it was made for another cluster than the one at {addon.server}" if seal.witness else unknown])
        parts[addon.name] = Approved(stored, seal)
    return parts


def demand_as_planned(addons: Sequence[Addon], parts: Mapping[str, Approved]) -> None:
    """After a dry run. If that has failed, its own result says why."""
    proposals = {each.name: _proposal(each) for each in addons if each.status in ("applied", "removed")}
    # What follows from another input would only bury its cause.
    _refuse([f"{name}: {each}" for name, own in proposals.items() for each in parts[name].changed_input(own)])
    if any(each.went_wrong for each in addons):
        return
    needs = {each.name: each.needs for each in addons}
    begun = {name for name, part in parts.items() if part.has_begun(proposals.get(name))}
    writes = Counter((each.server, key) for each in addons if each.name in parts for key in parts[each.name].written())
    faults = []
    for addon in (each for each in addons if each.name in proposals):
        name, may_know_more = addon.name, not begun.isdisjoint(reachable([addon.name], needs))
        shared = {key for (server, key), number in writes.items() if number > 1 and server == addon.server}
        found = parts[name].unplanned(proposals[name], shared, may_know_more=may_know_more)
        faults += [f"{name}: {each}" for each in found]
    _refuse(faults)


def _refuse(faults: Sequence[str]) -> None:
    if faults:
        first, *others = bounded([[one_line(each)] for each in dict.fromkeys(faults)])
        closing = "Nothing was written. Make a new plan, and have that approved."
        raise SlipwayError("\n".join([f"The approved plan does not hold: {first}", *others, closing]))


def _proposal(addon: Addon) -> Proposal:
    run, given = addon.run, addon.run.given
    parts: Json = {f"the option `{name}`": value for name, value in given.options.items()}
    for each in given.manifests or ():
        parts.setdefault(str(identity_of(each.body)), []).append(each.body)
    content, answer, patches = "", None, []
    if isinstance(run, Install):
        answer, patches = run.answer(), [None if each.untried else each.outcomes for each in run.patches]
        if given.chart:
            chart = given.chart.open()
            parts["the chart"] = chart.reference()
            parts |= {f"the chart's value `{key}`": value for key, value in chart.values.items()}
            content = chart.content_digest if chart.is_at_hand else ""
    report = run.report()
    version = f"{report.chart['name']} {report.chart['version']}" if report.chart else ""
    return Proposal(
        parts, version, content, answer, report.outcomes, patches, report.hooks, addon.context.journal.writes
    )
