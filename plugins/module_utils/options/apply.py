"""The options of `apply`, and the checks that run on the controller before the task starts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..common.checksums import CHECKSUM_FORM, is_checksum, normal_checksum
from ..common.errors import InputError, raise_faults
from ..common.objects import Json
from ..common.redaction import printable_url
from ..common.text import is_url
from ..transforms.ignored_paths import covers
from .connection import COMMON_SPEC, CONCURRENCY_SPEC, RETRY_SPEC, WAIT_TIMEOUT_SPEC, common_faults
from .helm import HELM_SPEC, helm_faults, normalise_helm
from .readiness import READINESS_SPEC, readiness_faults
from .selectors import DNS_LABEL, is_dns_name
from .transforms import normalise_transforms, transform_faults
from .validation import validate_arguments

MANIFEST_OPTIONS = ("src", "template", "definition", "kustomize")
INPUT_OPTIONS = (*MANIFEST_OPTIONS, "helm")
DEFAULT_FIELD_MANAGER = "slipway"
_DELIMITERS = ("variable_start_string", "variable_end_string", "comment_start_string", "comment_end_string")
_MAX_ORIGIN_LENGTH = 1000
_MATCHER = {"kind": {"type": "str"}, "name": {"type": "str"}, "namespace": {"type": "str"}}

# Every option here is an add-on's too. One that the engine must read also needs a field in plan/policy.py.
APPLY_SPEC: Json = {
    **COMMON_SPEC,
    **READINESS_SPEC,
    "src": {"type": "raw"},
    "remote_src": {"type": "bool", "default": False},
    "cache": {"type": "str"},
    "template": {"type": "raw"},
    "definition": {"type": "raw", "aliases": ["resource_definition", "inline"]},
    "kustomize": {"type": "raw"},
    "kustomize_helm": {"type": "bool", "default": False},
    "helm": {"type": "dict", "options": HELM_SPEC},
    "patches": {
        "type": "list",
        "elements": "dict",
        "options": {
            **_MATCHER,
            "label_selectors": {"type": "list", "elements": "str"},
            "merge": {"type": "dict"},
            "json_patch": {"type": "list", "elements": "dict"},
            "drop": {"type": "bool", "default": False},
            "optional": {"type": "bool", "default": False},
        },
    },
    "images": {
        "type": "list",
        "elements": "dict",
        "options": {
            "name": {"type": "str", "required": True},
            "new_name": {"type": "str"},
            # As `str`, an unquoted 1.10 would become "1.1".
            "new_tag": {"type": "raw"},
            "digest": {"type": "str"},
        },
    },
    "registries": {"type": "dict"},
    "labels": {"type": "dict"},
    "restart_on_change": {"type": "bool", "default": False},
    "namespace": {"type": "str"},
    "create_namespace": {"type": "bool", "default": False},
    "state": {"type": "str", "default": "present", "choices": ["present", "created", "absent"]},
    "field_manager": {"type": "str", "default": DEFAULT_FIELD_MANAGER},
    "adopt": {"type": "str", "default": "auto", "choices": ["auto", "always", "never"]},
    "on_conflict": {"type": "str", "default": "force", "choices": ["force", "fail", "keep"]},
    "ignore_fields": {
        "type": "list",
        "elements": "dict",
        "options": {**_MATCHER, "paths": {"type": "list", "elements": "str", "required": True}},
    },
    "recreate": {"type": "bool", "default": False},
    "rollback": {"type": "bool", "default": False},
    "bundle": {"type": "str"},
    "bundle_namespace": {"type": "str", "default": "kube-system"},
    "origin": {"type": "str"},
    "prune": {"type": "bool", "default": False},
    "allow_data_loss": {"type": "bool", "default": False},
    "wait": {"type": "bool", "default": False},
    **WAIT_TIMEOUT_SPEC,
    "min_ready_seconds": {"type": "float"},
    "wait_exclude": {"type": "list", "elements": "dict", "options": _MATCHER},
    **RETRY_SPEC,
    **CONCURRENCY_SPEC,
}

_IDENTIFYING_FIELDS = (("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace"))


def check_apply(arguments: Json) -> Json:
    options = validate_arguments(APPLY_SPEC, arguments)
    normalise_apply(options, {})
    raise_faults(list(apply_faults(options)))
    # A variable that evaluates to null must not widen a deletion to the whole bundle.
    nulls = sorted(arguments.keys() & {*INPUT_OPTIONS, *APPLY_SPEC["definition"]["aliases"]})
    if nulls and not has_input(options):
        raise InputError(f"`{nulls[0]}` is null; to delete the whole bundle, leave it out")
    return options


def normalise_apply(options: Json, defaults: Json) -> None:
    """Bring the options that have several forms into one form, in place. `defaults` are those of the add-ons."""
    # Ansible's own `list` type would split a lone path at its commas.
    for name in ("src", "template", "kustomize"):
        if options[name] is not None and not isinstance(options[name], list):
            options[name] = [options[name]]
    if options["src"]:
        options["src"] = [
            {**each, "checksum": normal_checksum(each.get("checksum"))} if isinstance(each, dict) else each
            for each in options["src"]
        ]
    normalise_helm(options)
    normalise_transforms(options, defaults)


def has_input(options: Json) -> bool:
    return any(options[name] is not None for name in INPUT_OPTIONS)


def apply_faults(options: Json) -> Iterator[str]:
    yield from common_faults(options)
    yield from readiness_faults(options)
    yield from _input_faults(options)
    yield from helm_faults(options)
    for name in ("namespace", "bundle_namespace"):
        if options[name] is not None and not DNS_LABEL.fullmatch(options[name]):
            yield f"`{name}` {options[name]!r} is not a valid name: use up to 63 lower-case letters, digits and -"
    if options["bundle"] is not None and not is_dns_name(options["bundle"], 63):
        yield f"{options['bundle']!r} is not a valid bundle name: use up to 63 lower-case letters, digits, - and ."
    if options["prune"] and not options["bundle"]:
        yield "`prune` needs `bundle`, whose record says what there is to prune"
    if len(options["origin"] or "") > _MAX_ORIGIN_LENGTH:
        yield f"`origin` must be at most {_MAX_ORIGIN_LENGTH:,} characters long"
    yield from field_manager_faults(options)
    for rule in options["ignore_fields"] or ():
        for path in rule["paths"]:
            if not path.startswith("/"):
                yield f"`ignore_fields` path {path!r} is not a JSON pointer such as /spec/replicas"
            elif any(covers(path, *field) for field in _IDENTIFYING_FIELDS):
                yield f"`ignore_fields` path {path!r} would ignore what identifies the object"
    yield from transform_faults(options)


def field_manager_faults(options: Json) -> Iterator[str]:
    if not (0 < len(options["field_manager"].encode()) <= 128 and options["field_manager"].isprintable()):
        yield "`field_manager` must be 1 to 128 printable characters"


def _input_faults(options: Json) -> Iterator[str]:
    needs_input = not (options["state"] == "absent" and options["bundle"]) and not options.get("patch_existing")
    if needs_input and not has_input(options):
        yield "give at least one of `src`, `template`, `definition`, `kustomize` and `helm`"
    if options["definition"] is not None and not isinstance(options["definition"], (str, dict, list)):
        yield "`definition` must be a mapping, a list or YAML text"
    for name in ("src", "template", "kustomize"):
        for item in options[name] or ():
            if name == "src" and isinstance(item, dict):
                if not _is_download(item):
                    yield "a mapping in `src` takes an http or https `url`, and optionally a `checksum`"
                elif item["checksum"] is not None and not is_checksum(str(item["checksum"])):
                    yield f"{printable_url(item['url'])}: the checksum must be {CHECKSUM_FORM}"
            elif name == "template" and isinstance(item, dict):
                yield from _template_faults(item)
            elif not isinstance(item, str) or not item or "\0" in item:
                yield f"each `{name}` must be a path that is not empty"
            elif "\n" in item:
                yield f"`{name}` takes paths; give the text of a manifest as `definition`"


def _template_faults(item: Json) -> Iterator[str]:
    if not item.get("path"):
        yield "a mapping in `template` needs a `path`"
    for key, value in item.items():
        if key not in ("path", *_DELIMITERS):
            advice = f"a first line such as `#jinja2: {key}:...` in the template sets Jinja's other options"
            yield f"a mapping in `template` does not take {key!r}; {advice}"
        elif not isinstance(value, str) or not value or not value.isprintable():
            yield f"`{key}` in `template` must be one line of text"


def _is_download(item: dict[str, Any]) -> bool:
    url, checksum = item.get("url"), item.get("checksum") or ""
    return item.keys() <= {"url", "checksum"} and isinstance(url, str) and is_url(url) and isinstance(checksum, str)
