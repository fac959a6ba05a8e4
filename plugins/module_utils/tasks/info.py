"""The `info` task: return the selected objects as they are now."""

from __future__ import annotations

import base64
import contextlib

from ..cluster.session import Session
from ..common.feedback import Feedback
from ..common.objects import Json
from ..common.text import count, some
from ..options.info import INFO_SPEC, check_info
from ..query.select import Match, select_now
from .selections import selection_of
from .task import Modes, Task


def run_info(options: Json, feedback: Feedback, _modes: Modes) -> Json:
    with contextlib.closing(Session(options, feedback, concurrency=2)) as session:
        selected = select_now(session, selection_of(options, session.default_namespace), options["retry_timeout"])
    resources = [_decoded(each, feedback) if options["decode_secrets"] else each.body for each in selected.targets]
    message = f"Found {count(len(resources), 'object')}." if resources else f"Found nothing: {selected.absence}"
    return {"changed": False, "failed": False, "msg": message, "resources": resources}


def _decoded(target: Match, feedback: Feedback) -> Json:
    if target.identity.built_in_kind != "Secret":
        return target.body
    texts, binary = {}, []
    for key, value in (target.body.get("data") or {}).items():
        try:
            texts[key] = base64.b64decode(value or "").decode()
        except UnicodeDecodeError:
            binary.append(key)
    if binary:
        feedback.warn(f"{target.identity}: values that are not UTF-8 text are only in `data`: {some(binary)}")
    return {**target.body, "stringData": texts}


INFO = Task("info", INFO_SPEC, check_info, run_info, empty_result={"resources": []})
