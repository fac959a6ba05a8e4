"""The `bundle_info` task: list the bundles in a cluster."""

from __future__ import annotations

import contextlib

from ..cluster.session import Session
from ..common.feedback import Feedback
from ..common.objects import Json
from ..common.text import count
from ..options.bundle_info import BUNDLE_INFO_SPEC, check_bundle_info
from ..query.inventory import bundle_rows
from .task import Modes, Task


def run_bundle_info(options: Json, feedback: Feedback, _modes: Modes) -> Json:
    with contextlib.closing(Session(options, feedback, concurrency=1)) as session:
        namespace = options["bundle_namespace"] or ""
        bundles = bundle_rows(session, options["retry_timeout"], namespace=namespace, fallback="kube-system")
    bundles = [each for each in bundles if options["name"] in (None, each["name"])]
    return {"changed": False, "failed": False, "msg": f"Found {count(len(bundles), 'bundle')}.", "bundles": bundles}


BUNDLE_INFO = Task("bundle_info", BUNDLE_INFO_SPEC, check_bundle_info, run_bundle_info, empty_result={"bundles": []})
