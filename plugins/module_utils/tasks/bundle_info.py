"""The `bundle_info` task: list the bundles in a cluster."""

from __future__ import annotations

import contextlib

from ..cluster.session import Session
from ..common.feedback import Feedback
from ..common.objects import Json
from ..common.text import count
from ..options.bundle_info import BUNDLE_INFO_SPEC, check_bundle_info
from ..query.inventory import bundle_rows, saved_values
from .task import Modes, Task


def run_bundle_info(options: Json, feedback: Feedback, _modes: Modes) -> Json:
    with contextlib.closing(Session(options, feedback, concurrency=1)) as session:
        timeout, namespace = options["retry_timeout"], options["bundle_namespace"] or ""
        names = [options["name"]] if options["name"] else []
        bundles = bundle_rows(session, timeout, namespace=namespace, fallback="kube-system", names=names)
        if options["include_values"]:
            for each in bundles:
                each["values"] = saved_values(session, timeout, each["name"], each["namespace"])
    return {"changed": False, "failed": False, "msg": f"Found {count(len(bundles), 'bundle')}.", "bundles": bundles}


BUNDLE_INFO = Task("bundle_info", BUNDLE_INFO_SPEC, check_bundle_info, run_bundle_info, empty_result={"bundles": []})
