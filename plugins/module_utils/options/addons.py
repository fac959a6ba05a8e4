"""The options of `addons`, which rolls out a list of add-ons for the roles."""

from __future__ import annotations

from collections.abc import Iterator

from ..common.graphs import find_cycle, reachable
from ..common.objects import Json
from ..common.text import did_you_mean
from .apply import APPLY_SPEC, INPUT_OPTIONS
from .connection import COMMON_SPEC, DEFAULT_CONCURRENCY
from .helm import HELM_SPEC
from .patch import PATCH_SPEC
from .wait import WAIT_SPEC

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
    "concurrency": {"type": "int", "default": DEFAULT_CONCURRENCY},
}

ADDON_SPEC: Json = {
    **APPLY_SPEC,
    **{name: {"type": "bool", "default": True} for name in ("wait", "prune", "create_namespace", "enabled")},
    "name": {"type": "str", "required": True},
    "needs": {"type": "list", "elements": "str", "default": []},
    "patch_existing": {"type": "list", "elements": "dict", "default": []},
    "wait_for": {"type": "list", "elements": "dict", "default": []},
}

# They say where the input and the cluster are, and how patient to be. A plan and its run may differ in them.
_NOT_REVIEWED = {
    *COMMON_SPEC,
    *INPUT_OPTIONS,
    *("remote_src", "cache", "concurrency", "retry_timeout", "wait_timeout"),
}
_REVIEWED_OF_HELM = ("release", "hooks", "crds", "refresh")


def reviewed_options(addon: Json) -> Json:
    """What an approval covers besides the input. Defaults are left out, so that a new option outdates no plan."""

    def given(options: Json, spec: Json) -> Json:
        names = (name for name in spec if name not in _NOT_REVIEWED)
        return {name: options[name] for name in names if options[name] != spec[name].get("default")}

    nested = {"patch_existing": PATCH_SPEC, "wait_for": WAIT_SPEC}
    reviewed = given(
        {**addon, **{key: [given(each, spec) for each in addon[key]] for key, spec in nested.items()}}, ADDON_SPEC
    )
    helm = given(addon["helm"], {name: HELM_SPEC[name] for name in _REVIEWED_OF_HELM}) if addon["helm"] else {}
    return {**reviewed, **{f"helm.{name}": value for name, value in helm.items()}}


def graph_faults(options: Json) -> Iterator[str]:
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
    passed_on = {name: addon["needs"] for name, addon in addons.items() if not addon["enabled"]}
    for name, addon in addons.items():
        for need in addon["needs"]:
            if need not in addons:
                yield f"add-on {name!r} needs {need!r}, which is not in the list{did_you_mean(need, addons)}"
        for need in sorted(reachable(addon["needs"], passed_on) & removed) if _is_installed(addon, options) else ():
            link = "" if need in addon["needs"] else ", through one that is disabled,"
            yield f"add-on {name!r}{link} needs {need!r}, which has `state: absent`"
    for name in options["only"]:
        if name not in addons:
            yield f"the add-on {name!r} is selected, but is not in the list{did_you_mean(name, addons)}"
    cycle = find_cycle({name: addon["needs"] for name, addon in addons.items()})
    if cycle:
        yield f"the add-ons need each other in a cycle: {' -> '.join(cycle)}"


def _is_installed(addon: Json, options: Json) -> bool:
    return addon["enabled"] and "absent" not in (addon["state"], options["state"])
