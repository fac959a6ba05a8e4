"""Check a task's arguments on the controller, against the same spec that the modules declare."""

from __future__ import annotations

import datetime
import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..module_utils.common.errors import InputError, raise_faults
from ..module_utils.common.limits import MAX_DEPTH, too_deep
from ..module_utils.common.objects import Json
from ..module_utils.common.redaction import distinctive, redact
from ..module_utils.common.text import did_you_mean
from ..module_utils.options.addons import ADDON_SPEC, ADDONS_SPEC, graph_faults
from ..module_utils.options.apply import (
    APPLY_SPEC,
    INPUT_OPTIONS,
    apply_faults,
    concurrency_faults,
    has_input,
    normalise_inputs,
)
from ..module_utils.options.bundle_info import BUNDLE_INFO_SPEC, bundle_info_faults
from ..module_utils.options.connection import (
    CLUSTER_SPEC,
    LOCATION_OPTIONS,
    common_faults,
    empty_location_faults,
    over_defaults,
)
from ..module_utils.options.delete import DELETE_SPEC, delete_faults
from ..module_utils.options.drain import DRAIN_SPEC, drain_faults
from ..module_utils.options.helm import HELM_SPEC
from ..module_utils.options.info import INFO_SPEC, info_faults
from ..module_utils.options.kubernetes_core import APPLY_ADVICE, STATE_ADVICE
from ..module_utils.options.patch import PATCH_REQUIRES_ONE_OF, PATCH_SPEC, patch_faults
from ..module_utils.options.pods import (
    COPY_SPEC,
    EXEC_SPEC,
    LOGS_SPEC,
    arguments_of,
    copy_faults,
    exec_faults,
    logs_faults,
    mode_of,
)
from ..module_utils.options.render import RENDER_SPEC, capability_faults
from ..module_utils.options.selection import normalise_target, null_faults
from ..module_utils.options.text_options import unquoted_text_faults
from ..module_utils.options.transforms import normalise_transforms, transform_faults
from ..module_utils.options.wait import WAIT_SPEC, wait_faults
from ..module_utils.transforms.misspelt_rules import RULE_OPTIONS

# With the aliases.
CONNECTION_KEYS = {"cluster", *(key for name, each in CLUSTER_SPEC.items() for key in (name, *each.get("aliases", ())))}


def plain(value: Any, depth: int = 0) -> Any:
    """Ansible's tagged, lazy and encrypted values as built-in types, which no templating can touch again."""
    if depth > MAX_DEPTH:
        raise too_deep("the task's arguments")
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, Mapping):
        return {_key(plain(key)): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, datetime.date):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, bytes):
        return bytes.decode(value, "utf-8", "surrogateescape")
    # Before 2.19, the methods of unsafe text return unsafe text.
    return str.encode(str(value), "utf-8", "surrogatepass").decode("utf-8", "surrogatepass")


def connection_in(arguments: Json) -> Json:
    """Return the connection options that are set, under their own names. One by itself wins over that in `cluster`."""
    cluster = arguments.get("cluster")
    if not isinstance(cluster, (dict, type(None))):
        raise InputError("`cluster` must be a mapping of connection options")
    separate = {key: value for key, value in arguments.items() if key in CONNECTION_KEYS - {"cluster"}}
    return {**_canonical(CLUSTER_SPEC, cluster or {}), **_canonical(CLUSTER_SPEC, separate)}


def without_connection(arguments: Json) -> Json:
    return {key: value for key, value in arguments.items() if key not in CONNECTION_KEYS}


def check_apply(arguments: Json) -> Json:
    options = _validated(APPLY_SPEC, arguments)
    normalise_inputs(options)
    normalise_transforms(options, {})
    raise_faults([*apply_faults(options), *transform_faults(options)])
    # A variable that came out as null must not widen a deletion to the whole bundle.
    nulls = sorted(arguments.keys() & {*INPUT_OPTIONS, *APPLY_SPEC["definition"]["aliases"]})
    if nulls and not has_input(options):
        raise InputError(f"`{nulls[0]}` is null; to delete the whole bundle, leave it out")
    return options


def check_render(arguments: Json) -> Json:
    """With the defaults of an `apply` for all else."""
    given = _canonical(RENDER_SPEC, arguments)
    defaults = {"namespace": "default", "bundle": "release-name"}
    options = _validated({**APPLY_SPEC, **RENDER_SPEC}, given, fallback=defaults)
    normalise_inputs(options)
    normalise_transforms(options, {})
    raise_faults([*apply_faults(options), *transform_faults(options), *capability_faults(options)])
    return options


def check_bundle_info(arguments: Json) -> Json:
    options = _validated(BUNDLE_INFO_SPEC, arguments)
    raise_faults(list(bundle_info_faults(options)))
    return options


def check_patch(arguments: Json) -> Json:
    options = _validated(PATCH_SPEC, arguments, required_one_of=PATCH_REQUIRES_ONE_OF)
    normalise_target(options)
    raise_faults(list(patch_faults(options)))
    return options


def check_delete(arguments: Json) -> Json:
    options = _validated(DELETE_SPEC, arguments)
    normalise_target(options)
    # `all` excuses a missing name or selector, but a missing kind would mean Pods.
    given = {key: value for key, value in arguments.items() if key == "kind" or not options["all"]}
    raise_faults(list(null_faults(given)) or list(delete_faults(options)))
    return options


def check_drain(arguments: Json) -> Json:
    options = _validated(DRAIN_SPEC, arguments)
    raise_faults(list(null_faults(arguments)) or list(drain_faults(options)))
    return options


def check_exec(arguments: Json) -> Json:
    options = _validated(EXEC_SPEC, arguments)
    raise_faults(list(null_faults(arguments)) or list(exec_faults(options)))
    return {**options, "command": arguments_of(options["command"])}


def check_copy(arguments: Json) -> Json:
    options = _validated(COPY_SPEC, arguments)
    raise_faults(list(null_faults(arguments)) or list(copy_faults(options)))
    return {**options, "mode": mode_of(options["mode"])}


def check_logs(arguments: Json) -> Json:
    options = _validated(LOGS_SPEC, arguments)
    raise_faults(list(null_faults(arguments)) or list(logs_faults(options)))
    return options


def check_info(arguments: Json) -> Json:
    options = _validated(INFO_SPEC, arguments)
    raise_faults([*null_faults(arguments), *info_faults(options)])
    return options


def check_wait(arguments: Json) -> Json:
    options = _validated(WAIT_SPEC, arguments)
    raise_faults(list(wait_faults(options)))
    return options


def check_addons(arguments: Json, own_spec: Json | None = None) -> Json:
    options = _validated({**ADDONS_SPEC, **(own_spec or {})}, arguments)
    given = options["addons"]
    if not isinstance(given, list) or not all(isinstance(addon, dict) for addon in given):
        raise InputError("the add-ons must be a list of mappings")
    raise_faults([*common_faults(options), *concurrency_faults(options)])
    faults: list[str] = []
    cluster = arguments.get("cluster") or {}
    options["defaults"] = _collecting(faults, "the add-ons' defaults", _check_defaults, options["defaults"], cluster)
    raise_faults(faults)
    options["addons"] = [
        _collecting(faults, f"add-on {addon.get('name') or f'number {number}'}", _check_addon, addon, options)
        for number, addon in enumerate(given, 1)
    ]
    raise_faults(faults)
    raise_faults(list(graph_faults(options)))
    return options


def _check_defaults(given: Json, cluster: Json) -> Json:
    """Return the defaults with their connection spread out. They may not lead away from the task's `cluster`."""
    _validated(ADDON_SPEC, given, fallback={"name": "defaults"})
    defaults = _canonical(ADDON_SPEC, given)
    connection = connection_in(defaults)
    ours, tasks = ({key: each[key] for key in LOCATION_OPTIONS if each.get(key)} for each in (connection, cluster))
    if over_defaults(ours, tasks) != over_defaults(tasks, ours):
        clash = f"their `{'`, `'.join(ours)}` and the connection's `{'`, `'.join(tasks)}` may name different clusters"
        raise InputError(f"{clash}; name the cluster in the connection alone, or on each add-on that has another")
    return {**without_connection(defaults), **{key: value for key, value in connection.items() if value != ""}}


def _check_addon(given: Json, task: Json) -> Json:
    inherited = {key: task[key] for key in (*CLUSTER_SPEC, "concurrency", "cache")}
    addon = _validated(ADDON_SPEC, given, fallback={**inherited, **task["defaults"]})
    addon["bundle"] = addon["bundle"] or addon["name"]
    addon["shared_rules"] = [name for name in RULE_OPTIONS if given.get(name) is None]
    if task["state"] == "absent":
        addon["state"] = "absent"
    normalise_inputs(addon)
    normalise_transforms(addon, task["defaults"])
    faults = [*apply_faults(addon), *transform_faults(addon)] if addon["enabled"] else []
    for key, check in (("patch_existing", _check_addon_patch), ("wait_for", _check_gate)):
        addon[key] = [
            _collecting(faults, f"{key}[{index}]", check, each, addon) for index, each in enumerate(addon[key])
        ]
    raise_faults(faults)
    return addon


def _check_gate(given: Json, addon: Json) -> Json:
    return _with_rules_of(addon, check_wait(_within_addon(WAIT_SPEC, given, addon, "wait_timeout")))


def _check_addon_patch(given: Json, addon: Json) -> Json:
    options = check_patch(_within_addon(PATCH_SPEC, given, addon, "wait_timeout", "retry_timeout", "concurrency"))
    if options["restart"]:
        raise InputError("`restart` would roll the workload on every run; use the add-on's `restart_on_change`")
    return _with_rules_of(addon, options)


def _with_rules_of(addon: Json, options: Json) -> Json:
    return {**options, "readiness": [*(options["readiness"] or ()), *(addon["readiness"] or ())]}


def _within_addon(spec: Json, given: Json, addon: Json, *inherited: str) -> Json:
    own_connection = sorted(_canonical(spec, given).keys() & CONNECTION_KEYS)
    if own_connection:
        raise InputError(f"`{own_connection[0]}` belongs on the add-on, whose connection its gates and patches use")
    namespace = None if given.get("all_namespaces") else addon["namespace"]
    return {"namespace": namespace, **{key: addon[key] for key in inherited}, **given}


def _collecting(faults: list[str], place: str, check: Callable[[Json, Json], Json], given: Json, parent: Json) -> Json:
    try:
        return check(given, parent)
    except InputError as error:
        faults.extend(f"{place}: {line}" for line in str(error).split("\n"))
        return {}


def _validated(spec: Json, arguments: Json, *, fallback: Json | None = None, **rules: Any) -> Json:
    given = _canonical(spec, arguments)
    given = over_defaults({**without_connection(given), **connection_in(given)}, fallback or {})
    if "helm" in given:
        given["helm"] = _canonical_helm(given["helm"])
    raise_faults(list(unquoted_text_faults(spec, given)) or list(empty_location_faults(given)))
    # Ansible would copy and scan these, which for a large definition takes longer than applying it.
    bulky = {key: given.pop(key) for key in list(given) if spec[key]["type"] == "raw"}
    validator = ArgumentSpecValidator(spec, **rules)
    outcome = validator.validate({key: value for key, value in given.items() if value is not None})
    secrets = distinctive(outcome._no_log_values)
    raise_faults([redact(_without_quoted_values(message), secrets) for message in outcome.error_messages])
    return {**outcome.validated_parameters, **bulky}


def _canonical(spec: Json, arguments: Json) -> Json:
    """The arguments that are set, under their options' own names."""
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
    for key in _set_keys(arguments):
        if names[key] in given:
            raise InputError(f"`{names[key]}` is given twice, once under an alias")
        given[names[key]] = arguments[key]
    return given


def _canonical_helm(given: Any) -> Json:
    if not isinstance(given, dict):
        raise InputError("`helm` must be a mapping, with at least `chart`")
    try:
        return _canonical(HELM_SPEC, given)
    except InputError as error:
        raise InputError(f"`helm`: {error}") from None


def _set_keys(arguments: Json) -> Iterable[str]:
    return (key for key, value in arguments.items() if value is not None)


def _without_quoted_values(message: str) -> str:
    """Ansible quotes a mapping or list that it cannot convert, and that may be a misplaced Secret."""
    return re.sub(r"""['"][{[].*[}\]]['"]""", "(a structure)", message)


def _key(key: Any) -> str:
    return str(key).lower() if isinstance(key, bool) else str(key)
