"""Turn a task's arguments into options, by its spec. Each module's `check_` function starts here."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..common.errors import InputError, raise_faults
from ..common.objects import Json
from ..common.redaction import distinctive, redact
from ..common.text import did_you_mean
from ..manifests.check import type_name
from .connection import CLUSTER_SPEC, empty_location_faults, over_defaults
from .helm import HELM_SPEC
from .kubernetes_core import APPLY_ADVICE, STATE_ADVICE

# With the aliases.
CONNECTION_KEYS = {"cluster", *(key for name, each in CLUSTER_SPEC.items() for key in (name, *each.get("aliases", ())))}
# They name nothing, and may well be all digits.
_FREE_TEXT = ("api_key", "password", "wait_for")


def validated(spec: Json, arguments: Json, *, fallback: Json | None = None, **rules: Any) -> Json:
    """Return every option of the spec: as it is given, or else from `fallback`, or else its default."""
    given = canonical(spec, arguments)
    given = over_defaults({**without_connection(given), **connection_in(given)}, fallback or {})
    if "helm" in given:
        given["helm"] = _canonical_helm(given["helm"])
    raise_faults(list(_unquoted_text_faults(spec, given)) or list(empty_location_faults(given)))
    # Ansible would copy and scan these, which for a large definition takes longer than applying it.
    bulky = {key: given.pop(key) for key in list(given) if spec[key]["type"] == "raw"}
    validator = ArgumentSpecValidator(spec, **rules)
    outcome = validator.validate({key: value for key, value in given.items() if value is not None})
    secrets = distinctive(outcome._no_log_values)
    raise_faults([redact(_without_quoted_values(message), secrets) for message in outcome.error_messages])
    return {**outcome.validated_parameters, **bulky}


def canonical(spec: Json, arguments: Json) -> Json:
    """Return the arguments that are set, under their options' own names."""
    names = {alias: name for name, option in spec.items() for alias in (name, *option.get("aliases", ()))}
    names.pop("controller_input", None)
    advice = APPLY_ADVICE if "definition" in spec else {}
    hints = {
        key: f": {advice[key]}" if key in advice else did_you_mean(key, names) for key in arguments if key not in names
    }
    raise_faults([f"unknown option {key!r}{hint}" for key, hint in hints.items()])
    if advice and str(arguments.get("state")) in STATE_ADVICE:
        raise InputError(f"`state: {arguments['state']}`: {STATE_ADVICE[arguments['state']]}")
    given: Json = {}
    for key, value in arguments.items():
        if value is None:
            continue
        if names[key] in given:
            raise InputError(f"`{names[key]}` is given twice, once under an alias")
        given[names[key]] = value
    return given


def connection_in(arguments: Json) -> Json:
    """Return the connection options that are set, under their own names. One by itself wins over that in `cluster`."""
    cluster = arguments.get("cluster")
    if not isinstance(cluster, (dict, type(None))):
        raise InputError("`cluster` must be a mapping of connection options")
    separate = {key: value for key, value in arguments.items() if key in CONNECTION_KEYS - {"cluster"}}
    return {**canonical(CLUSTER_SPEC, cluster or {}), **canonical(CLUSTER_SPEC, separate)}


def without_connection(arguments: Json) -> Json:
    return {key: value for key, value in arguments.items() if key not in CONNECTION_KEYS}


def _canonical_helm(given: Any) -> Json:
    if not isinstance(given, dict):
        raise InputError("`helm` must be a mapping, with at least `chart`")
    try:
        return canonical(HELM_SPEC, given)
    except InputError as error:
        raise InputError(f"`helm`: {error}") from None


def _without_quoted_values(message: str) -> str:
    """Ansible quotes a mapping or list that it cannot convert, and that may be a misplaced Secret."""
    return re.sub(r"""['"][{[].*[}\]]['"]""", "(a structure)", message)


def _unquoted_text_faults(spec: Json, given: Json, place: str = "") -> Iterator[str]:
    """Yield a fault for each option, at any depth, that takes text where YAML has read a number or a boolean.

    Ansible would turn the value into text again, but not into the text that was written: 0123 becomes "83".
    """
    for name, option in spec.items():
        value = given.get(name)
        is_text = option.get("elements", option["type"]) == "str" and name not in _FREE_TEXT
        for index, item in enumerate(value if isinstance(value, list) else [value]):
            path = f"{place}{name}[{index}]" if isinstance(value, list) else f"{place}{name}"
            if isinstance(item, dict):
                yield from _unquoted_text_faults(option.get("options", {}), item, f"{path}.")
            elif is_text and isinstance(item, (int, float)):
                examples = "no as false" if isinstance(item, bool) else "0123 as 83 and 1.10 as 1.1"
                advice = f"quote it, since YAML reads {examples}, or use `| string`"
                yield f"`{path}` must be text, not {type_name(item)}; {advice}"
