"""Define the writes that a run can make. Each is a value that stands for one request, which `Context.write` sends."""

from __future__ import annotations

import abc
import enum
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..common.objects import Json, uid_of, version_of
from ..common.redaction import secret_values
from .affected import Affected, Purpose
from .outcome import Action
from .target import Target

JSON_PATCH = "application/json-patch+json"


class Precondition(enum.Enum):
    """The precondition of a write: what must still hold for the server to accept it."""

    NONE = enum.auto()
    ABSENCE = enum.auto()
    UID = enum.auto()
    VERSION = enum.auto()


class Request(NamedTuple):
    method: str
    path: str
    body: Any
    query: Json
    content_type: str = "application/json"


class Reply(NamedTuple):
    body: Json
    is_new: bool = False


@dataclass(frozen=True)
class Operation(abc.ABC):
    """A write to one object, with what the checks for data loss and approval need to know about it."""

    target: Target
    # What the result reports. None if it changes nothing that a user would call a change.
    action: Action | None = None
    body: Any = None
    # The object as it was read, and as the server's dry run says that it will be.
    before: Json | None = None
    expected: Json | None = None
    precondition: Precondition = Precondition.NONE
    reason: str = ""
    # The input of data_loss.py. `affected` is None if it has not been looked up.
    purpose: Purpose = Purpose.APPLY
    affected: Affected | None = None

    @abc.abstractmethod
    def request(self, manager: str) -> Request: ...

    def secrets(self) -> set[str]:
        """Return the values that must be masked in the server's answer."""
        return secret_values(self.target.body) | secret_values(self.before)

    def _preconditions(self) -> Json:
        """Return the uid and resourceVersion that the request carries, so that the server enforces `precondition`."""
        if self.precondition is Precondition.ABSENCE:
            # No object is this old, and the server ignores the version of one that it creates.
            return {"resourceVersion": "1"}
        if self.precondition is Precondition.NONE or self.before is None:
            return {}
        version = version_of(self.before) if self.precondition is Precondition.VERSION else ""
        return {key: value for key, value in (("uid", uid_of(self.before)), ("resourceVersion", version)) if value}


@dataclass(frozen=True)
class Apply(Operation):
    """A server-side apply."""

    # Take the fields that others own.
    force: bool = False

    def request(self, manager: str) -> Request:
        query = {**_query(manager), "force": "true" if self.force else None}
        body = _with_metadata(self.body, self._preconditions())
        return Request("PATCH", self.target.path, body, query, "application/apply-patch+yaml")


@dataclass(frozen=True)
class Create(Operation):
    def request(self, manager: str) -> Request:
        return Request("POST", self.target.served.path(self.target.identity.namespace), self.body, _query(manager))

    def secrets(self) -> set[str]:
        return super().secrets() | secret_values(self.body)


@dataclass(frozen=True)
class Replace(Operation):
    """A PUT. Its body has the resourceVersion that it replaces."""

    def request(self, manager: str) -> Request:
        return Request("PUT", self.target.path, self.body, {"fieldManager": manager})


@dataclass(frozen=True)
class Patch(Operation):
    """A JSON patch, a merge patch or a strategic merge patch."""

    content_type: str = JSON_PATCH
    subresource: str = ""
    # Values that the patch puts into a Secret.
    hidden: frozenset[str] = frozenset()

    @property
    def is_named(self) -> bool:
        """Return whether it is a user's own patch, and not a step in applying a manifest."""
        return self.purpose is Purpose.INTENDED

    def request(self, manager: str) -> Request:
        """Return the request. A PATCH has no field for preconditions, so they become a part of the patch itself."""
        preconditions = self._preconditions()
        if self.precondition is Precondition.VERSION:
            # With another uid, the server would refuse the patch as invalid, and not as outdated.
            preconditions.pop("uid", None)
        if self.content_type == JSON_PATCH:
            body: Any = [
                *self.body,
                *({"op": "add", "path": f"/metadata/{key}", "value": preconditions[key]} for key in preconditions),
            ]
        else:
            body = _with_metadata(self.body, preconditions)
        path = self.target.path + (f"/{self.subresource}" if self.subresource else "")
        return Request("PATCH", path, body, _query(manager), self.content_type)

    def secrets(self) -> set[str]:
        return super().secrets() | self.hidden


@dataclass(frozen=True)
class Delete(Operation):
    # For a recreation: what is to take the object's place.
    successor: Json | None = None
    # The object stays until its pods are gone, so that a later run can wait for them too.
    is_foreground: bool = False
    # None for the pod's own.
    grace_period: int | None = None

    def request(self, manager: str) -> Request:
        return Request("DELETE", self.target.path, self._options(), {})

    def _options(self) -> Json:
        # A Job's default would orphan its pods.
        policy = "Foreground" if self.is_foreground else "Background"
        options = {"propagationPolicy": policy, "preconditions": self._preconditions()}
        return options if self.grace_period is None else {**options, "gracePeriodSeconds": self.grace_period}


@dataclass(frozen=True)
class Evict(Delete):
    """The deletion of a pod, if its disruption budget allows it."""

    def request(self, manager: str) -> Request:
        metadata = {"name": self.target.identity.name}
        body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": self._options()}
        return Request("POST", f"{self.target.path}/eviction", body, {})


def _query(manager: str) -> Json:
    return {"fieldManager": manager, "fieldValidation": "Strict"}


def _with_metadata(body: Json, keys: Json) -> Json:
    return {**body, "metadata": {**body.get("metadata", {}), **keys}} if keys else body
