"""Hold a run to an approved plan. `Context.write` asks about every write, in the dry run before the run and in the run.

A plan is stored as keyed digests of facts, such as "this object is created" or "it has this value at this path". A
write is allowed if the plan has all of its facts. Reports keep the digests, so a change to a fact needs a new FORMAT.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NoReturn

from ..common.errors import SlipwayError, TransientError
from ..common.objects import (
    Identity,
    Json,
    canonical_json,
    dig,
    identity_of,
    mappings,
    namespace_identity,
    same_json,
    uid_of,
    version_of,
)
from ..common.text import some
from ..common.trees import pointer
from ..fields.compare import content
from ..fields.fieldsets import all_fields, extract, managers
from ..fields.local_apply import applied_locally
from ..transforms.restarts import CONFIG_DIGEST
from .claims import claim_identity
from .digests import NAME, DigestKey, Rendered
from .journal import Write
from .operations import Apply, Delete, Operation, Patch
from .outcome import Action
from .target import Role

FORMAT = 2
_HELM_SECRET_PREFIX = "sh.helm.release.v1."

_Path = tuple[str, ...]
# Renders the chart once more. It is told which objects to hide, and whether Helm is to check the kinds.
Replay = Callable[[Callable[[Json], bool], bool], Sequence[Rendered]]


def facts_of(operation: Operation, manager: str, shared: Collection[Identity]) -> Iterator[tuple[Any, ...]]:
    """Return the facts that a planned write adds to the plan.

    `shared` are the objects that the plan writes more than once. Their values are stored even if they are new, since
    the second write is an update.
    """
    target, identity = operation.target, operation.target.identity
    if _is_bookkeeping(operation):
        return
    if target.role is Role.HOOK:
        yield "gone", identity
    elif isinstance(operation, Delete):
        yield _deletion(operation)
        yield from (("gone", each) for each in (identity, *_contents(operation, only_at_risk=False)))
    else:
        yield "write", identity
        if operation.before is None:
            yield "create", identity
        if target.resource is None:
            # A kind that is not served yet may turn out to have no namespace.
            yield "create", identity._replace(namespace="")
        if operation.before or identity in shared:
            yield from (("value", identity, path, value) for path, value in _planned_values(operation, manager))


class Approved:
    """One add-on's part of an approved plan, for one run."""

    def __init__(self, stored: Json, digests: Collection[str], key: DigestKey) -> None:
        """`stored` is this add-on's part of the plan. `digests` cover all add-ons, as two may write to one object."""
        self.stored = stored
        self.key = key
        self.refusals: list[str] = []
        self._digests = digests
        # The facts that the chart's render has added, such as a generated name.
        self._noted: set[str] = set()

    def check_render(self, rendered: Sequence[Rendered], *, is_due: bool, replay: Replay | None = None) -> None:
        """Compare the objects and the hooks that are to run with the plan's. `replay` is for an install or upgrade.

        If the chart `is_due` to be installed, upgraded or removed, a difference stops it here. Otherwise it only stops
        a write to that object, as an earlier run of this plan may have amended the saved render.
        """
        as_planned, planned = rendered, self.stored["render"]
        if replay and self.stored["is_open"] and (self._not_in_plan(rendered) or len(rendered) != len(planned)):
            # Whatever else has changed since the plan still shows in this render.
            as_planned = replay(self._is_new, self.stored["is_checked"])
            self._allow_differences(as_planned, rendered)
        unplanned = self._not_in_plan(as_planned)
        if is_due and (unplanned or (replay and len(as_planned) != len(planned))):
            self._refuse(f"{some(unplanned) or 'the chart'} is rendered differently than in the plan")
        for each in unplanned:
            self._note("unplanned", each.identity)

    def check_write(self, operation: Operation, manager: str, earlier: Sequence[Write]) -> None:
        """Raise unless the plan allows the write. `earlier` has all of the run's writes so far."""
        identity = operation.target.identity
        # `check_render` has seen every hook that runs, and a hook may replace that of an earlier run.
        if _is_bookkeeping(operation) or operation.target.role is Role.HOOK:
            return
        if isinstance(operation, Delete):
            self._check_deletion(operation, earlier)
        elif self._has("unplanned", identity):
            self._refuse(f"{identity} is rendered differently than in the plan")
        elif operation.before:
            self._check_update(operation, operation.before, manager)
        elif not self._has("create", identity):
            self._refuse(f"{identity} would be created, which the plan does not have")

    def _not_in_plan(self, rendered: Sequence[Rendered]) -> list[Rendered]:
        """Return the manifests that the plan lacks, and take note of the generated names of the others."""
        digests = {entry["digest"] for entry in self.stored["render"]}
        masks: list[list[Any]] = [[], *filter(None, (entry["generated"] for entry in self.stored["render"]))]
        found = []
        for each in rendered:
            mask = next((mask for mask in masks if each.digest(mask, self.key) in digests), None)
            if mask is None:
                found.append(each)
            elif NAME in mask:
                self._note("create", each.identity)
        return found

    def _check_update(self, operation: Operation, live: Json, manager: str) -> None:
        """Raise if an update overwrites values that the plan did not see.

        The new ones follow from the planned manifest.
        """
        identity = operation.target.identity
        is_new = self._has("create", identity)
        if is_new and isinstance(operation, Patch) and operation.is_named:
            # The plan could not try the patch on an object that was not there.
            return
        paths = [
            pointer(*path)
            for path, old_values, new in _overwritten_values(operation, manager)
            if not any(self._has("value", identity, path, old) or (is_new and old is None) for old in old_values)
            or (_copies_values(operation) and not self._has("value", identity, path, new))
        ]
        fault = f"{identity} would be updated, which the plan does not have"
        if paths:
            fault = f"{identity} would be updated ({some(paths)}), over values that the plan did not see"
        if paths and version_of(operation.expected or live) != version_of(live):
            # The difference may be the work of someone who wrote between the read and the dry run.
            raise TransientError(fault)
        if paths or not (is_new or self._has("write", identity)):
            self._refuse(fault)

    def _check_deletion(self, operation: Delete, earlier: Sequence[Write]) -> None:
        """Raise unless the plan deletes this very object, and all that would be deleted with it.

        An object that this run has created itself may be deleted without being in the plan.
        """
        identity = operation.target.identity
        verb = "deleted and created again" if operation.successor else (operation.action or Action.DELETED).value
        created = (uid_of(each.reply.body) for each in earlier if each.reply and each.reply.is_new)
        if not self._has(*_deletion(operation)) and uid_of(operation.before or {"metadata": {}}) not in created:
            is_replaced = self._has("gone", identity) and not self._has("create", identity)
            why = (
                "and is another object than the plan's of that name" if is_replaced else "which the plan does not have"
            )
            self._refuse(f"{identity} would be {verb}, {why}")
        if along := [each for each in _contents(operation, only_at_risk=True) if not self._has("gone", each)]:
            self._refuse(f"{identity} would be {verb} with {some(along)}, which the plan does not have")

    def _allow_differences(self, as_planned: Sequence[Rendered], rendered: Sequence[Rendered]) -> None:
        """Allow what the chart renders differently now that it can look up objects which the plan only created."""
        earlier = {each.identity: each.body for each in as_planned}
        for _event, identity, body in rendered:
            if identity not in earlier:
                self._note("create", identity)
            for path, value in _differing_values(earlier.get(identity, body), body):
                self._note("write", identity)
                self._note("value", identity, path, value)

    def _is_new(self, live: Json) -> bool:
        """Return whether the plan creates the object or its Namespace, so that `lookup` did not find it in the plan."""
        holders = identity_of(live), namespace_identity(identity_of(live).namespace)
        return any(self.key.of("create", each) in self._digests for each in holders)

    def _note(self, fact: str, identity: Identity, *details: Any) -> None:
        self._noted |= {self.key.of(fact, each, *details) for each in (identity, identity._replace(namespace=""))}

    def _has(self, *fact: Any) -> bool:
        digest = self.key.of(*fact)
        return digest in self._digests or digest in self._noted

    def _refuse(self, fault: str) -> NoReturn:
        self.refusals.append(fault)
        raise SlipwayError(f"The approved plan is out of date: {fault}. Make a new plan, and have that approved.")


def _is_bookkeeping(operation: Operation) -> bool:
    """Return whether it writes a bundle's record or saved render, which needs no approval. Helm's own Secrets do."""
    target = operation.target
    return target.role is Role.BOOKKEEPING and not target.identity.name.startswith(_HELM_SECRET_PREFIX)


def _deletion(operation: Delete) -> tuple[Any, ...]:
    return "delete", operation.target.identity, operation.before and uid_of(operation.before), bool(operation.successor)


def _contents(operation: Delete, *, only_at_risk: bool) -> list[Identity | str]:
    """Return the contents of a Namespace or a CRD that an approval covers.

    With `only_at_risk`, those are other people's objects, the bundle's claims, and a placeholder if a list failed.
    Otherwise every object without an owner is added. A plan stores the longer list, and a run is checked with the
    shorter.
    """
    identity = operation.target.identity
    contents = operation.affected.contents if operation.affected else None
    if not contents:
        return []
    claims = [claim_identity(identity.name, each) for each in sorted(contents.own_claims)]
    found: list[Identity | str] = [*contents.foreign, *claims]
    if contents.unlisted:
        found.append(f"contents of {identity.name} that cannot be listed")
    if not only_at_risk:
        found += contents.objects
    return found


# The values that a write adds, overwrites or removes


def _differing_values(first: Json | None, second: Json) -> Iterator[tuple[_Path, Any]]:
    """Yield (path, old) and then (path, new) for each path at which two objects differ.

    Both are None for the annotation of `restart_on_change`, whose digest may have a random key.
    """
    old, new = _values(first), _values(second)
    for path in _changed(old, new):
        for values in (old, new):
            yield path, None if path[-1] == CONFIG_DIGEST else values.get(path)


def _planned_values(operation: Operation, manager: str) -> Iterator[tuple[_Path, Any]]:
    """Yield the old and new values of a planned write. Some have no dry run, so a local merge counts too."""
    for after in filter(None, (operation.expected, _intended(operation, manager))):
        yield from _differing_values(operation.before, after)


def _overwritten_values(operation: Operation, manager: str) -> Iterator[tuple[_Path, list[Any], Any]]:
    """Yield each path that an update changes, with what the plan may have seen as its old value, and its new value.

    What the server or a webhook sets by itself is left out: a default, a node port, a counter or a time stamp.
    """
    live, intended = operation.before or {}, _intended(operation, manager)
    is_patch = isinstance(operation, Patch)
    old, new = _values(live), _values(operation.expected or (live if is_patch else intended))
    asked = set(_changed(old, _values(intended))) if intended else set()
    text = "" if intended else canonical_json(operation.body).replace("~1", "/").replace("~0", "~")
    # A default that nobody owns may have come with a CRD that this very plan has updated.
    owned = old if operation.target.identity.built_in_kind else _values(extract(live, all_fields(managers(live))))
    for path in _changed(old, new):
        if path in asked or path[-1] in text or (is_patch and path not in new) or _copies_values(operation):
            # The mark of `restart_on_change` has a random key, and one run may set it twice.
            yield path, [None] if path[-1] == CONFIG_DIGEST else [old.get(path), owned.get(path)], new.get(path)


def _copies_values(operation: Operation) -> bool:
    """Return whether it is a JSON patch whose new values come from the object, and not from the input."""
    return any("from" in each for each in mappings(operation.body))


def _intended(operation: Operation, manager: str) -> Json | None:
    """Return the object with the manifest merged into it, without the server's help. A user's patch has no manifest."""
    if isinstance(operation, Patch) and operation.is_named:
        return None
    body = operation.body if isinstance(operation, Apply) and operation.body else operation.target.without_nulls
    return applied_locally(body, operation.before, manager) if operation.before else body


def _changed(old: dict[_Path, Any], new: dict[_Path, Any]) -> list[_Path]:
    return [path for path in {**old, **new} if not same_json(old.get(path), new.get(path))]


def _values(body: Json | None) -> dict[_Path, Any]:
    """Return an object's values by their paths. To the callers, None stands for an absent value."""
    return dict(_leaves(content({"metadata": {}, **body}, with_status=True), ())) if body else {}


def _leaves(value: Any, path: _Path) -> Iterator[tuple[_Path, Any]]:
    """Yield each value with its path.

    Finalizers and list items with a name are keyed by it; other lists are one value.
    """
    if isinstance(value, list):
        names = value if path == ("metadata", "finalizers") else [dig(each, "name") for each in value]
        if value and all(isinstance(each, str) for each in names) and len(set(names)) == len(names):
            value = dict(zip(names, value))
    if isinstance(value, dict) and value:
        for key, child in value.items():
            yield from _leaves(child, (*path, key))
    else:
        yield path, value
