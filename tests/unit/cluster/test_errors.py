"""The table under "Retries" in docs/retries.md."""

import json
import ssl

import pytest
import urllib3

from ansible_collections.slipway.k8s.plugins.module_utils.cluster.errors import (
    Cause,
    from_response,
    from_transport_error,
)
from ansible_collections.slipway.k8s.plugins.module_utils.common.status_causes import Fault, StatusCause

DENIED = 'admission webhook "check.example.org" denied the request: '
NOT_SYNCED = "with binding 'b' denied request: failed to configure binding: kind not yet synced to use for admission"
RETRIED = [
    (403, f"pods \"web\" is forbidden: policy 'p' {NOT_SYNCED}", Cause.PREREQUISITE_MISSING),
    (422, f"ValidatingAdmissionPolicy 'p' {NOT_SYNCED}", Cause.PREREQUISITE_MISSING),
    (503, "the server is currently unable to handle the request", Cause.UNAVAILABLE),
    (500, "etcdserver: leader changed", Cause.UNAVAILABLE),
    (429, "Too many requests, please try again later.", Cause.THROTTLED),
    (500, 'Internal error occurred: failed calling webhook "check.example.org": EOF', Cause.WEBHOOK_DOWN),
    (409, 'Operation cannot be fulfilled on pods "web": the object has been modified', Cause.STALE),
    (404, "the server could not find the requested resource", Cause.KIND_NOT_SERVED),
    (403, "unable to create new content in namespace shop because it is being terminated", Cause.NAMESPACE_TERMINATING),
    (403, 'pods "web" is forbidden: error looking up service account shop/web', Cause.PREREQUISITE_MISSING),
    (409, 'object is being deleted: pods "web" already exists', Cause.BEING_DELETED),
]
FINAL = [
    (403, "policy 'p' with binding 'b' denied request: failed calling webhook", Cause.DENIED),
    (401, "Unauthorized", Cause.UNAUTHENTICATED),
    (403, 'pods is forbidden: User "ada" cannot create resource "pods"', Cause.FORBIDDEN),
    (503, DENIED + "try later", Cause.DENIED),
    (400, DENIED + "failed calling webhook", Cause.DENIED),
    (422, "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no", Cause.DENIED),
    (409, 'Apply failed with 1 conflict: conflict with "helm": .spec.replicas', Cause.FIELD_CONFLICT),
    (500, "failed to create typed patch object (shop/web): .spec.replica: field not declared in schema", Cause.INVALID),
    (500, "etcdserver: request is too large", Cause.INVALID),
]


def refusal(status, message, **details):
    return from_response(status, json.dumps({"kind": "Status", "message": message, "details": details}).encode())


def invalid(message, reason="FieldValueInvalid"):
    return refusal(422, f"spec.x: {message}", causes=[{"reason": reason, "message": message, "field": "spec.x"}])


@pytest.mark.parametrize(("status", "message", "cause"), [*RETRIED, *FINAL])
def test_a_refusal_has_a_cause_that_says_whether_to_retry(status, message, cause):
    error = refusal(status, message)
    assert (error.cause, error.transient, str(error)) == (cause, (status, message, cause) in RETRIED, message)


def test_a_404_tells_the_namespace_from_the_object():
    assert refusal(404, 'namespaces "a" not found', kind="namespaces", name="a").cause is Cause.NAMESPACE_MISSING
    assert refusal(404, 'pods "a" not found', kind="pods", name="a").cause is Cause.NOT_FOUND


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ('Invalid value: "a": field is immutable', Cause.IMMUTABLE),
        ("Forbidden: updates to statefulset spec for fields other than 'replicas' are forbidden", Cause.IMMUTABLE),
        ('Invalid value: "a": field cannot be set once created', Cause.IMMUTABLE),
        ("Invalid value: null: field cannot be cleared once set", Cause.IMMUTABLE),
        ('Invalid value: "immutable": must be a number', Cause.INVALID),
    ],
)
def test_only_the_servers_own_words_make_a_field_immutable(message, cause):
    assert invalid(message).cause is cause


@pytest.mark.parametrize(
    ("reason", "message", "fault"),
    [
        ("FieldValueRequired", "Required value", Fault.REQUIRED),
        ("FieldValueForbidden", "Forbidden: may not specify more than 1 handler type", Fault.EXCLUDED),
        ("FieldValueInvalid", 'Invalid value: "": may not be specified when `value` is not empty', Fault.EXCLUDED),
        ("FieldValueDuplicate", 'Duplicate value: "web"', Fault.DUPLICATE_VALUE),
        ("FieldValueInvalid", "Invalid value: 30080: provided port is already allocated", Fault.ALLOCATED),
        ("FieldValueTypeInvalid", 'Invalid value: "null": spec.x in body must be of type string: "null"', Fault.NULL),
        ("FieldValueInvalid", "Invalid value: -1: must be greater than or equal to 0", Fault.OTHER),
    ],
)
def test_each_faulty_field_is_a_complaint(reason, message, fault):
    assert list(invalid(message, reason).status_causes) == [StatusCause(fault, "spec.x")]


@pytest.mark.parametrize("way", ["", ' with subresource "scale"'])
def test_a_conflict_names_the_owner(way):
    cause = {"reason": "FieldManagerConflict", "message": f'conflict with "hpa"{way} using apps/v1', "field": ".spec.x"}
    error = refusal(409, "Apply failed with 1 conflict", causes=[cause])
    assert list(error.status_causes) == [StatusCause(Fault.CONFLICT, ".spec.x", "hpa", bool(way))]


def test_a_duplicate_key_names_the_list_and_its_keys():
    error = refusal(
        500, 'failed to create typed patch object: .spec.ports: duplicate entries for key [port=53,protocol="a,b=c"]'
    )
    assert list(error.status_causes) == [StatusCause(Fault.DUPLICATE_KEY, "ports", keys=("port", "protocol"))]


def test_a_load_balancers_page_is_reduced_to_its_status():
    error = from_response(502, b"<html>\xff Bad Gateway</html>")
    assert (str(error), error.transient, error.outcome_unknown) == ("HTTP 502", True, True)


@pytest.mark.parametrize(("header", "seconds"), [("7", 7), (None, 0), ("soon", 0)])
def test_retry_after_is_read(header, seconds):
    assert from_response(429, b"", header).retry_after == seconds


@pytest.mark.parametrize(
    ("error", "cause", "transient", "outcome_unknown"),
    [
        (urllib3.exceptions.NewConnectionError(None, "refused"), Cause.UNREACHABLE, True, False),
        (urllib3.exceptions.ProtocolError("aborted", ConnectionResetError(104, "reset")), Cause.NO_REPLY, True, True),
        (urllib3.exceptions.SSLError(ssl.SSLCertVerificationError(1, "self-signed")), Cause.UNTRUSTED, False, False),
    ],
)
def test_a_broken_connection_says_whether_the_request_may_have_arrived(error, cause, transient, outcome_unknown):
    found = from_transport_error(error, "the server", ca_hint="set the CA")
    assert (found.cause, found.transient, found.outcome_unknown) == (cause, transient, outcome_unknown)
