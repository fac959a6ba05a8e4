"""Find the live objects that a selection has. One attempt each: callers decide what to retry."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ..cluster.session import Session
from ..common.objects import Identity, Json
from ..common.resources import Resource
from ..readiness.selection import Selection


class Target(NamedTuple):
    resource: Resource
    # As it was when it was selected.
    body: Json

    @property
    def identity(self) -> Identity:
        metadata = self.body["metadata"]
        return Identity(self.resource.group, self.resource.kind, metadata.get("namespace", ""), metadata["name"])


def find_targets(session: Session, resource: Resource, selection: Selection) -> list[Target]:
    """Terminating objects too. A name alone takes no right to list."""
    if names_one(resource, selection):
        body = session.client.find(resource.path(selection.namespace, selection.name))
        return [Target(resource, body)] if body else []
    bodies = session.client.items(resource.path(selection.namespace), selection.query())
    return [Target(resource, body) for body in bodies]


def find_again(session: Session, target: Target, selection: Selection) -> Json | None:
    """The object as it is now, or None if it is gone or the selection no longer has it."""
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
