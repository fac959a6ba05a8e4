"""Turn a task's arguments into options, by its spec. Each module's `check_` function starts here."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..common.errors import InputError, raise_faults
from ..common.objects import Json
from ..common.redaction import distinctive, redact
from ..common.text import did_you_mean, some
from ..manifests.check import type_name
from .connection import CLUSTER_SPEC, empty_location_faults, over_defaults
from .helm import HELM_SPEC

# The names of the connection options, and their aliases.
CONNECTION_KEYS = {"cluster", *(key for name, each in CLUSTER_SPEC.items() for key in (name, *each.get("aliases", ())))}
# These options are not names, so a number is accepted for them.
_FREE_TEXT = ("api_key", "password", "wait_for")

_IN_THE_MANIFEST = "it goes in `definition`; to select objects by it, use `slipway.k8s.patch`, `info` or `delete`"
# What to do instead of each option and state that only kubernetes.core's `k8s` has.
_APPLY_ADVICE = {
    **dict.fromkeys(("kind", "name", "api_version", "api", "version"), _IN_THE_MANIFEST),
    "append_hash": "`restart_on_change` rolls a workload when its ConfigMap or Secret changes",
    "apply": "it is always on; leave it out",
    "continue_on_error": "it is always on, and the task fails at the end; leave it out",
    "delete_all": "use `slipway.k8s.delete` with `all: true`",
    "delete_options": "deletion is always in the background, with a uid precondition; leave it out",
    "force": "`recreate: true` deletes and creates an object when an immutable field changes",
    "force_conflicts": "`on_conflict` is `force` by default; it may also be `fail` or `keep`",
    "generate_name": "put `metadata.generateName` in `definition`",
    "hidden_fields": "Secret values are always hidden; `ignore_fields` leaves a field as the cluster has it",
    "label_selectors": "select with `slipway.k8s.patch` or `delete`; `patches` can `drop` part of the input",
    "merge_type": "use `merge` or `json_patch` of `slipway.k8s.patch`",
    "server_side_apply": "it is always on; `field_manager` and `on_conflict` are options of their own",
    "validate": "the server always validates strictly; leave it out",
    "wait_condition": "it is `condition` of `slipway.k8s.wait`",
    "wait_sleep": "`wait` watches, so leave it out; it is `poll_interval` of `slipway.k8s.wait`",
}
# The same for the options of `k8s_info` and `k8s_scale`.
_SELECTION_ADVICE = {
    **dict.fromkeys(("wait", "wait_condition", "wait_sleep", "wait_timeout"), "wait with `slipway.k8s.wait`"),
    "replicas": "use `slipway.k8s.patch` with `merge: {spec: {replicas: N}}`",
}
_STATE_ADVICE = {"patched": "use `slipway.k8s.patch`, which never creates an object"}


def validate_arguments(spec: Json, arguments: Json, *, fallback: Json | None = None, **rules: Any) -> Json:
    """Return every option of the spec: as it is given, or else from `fallback`, or else its default."""
    given = resolve_aliases(spec, arguments)
    given = over_defaults({**without_connection(given), **connection_in(given)}, fallback or {})
    if given.get("helm") is not None:
        given["helm"] = _resolve_helm_aliases(given["helm"])
    raise_faults(list(_type_faults(spec, given)) or list(empty_location_faults(given)))
    # Ansible would copy and scan these, which for a large definition takes longer than applying it.
    bulky = {key: given.pop(key) for key in list(given) if spec[key]["type"] == "raw"}
    validator = ArgumentSpecValidator(spec, **rules)
    outcome = validator.validate({key: value for key, value in given.items() if value is not None})
    secrets = distinctive(outcome._no_log_values)
    raise_faults([redact(_without_quoted_values(message), secrets) for message in outcome.error_messages])
    return {**outcome.validated_parameters, **bulky}


def resolve_aliases(spec: Json, arguments: Json) -> Json:
    """Return the arguments that are not null, under their options' main names. Refuse unknown options."""
    names = {alias: name for name, option in spec.items() for alias in (name, *option.get("aliases", ()))}
    names.pop("controller_input", None)
    advice = _APPLY_ADVICE if "definition" in spec else _SELECTION_ADVICE if "all_namespaces" in spec else {}
    if "helm" in spec:
        # Only a task may have come from kubernetes.core, where `version` is the API's.
        misplaced = dict.fromkeys(HELM_SPEC, "it goes under `helm`")
        advice = {**advice, **misplaced} if "needs" in spec else {**misplaced, **advice}
    hints = {
        key: f": {advice[key]}" if key in advice else did_you_mean(key, names) for key in arguments if key not in names
    }
    raise_faults([f"unknown option {key!r}{hint}" for key, hint in hints.items()])
    if "definition" in spec and str(arguments.get("state")) in _STATE_ADVICE:
        raise InputError(f"`state: {arguments['state']}`: {_STATE_ADVICE[arguments['state']]}")
    given: Json = {}
    for key, value in arguments.items():
        if value is None:
            continue
        if names[key] in given:
            raise InputError(f"`{names[key]}` is given twice, once under an alias")
        given[names[key]] = value
    return given


def connection_in(arguments: Json) -> Json:
    """Return the connection options that are set. An option given by itself wins over the same one in `cluster`."""
    cluster = arguments.get("cluster")
    if not isinstance(cluster, (dict, type(None))):
        raise InputError("`cluster` must be a mapping of connection options")
    separate = {key: value for key, value in arguments.items() if key in CONNECTION_KEYS - {"cluster"}}
    return {**resolve_aliases(CLUSTER_SPEC, cluster or {}), **resolve_aliases(CLUSTER_SPEC, separate)}


def without_connection(arguments: Json) -> Json:
    return {key: value for key, value in arguments.items() if key not in CONNECTION_KEYS}


def _resolve_helm_aliases(given: Any) -> Json:
    if not isinstance(given, dict):
        raise InputError("`helm` must be a mapping, with at least `chart`")
    try:
        return resolve_aliases(HELM_SPEC, given)
    except InputError as error:
        raise InputError(f"`helm`: {error}") from None


def _without_quoted_values(message: str) -> str:
    """Hide a mapping or list that Ansible quotes in its message, since it may be a misplaced Secret."""
    return re.sub(r"""['"][{[].*[}\]]['"]""", "(a structure)", message)


def _type_faults(spec: Json, given: Json, place: str = "") -> Iterator[str]:
    """Yield a fault for each option, at any depth, that has a number or boolean for text, or a word for a mapping.

    Ansible would turn a number into text again, but not into the text that was written: 0123 becomes "83".
    """
    for name, option in spec.items():
        value = given.get(name)
        is_text = option.get("elements", option["type"]) == "str" and name not in _FREE_TEXT
        for index, item in enumerate(value if isinstance(value, list) else [value]):
            path = f"{place}{name}[{index}]" if isinstance(value, list) else f"{place}{name}"
            if isinstance(item, dict):
                yield from _type_faults(option.get("options", {}), item, f"{path}.")
            elif "options" in option and isinstance(item, str) and not {"=", "{"}.intersection(item):
                yield f"`{path}` must be a mapping, with keys such as {some(list(option['options']))}"
            elif is_text and isinstance(item, (int, float)):
                examples = "no as false" if isinstance(item, bool) else "0123 as 83 and 1.10 as 1.1"
                advice = f"quote it, since YAML reads {examples}, or use `| string`"
                yield f"`{path}` must be text, not {type_name(item)}; {advice}"
