"""Refuse a loop whose items share a bundle, because each item would prune what the one before has applied.

The loop may be the task's own, or that of an include around it, such as `include_role` with the role `addon`.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Sequence
from typing import Any

from ..module_utils.cluster.connection import resolve_connection
from ..module_utils.common.errors import InputError, SlipwayError
from ..module_utils.common.libraries import MISSING_LIBRARIES
from ..module_utils.common.objects import Json, dig
from ..module_utils.options.connection import LOCATION_OPTIONS
from ..module_utils.tasks.envelope import encode_envelope
from .arguments import plain
from .environment import task_environment
from .shared_state import SharedState

# Besides the prepared input, these options decide which objects a bundle has.
_INPUT = ("kustomize", "helm", "patches", "namespace")
# Ansible copies the task for each item of a loop, and runs the same copy again for `until`.
_accepted_tasks: list[Any] = []


def refuse_shared_bundle(action: Any, host: str, bundles: Sequence[Json]) -> None:
    """Record what this item applies to each bundle, and fail if it would prune a part of an earlier item's input.

    `bundles` are the prepared options of an apply, or of each add-on.
    """
    loop = _loop_around(action._task)
    if not loop or any(each is action._task for each in _accepted_tasks):
        return
    with SharedState("loop", host, *loop).entries() as inputs_by_bundle:
        for options in bundles:
            if not options["bundle"]:
                continue
            cluster, default_namespace = _destination(action, options)
            key = _digest(cluster, options["bundle_namespace"], options["bundle"])
            if options["state"] == "absent":
                inputs_by_bundle[key] = []
                continue
            earlier, own = set(inputs_by_bundle.get(key, ())), _input_digests(options, default_namespace)
            if options["prune"] and earlier - own:
                raise InputError(_describe_shared_bundle(options))
            inputs_by_bundle[key] = list(earlier | own)
    _accepted_tasks[:] = [action._task]


def _input_digests(options: Json, default_namespace: str) -> set[str]:
    """Return a digest of the settings that shape the input, and one for each source under those settings."""
    settings = _digest(
        dig(options, "prepared", "helm", "rendered_values"),
        [options[name] for name in _INPUT],
        options["namespace"] or default_namespace,
    )
    sources = [each.data for each in dig(options, "prepared", "sources") or ()]
    if options["remote_src"]:
        sources += options["src"] or ()
    return {settings, *(_digest(settings, each) for each in sources)}


def _loop_around(task: Any) -> list[str]:
    """Return what identifies this task within one run of its outermost loop, or nothing if it is in no loop."""
    loop, places = [], []
    each = task
    while each is not None:
        places.append(each.get_path())
        if getattr(each, "loop", None) is not None:
            # A task's own loop runs in one process, and a handler may run its loop again later.
            loop = [*places, each._uuid, str(os.getpid()) if each is task else ""]
        each = each._parent
    return loop


def _destination(action: Any, options: Json) -> tuple[Any, str]:
    """Return what identifies the cluster, and the namespace of the context if that is known."""
    if action.is_local and not (action._connection.become or MISSING_LIBRARIES):
        # The task itself will report a connection that is not valid.
        with contextlib.suppress(SlipwayError):
            connection = resolve_connection(options)
            return [connection.server, connection.server_name, connection.proxy], connection.namespace
    # Only the managed host can read its kubeconfig.
    environment = task_environment(action)
    variables = {name: value for name, value in environment.items() if str(name).startswith(("KUBE", "K8S_AUTH_"))}
    place = plain([action._task.delegate_to, action._task.become_user, variables])
    return [place, [options[name] for name in LOCATION_OPTIONS]], ""


def _digest(*values: Any) -> str:
    return hashlib.sha256(encode_envelope({"values": values}).encode()).hexdigest()


def _describe_shared_bundle(options: Json) -> str:
    option = "add-on name or `bundle`" if "needs" in options else "`bundle`"
    return (
        f"An earlier item of this loop has applied other input to the bundle {options['bundle']!r}, and this item "
        f"would prune the earlier item's objects. Give each item its own {option}, or apply all the input at once."
    )
