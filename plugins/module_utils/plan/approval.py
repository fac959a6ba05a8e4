"""Hold a run to an approved plan. `Context.write` asks about every write, in the dry run before the run and in the run.

A plan is stored as keyed digests of facts, such as "this object is created" or "it has this value at this path". A
write is allowed if the plan has all of its facts. Reports keep the digests, so a change to a fact needs a new FORMAT.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NoReturn

from ..common.errors import SlipwayError, TransientError
from ..common.objects import Identity, Json, identity_of, namespace_identity, uid_of, version_of
from ..common.text import some
from ..common.trees import pointer
from .claims import claim_identity
from .desired import Role
from .journal import Write
from .operations import Delete, Operation, Patch
from .outcome import Action
from .overwrites import copies_values, differing, overwritten, touched
from .seals import NAME, Rendered, Seal

FORMAT = 2
_HELM_SECRET_PREFIX = "sh.helm.release.v1."

# Renders the chart once more. It is told which objects to hide, and whether Helm is to check the kinds.
Replay = Callable[[Callable[[Json], bool], bool], Sequence[Rendered]]


def facts_of(operation: Operation, manager: str, shared: Collection[Identity]) -> Iterator[tuple[Any, ...]]:
    """Return what a planned write allows. `shared` are the objects that the plan writes more than once."""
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
            yield from (("value", identity, path, value) for path, value in touched(operation, manager))


class Approved:
    """One add-on's part of an approved plan, for one run."""

    def __init__(self, stored: Json, digests: Collection[str], seal: Seal) -> None:
        """`digests` are those of all add-ons, since two of them may write to one object."""
        self.stored = stored
        self.seal = seal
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
            self._settle(as_planned, rendered)
        otherwise = self._not_in_plan(as_planned)
        if is_due and (otherwise or (replay and len(as_planned) != len(planned))):
            self._refuse(f"{some(otherwise) or 'the chart'} is rendered otherwise than in the plan")
        for each in otherwise:
            self._note("otherwise", each.identity)

    def check_write(self, operation: Operation, manager: str, earlier: Sequence[Write]) -> None:
        identity = operation.target.identity
        # `check_render` has seen every hook that runs, and a hook may replace its predecessor.
        if _is_bookkeeping(operation) or operation.target.role is Role.HOOK:
            return
        if isinstance(operation, Delete):
            self._check_deletion(operation, earlier)
        elif self._has("otherwise", identity):
            self._refuse(f"{identity} is rendered otherwise than in the plan")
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
            mask = next((mask for mask in masks if each.digest(mask, self.seal) in digests), None)
            if mask is None:
                found.append(each)
            elif NAME in mask:
                self._note("create", each.identity)
        return found

    def _check_update(self, operation: Operation, live: Json, manager: str) -> None:
        """The new values follow from the manifest, which is the planned one. So the old ones are what may surprise."""
        identity = operation.target.identity
        is_new = self._has("create", identity)
        if is_new and isinstance(operation, Patch) and operation.is_named:
            # The plan could not try the patch on an object that was not there.
            return
        paths = [
            pointer(*path)
            for path, readings, new in overwritten(operation, manager)
            if not any(self._has("value", identity, path, old) or (is_new and old is None) for old in readings)
            or (copies_values(operation) and not self._has("value", identity, path, new))
        ]
        detail = f" ({some(paths)})" if paths else ""
        fault = f"{identity} would be updated{detail}, which the plan does not have"
        if paths and version_of(operation.expected or live) != version_of(live):
            # The difference may be the work of someone who wrote between the read and the dry run.
            raise TransientError(fault)
        if paths or not (is_new or self._has("write", identity)):
            self._refuse(fault)

    def _check_deletion(self, operation: Delete, earlier: Sequence[Write]) -> None:
        identity = operation.target.identity
        verb = "deleted and created again" if operation.successor else (operation.action or Action.DELETED).value
        created = (uid_of(each.reply.body) for each in earlier if each.reply and each.reply.is_new)
        if not self._has(*_deletion(operation)) and uid_of(operation.before or {"metadata": {}}) not in created:
            is_another = self._has("gone", identity) and not self._has("create", identity)
            why = "and is another object than the plan's of that name" if is_another else "which the plan does not have"
            self._refuse(f"{identity} would be {verb}, {why}")
        if along := [each for each in _contents(operation, only_at_risk=True) if not self._has("gone", each)]:
            self._refuse(f"{identity} would be {verb} with {some(along)}, which the plan does not have")

    def _settle(self, as_planned: Sequence[Rendered], rendered: Sequence[Rendered]) -> None:
        """Allow what the chart makes of the objects that the plan could not show it, and nothing else."""
        earlier = {each.identity: each.body for each in as_planned}
        for _event, identity, body in rendered:
            if identity not in earlier:
                self._note("create", identity)
            for path, value in differing(earlier.get(identity, body), body):
                self._note("write", identity)
                self._note("value", identity, path, value)

    def _is_new(self, live: Json) -> bool:
        holders = identity_of(live), namespace_identity(identity_of(live).namespace)
        return any(self.seal.of("create", each) in self._digests for each in holders)

    def _note(self, fact: str, identity: Identity, *details: Any) -> None:
        self._noted |= {self.seal.of(fact, each, *details) for each in (identity, identity._replace(namespace=""))}

    def _has(self, *fact: Any) -> bool:
        digest = self.seal.of(*fact)
        return digest in self._digests or digest in self._noted

    def _refuse(self, fault: str) -> NoReturn:
        self.refusals.append(fault)
        raise SlipwayError(f"The approved plan does not hold: {fault}. Make a new plan, and have that approved.")


def _is_bookkeeping(operation: Operation) -> bool:
    """A bundle's record and its saved render come and go with the bundle. Helm's record is not ours."""
    target = operation.target
    return target.role is Role.BOOKKEEPING and not target.identity.name.startswith(_HELM_SECRET_PREFIX)


def _deletion(operation: Delete) -> tuple[Any, ...]:
    return "delete", operation.target.identity, operation.before and uid_of(operation.before), bool(operation.successor)


def _contents(operation: Delete, *, only_at_risk: bool) -> list[Identity | str]:
    """Return what a Namespace or a CRD takes along. What controllers make comes and goes, and is not at risk."""
    identity, contents = operation.target.identity, operation.affected and operation.affected.contents
    if not contents:
        return []
    claims = [claim_identity(identity.name, each) for each in sorted(contents.own_claims)]
    unlisted = [f"contents of {identity.name} that cannot be listed"] if contents.unlisted else []
    return [*contents.foreign, *claims, *unlisted, *(() if only_at_risk else contents.objects)]
