"""Hold a run to an approved plan, by comparing the journals of two dry runs: the plan's, and one just before the run.

Reports keep what `sealed` gives, so a change to it needs a new FORMAT. An identity is the list of its four parts.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, dig, pointer, uid_of
from ..fields.fieldsets import value_at
from .desired import Role
from .differences import changed_fields, restarts
from .journal import Write
from .operations import Delete, Operation
from .outcome import Action, HookOutcome, Outcome
from .seals import Seal, generated_places, without

FORMAT = 1
_HELM_SECRET_PREFIX = "sh.helm.release.v1."
_DELETIONS = {Action.PRUNED: "pruned", Action.DELETED: "deleted", Action.RECREATED: "deleted and created again"}
_UNPLANNED = ", which the plan does not have"
_RESTART = "its pods would restart"


class Answer(NamedTuple):
    """What a chart that is to be installed or upgraded has rendered, hooks included."""

    objects: Mapping[Identity, Json]
    has_lookups: bool


class Proposal(NamedTuple):
    """What a dry run has found for one add-on."""

    # Each part under the words that name it in a message.
    input: Mapping[str, Any]
    # Its name and version, only for a message.
    chart: str
    # A digest of the chart's files, if they were needed.
    chart_content: str
    answer: Answer | None
    outcomes: Sequence[Outcome]
    # For each entry of `patch_existing`. None where there was nothing to try it on.
    patches: Sequence[Sequence[Outcome] | None]
    hooks: Sequence[HookOutcome]
    writes: Sequence[Write]

    def changes(self) -> list[Outcome]:
        """Creations and updates."""
        every = (*self.outcomes, *(each for patch in self.patches for each in patch or ()))
        return [each for each in every if each.action in (Action.CREATED, Action.UPDATED)]

    def deletions(self) -> list[Delete]:
        operations = (each.operation for each in self.writes)
        return [
            each
            for each in operations
            if isinstance(each, Delete) and each.target.role is not Role.HOOK and not _is_bookkeeping(each)
        ]


def sealed(proposal: Proposal, again: Mapping[Identity, Json] | None, seal: Seal) -> Json:
    """`again` is a second answer of the chart's, if the run is going to ask it anew."""
    changes = proposal.changes()
    return {
        "input": {name: seal.of(name, value) for name, value in proposal.input.items()},
        "chart": proposal.chart,
        "chart_content": proposal.chart_content and seal.of(proposal.chart_content),
        "render": proposal.answer and _sealed_answer(proposal.answer, again, seal),
        "create": [list(each.identity) for each in changes if each.action is Action.CREATED],
        "update": [
            {"object": list(each.identity), "before": seal.of(each.before), "fields": sorted(_fields(each, seal))}
            for each in changes
            if each.action is Action.UPDATED
        ],
        "delete": [
            {"object": list(each.target.identity), "uid": _uid(each, seal), "recreate": each.successor is not None}
            for each in proposal.deletions()
        ],
        "hooks": [{"event": each.event, "object": list(each.identity)} for each in proposal.hooks],
        "untried_patches": [index for index, each in enumerate(proposal.patches) if each is None],
    }


class Approved:
    """One add-on's part of an approved plan."""

    def __init__(self, stored: Json, seal: Seal) -> None:
        self._stored = stored
        self._seal = seal
        self._deleted = {Identity(*each["object"]): each for each in stored["delete"]}
        self._created = {Identity(*each) for each in stored["create"]}
        self._created |= {identity for identity, each in self._deleted.items() if each["recreate"]}
        self._updates: dict[Identity, list[Json]] = {}
        for each in stored["update"]:
            self._updates.setdefault(Identity(*each["object"]), []).append(each)
        self._hooks = [(each["event"], Identity(*each["object"])) for each in stored["hooks"]]
        self._rendered = {Identity(*each["object"]): each for each in dig(stored, "render", "objects") or ()}

    def written(self) -> list[Identity]:
        """Each as often as it is created or updated."""
        return [*self._created, *(identity for identity, updates in self._updates.items() for _each in updates)]

    def has_begun(self, proposal: Proposal | None) -> bool:
        """Whether a part of it is done already, as after a run that was cut off."""
        due = {each.identity for each in proposal.changes()} if proposal else set()
        due |= {each.target.identity for each in proposal.deletions()} if proposal else set()
        return not due >= set(self.written()) - self._with_names_of_their_own()

    def changed_input(self, proposal: Proposal) -> Iterator[str]:
        reviewed = self._stored["input"]
        for name, value in proposal.input.items():
            if reviewed.get(name) != self._seal.of(name, value):
                how = self._other_version(proposal) if name == "the chart" else ""
                yield (
                    f"{name} differs from the plan's{how}"
                    if name in reviewed
                    else f"{name} was not in the plan's input"
                )
        yield from (f"{name} was in the plan's input, and is gone" for name in reviewed if name not in proposal.input)
        content = self._stored["chart_content"]
        is_same_chart = reviewed.get("the chart") == self._seal.of("the chart", proposal.input.get("the chart"))
        if is_same_chart and content and proposal.chart_content and content != self._seal.of(proposal.chart_content):
            yield "the chart's content differs from the plan's"

    def unplanned(self, proposal: Proposal, shared: Collection[Identity], *, may_know_more: bool) -> Iterator[str]:
        """The plan writes each of `shared` more than once, so a run that was cut off may have left it in between.

        `may_know_more` if the chart now sees a part of the plan carried out, which the plan could not show it.
        """
        otherwise = self._rendered_otherwise(proposal.answer)
        excused = otherwise if may_know_more else self._with_generated_names(otherwise)
        if proposal.answer and proposal.answer.has_lookups:
            for identity in sorted(otherwise - excused):
                yield f"{identity} is rendered otherwise than in the plan, as what the chart looks up has changed"
        for each in proposal.outcomes:
            if each.identity not in excused:
                yield from self._unplanned_change(each, shared)
        for index, patch in enumerate(proposal.patches):
            for each in () if index in self._stored["untried_patches"] else patch or ():
                yield from self._unplanned_change(each, shared)
        yield from filter(None, map(self._unplanned_deletion, proposal.deletions()))
        # A hook's name may be generated.
        room = Counter((event, identity.kind) for event, identity in self._hooks)
        for hook in sorted(proposal.hooks, key=lambda each: (each.event, each.identity) not in self._hooks):
            room[hook.event, hook.identity.kind] -= 1
            if room[hook.event, hook.identity.kind] < 0 and hook.identity not in excused:
                yield f"the {hook.event} hook {hook.identity} would run{_UNPLANNED}"

    def demand(self, operation: Operation, earlier: Sequence[Write]) -> None:
        """When a deletion's turn comes. What a run has made itself, it may take back."""
        if not isinstance(operation, Delete) or _is_bookkeeping(operation):
            return
        identity, role = operation.target.identity, operation.target.role
        is_hook = role is Role.HOOK and any(identity == each for _event, each in self._hooks)
        is_new = any(each.action is Action.CREATED and each.operation.target.identity == identity for each in earlier)
        # A rollback frees a StatefulSet of the pods that the run's template gave it.
        is_stuck_pod = role is Role.STUCK_POD
        if not (is_hook or is_new or is_stuck_pod) and self._unplanned_deletion(operation):
            raise SlipwayError("it is not deleted, since the approved plan does not have that")

    def _other_version(self, proposal: Proposal) -> str:
        planned = self._stored.get("chart")
        return f": it is {proposal.chart}, not {planned}" if planned and proposal.chart not in ("", planned) else ""

    def _with_names_of_their_own(self) -> set[Identity]:
        return {identity for identity, each in self._rendered.items() if each["seal"] is None}

    def _rendered_otherwise(self, answer: Answer | None) -> set[Identity]:
        def is_as_planned(identity: Identity, body: Json) -> bool:
            planned = self._rendered.get(identity)
            return planned is not None and planned["seal"] in (None, self._seal.of(without(body, planned["generated"])))

        objects = answer.objects if answer and self._stored["render"] else {}
        return {identity for identity, body in objects.items() if not is_as_planned(identity, body)}

    def _with_generated_names(self, identities: Collection[Identity]) -> set[Identity]:
        """As many of each kind, in each namespace, as the plan had."""
        room = Counter(each._replace(name="") for each in self._with_names_of_their_own())
        new = [each for each in identities if each not in self._rendered]
        wanted = Counter(each._replace(name="") for each in new)
        return {each for each in new if wanted[each._replace(name="")] <= room[each._replace(name="")]}

    def _unplanned_change(self, outcome: Outcome, shared: Collection[Identity]) -> Iterator[str]:
        identity = outcome.identity
        if outcome.action is Action.CREATED and identity not in self._created:
            yield f"{identity} would be created{_UNPLANNED}"
        if outcome.action is not Action.UPDATED:
            return
        updates, fields = self._updates.get(identity, []), _fields(outcome, self._seal)
        is_planned = bool(updates) or identity in self._created
        if is_planned and identity in shared:
            return
        known = {field for each in updates for field in each["fields"]}
        unknown = [words for field, words in fields.items() if field not in known]
        # The same input does the same to the same object, even if the plan had no dry run to name all its fields.
        if any(each["before"] == self._seal.of(outcome.before) for each in updates):
            unknown = [each for each in unknown if each == _RESTART]
        if unknown or not is_planned:
            shown = list(dict.fromkeys(unknown))
            detail = ", ".join([*shown[:3], *(["..."] if shown[3:] else ())]) or outcome.reason
            yield f"{identity} would be updated" + (f" ({detail})" if detail else "") + _UNPLANNED

    def _unplanned_deletion(self, operation: Delete) -> str:
        identity, words = operation.target.identity, _DELETIONS[operation.action or Action.DELETED]
        planned = self._deleted.get(identity)
        if planned is None or (planned["recreate"] and operation.successor is None):
            return f"{identity} would be {words}{_UNPLANNED}"
        is_same = planned["uid"] == _uid(operation, self._seal)
        return "" if is_same else f"{identity} would be {words}, and is another object than the plan's of that name"


def _is_bookkeeping(operation: Delete) -> bool:
    """A bundle's record and its saved render come and go with the bundle. Helm's record is not ours."""
    target = operation.target
    return target.role is Role.BOOKKEEPING and not target.identity.name.startswith(_HELM_SECRET_PREFIX)


def _uid(operation: Delete, seal: Seal) -> str:
    return seal.of(uid_of(operation.before or {"metadata": {}}))


def _fields(outcome: Outcome, seal: Seal) -> dict[str, str]:
    """A seal of each field and the value that it loses, and the words for it. Others may move an item in its list."""
    fields = {}
    for old, new in changed_fields(outcome):
        at = old or new or ()
        path = [step if isinstance(step, str) else None for step in at]
        fields[seal.of(outcome.identity, path, [value_at(outcome.before, old)] if old else [])] = pointer(*at)
    return {**fields, seal.of(outcome.identity): _RESTART} if restarts(outcome) else fields


def _sealed_answer(answer: Answer, again: Mapping[Identity, Json] | None, seal: Seal) -> Json:
    """An object whose very name is generated has no seal."""
    again = answer.objects if again is None else again
    objects = []
    for identity, body in answer.objects.items():
        generated = [list(each) for each in generated_places(body, again.get(identity, body))]
        digest = seal.of(without(body, generated)) if identity in again else None
        objects.append({"object": list(identity), "seal": digest, "generated": generated})
    return {"objects": objects}
