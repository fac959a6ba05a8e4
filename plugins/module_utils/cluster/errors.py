"""Turn a failed request into a `ClusterError` with a cause. The status code alone does not say if a retry can help."""

from __future__ import annotations

import contextlib
import enum
import json
import re
import socket
import ssl
from collections.abc import Iterator, Sequence
from typing import Any

from ..common.errors import RetryableError
from ..common.libraries import urllib3
from ..common.objects import Json, dig, mappings
from ..common.status_causes import Fault, StatusCause


class Cause(enum.Enum):
    """Why a request failed. Each value is what a report says in place of the server's message."""

    UNREACHABLE = "the API server cannot be reached"
    NO_REPLY = "the API server did not reply"
    UNAVAILABLE = "the API server is unavailable"
    THROTTLED = "the API server has too many requests"
    STALE = "it was changed by someone else meanwhile"
    WEBHOOK_DOWN = "a webhook does not answer"
    KIND_NOT_SERVED = "the cluster does not serve the kind"
    NAMESPACE_MISSING = "the namespace does not exist"
    NAMESPACE_TERMINATING = "the namespace is being deleted"
    PREREQUISITE_MISSING = "an object that it refers to does not exist"
    BEING_DELETED = "it is being deleted"
    EVICTION_REFUSED = "the eviction was refused"

    UNTRUSTED = "the API server's certificate is not trusted"
    UNAUTHENTICATED = "the API server does not accept the credentials"
    FORBIDDEN = "it is forbidden"
    DENIED = "a webhook, a policy or a proxy denied the request"
    UNKNOWN_KIND = "there is no such kind"
    NOT_FOUND = "it was not found"
    ALREADY_EXISTS = "it already exists"
    FIELD_CONFLICT = "another manager owns a field"
    OWNED_IN_OLD_VERSION = "its fields are owned in an old API version"
    IMMUTABLE = "a field is immutable"
    INVALID = "it is invalid"


# The fault lies with the server or the way to it, and no object of the input can cure it.
OUTAGES = frozenset((Cause.UNREACHABLE, Cause.NO_REPLY, Cause.UNAVAILABLE, Cause.THROTTLED))
NAMESPACE_GONE = frozenset((Cause.NAMESPACE_MISSING, Cause.NAMESPACE_TERMINATING))
_TRANSIENT = {
    *OUTAGES,
    *NAMESPACE_GONE,
    Cause.STALE,
    Cause.WEBHOOK_DOWN,
    Cause.KIND_NOT_SERVED,
    Cause.PREREQUISITE_MISSING,
    Cause.BEING_DELETED,
    Cause.EVICTION_REFUSED,
}

# A validating policy calls itself "ValidatingAdmissionPolicy", and a mutating one just "policy".
_POLICY_DENIES = r"[Pp]olicy '[^']*'( with binding '[^']*')? denied request"
_POLICY_NOT_SET_UP = (
    rf"{_POLICY_DENIES}: failed to configure \w+: "
    r"(failed to find resource referenced by paramKind|.* not yet synced to use for admission)"
)
# The first match wins. Denials come early, because a webhook may answer with any status and any words.
_BY_MESSAGE = [
    (re.compile(pattern), statuses, cause)
    for pattern, statuses, cause in (
        (_POLICY_NOT_SET_UP, (), Cause.PREREQUISITE_MISSING),
        (rf'admission webhook ".*" denied the request|{_POLICY_DENIES}', (), Cause.DENIED),
        (r"failed calling webhook|conversion webhook for .* failed", (), Cause.WEBHOOK_DOWN),
        (r"because it is being terminated", (403,), Cause.NAMESPACE_TERMINATING),
        (r"custom resource definition is terminating|object is being deleted", (403, 405, 409), Cause.BEING_DELETED),
        (r"error looking up service account|no PriorityClass with name", (403,), Cause.PREREQUISITE_MISSING),
        (r'RuntimeClass ".*" not found|status unknown for quota', (403,), Cause.PREREQUISITE_MISSING),
        (r"more than one PodDisruptionBudget", (500,), Cause.DENIED),
        (r"not yet ready to handle request", (403,), Cause.UNAVAILABLE),
        (r"Apply failed with \d+ conflict", (409,), Cause.FIELD_CONFLICT),
        (r"failed to create typed patch object", (500,), Cause.INVALID),
        (r"field not declared in schema|convert CR to an invalid group/version", (500,), Cause.OWNED_IN_OLD_VERSION),
        (r"request is too large|larger than max", (500,), Cause.INVALID),
        (
            r"failed to create typed|failed to convert new object|unrecognized type|cannot unmarshal",
            (500,),
            Cause.INVALID,
        ),
        (r"quantities must match|cannot convert|illegal base64|error decoding|unable to parse", (500,), Cause.INVALID),
    )
]
_IMMUTABLE = re.compile(
    r"immutable|may not change|may not be changed|cannot change|cannot be changed|cannot be modified"
    r"|updates to .* are forbidden|cannot be set once created|cannot be cleared once set",
    re.IGNORECASE,
)
_NAMED_FIELD = re.compile(r'^(\.\S+): |unknown field "(.*?)"')
_WRITE_DENIED = re.compile(r"cannot (create|update|patch|delete) resource")
_CONFLICT = re.compile(r'conflict with "(.*?)"( with subresource)?')
_DUPLICATE_KEY = re.compile(r"\.(\w+): duplicate entries for key \[(.*)\]")
_FAULT_BY_MESSAGE = [
    (re.compile(pattern), fault)
    for pattern, fault in (
        (r'must be of type [\w,]+: "null"|Unsupported value: (null|"null")', Fault.NULL),
        (r"already allocated", Fault.ALLOCATED),
        (r"may not be specified when|cannot be both set|cannot set both|mutually exclusive", Fault.EXCLUDED),
        (r"more than one|only one of|exactly one of", Fault.EXCLUDED),
    )
]
_FAULT_BY_REASON = {
    "FieldManagerConflict": Fault.CONFLICT,
    "FieldValueRequired": Fault.REQUIRED,
    "FieldValueForbidden": Fault.EXCLUDED,
    "FieldValueDuplicate": Fault.DUPLICATE_VALUE,
}
_AS_TEXT = "expected string; quote it, or use `| string`"
_AS_NUMBER = "expected a number; remove the quotes, or use `| int`"
_AS_BOOLEAN = "expected true or false; remove the quotes, or use `| bool`"
# A value of the wrong type, as an apply, a create and a CRD's schema report it.
_PLAIN_WORDS = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"^failed to create typed patch object \(.*?Kind=\w+\): (errors:\s*)?", ""),
        (r"expected string, got &.*", _AS_TEXT),
        (r"expected numeric \(int or float\), got string", _AS_NUMBER),
        (r"expected boolean, got &.*", _AS_BOOLEAN),
        (r"^.*cannot unmarshal \w+ into Go struct field \w+(\S+) of type string", rf"\1: {_AS_TEXT}"),
        (r"^.*cannot unmarshal string into Go struct field \w+(\S+) of type (int|float)\d*", rf"\1: {_AS_NUMBER}"),
        (r"^.*cannot unmarshal string into Go struct field \w+(\S+) of type bool", rf"\1: {_AS_BOOLEAN}"),
        (r'must be of type string: "(integer|number|boolean)"', _AS_TEXT),
        (r'must be of type (integer|number): "string"', _AS_NUMBER),
        (r'must be of type boolean: "string"', _AS_BOOLEAN),
        (r'(Invalid value: "\d+"): must contain at least one letter \(a-z\)', rf"\1: {_AS_NUMBER}"),
    )
]
# Go prints the whole offending structure, which buries the reason that follows it.
_STRUCTURE_DUMP = re.compile(r"(Invalid value: )(?:\[\]|map\[|&)?[\w.\]]*[{[].{80,}?[}\]](?=: [a-zA-Z`])", re.DOTALL)
# The server quotes the whole patched object before it says what is wrong with it.
_PATCHED_OBJECT_DUMP = re.compile(r'patch: Invalid value: "(?:[^"\\]|\\.)*": ')
# Many pods may wait for one budget.
_EVICTION_PAUSE = 1
_FAILING_CHECK = re.compile(r"\[-\](\S+) failed")


class ClusterError(RetryableError):
    def __init__(
        self, cause: Cause, message: str, *, retry_after: float = 0, status_causes: Sequence[StatusCause] = ()
    ) -> None:
        super().__init__(message)
        self.status_causes = status_causes
        self.cause = cause
        self.transient = cause in _TRANSIENT
        self.is_conflict = cause is Cause.STALE
        self.retry_after = retry_after

    @property
    def field(self) -> str:
        """Return the first field that the server refuses, as the server writes it."""
        if self.status_causes:
            return self.status_causes[0].field
        named = _NAMED_FIELD.search(str(self))
        return (named[1] or named[2]) if named else ""

    @property
    def is_already_allocated(self) -> bool:
        """Return whether the only fault is that another Service has a node port or a cluster IP."""
        return {each.fault for each in self.status_causes} == {Fault.ALLOCATED}

    @property
    def may_not_write(self) -> bool:
        """Return whether RBAC denies the verb, as against admission denying the object."""
        return self.cause is Cause.FORBIDDEN and bool(_WRITE_DENIED.search(str(self)))

    @property
    def outcome_unknown(self) -> bool:
        """Return whether a write that failed like this may have been stored all the same."""
        return self.cause in (Cause.NO_REPLY, Cause.UNAVAILABLE)

    @property
    def timed_out(self) -> bool:
        """Return whether the server stayed silent, as against closing the connection or reporting its own timeout."""
        return self.cause in (Cause.NO_REPLY, Cause.UNREACHABLE) and "timed out" in str(self)

    @property
    def failing_checks(self) -> list[str]:
        """Return the health checks that a reply from /readyz names as failed."""
        return _FAILING_CHECK.findall(str(self))


@contextlib.contextmanager
def ignoring(*causes: Cause) -> Iterator[None]:
    """Go on after the block if a request in it fails with one of these causes."""
    try:
        yield
    except ClusterError as error:
        if error.cause not in causes:
            raise


def from_response(status: int, data: bytes, retry_after: str | None = None) -> ClusterError:
    try:
        body = json.loads(data)
    except ValueError:
        body = None
    if not isinstance(body, dict) or not isinstance(body.get("message"), str):
        # Load balancers answer with HTML pages, which say no more than the status does.
        text = data.decode("utf-8", "replace").strip()
        body = {"message": f"HTTP {status}" + (f": {text}" if text and text[0] not in "<{" else "")}
    message = _STRUCTURE_DUMP.sub(r"\1(...)", _PATCHED_OBJECT_DUMP.sub("", body["message"]) or f"HTTP {status}")
    message = _in_plain_words(message)
    delay = float(retry_after) if retry_after and retry_after.isdecimal() else 0
    return ClusterError(_cause_of(status, body), message, retry_after=delay, status_causes=_status_causes(body))


def refused_eviction(path: str, status: int, data: bytes) -> ClusterError | None:
    """Return an error if a budget or a webhook delays an eviction. Like a busy server they use 429, but in a Status."""
    if status != 429 or not path.endswith("/eviction"):
        return None
    try:
        body = json.loads(data)
        causes = [each["message"] for each in mappings(body, "details", "causes")] or [body["message"]]
    except (ValueError, TypeError, KeyError):
        return None
    return ClusterError(Cause.EVICTION_REFUSED, "; ".join(causes), retry_after=_EVICTION_PAUSE)


def _in_plain_words(message: str) -> str:
    for pattern, replacement in _PLAIN_WORDS:
        message = pattern.sub(replacement, message)
    return message


def _status_causes(body: Json) -> list[StatusCause]:
    status_causes = [
        StatusCause(Fault.DUPLICATE_KEY, field, keys=tuple(re.findall(r'(\w+)=(?:"(?:[^"\\]|\\.)*"|[^,]*)', keys)))
        for field, keys in _DUPLICATE_KEY.findall(body["message"])
    ]
    for cause in mappings(body, "details", "causes"):
        message = str(cause.get("message"))
        worded = (fault for pattern, fault in _FAULT_BY_MESSAGE if pattern.search(message))
        fault = _FAULT_BY_REASON.get(str(cause.get("reason"))) or next(worded, Fault.OTHER)
        owner = _CONFLICT.search(message) if fault is Fault.CONFLICT else None
        status_causes.append(
            StatusCause(fault, str(cause.get("field") or ""), owner[1] if owner else "", bool(owner and owner[2]))
        )
    return status_causes


def _cause_of(status: int, body: Json) -> Cause:
    for pattern, statuses, cause in _BY_MESSAGE:
        if (not statuses or status in statuses) and pattern.search(body["message"]):
            return cause
    if status == 404:
        return _cause_of_not_found(body)
    if status == 409:
        return Cause.ALREADY_EXISTS if body.get("reason") == "AlreadyExists" else Cause.STALE
    if status == 422:
        # Only the reason counts, not the user's own values, which are quoted before it and in a diff below it.
        lines = (str(cause.get("message")).partition("\n")[0] for cause in mappings(body, "details", "causes"))
        reasons = (line.rpartition('": ')[2] for line in lines)
        return Cause.IMMUTABLE if any(map(_IMMUTABLE.search, reasons)) else Cause.INVALID
    if status == 408 or (status >= 500 and status != 501):
        return Cause.UNAVAILABLE
    by_status = {401: Cause.UNAUTHENTICATED, 403: Cause.FORBIDDEN, 410: Cause.STALE, 429: Cause.THROTTLED}
    return by_status.get(status, Cause.INVALID)


def _cause_of_not_found(body: Json) -> Cause:
    if dig(body, "details", "kind") == "namespaces":
        return Cause.NAMESPACE_MISSING
    return Cause.NOT_FOUND if dig(body, "details", "name") else Cause.KIND_NOT_SERVED


def from_transport_error(error: Exception, server: str, *, ca_hint: str) -> ClusterError:
    chain = list(_chain(error))
    innermost = chain[-1]
    detail = getattr(innermost, "strerror", None) or str(innermost) or type(innermost).__name__
    if any(isinstance(link, ssl.CertificateError) or type(link).__name__ == "CertificateError" for link in chain):
        reason = getattr(innermost, "verify_message", detail)
        return ClusterError(Cause.UNTRUSTED, f"the certificate of {server} is not trusted: {reason}; {ca_hint}")
    if isinstance(innermost, ssl.SSLError) and re.search("CERTIFICATE|UNKNOWN_CA|VERSION", innermost.reason or ""):
        return ClusterError(Cause.UNTRUSTED, f"the TLS handshake with {server} failed: {innermost.reason}")
    if re.search(r"Tunnel connection failed: 40[37]", detail):
        return ClusterError(Cause.DENIED, f"the proxy refuses to connect to {server}: {detail}")
    if isinstance(error, urllib3.exceptions.ProxyError):
        # urllib3 also blames the proxy for a tunnel that broke after the request was sent.
        sent = not isinstance(innermost, (ConnectionRefusedError, socket.gaierror))
        cause = Cause.NO_REPLY if sent else Cause.UNREACHABLE
        return ClusterError(cause, f"cannot reach {server} through the proxy: {detail}")
    if isinstance(error, urllib3.exceptions.ConnectTimeoutError):
        return ClusterError(Cause.UNREACHABLE, f"cannot connect to {server}: {detail}")
    return ClusterError(Cause.NO_REPLY, f"no reply from {server}: {detail}")


def _chain(error: Any) -> Iterator[BaseException]:
    """Yield the error and its causes, which urllib3 nests in arguments as often as in `__context__`."""
    for _depth in range(10):
        yield error
        wrapped = next((argument for argument in error.args if isinstance(argument, BaseException)), None)
        if wrapped is None and isinstance(error, urllib3.exceptions.HTTPError):
            wrapped = error.__cause__ or error.__context__
        if wrapped is None:
            return
        error = wrapped
