"""Find the objects that a selection has right now, for the tasks that read, patch or delete them."""

from __future__ import annotations

import contextlib
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from ..cluster.errors import Cause, ClusterError, ignoring
from ..cluster.session import Session
from ..common.objects import Identity, Json
from ..common.resources import Resource
from ..common.retry import retry
from ..readiness.selection import Selection

_NOT_SERVED = (Cause.KIND_NOT_SERVED, Cause.UNKNOWN_KIND)


class Match(NamedTuple):
    resource: Resource
    # As it was when it was selected.
    body: Json

    @property
    def identity(self) -> Identity:
        metadata = self.body["metadata"]
        return Identity(self.resource.group, self.resource.kind, metadata.get("namespace", ""), metadata["name"])


class Selected(NamedTuple):
    # None if the cluster does not serve the kind.
    resource: Resource | None
    targets: list[Match]
    # Why there are no targets.
    absence: str = ""


def select_now(session: Session, selection: Selection, timeout: float, *, to_delete: bool = False) -> Selected:
    """Return what the selection has, retrying only transient errors. A kind that is not served has nothing."""

    def look() -> Selected:
        try:
            resource, targets = find_selected(
                session, selection, may_guess=not to_delete, taken_for_gone=_NOT_SERVED if to_delete else ()
            )
        except ClusterError as error:
            if error.cause not in _NOT_SERVED:
                raise
            # A custom kind with its `api_version` may well be missing. Any other is more likely misspelt.
            if error.cause is Cause.UNKNOWN_KIND or not selection.api_version:
                session.feedback.warn(f"Nothing is selected: {error}")
            return Selected(None, [], str(error))
        return Selected(resource, targets, "" if targets else describe_absence(resource, selection))

    return retry(look, timeout=timeout, feedback=session.feedback, doing=f"reading {selection.kind}")


def find_selected(
    session: Session, selection: Selection, *, may_guess: bool, taken_for_gone: Collection[Cause] = ()
) -> tuple[Resource, list[Match]]:
    """Return the selection's resource and its objects.

    If other API groups have a kind of the same name, warn, or raise unless the caller `may_guess`. As in kubectl, a
    built-in kind wins over those, so they are only looked for when it has no such objects.
    """
    discovery, kind, api_version = session.discovery, selection.kind, selection.api_version
    if presumed := discovery.known_as(kind, api_version):
        with ignoring(Cause.KIND_NOT_SERVED):
            matches = find_targets(session, presumed, selection)
            if not matches:
                with contextlib.suppress(ClusterError):
                    discovery.check_namesakes(kind, api_version, presumed)
            return presumed, matches
    if not api_version:
        discovery.read_all()
    resource = discovery.search(kind, api_version, taken_for_gone=taken_for_gone)
    discovery.check_namesakes(kind, api_version, resource, may_guess=may_guess)
    return resource, find_targets(session, resource, selection)


def find_targets(session: Session, resource: Resource, selection: Selection) -> list[Match]:
    """Return the selected objects, terminating ones too. A name alone needs no right to list."""
    if names_one(resource, selection):
        body = session.reader.get(resource, selection.namespace, selection.name)
        return [Match(resource, body)] if body else []
    bodies = session.reader.list(resource, selection.namespace, selection.selector())
    return [Match(resource, body) for body in bodies]


def find_again(session: Session, target: Match, selection: Selection) -> Json | None:
    """Return the object as it is now, or None if it is gone or the selection no longer has it."""
    identity = target.identity
    found = find_targets(session, target.resource, replace(selection, namespace=identity.namespace, name=identity.name))
    return found[0].body if found else None


def names_one(resource: Resource, selection: Selection) -> bool:
    return bool(selection.name and not selection.criteria() and (selection.namespace or not resource.namespaced))


def describe_absence(resource: Resource, selection: Selection) -> str:
    namespace = selection.namespace if resource.namespaced else ""
    if names_one(resource, selection):
        return f"{Identity(resource.group, resource.kind, namespace, selection.name)} does not exist"
    name = f" named {selection.name}" if selection.name else ""
    place = f" in the namespace {namespace}" if namespace else ""
    criteria = f" that matches {selection.criteria()}" if selection.criteria() else ""
    return f"there is no {resource.kind}{name}{place}{criteria}"
