"""One object's way through a run."""

from __future__ import annotations

from dataclasses import dataclass

from ..cluster.discovery import Resource
from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, has_ttl
from ..fields.compare import content
from ..plan.outcome import CHANGES, Outcome
from ..plan.outcome import Action as Action


@dataclass(eq=False)
class Entry:
    body: Json
    source: str
    identity: Identity
    resource: Resource | None = None
    # A namespace that `create_namespace` adds: never changed, recorded or deleted.
    implicit: bool = False

    action: Action | None = None
    attempts: int = 0
    reason: str = ""
    error: SlipwayError | None = None
    before: Json | None = None
    after: Json | None = None
    uid: str = ""
    # It was ready when last seen, so a wait need not look again.
    settled: bool = False
    # The manifest only adds to an object that is someone else's. None while that is not known.
    is_part: bool | None = None
    wrote: bool = False
    # What a write would have done whose reply never came.
    in_doubt: Action | None = None
    # What is half done: an adopted object that awaits its apply, or a deleted one its successor.
    begun: Action | None = None

    @property
    def api_version(self) -> str:
        return self.body["apiVersion"]

    @property
    def succeeded(self) -> bool:
        return self.action not in (None, Action.FAILED, Action.SKIPPED)

    @property
    def changed(self) -> bool:
        return self.wrote or self.in_doubt is not None or self.action in CHANGES

    def matches(self, matcher: Json) -> bool:
        """For `ignore_fields` and `wait_exclude`. A key that is left out matches everything."""
        kind = matcher.get("kind") or self.identity.kind
        return (
            (self.resource.answers_to(kind) if self.resource else kind.lower() == self.identity.kind.lower())
            and matcher.get("name") in (None, self.identity.name)
            and matcher.get("namespace") in (None, self.identity.namespace)
        )

    def place(self, *, namespaced: bool, default_namespace: str) -> None:
        metadata = self.body["metadata"]
        if namespaced:
            metadata["namespace"] = metadata.get("namespace") or default_namespace
        else:
            metadata.pop("namespace", None)
        self.identity = self.identity._replace(namespace=metadata.get("namespace", ""))

    def finish(self, action: Action) -> None:
        """Earlier attempts count: a write whose reply was lost leaves nothing to do, and is still a change."""
        if action is Action.CREATED and self.begun is Action.RECREATED:
            action = Action.RECREATED
        elif action in (Action.UNCHANGED, Action.ABSENT):
            action = self.begun or self.in_doubt or (self.action if self.action in CHANGES else action) or action
        self.wrote = self.wrote or action in CHANGES
        self.action, self.error, self.in_doubt, self.begun = action, None, None, None

    def fail(self, error: SlipwayError) -> None:
        self.action, self.error = Action.FAILED, error

    def skip(self, reason: str) -> None:
        self.action, self.reason = Action.SKIPPED, reason

    def note_diff(self, before: Json | None, after: Json | None) -> None:
        with_status = self.resource is not None and not self.resource.has_status
        self.before, self.after = (content(body, with_status=with_status) if body else None for body in (before, after))

    def outcome(self) -> Outcome:
        return Outcome(
            self.identity,
            self.api_version,
            self.source,
            self.action or Action.SKIPPED,
            self.changed,
            self.attempts,
            self.reason,
            self.error,
            self.before,
            self.after,
            has_ttl(self.body),
        )
