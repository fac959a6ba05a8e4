"""The options of `addons`, which rolls out a list of add-ons for the roles."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from ..common.errors import InputError, raise_faults
from ..common.graphs import find_cycle, reachable, reversed_edges
from ..common.objects import Json
from ..common.text import did_you_mean
from ..transforms.misspelt_rules import RULE_OPTIONS
from .apply import APPLY_SPEC, INPUT_OPTIONS, apply_faults, normalise_apply
from .connection import (
    CLUSTER_SPEC,
    COMMON_SPEC,
    CONCURRENCY_SPEC,
    LOCATION_OPTIONS,
    common_faults,
    over_defaults,
)
from .helm import HELM_SPEC
from .patch import PATCH_SPEC, check_patch
from .shared import (
    LOGINS_SPEC,
    add_login,
    check_shared_helm,
    combined,
    login_faults,
    login_form_faults,
    override_faults,
)
from .validation import CONNECTION_KEYS, connection_in, resolve_aliases, validate_arguments, without_connection
from .wait import WAIT_SPEC, check_wait

ADDONS_SPEC: Json = {
    **COMMON_SPEC,
    "addons": {"type": "raw"},
    "state": {"type": "str", "default": "present", "choices": ["present", "absent"]},
    "only": {"type": "list", "elements": "str", "default": []},
    "with_needs": {"type": "bool", "default": True},
    "drift": {"type": "bool", "default": False},
    "status": {"type": "bool", "default": False},
    "for_approval": {"type": "bool", "default": False},
    "approved": {"type": "str"},
    "lock": {"type": "str"},
    "cache": {"type": "str"},
    "defaults": {"type": "dict", "default": {}},
    "override": {"type": "dict", "default": {}},
    "logins": LOGINS_SPEC,
    "origin": {"type": "str"},
    **CONCURRENCY_SPEC,
}

ADDON_SPEC: Json = {
    **APPLY_SPEC,
    **{name: {"type": "bool", "default": True} for name in ("wait", "prune", "create_namespace", "enabled")},
    "name": {"type": "str", "required": True},
    "needs": {"type": "list", "elements": "str", "default": []},
    "patch_existing": {"type": "list", "elements": "dict", "default": []},
    "wait_for": {"type": "list", "elements": "dict", "default": []},
}

# These say where the input and the cluster are, how long to wait, and who asks. A plan and its run may differ in them.
_NOT_REVIEWED = {
    *COMMON_SPEC,
    *INPUT_OPTIONS,
    *("remote_src", "cache", "concurrency", "retry_timeout", "wait_timeout", "origin"),
}
_REVIEWED_OF_HELM = ("release", "hooks", "crds", "refresh")


def check_addons(arguments: Json, own_spec: Json | None = None) -> Json:
    raise_faults(list(login_form_faults(arguments.get("logins"))))
    options = validate_arguments({**ADDONS_SPEC, **(own_spec or {})}, arguments)
    given = options["addons"]
    if not isinstance(given, list) or not all(isinstance(addon, dict) for addon in given):
        raise InputError("the add-ons must be a list of mappings")
    if options["approved"] == "":
        raise InputError("the path of the approved plan is empty; to run without approval, leave it out")
    raise_faults([*common_faults(options), *login_faults(options["logins"])])
    faults: list[str] = []
    cluster = arguments.get("cluster") or {}
    options["defaults"] = _collect_faults(
        faults, "the add-ons' defaults", _check_defaults, options["defaults"], cluster
    )
    override = _collect_faults(faults, "the override", _check_override, options.pop("override"), options)
    raise_faults(faults)
    options["addons"] = _check_each(given, options, {})
    raise_faults(list(_graph_faults(options)))
    if override:
        # Which add-ons are selected is known only now. The override cannot change that.
        options["addons"] = _check_each(given, options, dict.fromkeys(selected_addons(options), override))
    # A managed host is sent only the logins that its charts use.
    del options["logins"]
    return options


def selected_addons(options: Json) -> dict[str, Json]:
    """Return the enabled add-ons that `only` and `with_needs` select, by name.

    For a teardown the direction is reversed: it selects what needs the named add-ons, not what they need.
    """
    needs = {each["name"]: each["needs"] for each in options["addons"]}
    names = set(options["only"] or needs)
    if options["with_needs"]:
        names = reachable(names, reversed_edges(needs) if options["state"] == "absent" else needs)
    return {each["name"]: each for each in options["addons"] if each["enabled"] and each["name"] in names}


def reviewed_options(addon: Json) -> Json:
    """Return the options that an approval covers. Defaults are left out, so that a new option invalidates no plan."""

    def given(options: Json, spec: Json) -> Json:
        names = (name for name in spec if name not in _NOT_REVIEWED)
        return {name: options[name] for name in names if options[name] != spec[name].get("default")}

    nested = {"patch_existing": PATCH_SPEC, "wait_for": WAIT_SPEC}
    reviewed = given(
        {**addon, **{key: [given(each, spec) for each in addon[key]] for key, spec in nested.items()}}, ADDON_SPEC
    )
    helm = given(addon["helm"], {name: HELM_SPEC[name] for name in _REVIEWED_OF_HELM}) if addon["helm"] else {}
    return {**reviewed, **{f"helm.{name}": value for name, value in helm.items()}}


def _check_each(given: list[Json], task: Json, overrides: Json) -> list[Json]:
    """Return the options of each add-on. `overrides` has the override for each name that gets one."""
    faults: list[str] = []
    addons = []
    for number, addon in enumerate(given, 1):
        name = addon.get("name") or f"number {number}"
        check = partial(_check_addon, override=overrides.get(str(name), {}))
        addons.append(_collect_faults(faults, f"add-on {name}", check, addon, task))
    raise_faults(faults)
    return addons


def _graph_faults(options: Json) -> Iterator[str]:
    """Check the names and bundles of the add-ons, and the `needs` between them."""
    addons: dict[str, Json] = {}
    bundles: dict[tuple[str, str], str] = {}
    for addon in options["addons"]:
        name, bundle = addon["name"], (addon["bundle_namespace"], addon["bundle"])
        if name in addons:
            yield f"two add-ons are named {name!r}"
        elif bundle in bundles:
            yield f"the add-ons {bundles[bundle]!r} and {name!r} have the same bundle, and would prune each other"
        addons[name], bundles[bundle] = addon, name
    removed = {name for name, addon in addons.items() if addon["enabled"] and addon["state"] == "absent"}
    needs_of_disabled = {name: addon["needs"] for name, addon in addons.items() if not addon["enabled"]}
    for name, addon in addons.items():
        for need in addon["needs"]:
            if need not in addons:
                yield f"add-on {name!r} needs {need!r}, which is not in the list{did_you_mean(need, addons)}"
        if not _is_installed(addon, options):
            continue
        for need in sorted(reachable(addon["needs"], needs_of_disabled) & removed):
            link = "" if need in addon["needs"] else ", through one that is disabled,"
            yield f"add-on {name!r}{link} needs {need!r}, which has `state: absent`"
    for name in options["only"]:
        # `status` also shows bundles that are not in the list.
        if name not in addons and not options["status"]:
            yield f"the add-on {name!r} is selected, but is not in the list{did_you_mean(name, addons)}"
    cycle = find_cycle({name: addon["needs"] for name, addon in addons.items()})
    if cycle:
        yield f"the add-ons need each other in a cycle: {' -> '.join(cycle)}"


def _is_installed(addon: Json, options: Json) -> bool:
    return addon["enabled"] and "absent" not in (addon["state"], options["state"])


def _check_defaults(given: Json, cluster: Json) -> Json:
    """Return the defaults with `cluster` expanded into options. Refuse them if they name another cluster."""
    validate_arguments(ADDON_SPEC, given, fallback={"name": "defaults"})
    defaults = resolve_aliases(ADDON_SPEC, given)
    check_shared_helm(defaults)
    connection = connection_in(defaults)
    ours, tasks = ({key: each[key] for key in LOCATION_OPTIONS if each.get(key)} for each in (connection, cluster))
    if over_defaults(ours, tasks) != over_defaults(tasks, ours):
        clash = f"their `{'`, `'.join(ours)}` and the connection's `{'`, `'.join(tasks)}` may name different clusters"
        raise InputError(f"{clash}; name the cluster in the connection alone, or on each add-on that has another")
    return {**without_connection(defaults), **{key: value for key, value in connection.items() if value != ""}}


def _check_override(given: Json, _task: Json) -> Json:
    override = resolve_aliases(ADDON_SPEC, given)
    raise_faults(list(override_faults(override)))
    validate_arguments(ADDON_SPEC, override, fallback={"name": "override"})
    check_shared_helm(override)
    return override


def _check_addon(own: Json, task: Json, override: Json) -> Json:
    defaults = task["defaults"]
    given, layers = combined(defaults, resolve_aliases(ADDON_SPEC, own), override)
    inherited = {key: task[key] for key in (*CLUSTER_SPEC, "concurrency", "cache", "origin")}
    addon = validate_arguments(ADDON_SPEC, given, fallback={**inherited, **defaults, "helm": None})
    addon["bundle"] = addon["bundle"] or addon["name"]
    addon["shared_rules"] = [name for name in RULE_OPTIONS if own.get(name) is None or name in override]
    if task["state"] == "absent":
        addon["state"] = "absent"
    normalise_apply(addon, defaults)
    faults = list(apply_faults(addon)) if addon["enabled"] else []
    if (helm := addon["helm"]) and addon["enabled"] and not faults:
        helm["layers"] = layers
        add_login(helm, task["logins"])
        if "helm" in override:
            helm["saved_hooks"] = _check_addon(own, task, {})["helm"]["saved_hooks"]
    for key, check in (("patch_existing", _check_addon_patch), ("wait_for", _check_wait_for)):
        addon[key] = [
            _collect_faults(faults, f"{key}[{index}]", check, each, addon) for index, each in enumerate(addon[key])
        ]
    raise_faults(faults)
    return addon


def _check_wait_for(given: Json, addon: Json) -> Json:
    return _with_readiness_rules(addon, check_wait(_within_addon(WAIT_SPEC, given, addon, "wait_timeout")))


def _check_addon_patch(given: Json, addon: Json) -> Json:
    options = check_patch(_within_addon(PATCH_SPEC, given, addon, "wait_timeout", "retry_timeout", "concurrency"))
    if options["restart"]:
        raise InputError("`restart` would roll the workload on every run; use the add-on's `restart_on_change`")
    return _with_readiness_rules(addon, options)


def _with_readiness_rules(addon: Json, options: Json) -> Json:
    return {**options, "readiness": [*(options["readiness"] or ()), *(addon["readiness"] or ())]}


def _within_addon(spec: Json, given: Json, addon: Json, *inherited: str) -> Json:
    """Return the arguments of a wait or a patch, with the namespace and the `inherited` options of its add-on."""
    own_connection = sorted(resolve_aliases(spec, given).keys() & CONNECTION_KEYS)
    if own_connection:
        raise InputError(f"`{own_connection[0]}` belongs on the add-on, whose connection its gates and patches use")
    namespace = None if given.get("all_namespaces") else addon["namespace"]
    return {"namespace": namespace, **{key: addon[key] for key in inherited}, **given}


def _collect_faults(
    faults: list[str], place: str, check: Callable[[Json, Json], Json], given: Json, parent: Json
) -> Json:
    """Return the result of `check`. If it fails, add its faults to the list, each prefixed with `place`."""
    try:
        return check(given, parent)
    except InputError as error:
        faults.extend(f"{place}: {line}" for line in str(error).split("\n"))
        return {}
